"""A log whose best policy is known."""

import numpy as np
import pandas as pd

from rainbow_keras import Dataset

COLUMNS = {"observation": ["x", "kind"], "action": "job", "reward": "cost", "terminated": "end"}


def table(nb_rows=2_000, seed=0):
    """Each row is an episode, and all rewards are costs.

    For a "tried" row, "b" costs 1 and "a" 2, and the logs take "b" three times in ten. For a
    "fixed" row they always take "c", which costs 5. So the logs get -3.35, and the best supported
    policy gets -3.
    """
    rng = np.random.default_rng(seed)
    is_tried = np.arange(nb_rows) % 2 == 0
    jobs = np.where(is_tried, rng.choice(["a", "b"], nb_rows, p=[0.7, 0.3]), "c")
    return pd.DataFrame(
        {
            "x": rng.random(nb_rows).round(4),
            "kind": np.where(is_tried, "tried", "fixed"),
            "job": jobs,
            "cost": pd.Series(jobs).map({"a": -2.0, "b": -1.0, "c": -5.0}),
            "end": True,
        }
    )


def dataset(nb_rows=2_000, seed=0):
    return Dataset.from_table(table(nb_rows, seed), **COLUMNS)
