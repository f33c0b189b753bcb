"""A run folder can name modules to import. Those that came with it are a stranger's code."""

import importlib.util
from pathlib import Path

from rainbow_keras.experiments.recipe import Recipe


def require_trust(run: Path, recipe: Recipe) -> None:
    wrappers = [each if isinstance(each, str) else each[0] for each in recipe.wrappers]
    for module in (name.partition(":")[0] for name in (recipe.env, *wrappers) if ":" in name):
        if not _is_the_users(module, run.resolve()):
            raise PermissionError(
                f"{run} asks to import the module {module!r}, which may have come with it, and "
                "would run its code. If you trust it, add --trust, or trust=True in Python."
            )


def _is_the_users(module: str, run: Path) -> bool:
    parts = module.split(".")
    if not all(map(str.isidentifier, parts)) or "__main__" in parts[1:]:
        return False
    # Finding a top-level module runs nothing. Finding one within a package would import that.
    spec = None if parts[0] == "__main__" else importlib.util.find_spec(parts[0])
    if spec is None:
        return not any(run.glob(f"{parts[0]}*"))
    places = spec.submodule_search_locations or ([str(spec.origin)] if spec.has_location else [])
    paths = [Path(place).resolve() for place in places]
    return not any(path.is_relative_to(run) or run.is_relative_to(path) for path in paths)
