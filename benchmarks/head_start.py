"""`fit` from a good guide, a poor guide and demonstrations, or from none. Run it again to go on."""

import argparse
from functools import partial
from pathlib import Path

import logs
import numpy as np
import pandas as pd
import result_lines

from rainbow_keras import RainbowAgent
from rainbow_keras.type_aliases import Json

NB_PARTS = 10  # of the training curve


def brake(observation: np.ndarray) -> int:
    """A poor guide for the lander: it never steers."""
    return 2 if observation[3] < -0.5 else 0


# The task, the steps, the rule, and whether only a log of that rule is given.
CASES: dict[str, tuple[logs.Task, int, logs.Rule | None, bool]] = {
    "lander, heuristic guide": (logs.LANDER, 25_000, logs.land, False),
    "lander, its demonstrations": (logs.LANDER, 25_000, logs.land, True),
    "lander, alone, briefly": (logs.LANDER, 25_000, None, False),
    "lander, poor guide": (logs.LANDER, 50_000, brake, False),
    "CartPole, poor guide": (logs.CART_POLE, 10_000, logs.push_where_it_leans, False),
    "MountainCar, useless guide": (logs.MOUNTAIN_CAR, 20_000, lambda observation: 0, False),
}


def run(case: str, seed: int) -> Json:
    task, nb_steps, rule, is_logged = CASES[case]
    env = task.make()
    agent = RainbowAgent.for_env(env, seed=seed)
    if rule is not None and is_logged:
        data = logs.play(logs.Policy(task, rule, 0.02), seed, 10_000)
        history = agent.fit(env, nb_steps, verbose=0, demonstrations=data).history
    else:
        history = agent.fit(env, nb_steps, verbose=0, guide=rule).history
    per_step = np.repeat(history["episode_score"], history["nb_episode_steps"])
    curve = [round(part.mean(), 1) for part in np.array_split(per_step, NB_PARTS)]
    rewards = logs.test_rewards(task, lambda rows: [agent.act(row) for row in rows])
    return {"score": np.mean([sum(each) for each in rewards]), "curve": curve}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2], help="tuning used 100+")
    parser.add_argument("--out", type=Path, default=Path("runs/from_logs"))
    options = parser.parse_args()
    path = options.out / "head_start.jsonl"
    for case in CASES:
        for seed in options.seeds:
            result_lines.once(path, {"case": case, "seed": seed}, partial(run, case, seed))
    runs = pd.DataFrame(result_lines.read(path))
    runs["lowest tenth"] = runs["curve"].map(min)
    print(runs.pivot_table(["score", "lowest tenth"], "case", "seed", sort=False).round(1))


if __name__ == "__main__":
    main()
