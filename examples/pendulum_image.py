"""The Rainbow article's second experiment: swing a pendulum up, seeing only drawings of it."""

import argparse
import statistics
from pathlib import Path
from pprint import pprint

from rainbow_keras import PendulumProcessorForDQN, RainbowAgent, make_env
from rainbow_keras.callbacks import CSVLogger
from rainbow_keras.experiments import PRESETS, plot_history

preset = PRESETS["pendulum-image"]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=preset.steps)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--out", type=Path, default=Path("runs/pendulum_image"))
parser.add_argument(
    "--encoder",
    choices=["small", "nature", "nature_same"],
    default=preset.settings["image_encoder"],
    help="nature is the DQN paper's, and nature_same the article's; both are slower",
)
options = parser.parse_args()

# One drawing shows no velocity, so the agent sees a window of the last four.
settings = preset.settings | {"image_encoder": options.encoder}
pprint(settings, sort_dicts=False)

processor = PendulumProcessorForDQN(enable_image=True)
agent = RainbowAgent(**settings, processor=processor, seed=options.seed)
agent.compile()  # Adam, with the decaying learning rate in the settings
agent.model.summary()

# Several envs share each call of the network. The updates per step stay the same.
envs = make_env("Pendulum-v1", preset.nb_envs)
history = agent.fit(envs, options.steps, callbacks=[CSVLogger(options.out / "episodes.csv")])

env = make_env("Pendulum-v1")
agent.save_weights(options.out / "agent.weights.h5", overwrite=True)
plot_history(history, options.out / "reward.png", title="Pendulum from images")
agent.record(env, options.out / "agent.gif", seed=1004)  # this one starts hanging down

test = agent.test(env, nb_episodes=100, visualize=False, verbose=0, seed=1000)
score = statistics.fmean(test.history["episode_score"])
print(f"Test score: {score:.1f} (raw mean over reset seeds 1000 to 1099)")
print(f"The plot, the episode log, the weights and a GIF are in {options.out}")
