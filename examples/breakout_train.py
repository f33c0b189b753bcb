"""Train on Breakout. Stop it at any time, and run the same command again to go on."""

import argparse
from pathlib import Path
from pprint import pprint

from rainbow_keras import experiments

FILES = sorted((Path(__file__).parent / "published" / "breakout").glob("*.csv"))
PUBLISHED = {file.stem.replace("_", "'s ") + ", published": file for file in FILES}
PROTOCOLS = (
    "Ours: training games. Dopamine: five older TensorFlow runs, taken to be training games, "
    "with sticky actions.\n"
    "MushroomRL: five runs, evaluation games, no sticky actions. Human and random: from dqn_zoo."
)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument(
    "--preset",
    default="breakout-full",
    choices=[name for name, preset in experiments.PRESETS.items() if preset.emulator],
)
parser.add_argument("--steps", type=int, help="in all; by default the preset's")
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--out", type=Path, default=Path("runs/breakout"))
options = experiments.parse_script_arguments(parser, x="frame", resumes=True)  # adds --compare

try:
    if (options.out / "run.json").exists():
        print(f"Going on with the run in {options.out}, under its own preset and seed.")
        summary = experiments.resume(options.out, steps=options.steps)
    else:
        preset = experiments.PRESETS[options.preset]
        pprint(preset.game | preset.settings, sort_dicts=False)
        steps = preset.steps if options.steps is None else options.steps
        summary = experiments.train(options.preset, options.out, steps=steps, seed=options.seed)
    test = summary["test"]
    print(f"Test score: {test['mean']:.1f} game points, under the {test['protocol']} protocol")
except KeyboardInterrupt:
    print("Saved. Run the same command to go on.")

plot = options.out / "breakout.png"
plotting = options.plotting
# The published curves are scores by frame, and fit no other axes.
if options.x == "frame" and options.y == "score" and not options.columns:
    yours = {name: name for name in options.compare}
    plotting |= {"compare": PUBLISHED | yours, "note": PROTOCOLS}
print(experiments.plot(options.out, plot, **plotting))
print(f"The plot is {plot}. To watch: python examples/breakout_play.py {options.out}")
