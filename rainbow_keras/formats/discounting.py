"""Stored transitions, worked out again for another gamma."""

import numpy as np

from rainbow_keras.settings.groups import ActingSettings
from rainbow_keras.type_aliases import State


def rediscount(rows: State, old: ActingSettings, gamma: float) -> bool:
    """Changes the memory's `rows`. Returns False if they no longer hold all that it takes."""
    if not old.gamma:  # every discount is 0, so terminals cannot be told from other steps
        return False
    goes_on = rows["discount"] != 0
    if old.enable_recurrence:  # its steps are stored one by one
        rows["discount"] = gamma * goes_on
        return True
    if old.enable_self_play or ("step_rewards" not in rows and old.multireward_steps != 1):
        return False
    rewards = rows.get("step_rewards", rows["reward"][:, None])
    nb_steps = np.count_nonzero(~np.isnan(rewards), axis=1)
    if not np.allclose(rows["discount"], goes_on * old.gamma**nb_steps):
        return False
    rows["reward"] = np.nan_to_num(rewards) @ gamma ** np.arange(rewards.shape[1])
    rows["discount"] = goes_on * gamma**nb_steps
    return True
