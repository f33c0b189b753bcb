"""The examples folder, with its scripts, committed results and trained weights."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


def example_path(name: str) -> Path:
    """The file or folder `examples/<name>`: in a checkout, or in the installed copy.

    Args:
        name: a path within the examples folder, such as "results/pendulum_vector".
    """
    installed = _PACKAGE / "_examples"
    examples = installed if installed.is_dir() else _PACKAGE.parent / "examples"
    if not (examples / name).exists():
        raise FileNotFoundError(
            f"The examples, in {examples}, have no {name!r}. A checkout has all."
        )
    return examples / name
