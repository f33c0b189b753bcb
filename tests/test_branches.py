"""Several decisions a step."""

import itertools

import gymnasium as gym
import keras
import numpy as np
import pytest
from games import Dials, Masked
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete, Text, Tuple
from toys import Sampled, everything_in, play, run_export, tensor

from rainbow_keras import DiscreteActionProcessor, RainbowAgent, experiments
from rainbow_keras.acting.policies import BoltzmannGumbelQPolicy
from rainbow_keras.learning.heads.branch_layout import BranchLayout
from rainbow_keras.learning.heads.branching import BranchingActionValues, one_value
from rainbow_keras.learning.heads.branching_c51 import ranked_like

QUICK = {"nb_steps_warmup": 0, "batch_size": 8, "jit_compile": False, "seed": 0}
QUICK |= {"hidden_layers": [8], "dense_units": 8}
slow = pytest.mark.slow


def test_a_joint_value_is_the_states_plus_each_advantage():
    # V is 10, and the advantages are (-1, 1) and (-3, 0, 3).
    raw = tensor([[20, 20, 0, 0, 0]]) + 2**0.5 * tensor([[-1, 1, -3, 0, 3]])
    outputs, choices = one_value(raw, [2, 3]), BranchingActionValues([2, 3])
    np.testing.assert_allclose(outputs, [[9, 11, 7, 10, 13]], rtol=1e-6)
    pairs = list(itertools.product(range(2), range(3)))
    joint = np.array(choices.select(outputs, keras.ops.convert_to_tensor(pairs)))
    np.testing.assert_allclose(joint, [6, 9, 12, 8, 11, 14], rtol=1e-5)
    assert np.array(choices.best(outputs)).tolist() == [[1, 2]]
    chances = np.exp(joint) / np.exp(joint).sum()
    log_policy = choices.log_policy(outputs)
    found = choices.log_probability(log_policy, keras.ops.convert_to_tensor(pairs))
    np.testing.assert_allclose(np.exp(found), chances, rtol=1e-4)
    soft = choices.select(outputs, keras.ops.exp(log_policy))
    np.testing.assert_allclose(soft, [chances @ joint], rtol=1e-5)


@pytest.mark.parametrize(
    "head",
    [
        {},
        pytest.param({"enable_c51": False}, marks=slow),
        pytest.param({"enable_quantiles": True, "enable_munchausen": True}, marks=slow),
        pytest.param({"enable_iqn": True, "nb_quantiles": 8}, marks=slow),
    ],
)
def test_it_finds_the_optimum_of_a_factored_task(head):
    agent = RainbowAgent.for_env(
        Dials(), action_branches=[2, 3, 4], seed=0, nb_steps_warmup=500, **head
    )
    agent.fit(Dials(), 5_000, verbose=0)
    assert play(agent, Dials(), 30)["episode_score"] == [6] * 30


@pytest.mark.parametrize(
    ("space", "changes", "sizes"),
    [
        (MultiDiscrete([[2, 3], [4, 5]], start=[[-1, 0], [7, 0]]), {}, (2, 3, 4, 5)),
        (MultiBinary(40), {}, (2,) * 40),
        (Box(-2, 2, (4,)), {"action_bins": 3}, (3, 3, 3, 3)),
        (Box(np.array([0, 0]), np.array([1, 39]), dtype=int), {}, (2, 40)),
    ],
)
def test_the_env_gets_its_own_actions_also_from_a_loaded_agent(space, changes, sizes, tmp_path):
    env = Sampled(Discrete(2), space)
    agent = RainbowAgent.for_env(env, **QUICK | changes | {"nb_steps_warmup": 100})
    agent.fit(env, 30, verbose=0)
    agent.save(tmp_path / "agent")
    action = RainbowAgent.load(tmp_path / "agent").act(0)
    assert (agent.action_branches, agent.nb_actions) == (sizes, sum(sizes))
    assert all(a in space and a.dtype == space.dtype for a in [*env.actions, action])
    np.testing.assert_array_equal(action, agent.act(0))


@pytest.mark.parametrize(
    ("joined", "changes"),
    [
        (True, {"memory_type": "per_rankbase", "enable_munchausen": True, "action_interval": 2}),
        (False, {"enable_iqn": True, "enable_noisynet": True, "memory_type": "td_error"}),
    ],
)
def test_masks_hold_for_each_branch_in_vector_envs_and_exports_agree(joined, changes, tmp_path):
    envs = gym.vector.SyncVectorEnv([lambda: Masked(joined)] * 3)
    agent = RainbowAgent.for_env(envs, action_branches=[2, 3, 4], **QUICK | changes)
    agent.fit(envs, 60, verbose=0)
    play(agent, Masked(joined), 5)
    assert agent.nb_updates and everything_in(agent.memory).actions.shape[1:] == (3,)
    agent.export(path := tmp_path / ("q.keras" if joined else "q.tflite"))
    window = np.ones((1, 4), np.float32)
    np.testing.assert_allclose(run_export(path, window), agent.compute_q_values(window), atol=1e-4)


