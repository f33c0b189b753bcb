"""Score a trained agent on whole games, and watch one."""

import argparse
from pathlib import Path

from rainbow_keras import experiments

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument(
    "run",
    nargs="?",
    type=Path,
    default=experiments.example_path("pretrained/breakout-full"),
    help="a run folder; by default the shipped agent",
)
parser.add_argument("--games", type=int, default=5)
parser.add_argument("--seed", type=int, default=1000)
parser.add_argument("--gif", type=Path, default=Path("runs/breakout.gif"))
parser.add_argument("--window", action="store_true", help="watch the games live, and write no GIF")
options = parser.parse_args()

# The run folder records the preprocessing, so the agent sees what it was trained on.
test = experiments.evaluate(
    options.run,
    episodes=options.games,
    seed=options.seed,
    video=None if options.window else options.gif,
    visualize=options.window,
)

print("Scores, in the game's points:", *(f"{score:g}" for score in test["scores"]))
print(f"Mean: {test['mean']:.1f}, under the {test['protocol']} protocol: {test['game']}")
if not options.window:
    print(f"The first game is in {options.gif}")
