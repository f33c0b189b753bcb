"""Both directions between the agent's indices and the env's own actions, and masks."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple
from hypothesis import given, settings
from hypothesis import strategies as st
from toys import Sampled, everything_in, play

from rainbow_keras import DiscreteActionProcessor, RainbowAgent, experiments
from rainbow_keras.acting.action_selector import ActionSelector
from rainbow_keras.acting.policies import GreedyQPolicy
from rainbow_keras.actions import ActionSpace
from rainbow_keras.envs.action_spaces import with_space
from rainbow_keras.envs.discretize import discretize

QUICK = {"nb_steps_warmup": 0, "batch_size": 4, "jit_compile": False, "seed": 0}
QUICK |= {"hidden_layers": [4], "dense_units": 4, "nb_atoms": 5, "multireward_steps": 1}
HUGE = np.finfo(np.float32).max

shapes = st.sampled_from([(), (1,), (2,), (2, 1), (2, 2)])
whole_dtypes = st.sampled_from([np.int8, np.int16, np.int32, np.int64])


@st.composite
def boxes(draw):
    dtype = draw(st.sampled_from([np.float16, np.float32, np.float64, np.uint8, np.int32]))
    shape = draw(shapes)
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    scale = draw(st.sampled_from([1e-3, 1, 7, 120]))
    low = rng.uniform(0 if dtype is np.uint8 else -scale, scale, shape)
    high = low + rng.uniform(0, scale, shape) * rng.integers(0, 4, shape).clip(0, 1)
    return Box(np.array(low).astype(dtype), np.array(high).astype(dtype), shape, dtype)


@st.composite
def multi_discretes(draw):
    shape = draw(shapes.filter(len))
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    sizes = rng.integers(1, 4, shape)
    return MultiDiscrete(sizes, draw(whole_dtypes), start=rng.integers(-3, 3, shape))


leaves = st.one_of(
    st.builds(lambda n, start: Discrete(n, start=start), st.integers(1, 4), st.integers(-3, 3)),
    st.builds(MultiBinary, st.sampled_from([1, 2, 3, [2, 2]])),
    multi_discretes(),
    boxes(),
)
action_spaces = st.recursive(
    leaves,
    lambda parts: st.one_of(
        st.builds(Tuple, st.lists(parts, min_size=1, max_size=2)),
        st.builds(Dict, st.dictionaries(st.sampled_from("zab"), parts, min_size=1, max_size=2)),
    ),
    max_leaves=3,
)


def random_mask(space, rng):
    """A mask in the form that `space.sample` takes, and a test of whether an action obeys it."""
    if isinstance(space, Tuple | Dict):
        keys = list(space.spaces) if isinstance(space, Dict) else range(len(space))
        masks, tests = zip(*(random_mask(space[key], rng) for key in keys), strict=True)
        mask = dict(zip(keys, masks, strict=True)) if isinstance(space, Dict) else masks
        return mask, lambda action: all(t(action[k]) for k, t in zip(keys, tests, strict=True))
    if isinstance(space, Box):
        return None, lambda action: True
    if isinstance(space, MultiBinary):
        mask = rng.integers(0, 3, space.shape).astype(np.int8)
        return mask, lambda action: np.all((mask == 2) | (mask == action))

    def nest(sizes):
        if np.ndim(sizes):
            return tuple(map(nest, sizes))
        return np.maximum(rng.integers(0, 2, sizes), np.eye(sizes)[rng.integers(sizes)]).astype("b")

    def obeys(mask, index):
        return all(map(obeys, mask, index)) if isinstance(mask, tuple) else mask[index]

    mask = nest(space.n if isinstance(space, Discrete) else space.nvec)
    return mask, lambda action: obeys(mask, action - space.start)


@settings(max_examples=300)
@given(action_spaces, st.booleans(), st.sampled_from([None, 2, 3]), st.integers(0, 99))
def test_an_action_lies_in_the_space_obeys_the_mask_and_reads_back(space, combined, bins, seed):
    sizes = discretize(space, bins).sizes
    if isinstance(space, Discrete):
        actions = ActionSpace(sizes[0])
    elif combined and np.prod(sizes, dtype=float) < 1_000:
        actions = ActionSpace(int(np.prod(sizes)), combinations=sizes)
    else:
        actions = ActionSpace(sum(sizes), branches=sizes)
    actions = actions.with_state(with_space(actions, space, None).get_state())
    rng = np.random.default_rng(seed)
    mask, obeys = random_mask(space, rng)
    space.sample(mask=mask)  # Gymnasium takes this form
    legal = actions.read_mask(mask)
    greedy = ActionSelector(actions).select(GreedyQPolicy(), rng.random(actions.nb_actions), legal)
    for action in (greedy, actions.sample(rng, legal)):
        env_action = actions.to_env(action)
        assert env_action in space
        assert obeys(env_action)
        np.testing.assert_array_equal(actions.from_env("It", env_action), action)


def agent_for(space, **changes):
    env = Sampled(Discrete(2), space)
    return RainbowAgent.for_env(env, **QUICK | changes), env


@pytest.mark.parametrize("nb_envs", [1, 2])
@pytest.mark.parametrize(
    "space",
    [
        Tuple([Discrete(2, start=1), Box(-1, 1, (1,))]),
        Dict(move=MultiDiscrete([3, 5]), more=Dict(fire=MultiBinary(3), gear=Discrete(2))),
    ],
    ids=["combinations", "branches"],
)
def test_tuple_and_dict_actions_train_log_and_load(space, nb_envs, tmp_path):
    agent, env = agent_for(space)
    envs = gym.vector.SyncVectorEnv([lambda: env, lambda: Sampled(Discrete(2), space)])
    agent.fit(env if nb_envs == 1 else envs, 24, verbose=0)
    assert agent.nb_updates and all(action in space for action in env.actions)
    agent.save(tmp_path / "agent")
    loaded = RainbowAgent.load(tmp_path / "agent", include_memory=False)
    np.testing.assert_equal(loaded.act(0), agent.act(0))
    loaded.add_episode([0, 1], [loaded.act(0)], [1.0])
    assert len(loaded.memory) == 1


@pytest.mark.parametrize(
    ("space", "logged", "stored"),
    [
        (Box(-2, 2, (1,)), [[2.0], [0.0], [-2.0], [0.7]], [[4], [2], [0], [3]]),
        (Discrete(3, start=1), np.array([[1], [3], [2], [1]]), [0, 2, 1, 0]),
        (MultiDiscrete([2, 3], start=[5, -1]), [[5, -1], [6, 1], [5, 1], [6, -1]], [0, 5, 2, 3]),
    ],
)
def test_a_log_holds_the_envs_own_actions(space, logged, stored):
    agent, _ = agent_for(space)
    agent.add_episode([0] * 5, logged, np.ones((4, 1)))
    assert everything_in(agent.memory).actions.tolist() == stored


@pytest.mark.parametrize(
    ("space", "action"),
    [
        (Box(-2, 2, (1,)), 3),
        (Box(-2, 2, (1,)), np.nan),
        (Discrete(3, start=1), 0),
        (Discrete(3), 0.5),
    ],
)
def test_a_logged_action_outside_the_space_is_refused(space, action):
    agent, _ = agent_for(space)
    with pytest.raises(ValueError, match=r"Action 0 holds .* as act\(\) returns them"):
        agent.add_episode([0, 0], [action], [1])


def test_a_log_holds_indices_where_a_processor_numbers_the_actions():
    space = Box(-2, 2, (1,))
    agent, _ = agent_for(space, processor=DiscreteActionProcessor(space))
    agent.add_episode([0, 0], [4], [1])
    assert everything_in(agent.memory).actions.tolist() == [4]


@pytest.mark.parametrize(
    ("high", "bins", "values"),
    [(5, None, range(6)), (5, 9, range(6)), (6, 3, [0, 3, 6]), (1000, None, range(0, 1001, 10))],
)
def test_a_box_of_integers_offers_every_whole_number_up_to_a_limit(high, bins, values):
    assert list(discretize(Box(0, high, (1,), int), bins).values[0]) == list(values)


def test_the_command_offers_every_whole_number_too(tmp_path):
    def make():
        return Sampled(Discrete(2), Box(0, 5, (1,), int))

    experiments.train("rainbow", tmp_path, env=make, steps=12, test_episodes=0, verbose=0, **QUICK)
    assert experiments.load_agent(tmp_path).nb_actions == 6


@pytest.mark.parametrize(
    "space",
    [
        Box(-HUGE, HUGE, (1,)),
        Box(0, float(HUGE), (1,), np.float64),
        Box(0, np.inf, (1,), int),
        Box(-np.inf, np.inf, (1,), np.int8),
        Box(0, np.iinfo(np.int32).max, (1,), np.int32),
        Tuple([Discrete(2), Box(-np.inf, 0, (1,))]),
    ],
)
def test_bounds_that_stand_for_none_are_refused(space):
    with pytest.raises(ValueError, match="unbounded"):
        agent_for(space)


class Coordination(gym.Env):
    """The best pair of choices lies beside the worst, so no sum over branches can hold it."""

    observation_space = Discrete(1)
    action_space = MultiDiscrete([3, 3])
    pays = np.array([[11, -30, 0], [-30, 7, 6], [0, 0, 5]])

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, self.pays[*action], True, False, {}


def test_few_combinations_each_have_a_value_of_their_own():
    agent = RainbowAgent.for_env(Coordination(), seed=0, nb_steps_warmup=200)
    agent.fit(Coordination(), 2_000, verbose=0)
    assert agent.act(0).tolist() == agent.forward(0).tolist() == [0, 0]
    np.testing.assert_allclose(agent.compute_q_values([0]), Coordination.pays.ravel(), atol=1)


class OnlyZeroOne(Sampled):
    def __init__(self, mask):
        super().__init__(Discrete(2), MultiDiscrete([2, 2]))
        self.action_masks = lambda: mask


@pytest.mark.parametrize(
    ("mask", "flat_mask"),
    [(([1, 0], [0, 1]), None), ([1, 0, 0, 1], "dimensions"), ([0, 1, 0, 0], "combinations")],
)
def test_a_mask_that_fits_both_readings_goes_by_its_nesting_or_by_the_user(mask, flat_mask):
    env = OnlyZeroOne(mask)
    processor = DiscreteActionProcessor(env.action_space, flat_mask=flat_mask)
    RainbowAgent.for_env(env, processor=processor, **QUICK).fit(env, 20, verbose=0)
    assert np.unique(env.actions, axis=0).tolist() == [[0, 1]]


def test_a_flat_mask_is_of_the_dimensions_unless_a_processor_makes_that_unclear():
    env = OnlyZeroOne([1, 0, 0, 1])
    play(RainbowAgent.for_env(env, **QUICK), env)
    assert np.unique(env.actions, axis=0).tolist() == [[0, 1]]
    agent = RainbowAgent.for_env(env, processor=DiscreteActionProcessor(env.action_space), **QUICK)
    with pytest.raises(ValueError, match="flat_mask='dimensions'"):
        play(agent, env)
