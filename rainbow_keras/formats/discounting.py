"""Stored transitions, worked out again for another gamma."""

from typing import Any

import numpy as np

from rainbow_keras.settings.groups import ActingSettings


def rediscount(rows: dict[str, Any], old: ActingSettings, gamma: float) -> bool:
    """Changes the memory's `rows`, if they still hold all that it takes."""
    if old.enable_recurrence:  # its steps are stored one by one
        rows["discount"] = gamma * (rows["discount"] != 0)
        return bool(old.gamma)
    if old.enable_self_play or ("step_rewards" not in rows and old.multireward_steps > 1):
        return False
    rewards = rows.get("step_rewards", rows["reward"][:, None])
    counts = np.count_nonzero(~np.isnan(rewards), axis=1)
    goes_on = rows["discount"] != 0
    if not old.gamma or not np.allclose(rows["discount"], goes_on * old.gamma**counts):
        return False
    rows["reward"] = np.nan_to_num(rewards) @ gamma ** np.arange(rewards.shape[1])
    rows["discount"] = goes_on * gamma**counts
    return True
