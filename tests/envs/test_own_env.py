"""Users' own observation and action spaces."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Text, Tuple
from rl.core import Processor
from toys import Counting, Sampled, everything_in, play, small_agent

from rainbow_keras import DiscreteActionProcessor, PendulumProcessorForDQN, RainbowAgent

QUICK = {
    "nb_steps_warmup": 4,
    "batch_size": 4,
    "train_interval": 1,
    "memory_max_size": 50,
    "hidden_layers": [],
    "enable_noisynet": False,
    "enable_c51": False,
    "enable_dueling_network": False,
    "enable_double_dqn": False,
    "jit_compile": False,
}
IMAGE_AND_VECTOR = Dict(image=Box(0, 255, (20, 24, 3), np.uint8), speed=Box(-1, 1, (2,)))


@pytest.mark.parametrize("window", [1, 4])
@pytest.mark.parametrize(
    "space",
    [
        Box(-1, 1, (4,)),
        Box(0, 255, (84, 84), np.uint8),
        Box(0, 255, (64, 64, 3), np.uint8),
        Box(-3, 3, (3, 32, 32)),
        Box(-9, 9, (3, 3), np.int8),
        Box(0, 1, ()),
        Discrete(16),
        Discrete(3, start=-1),
        MultiDiscrete([3, 5]),
        MultiBinary(4),
        IMAGE_AND_VECTOR,
        Tuple([Discrete(4), Dict(b=Box(0, 1, (2,)), a=Discrete(2))]),
    ],
    ids=str,
)
def test_every_kind_of_observation_trains_and_keeps_its_dtype(space, window):
    env = Sampled(space)
    agent = RainbowAgent.for_env(env, window_length=window, **QUICK)
    agent.fit(env, 12, verbose=0)
    assert agent.nb_updates > 0
    stored = everything_in(agent.memory).states
    if isinstance(space, Dict):
        assert [stored[key].dtype for key in space] == [part.dtype for part in space.values()]
    elif not isinstance(space, Tuple):
        assert (stored.dtype, stored.shape) == (space.dtype, (12, window, *space.shape))
    assert np.isfinite(agent.compute_q_values([space.sample() for _ in range(window)])).all()


def test_dict_observations_from_a_vector_env():
    env = gym.vector.SyncVectorEnv(
        [lambda: Sampled(IMAGE_AND_VECTOR)] * 2, autoreset_mode="SameStep"
    )
    agent = RainbowAgent.for_env(env, **QUICK)
    assert agent.fit(env, 24, verbose=0).history["episode_score"] == [6] * 4
    one = IMAGE_AND_VECTOR.sample()
    by_key = {key: [value] for key, value in one.items()}
    np.testing.assert_array_equal(agent.compute_q_values([one]), agent.compute_q_values(by_key))


def test_discrete_observations_are_told_apart():
    class Guess(Sampled):
        def reset(self, *, seed=None, options=None):
            self.secret, info = super().reset(seed=seed)
            return self.secret, info

        def step(self, action):
            return self.secret, float(action == self.secret % 2), True, False, {}

    env = Guess(Discrete(6, start=3))
    agent = RainbowAgent.for_env(env, seed=0, learning_rate=0.01, **QUICK | {"batch_size": 16})
    agent.fit(env, 300, verbose=0)
    assert play(agent, env, 30)["episode_score"] == [1] * 30


def test_for_env_is_compiled_and_takes_changes():
    parts = {"enable_noisynet": True, "memory_type": "per_proportional", "per_alpha": 0.5}
    agent = RainbowAgent.for_env(gym.make("CartPole-v1"), dence_units_num=7, **parts)
    config = agent.config
    assert agent.compiled
    assert config.enable_double_dqn and config.enable_dueling_network and config.enable_noisynet
    assert config.enable_c51 and agent.multireward_steps > 1 and agent.beta > 0
    assert (config.dense_units, config.nb_actions) == (7, 2)


@pytest.mark.parametrize(
    ("changes", "needed"),
    [
        ({"per_enable_is": False}, "memory_type='per_proportional' or"),
        ({"noisy_sigma": 0}, "enable_noisynet=True"),
        (
            {"per_rank_law": "power", "memory_type": "per_proportional"},
            "memory_type='per_rankbase'",
        ),
        ({"nb_quantiles": 8}, "enable_quantiles=True"),
        ({"image_encoder": "small"}, "enable_image_layer=True"),
        ({"final_epsilon": 0, "enable_noisynet": True}, "enable_noisynet=False"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused_with_the_switch_it_needs(changes, needed):
    with pytest.raises(ValueError, match=f"{next(iter(changes))} has no effect unless {needed}"):
        RainbowAgent.for_env(Counting(), **changes)


def test_for_env_looks_through_the_processor():
    processor = PendulumProcessorForDQN(enable_image=True, image_size=32)
    agent = RainbowAgent.for_env(gym.make("Pendulum-v1"), processor=processor, **QUICK)
    assert (agent.model.input_shape, agent.nb_actions) == ((None, 1, 32, 32), 5)


@pytest.mark.parametrize(
    ("space", "nb_actions"),
    [
        (Box(np.float32([-1, 0]), np.float32([1, 8])), 25),
        (Box(0, 2, (1,), np.int64), 3),
        (MultiDiscrete([2, 3], start=[5, 0]), 6),
        (MultiBinary(2), 4),
    ],
)
def test_other_action_spaces_get_an_error_that_names_the_processor_that_works(space, nb_actions):
    env = Sampled(Box(0, 1, (3,)), space)
    with pytest.raises(ValueError, match="DiscreteActionProcessor"):
        small_agent().fit(env, 1)
    assert not env.actions

    processor = DiscreteActionProcessor(space)
    assert len({tuple(processor.process_action(i)) for i in range(nb_actions)}) == nb_actions
    assert all(action in space for action in processor.actions)
    agent = RainbowAgent.for_env(env, processor=processor, **QUICK)
    play(agent, env)
    assert agent.nb_actions == nb_actions
    assert all(action in space for action in env.actions)


def test_box_actions_span_their_bounds_and_absurd_spaces_are_refused():
    assert DiscreteActionProcessor(Box(-2, 2, (1,)), bins=3).actions.tolist() == [[-2], [0], [2]]
    with pytest.raises(ValueError, match="a branch of its own"):
        DiscreteActionProcessor(Box(-1, 1, (17,)))
    with pytest.raises(ValueError, match="unbounded"):
        DiscreteActionProcessor(Box(-np.inf, 1, (1,)))


def test_discrete_actions_that_start_elsewhere():
    env = Sampled(Box(0, 1, (3,)), Discrete(3, start=10))
    play(small_agent(), env)
    assert set(env.actions) <= {10, 11, 12}
    assert RainbowAgent.for_env(env, **QUICK).act(np.zeros(3)) in env.action_space


def test_mismatches_are_named_before_any_step():
    env = Counting()
    with pytest.raises(ValueError, match=r"nb_actions=2.*offer 3"):
        small_agent(nb_actions=2).fit(env, 1)
    with pytest.raises(ValueError, match=r"shape \(3,\).*built for \(4,\).*window_length"):
        small_agent(input_shape=(4,)).fit(env, 1)
    assert not env.actions
    with pytest.raises(ValueError, match="process_observation"):
        RainbowAgent.for_env(Sampled(Text(5)))
    with pytest.raises(ValueError, match="window_length=1"):
        small_agent().compute_q_values(np.zeros(3))


@pytest.mark.filterwarnings("ignore:No update ran")
def test_values_are_never_silently_cut_to_fit_a_dtype():
    class IntegersFirst(Processor):
        def process_observation(self, observation):
            return observation / 8 if observation[2] else np.zeros(3, int)

    agent = small_agent(processor=IntegersFirst())
    agent.fit(Counting(), 1, verbose=0)
    assert everything_in(agent.memory).next_states.tolist() == [[[0.125] * 3]]

    images = {"input_shape": (8, 8), "enable_image_layer": True, "nb_actions": 2}
    agent = small_agent(**images)
    agent.fit(Sampled(Box(-5, 5, (8, 8))), 1, verbose=0)
    assert everything_in(agent.memory).states.min() < -1
    agent = small_agent(**images)
    agent.fit(Sampled(Box(0, 1, (8, 8))), 1, verbose=0)
    with pytest.raises(ValueError, match=r"outside \[0, 1\].*observation_space"):
        agent.fit(Sampled(Box(-5, 5, (8, 8))), 1, verbose=0)
