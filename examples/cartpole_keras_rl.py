"""CartPole, written the way keras-rl scripts are. docs/keras-rl.md lists what had to change."""

import argparse
import statistics
import warnings
from pathlib import Path

# rainbow_keras is imported before Keras, so that it can hide TensorFlow's start-up notes.
from rainbow_keras import DQNAgent, EpsGreedyQPolicy, LinearAnnealedPolicy, experiments
from rainbow_keras.callbacks import Evaluation

# isort: split
import gymnasium as gym
import keras
from rl.callbacks import FileLogger
from rl.memory import SequentialMemory

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=100_000)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--out", type=Path, default=Path("runs/cartpole_keras_rl"))
options = experiments.parse_script_arguments(parser)

# Before the first update there is no loss, and keras-rl's FileLogger warns as it averages none.
warnings.filterwarnings("ignore", "Mean of empty slice")

env = gym.make("CartPole-v1")
keras.utils.set_random_seed(options.seed)  # the model draws its weights before the agent exists
model = keras.Sequential(
    [
        keras.Input((1, 4)),  # (window_length, *observation)
        keras.layers.Flatten(),
        keras.layers.Dense(128, activation="relu"),
        keras.layers.Dense(128, activation="relu"),
        keras.layers.Dense(128, activation="relu"),
        keras.layers.Dense(2),
    ]
)

dqn = DQNAgent(
    model=model,
    nb_actions=2,
    memory=SequentialMemory(limit=50_000, window_length=1),
    policy=LinearAnnealedPolicy(
        EpsGreedyQPolicy(), "eps", value_max=1.0, value_min=0.1, value_test=0.0, nb_steps=5_000
    ),
    batch_size=64,
    train_interval=4,
    target_model_update=200,
    enable_double_dqn=True,
    enable_dueling_network=True,
    # keras-rl has neither of these two.
    multireward_steps=5,
    seed=options.seed,
)
dqn.compile(keras.optimizers.Adam(learning_rate=1e-3), metrics=["mae"])

# On CartPole, DQN often finds a good policy and then loses it,
# so stop at one that balances 30 times in a row.
solved = Evaluation(gym.make_vec("CartPole-v1", 30), interval=1_000, nb_episodes=30, stop_at=500)
logger = FileLogger(options.out / "log.json")

# The run folder is ours too. `rainbow-keras plot` and `rainbow-keras evaluate` read it.
with experiments.record_run(
    dqn, options.out, env="CartPole-v1", steps=options.steps, overwrite=options.overwrite
) as run:
    dqn.fit(env, nb_steps=options.steps, callbacks=[logger, solved, *run.callbacks])
dqn.save_weights(options.out / "weights.h5f", overwrite=True)

test = dqn.test(env, nb_episodes=100, visualize=False, verbose=0, seed=1000)
run.save_test(test, seed=1000)
score = statistics.fmean(test.history["episode_score"])
print(f"Test score: {score:.1f} (the env's own, over reset seeds 1000 to 1099; 475 is solved)")

plot = options.out / "reward.png"
experiments.plot(options.out, plot, **options.plotting)
print(f"The plot is {plot}")
