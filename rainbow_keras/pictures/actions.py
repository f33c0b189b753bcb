"""Each action's name and colour in a picture."""

from collections.abc import Sequence

import matplotlib as mpl
import numpy as np


def name_actions(names: Sequence[object] | None, nb_actions: int) -> list[str]:
    """The user's names as text, or else numbered names."""
    if names is None:
        return [f"action {index}" for index in range(nb_actions)]
    if isinstance(names, str) or len(names) != nb_actions:
        raise ValueError(f"action_names must be a list of {nb_actions} names; got {names!r}.")
    return [str(name) for name in names]


def action_colours(nb_actions: int) -> np.ndarray:
    """A row of RGBA for each action."""
    if nb_actions <= 10:
        return mpl.colormaps["tab10"](range(nb_actions))
    return mpl.colormaps["turbo"].resampled(nb_actions)(range(nb_actions))
