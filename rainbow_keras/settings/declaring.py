"""How a setting is declared: its default, its range, its meaning, and when it has an effect."""

import dataclasses
import functools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

# Takes a setting's name and value. Returns the value in its standard form, or raises a ValueError.
Check: TypeAlias = Callable[[str, object], object]

# The two usual reasons why a setting cannot change once a run is under way.
SHAPES_NETWORK = "shapes the network. Build a new agent, and use load_weights"
ONLY_AT_START = "counts only when a run starts"


class Rules(NamedTuple):
    """What the code must know of a setting. `setting` describes each field."""

    check: Check
    optional: bool
    fixed: str
    in_weights: bool
    needs: Mapping[str, object]
    needs_any: tuple[str, ...]

    def unmet(self, arguments: Mapping[str, object]) -> str:
        """What the setting needs in order to have an effect and `arguments` lack, or else ""."""
        for name, needed in self.needs.items():
            choices = needed if isinstance(needed, tuple) else (needed,)
            if arguments.get(name) not in choices:
                return f"{name}={' or '.join(map(repr, choices))}"
        if self.needs_any and not any(arguments.get(name) for name in self.needs_any):
            return " or ".join(f"{name}=True" for name in self.needs_any)
        return ""


def setting(
    default: object,
    check: Check,
    meaning: str,
    *,
    in_article: bool = False,
    optional: bool = False,
    fixed: str = "",
    in_weights: bool = False,
    needs: Mapping[str, object] | None = None,
    needs_any: tuple[str, ...] = (),
) -> Any:
    """Declares a setting as the field of a dataclass.

    Args:
        default: its value where the user gives none.
        check: validates a value, and brings it into its standard form.
        meaning: the text of `help()`, of an editor's hint and of docs/settings.md. It may hold
            Markdown links to the pages in docs/.
        in_article: whether the Rainbow article's agent has an argument of this name.
        optional: whether None is allowed although it is not the default.
        fixed: the reason why it cannot change when a saved agent is loaded, if it cannot.
        in_weights: whether weights files record it, because their shapes may not show it.
        needs: the value, or a tuple of values, that each of some other arguments must have for
            this setting to have an effect.
        needs_any: switches, of which at least one must be on for it to have an effect.
    """
    rules = Rules(check, optional or default is None, fixed, in_weights, needs or {}, needs_any)
    metadata = {"rules": rules, "meaning": meaning, "in_article": in_article}
    return dataclasses.field(default=default, metadata=metadata)


# Declares a setting that shapes the network.
shaping = functools.partial(setting, fixed=SHAPES_NETWORK)
