"""The Rainbow article's experiment: swing a pendulum up, seeing its angle and velocity."""

import argparse
import statistics
from pathlib import Path
from pprint import pprint

import gymnasium as gym

from rainbow_keras import PendulumProcessorForDQN, RainbowAgent, experiments

preset = experiments.PRESETS["pendulum-vector"]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=preset.steps)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--out", type=Path, default=Path("runs/pendulum_vector"))
options = experiments.parse_script_arguments(parser, y="reward")  # adds --compare and --overwrite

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
with experiments.record_run(
    agent, options.out, "pendulum-vector", steps=options.steps, overwrite=options.overwrite
) as run:
    agent.fit(env, options.steps, callbacks=run.callbacks)

agent.save_weights(options.out / "agent.weights.h5", overwrite=True)
agent.record(env, options.out / "agent.gif", seed=1004)  # this one starts hanging down

test = agent.test(env, nb_episodes=100, visualize=False, verbose=0, seed=1000)
run.save_test(test, seed=1000)
score = statistics.fmean(test.history["episode_score"])
reward = statistics.fmean(test.history["episode_reward"])
print(f"Test score: {score:.1f} (the env's own score, as a mean over reset seeds 1000 to 1099)")
print(f"As the article's reward, which is 200 + score/11, that is {reward:.1f}")

experiments.plot(
    options.out,
    options.out / "reward.png",
    title="Pendulum from vectors",
    note="The article's reward is 200 + score/11, where the score is the env's own.",
    **options.plotting,
)
print(f"The plot of the {options.y}, the episode log, the weights and a GIF are in {options.out}")
