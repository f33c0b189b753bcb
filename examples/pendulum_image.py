"""The Rainbow article's second experiment: swing a pendulum up, seeing only drawings of it."""

import argparse
import statistics
from pathlib import Path
from pprint import pprint

from rainbow_keras import experiments, switches

# oneDNN makes convolutions quicker. It must be on before the agent's import loads TensorFlow.
switches.prefer_onednn()

from rainbow_keras import PendulumProcessorForDQN, RainbowAgent, make_env  # noqa: E402

preset = experiments.PRESETS["pendulum-image"]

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
options = experiments.parse_script_arguments(parser, y="reward")  # adds --compare and --overwrite

# One drawing shows no velocity, so the agent sees a window of the last four.
settings = preset.settings | {"image_encoder": options.encoder}
pprint(settings, sort_dicts=False)

processor = PendulumProcessorForDQN(enable_image=True)
agent = RainbowAgent(**settings, processor=processor, seed=options.seed)
agent.compile()  # Adam, with the decaying learning rate in the settings
agent.model.summary()

# Several envs share each call of the network. The updates per step stay the same.
envs = make_env("Pendulum-v1", preset.nb_envs)
with experiments.record_run(
    agent, options.out, "pendulum-image", steps=options.steps, overwrite=options.overwrite
) as run:
    agent.fit(envs, options.steps, callbacks=run.callbacks)

env = make_env("Pendulum-v1")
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
    title="Pendulum from images",
    note="The article's reward is 200 + score/11, where the score is the env's own.",
    **options.plotting,
)
print(f"The plot of the {options.y}, the episode log, the weights and a GIF are in {options.out}")
