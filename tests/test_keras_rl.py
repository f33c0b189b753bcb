"""Scripts written for keras-rl."""

import json

import keras
import numpy as np
import pytest
import rl.callbacks
from keras import layers
from rl.core import Processor
from rl.memory import SequentialMemory
from toys import Counting, everything_in, play, same_weights

from rainbow_keras import (
    BoltzmannQPolicy,
    DQNAgent,
    EpsGreedyQPolicy,
    GreedyQPolicy,
    LinearAnnealedPolicy,
    PERProportionalMemory,
)


def old_agent(window=1, shape=None, **arguments):
    model = keras.Sequential(
        [
            keras.Input(shape or (window, 3)),
            layers.Flatten(),
            layers.Dense(6, activation="relu"),
            layers.Dense(3),
            layers.Activation("linear"),
        ]
    )
    memory = SequentialMemory(limit=200, window_length=window)
    agent = DQNAgent(model=model, nb_actions=3, memory=memory, jit_compile=False, **arguments)
    agent.compile(keras.optimizers.Adam(1e-3), metrics=["mae"])
    return agent


def test_the_defaults_are_keras_rls():
    agent = old_agent(window=4)
    expected = {
        "gamma": 0.99,
        "batch_size": 32,
        "nb_steps_warmup": 1_000,
        "train_interval": 1,
        "target_model_update": 10_000,
        "delta_clip": None,
        "enable_double_dqn": False,
        "multireward_steps": 1,
        "memory_type": "replay",
        "memory_max_size": 200,
        "window_length": 4,
    }
    assert expected.items() <= agent.get_config().items()
    assert (type(agent.policy), agent.policy.eps) == (EpsGreedyQPolicy, 0.1)
    assert type(agent.test_policy) is GreedyQPolicy


@pytest.mark.parametrize("kind", ["avg", "max", "naive"])
def test_dueling_replaces_the_last_layer(kind):
    model = old_agent(enable_dueling_network=True, dueling_type=kind).model
    assert not any(isinstance(layer, layers.Activation) for layer in model.layers)
    x = np.ones((1, 1, 3))
    value, *advantages = keras.Model(model.input, model.layers[-2].output)(x).numpy()[0]
    baseline = {"avg": np.mean(advantages), "max": np.max(advantages), "naive": 0}[kind]
    np.testing.assert_allclose(model(x)[0], value + np.array(advantages) - baseline, atol=1e-6)


def test_one_argument_adds_prioritized_replay_or_n_step():
    prioritized = old_agent(memory_type="per_proportional", nb_steps_warmup=0)
    prioritized.fit(Counting(), 40, verbose=0)
    assert isinstance(prioritized.memory, PERProportionalMemory)
    assert prioritized.memory.sample(32).weights.min() < 1

    n_step = old_agent(multireward_steps=3, gamma=0.5, nb_steps_warmup=0)
    n_step.fit(Counting(), 40, verbose=0)
    assert everything_in(n_step.memory).rewards[0] == 1 + 2 / 2 + 3 / 4


def test_keras_rls_own_callbacks(tmp_path, capsys):
    class Reader(rl.callbacks.Callback):
        def on_step_end(self, step, logs={}):  # noqa: B006 - as old scripts write it
            seen.append((self.model, self.env, logs))

    policy = LinearAnnealedPolicy(EpsGreedyQPolicy(), "eps", 1.0, 0.1, 0.05, 100)
    agent, env, seen = old_agent(policy=policy, nb_steps_warmup=35), Counting(), []
    callbacks = [
        rl.callbacks.FileLogger(tmp_path / "log.json", interval=2),
        rl.callbacks.ModelIntervalCheckpoint(str(tmp_path / "w_{step}.h5f"), interval=25),
        rl.callbacks.TrainEpisodeLogger(),
        rl.callbacks.TrainIntervalLogger(20),
        Reader(),
    ]
    agent.fit(env, nb_steps=50, callbacks=callbacks, verbose=0, log_interval=10)

    log = json.loads((tmp_path / "log.json").read_text())
    assert agent.metrics_names == ["loss", "mae", "mean_q", "mean_eps"]
    assert log["episode_reward"] == [15] * 10
    assert np.isnan(log["loss"][0])
    assert log["mae"][-1] > 0
    assert log["mean_eps"][0] == pytest.approx(1 - 0.9 * 2 / 100)
    assert seen[0][:2] == (agent, env)
    assert seen[0][2].keys() == {"action", "observation", "reward", "metrics", "episode", "info"}
    twin = old_agent()
    twin.load_weights(tmp_path / "w_50.h5f")
    assert same_weights(twin.model, agent.model)
    agent.update_target_model_hard()
    assert same_weights(agent.target_model, agent.model)

    capsys.readouterr()
    play(agent, env, 2, callbacks=[rl.callbacks.TestLogger()])
    assert capsys.readouterr().out.splitlines() == [
        "Testing for 2 episodes ...",
        "Episode 1: reward: 15.000, steps: 5",
        "Episode 2: reward: 15.000, steps: 5",
    ]


