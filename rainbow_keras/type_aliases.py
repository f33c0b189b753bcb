"""Names for the kinds of values that many modules share. Importing this loads only NumPy."""

from typing import Any, TypeAlias

import numpy as np

# These three are whatever the user's env makes them, so no narrower type fits.
Observation: TypeAlias = Any  # a member of the observation space, or a processor's version of it
EnvAction: TypeAlias = Any  # a member of the action space
Info: TypeAlias = dict[str, Any]

Frame: TypeAlias = np.ndarray  # an observation as replay stores it
Action: TypeAlias = int | np.ndarray  # the index of an action, or an index for each branch
Label: TypeAlias = str | float  # an action or a category, as a user's logs have it
ActionMask: TypeAlias = np.ndarray  # True for each legal action

Setting: TypeAlias = Any  # each has a type of its own, which settings/groups.py declares
Settings: TypeAlias = dict[str, Setting]  # keyword arguments of the agent or of a run
Json: TypeAlias = dict[str, Any]  # an object that `json.dumps` accepts
State: TypeAlias = dict[str, Any]  # what `get_state` returns: JSON values and arrays
Logs: TypeAlias = dict[str, Any]  # what a callback's hook receives
