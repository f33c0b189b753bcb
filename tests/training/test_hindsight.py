import gymnasium as gym
import numpy as np
import pytest
from toys import Counting, everything_in, small_agent

from rainbow_keras import RainbowAgent

pytestmark = pytest.mark.filterwarnings("ignore:No update ran")
SMALL = {"gamma": 0.5, "hidden_layers": [], "nb_steps_warmup": 10**6, "seed": 0}


class Walk(gym.Env):
    """It visits `places` whatever is done, and its goal is 9. Each miss costs 1."""

    place = gym.spaces.Box(0, 9, (1,))
    observation_space = gym.spaces.Dict(achieved_goal=place, desired_goal=place)
    action_space = gym.spaces.Discrete(2)

    def __init__(self, places=(1, 2, 1, 3), crashes=False):
        self.places = places
        self.crashes = crashes

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return self.observe(0), {}

    def step(self, action):
        seen = self.observe(self.places[self.time])
        self.time += 1
        is_over = self.time == len(self.places)
        reward = self.compute_reward(seen["achieved_goal"], seen["desired_goal"], {})
        terminated = bool(reward == 0 or (is_over and self.crashes))
        return seen, reward, terminated, is_over and not terminated, {}

    def observe(self, place):
        return {"achieved_goal": np.float32([place]), "desired_goal": np.float32([9])}

    def compute_reward(self, achieved_goal, desired_goal, info):
        return -float(achieved_goal[0] != desired_goal[0])


class EndingWalk(Walk):
    def compute_terminated(self, achieved_goal, desired_goal, info):
        return achieved_goal[0] == desired_goal[0]


def stored(env, nb_steps=4, **changes):
    """For each goal, the (from, to, reward, discount) of its transitions."""
    agent = RainbowAgent.for_env(env, **SMALL | changes)
    agent.fit(env, nb_steps, verbose=0)
    batch = everything_in(agent.memory)
    goals = batch.states["desired_goal"].ravel()
    np.testing.assert_equal(batch.next_states["desired_goal"].ravel(), goals)
    places = [each["achieved_goal"].ravel() for each in (batch.states, batch.next_states)]
    rows = np.column_stack([*places, batch.rewards, batch.discounts])
    return {int(goal): set(map(tuple, rows[goals == goal].tolist())) for goal in set(goals)}


def test_a_rewritten_episode_ends_at_its_goal_and_has_the_right_n_step_returns(capsys):
    found = stored(EndingWalk(), multireward_steps=2, cut_at_exploration=False)
    assert "hindsight replay is on" in capsys.readouterr().out
    assert found[1] == {(0, 1, 0, 0)}  # it ends at the first visit, also for the second one's goal
    assert found[2] == {(0, 2, -1, 0), (1, 2, 0, 0)}
    assert found[3] == {(0, 2, -1.5, 0.25), (1, 1, -1.5, 0.25), (2, 3, -1, 0), (1, 3, 0, 0)}
    assert (1, 3, -1, 0.5) in found[9]


def test_without_compute_terminated_only_a_crash_terminates():
    assert (1, 2, 0, 0.5) in stored(Walk())[2]
    assert (1, 3, 0, 0) in stored(Walk(crashes=True))[3]
    assert stored(Walk((1, 9)), 2)[1] == {(0, 1, 0, 0.5)}


@pytest.mark.parametrize("vector", [gym.vector.SyncVectorEnv, gym.vector.AsyncVectorEnv])
@pytest.mark.filterwarnings("ignore:.*fork")
def test_it_works_under_wrappers_in_vector_envs(vector):
    envs = vector([lambda: gym.wrappers.TimeLimit(EndingWalk(), 50)] * 2)
    try:
        assert stored(envs, 8) == stored(EndingWalk())
    finally:
        envs.close()


def test_it_can_be_turned_off_and_comes_back_with_a_loaded_agent(tmp_path, capsys):
    assert set(stored(Walk(), enable_hindsight=False)) == {9}
    assert not capsys.readouterr().out
    RainbowAgent.for_env(Walk(), **SMALL).save(tmp_path / "agent")
    agent = RainbowAgent.load(tmp_path / "agent")
    agent.fit(Walk(), 4, verbose=0)
    assert len(agent.memory) == 4 + (1 + 2 + 3 + 4)


def test_hindsight_gets_a_larger_network_unless_one_is_given():
    def layers(**changes):
        return list(RainbowAgent.for_env(Walk(), **changes).config.hidden_layers)

    assert layers() == [256, 256]
    assert layers(enable_hindsight=False) == [128, 64]
    assert layers(hidden_layers=[8]) == [8]


def test_rewards_that_compute_reward_does_not_give_and_other_envs_are_refused():
    with pytest.raises(ValueError, match="reward was -2, but compute_reward gives -1"):
        stored(gym.wrappers.TransformReward(Walk(), lambda reward: 2 * reward))
    with pytest.raises(ValueError, match="needs a goal env"):
        small_agent(enable_hindsight=True).fit(Counting(), 1, verbose=0)
