"""Each action's name and colour in a picture."""

from collections.abc import Sequence
from typing import Any

import matplotlib as mpl


def name_actions(names: Sequence[Any] | None, count: int) -> list[str]:
    if names is not None and (isinstance(names, str) or len(names) != count):
        raise ValueError(f"action_names must be a list of {count} names; got {names!r}.")
    return [f"action {i}" for i in range(count)] if names is None else list(map(str, names))


def action_colours(count: int) -> Any:
    if count <= 10:
        return mpl.colormaps["tab10"](range(count))
    return mpl.colormaps["turbo"].resampled(count)(range(count))
