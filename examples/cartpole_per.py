"""The CartPole PER article's experiment: dueling DQN with uniform and with prioritized replay.

Stop it at any time, and run the same command again to go on.
"""

import argparse
from pathlib import Path
from pprint import pprint

from rainbow_keras import experiments

preset = experiments.PRESETS["cartpole-per"]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--episodes", type=int, default=preset.episodes)
parser.add_argument("--seeds", type=int, default=5)
parser.add_argument(
    "--final-epsilon",
    type=float,
    default=preset.settings["final_epsilon"],
    help="the article prints 0.5, but its author's code has %(default)s",
)
parser.add_argument("--out", type=Path, default=Path("runs/cartpole_per"))
options = experiments.parse_script_arguments(parser, resumes=True)  # adds --compare

pprint(preset.settings | {"final_epsilon": options.final_epsilon}, sort_dicts=False)
failures = experiments.sweep(
    "cartpole-per",
    options.out,
    seeds=options.seeds,
    vary={"memory_type": ["replay", "per_proportional"]},
    episodes=options.episodes,
    steps=options.episodes * preset.nb_max_episode_steps,
    final_epsilon=options.final_epsilon,
)
if any(failures.values()):
    raise SystemExit("Some runs failed; see above.")

plot = options.out / "comparison.png"
experiments.plot(options.out, plot, **options.plotting)
print(f"The plot is {plot}. The table has the env's score: the steps of an episode.")
print("The agents learn from the article's reward, which is -1 for a fall before step 195.")