def test_logs_and_own_models_take_branches():
    model = keras.Sequential([keras.Input((1, 4)), keras.layers.Flatten(), keras.layers.Dense(9)])
    agent = RainbowAgent(model=model, action_branches=[2, 3, 4], batch_size=2, jit_compile=False)
    agent.compile()
    agent.add_episode(np.eye(3, 4), [[1, 2, 3], [0, 0, 1]], [1, 2])
    assert everything_in(agent.memory).actions.tolist() == [[1, 2, 3], [0, 0, 1]]
    agent.fit(None, 3, verbose=0)
    with pytest.raises(ValueError, match="Action 0"):
        agent.add_episode(np.eye(2, 4), [[2, 0, 0]], [1])


@pytest.mark.parametrize("combined", [False, True])
def test_the_command_takes_a_box(tmp_path, combined):
    run = {"steps": 20, "test_episodes": 0, "action_bins": 3, "combine_actions": combined}
    experiments.train("rainbow", tmp_path, env="Pendulum-v1", verbose=0, **run)
    agent = experiments.load_agent(tmp_path)
    assert agent.nb_actions == 3 and agent.act(np.zeros(3)).tolist() in ([-2], [0], [2])
    assert isinstance(agent.processor, DiscreteActionProcessor) == combined


@pytest.mark.parametrize(
    ("space", "changes", "message"),
    [
        (Box(-np.inf, 1, (2,)), {}, "unbounded"),
        (MultiDiscrete([10**9, 2]), {}, "limit of 100,000"),
        (Tuple([Discrete(2), Text(3)]), {}, "a processor of your own"),
        (MultiBinary(2), {"action_bins": 3}, "for Box actions"),
        (MultiBinary(9), {"policy": BoltzmannGumbelQPolicy()}, "cannot tell branches apart"),
        (MultiBinary(2), {"action_branches": [1, 3]}, r"action_branches=\(2, 2\)"),
    ],
)
def test_what_cannot_work_is_refused_at_construction(space, changes, message):
    with pytest.raises(ValueError, match=message):
        RainbowAgent.for_env(Sampled(Discrete(2), space), **changes)


@pytest.mark.parametrize("sizes", [[2, 3, 4], [4] * 5])
def test_c51_gives_each_choices_value_while_the_other_branches_choose_at_random(sizes, tmp_path):
    env = Sampled(Discrete(2), MultiDiscrete(sizes))
    agent = RainbowAgent.for_env(env, action_branches=sizes, v_min=-5, v_max=5, **QUICK)
    online = agent._learner.online
    logits = online.outputs([np.zeros((1, 1), "int32")])
    actions = np.array(list(itertools.product(*map(range, sizes))), "int32")
    whole = online.head.action_values.select(logits, keras.ops.convert_to_tensor(actions))
    joint = np.array(online.head.q_values(whole))
    true = [joint[actions[:, d] == i].mean() for d, size in enumerate(sizes) for i in range(size)]

    q_values = agent.compute_q_values([0])
    atoms, probabilities = agent.compute_distribution([0])
    tolerance = 1e-4 if len(actions) < 100 else 0.02  # many actions are sampled
    np.testing.assert_allclose(probabilities @ atoms, true, atol=tolerance)
    np.testing.assert_allclose(q_values, true, atol=0.02)
    assert [q_values[part].argmax() for part in agent.config.actions.slices] == list(agent.act(0))
    np.testing.assert_allclose(agent.model(np.zeros((1, 1)))[0], q_values, atol=1e-5)


def test_the_best_value_goes_to_the_choice_that_the_agent_takes():
    values, scores = tensor([[1, 2, 5, 4, 3]]), tensor([[9, 0, 0, 2, 1]])
    assert np.array(ranked_like([values, scores], [2, 3])).tolist() == [[2, 1, 3, 5, 4]]


def test_the_means_of_many_branches_are_right():
    sizes = [2, 3] * 70
    values = np.random.default_rng(0).random((2, sum(sizes)), np.float32)
    expected = [part.mean(axis=1) for part in np.split(values, np.cumsum(sizes)[:-1], axis=1)]
    np.testing.assert_allclose(BranchLayout(sizes).means(values), np.transpose(expected), rtol=1e-5)


class ShownDials(gym.Env):
    """Pays 1 for each of four dials that is set as shown."""

    observation_space = gym.spaces.MultiDiscrete([5] * 4)
    action_space = gym.spaces.MultiDiscrete([5] * 4)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.wanted = self.np_random.integers(5, size=4)
        return self.wanted, {}

    def step(self, action):
        return self.wanted, float(np.sum(action == self.wanted)), True, False, {}


def test_a_short_run_finds_each_branchs_best_choice():
    agent = RainbowAgent.for_env(ShownDials(), seed=1)
    agent.fit(ShownDials(), 5_000, verbose=0)
    test = agent.test(ShownDials(), 100, visualize=False, verbose=0)
    assert np.mean(test.history["episode_score"]) > 3.7
