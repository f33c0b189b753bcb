"""Stored transitions, worked out again for another gamma."""

from typing import Any

import numpy as np


def rediscount(rows: dict[str, Any], old_gamma: float, gamma: float, nb_steps: int) -> bool:
    """Changes the memory's `rows`, if they still hold all that it takes."""
    if "step_rewards" not in rows and nb_steps > 1:
        return False
    rewards = rows.get("step_rewards", rows["reward"][:, None])
    counts = np.count_nonzero(~np.isnan(rewards), axis=1)
    goes_on = rows["discount"] != 0
    if not old_gamma or not np.allclose(rows["discount"], goes_on * old_gamma**counts):
        return False
    rows["reward"] = np.nan_to_num(rewards) @ gamma ** np.arange(rewards.shape[1])
    rows["discount"] = goes_on * gamma**counts
    return True
