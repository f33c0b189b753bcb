"""What a setting says of itself: its range, whether it may change, and when it applies."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

# Why a setting cannot change once a run is under way.
SHAPES_NETWORK = "shapes the network. Build a new agent, and use load_weights"
ONLY_AT_START = "counts only when a run starts"


class Rules(NamedTuple):
    check: Callable[[str, Any], Any]
    optional: bool = False  # whether it may be None, where that is not its default
    fixed: str = ""  # one of the reasons above
    in_weights: bool = False  # weights files record it, as their shapes may not show it
    needs: Mapping[str, Any] = {}  # the value, or tuple of values, that each other argument needs
    needs_any: tuple[str, ...] = ()  # switches, of which one must be on

    def unmet(self, arguments: Mapping[str, Any]) -> str:
        """What the setting needs in order to have an effect, and these arguments lack."""
        for name, needed in self.needs.items():
            choices = needed if isinstance(needed, tuple) else (needed,)
            if arguments.get(name) not in choices:
                return f"{name}={' or '.join(map(repr, choices))}"
        is_on = not self.needs_any or any(map(arguments.get, self.needs_any))
        return "" if is_on else " or ".join(f"{name}=True" for name in self.needs_any)


def setting(default: Any, check: Callable[[str, Any], Any], **rules: Any) -> Any:
    return dataclasses.field(default=default, metadata={"rules": Rules(check, **rules)})


def shaping(default: Any, check: Callable[[str, Any], Any], **rules: Any) -> Any:
    return setting(default, check, fixed=SHAPES_NETWORK, **rules)
