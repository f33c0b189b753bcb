"""The Rainbow article's experiment: swing a pendulum up, seeing its angle and velocity."""

import argparse
import statistics
from pathlib import Path
from pprint import pprint

import gymnasium as gym

from rainbow_keras import PendulumProcessorForDQN, RainbowAgent
from rainbow_keras.callbacks import CSVLogger
from rainbow_keras.experiments import PRESETS, plot_history

preset = PRESETS["pendulum-vector"]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=preset.steps)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--out", type=Path, default=Path("runs/pendulum_vector"))
options = parser.parse_args()

# The article's arguments: Double DQN, dueling, 3-step returns and proportional replay.
# Change any of them here, as in preset.settings | {"enable_noisynet": True}.
settings = preset.settings
pprint(settings, sort_dicts=False)

# The processor offers five torques, and scales the rewards as the article does.
env = gym.make("Pendulum-v1")
agent = RainbowAgent(**settings, processor=PendulumProcessorForDQN(), seed=options.seed)
agent.compile()  # Adam, at the learning_rate setting
agent.model.summary()

# Ctrl-C ends training early, and the script goes on from here.
history = agent.fit(env, options.steps, callbacks=[CSVLogger(options.out / "episodes.csv")])

agent.save_weights(options.out / "agent.weights.h5", overwrite=True)
plot_history(history, options.out / "reward.png", title="Pendulum from vectors")
agent.record(env, options.out / "agent.gif", seed=1004)  # this one starts hanging down

test = agent.test(env, nb_episodes=100, visualize=False, verbose=0, seed=1000)
score = statistics.fmean(test.history["episode_score"])
print(f"Test score: {score:.1f} (raw mean over reset seeds 1000 to 1099)")
print(f"The plot, the episode log, the weights and a GIF are in {options.out}")
