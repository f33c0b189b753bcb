"""The TD-error memory article's method, beside the other four memories on CartPole.

Stop it at any time, and run the same command again to go on.
"""

import argparse
from pathlib import Path

from rainbow_keras import experiments
from rainbow_keras.type_aliases import Settings

MEMORIES = ["replay", "per_greedy", "per_proportional", "per_rankbase", "td_error"]

# The article names dueling, Double DQN, Adam at 1e-4, batches of 32 and a memory of 10,000. The
# preset cartpole-per has all but Double DQN. The target period, the epsilon and the loss are ours.
CHANGES: Settings = {
    "steps": 20_000,
    "episodes": 0,
    "enable_double_dqn": True,
    "target_model_update": 100,
    "target_update_unit": "steps",
    "exploration_steps": 2_000,
    "delta_clip": None,  # squared error: under the Huber loss, uniform replay diverges here
    "test_episodes": 20,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=CHANGES["steps"])
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--out", type=Path, default=Path("runs/td_error_memory"))
    options = experiments.parse_script_arguments(parser, x="step", resumes=True)  # adds --compare

    changes = CHANGES | {"steps": options.steps}
    failures = experiments.sweep(
        "cartpole-per", options.out, seeds=options.seeds, vary={"memory_type": MEMORIES}, **changes
    )
    if any(failures.values()):
        raise SystemExit("Some runs failed; see above.")

    plot = options.out / "comparison.png"
    title = "Five memories on CartPole"
    experiments.plot(options.out, plot, smooth=10, title=title, **options.plotting)
    print(f"The plot is {plot}. The table has the env's score: the steps of an episode.")
    print("Each run's replay.png shows what its memory replayed.")


if __name__ == "__main__":
    main()
