"""`for_dataset` on each log, beside d3rlpy at equal CPU time. Run it again to go on.

The peers need an environment of their own: python3 -m venv .venv-d3rlpy, with d3rlpy==2.8.1.
"""

import argparse
import json
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import logs
import numpy as np
import pandas as pd
import result_lines

from rainbow_keras import Dataset, RainbowAgent
from rainbow_keras.type_aliases import Json

PEERS = ("cloning", "CQL", "BCQ")
PUBLIC = "CartPole, public"


def task_of(log: str) -> logs.Task:
    return logs.CART_POLE if log == PUBLIC else logs.LOGS[log].task


def ours(data: Dataset, task: logs.Task, seed: int) -> Json:
    start = time.process_time()
    agent = RainbowAgent.for_dataset(data, seed=seed)
    agent.fit(data, verbose=0)
    fitted = time.process_time()
    estimate = agent.estimate(data)
    seconds = {"fit_seconds": fitted - start, "estimate_seconds": time.process_time() - fitted}
    rewards = logs.test_rewards(task, lambda rows: [agent.act(row) for row in rows])
    return logs.judged(estimate, data, rewards) | seconds


def peer(name: str, python: str, data: Dataset, task: logs.Task, seconds: float, seed: int) -> Json:
    """It gets all of the log, and its seconds count from after it has loaded and been built."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log.npz")
        np.savez(path, **as_d3rlpy_has_it(data))
        script = Path(__file__).parent / "peers" / "offline.py"
        command = [python, str(script), name, str(path), str(seconds), str(seed)]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as process:
            assert process.stdout is not None
            answers = map(json.loads, process.stdout)
            nb_updates = next(answers)

            def act(rows: np.ndarray) -> list[int]:
                print(json.dumps(rows.tolist()), file=process.stdin, flush=True)
                return next(answers)

            rewards = logs.test_rewards(task, act)
    return {"score": np.mean([sum(each) for each in rewards]), "updates": nb_updates}


def as_d3rlpy_has_it(data: Dataset) -> Json:
    episodes = data.episodes
    is_last = [np.arange(len(each.rewards)) == len(each.rewards) - 1 for each in episodes]
    ends = np.concatenate(is_last)
    terminals = np.concatenate(
        [last & each.terminated for last, each in zip(is_last, episodes, strict=True)]
    )
    return {
        "observations": np.concatenate([each.observations[:-1] for each in episodes]),
        "actions": np.concatenate([each.actions for each in episodes]),
        "rewards": np.concatenate([each.rewards for each in episodes]).astype(np.float32),
        "terminals": terminals,
        "timeouts": ends & ~terminals,
        "nb_actions": data.action_space.n,  # type: ignore[union-attr]
    }


def summary(results: list[Json]) -> pd.DataFrame:
    """The medians, and their mean on a scale from random play (0) to the best known (1)."""
    runs = pd.DataFrame(results)
    table = runs.pivot_table("score", "log", "agent", "median", sort=False)
    table.insert(0, "logs", runs.groupby("log")["logged_score"].median())
    tasks = list(map(task_of, table.index))
    lows = np.array([[task.random_score] for task in tasks])
    highs = np.array([[task.best_score] for task in tasks])
    table.loc["mean on the scale"] = ((table - lows) / (highs - lows)).mean()
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2], help="tuning used 100+")
    parser.add_argument("--peers", metavar="PYTHON", help="such as .venv-d3rlpy/bin/python")
    parser.add_argument("--public", type=Path, help="final.npz of imitation's cartpole_0 rollouts")
    parser.add_argument("--out", type=Path, default=Path("runs/from_logs"))
    options = parser.parse_args()
    path = options.out / "runs.jsonl"
    for seed in options.seeds:
        for log in [*logs.LOGS, PUBLIC] if options.public else logs.LOGS:
            data = logs.public(options.public) if log == PUBLIC else logs.play(logs.LOGS[log], seed)
            task = task_of(log)
            key = {"log": log, "seed": seed}
            own = result_lines.once(path, key | {"agent": "ours"}, partial(ours, data, task, seed))
            for name in PEERS if options.peers else ():
                run = partial(peer, name, options.peers, data, task, own["fit_seconds"], seed)
                result_lines.once(path, key | {"agent": name}, run)
    print(summary(result_lines.read(path)).round(3).to_string())


if __name__ == "__main__":
    main()
