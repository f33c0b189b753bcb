"""How often `estimate` is right: on rules of known quality, and on the agents of from_logs.py."""

import argparse
from functools import partial
from pathlib import Path

import logs
import numpy as np
import pandas as pd
import result_lines

from rainbow_keras import RainbowAgent
from rainbow_keras.type_aliases import Json

CLEAR = 0.05  # a gain on the scale from random play to the best known


def maintain(hot: float, old: float, job: int = 1) -> logs.Rule:
    return lambda seen: 2 if seen[1] >= old else job * int(seen[0] >= hot)


def push(*weights: float) -> logs.Rule:
    return lambda seen: int(seen @ weights > 0)


def land_without(*engines: int) -> logs.Rule:
    return lambda seen: 0 if logs.land(seen) in engines else logs.land(seen)


RULES: dict[str, dict[str, logs.Rule]] = {
    "maintenance, sloppy": {
        "service from 63": maintain(63, 60),
        "service from 72": maintain(72, 60),
        "service from 78": maintain(78, 60),
        "service from 84": maintain(84, 60),
        "service from 90": maintain(90, 60),
        "service from 97": maintain(97, 60),
        "replace at 40": maintain(72, 40),
        "overhaul from 75": maintain(75, 60, job=3),
    },
    "CartPole, poor and noisy": {
        "balance": logs.balance,
        "by angle and spin": push(0, 0, 1, 0.5),
        "by spin": push(0, 0, 0, 1),
        "by angle": push(0, 0, 1, 0),
        "against the angle": push(0, 0, -1, 0),
        "by speed": push(0, -1, 0, 0),
    },
    "lander, sloppy": {
        "the heuristic": logs.land,
        "no side engines": land_without(1, 3),
        "no main engine": land_without(2),
        "hover": lambda seen: 2 if seen[3] < 0 and logs.land(seen) == 0 else logs.land(seen),
    },
    "lander, near-expert": {"no left engine": land_without(1)},
    "MountainCar, fair without randomness": {"always right": lambda seen: 2},
}


def judge(log: str, rule: logs.Rule, seed: int) -> Json:
    data = logs.play(logs.LOGS[log], seed)
    estimate = RainbowAgent.for_dataset(data, seed=seed).estimate(data, rule=rule)
    rewards = logs.test_rewards(logs.LOGS[log].task, lambda rows: list(map(rule, rows)))
    return logs.judged(estimate, data, rewards)


def report(runs: pd.DataFrame) -> None:
    tasks = [logs.LOGS[log].task if log in logs.LOGS else logs.CART_POLE for log in runs["log"]]
    ranges = np.array([task.best_score - task.random_score for task in tasks])
    gains = (runs["score"] - runs["logged_score"]) / ranges
    kinds = ["worse", "as good, or a little better", "clearly better"]
    quality = pd.cut(gains, [-np.inf, -1e-12, CLEAR, np.inf], labels=kinds)
    print(pd.crosstab(quality, runs["verdict"]))
    lows, highs = np.transpose(runs["interval"].tolist())
    holds = (lows <= runs["truth"]) & (runs["truth"] <= highs)
    print(f"The interval holds the truth in {holds.sum()} of {len(runs)}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path("runs/from_logs"))
    options = parser.parse_args()
    results = []
    for log, rules in RULES.items():
        for name, rule in rules.items():
            key = {"log": log, "rule": name, "seed": options.seed}
            run = partial(judge, log, rule, options.seed)
            results.append(result_lines.once(options.out / "rules.jsonl", key, run))
    report(pd.DataFrame(results))
    agents = [each for each in result_lines.read(options.out / "runs.jsonl") if "verdict" in each]
    if agents:
        report(pd.DataFrame(agents))


if __name__ == "__main__":
    main()