class EveryHook(Processor):
    metrics_names = ("seven",)
    metrics = (7,)

    def __init__(self):
        self.batches = set()

    def process_observation(self, observation):
        return observation.astype("uint8")

    def process_reward(self, reward):
        return -reward

    def process_info(self, info):
        return {"marked": 1}

    def process_action(self, action):
        return action + 100

    def process_state_batch(self, batch):
        self.batches.add((batch.shape, batch.dtype.name))
        return batch.reshape(len(batch), 6) / 255

    def process_step(self, observation, reward, done, info):
        return super().process_step(observation, reward, done or observation[2] == 3, info)


def test_every_processor_hook():
    class Last(rl.callbacks.Callback):
        def on_step_end(self, step, logs):
            self.logs = logs

    processor, env, last = EveryHook(), Counting(), Last()
    agent = old_agent(window=2, shape=(6,), processor=processor, nb_steps_warmup=0)
    history = agent.fit(env, 36, callbacks=[last], verbose=0).history
    assert (history["episode_reward"], history["episode_score"]) == ([-6] * 12, [6] * 12)
    assert min(env.actions.values()) >= 100
    assert (last.logs["info"], last.logs["metrics"][-1]) == ({"marked": 1}, 7)
    assert {((1, 2, 3), "uint8"), ((64, 2, 3), "uint8")} <= processor.batches  # acting, learning
    batch = everything_in(agent.memory)
    assert batch.states[0].tolist() == [[0, 0, 0], [1, 1, 0]]
    assert batch.discounts[2] == 0
    expected = agent.model(batch.states[1].reshape(1, 6) / 255)[0]
    np.testing.assert_allclose(agent.compute_q_values(batch.states[1]), expected, atol=1e-6)


def test_a_custom_policy_and_a_test_policy():
    class Always:
        def __init__(self, action):
            self.action = action

        def select_action(self, *, q_values):
            return self.action

    agent = old_agent(policy=Always(1), test_policy=Always(2), nb_steps_warmup=0)
    training, testing = Counting(), Counting()
    agent.fit(training, 35, verbose=0)
    play(agent, testing)
    assert (set(training.actions.values()), set(testing.actions.values())) == ({1}, {2})


def test_it_saves_and_loads_as_itself(tmp_path):
    agent = old_agent(policy=BoltzmannQPolicy(0.5), enable_dueling_network=True, nb_steps_warmup=0)
    agent.fit(Counting(), 35, verbose=0)
    agent.save(tmp_path / "dqn")
    loaded = DQNAgent.load(tmp_path / "dqn")
    assert (type(loaded), loaded.policy.tau) == (DQNAgent, 0.5)
    assert loaded.metrics_names == agent.metrics_names
    for each in (agent, loaded):
        each.fit(Counting(), 5, verbose=0)
    assert same_weights(agent.model, loaded.model)


def test_a_window_that_the_model_does_not_take_is_refused_before_training():
    env = Counting()
    with pytest.raises(ValueError, match=r"\(1, 3\).*window_length=4.*\(4, 3\)"):
        old_agent(window=4, shape=(1, 3)).fit(env, 5)
    assert not env.actions
