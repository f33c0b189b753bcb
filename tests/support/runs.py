"""Helpers for the tests of run folders."""

import csv
import json

import numpy as np

from rainbow_keras.experiments.folder import RunFolder
from rainbow_keras.experiments.recipe import Recipe

QUICK = {
    "hidden_layers": [],
    "dense_units": 4,
    "batch_size": 4,
    "nb_steps_warmup": 20,
    "memory_max_size": 100,
    "test_episodes": 2,
    "jit_compile": False,
}
QUICK_FLAGS = [f"--set={key}={value}" for key, value in QUICK.items()]


def episodes(run):
    """The log without its timings."""
    rows = csv.DictReader((run / "episodes.csv").read_text().splitlines())
    return [(int(r["episode"]), int(r["nb_steps"]), float(r["episode_score"])) for r in rows]


def made_up_run(path, scores, test_mean=None, **changes):
    """A run folder with these scores, in episodes of 10 steps and 2 seconds."""
    folder = RunFolder(path)
    folder.create(Recipe.make("dqn", {"env": "CartPole-v1"} | changes))
    folder.update(frames_per_step=4)
    folder.note_machine()
    count = np.arange(len(scores))
    rows = np.column_stack(
        [count, 10 * count + 10, 0 * count + 10, np.negative(scores), scores, 2 * count]
    )
    np.savetxt(folder.episodes, rows, "%g", ",", header="header")
    if test_mean is not None:
        folder.summary.write_text(json.dumps({"test": {"mean": test_mean, "scores": [test_mean]}}))
    return path
