import gymnasium as gym
import numpy as np
import pytest
from toys import Counting, everything_in, play, small_agent

from rainbow_keras import Dataset, RainbowAgent
from rainbow_keras.offline import fitting
from rainbow_keras.offline.trials import Trials

SMALL = {"hidden_layers": [], "dense_units": 32, "batch_size": 32, "gamma": 0.9, "seed": 0}


class Lock(gym.Env):
    """Pays only for the whole code, which random play finds once in 65,536 episodes."""

    CODE = (12, 10, 13, 11, 11, 13, 10, 12)
    observation_space = gym.spaces.Discrete(9)
    action_space = gym.spaces.Discrete(4, start=10)

    def reset(self, *, seed=None, options=None):
        self.place = 0
        return 0, {}

    def step(self, action):
        is_right = action == self.CODE[self.place]
        self.place += is_right
        return self.place, float(self.place == 8), self.place == 8 or not is_right, False, {}


@pytest.mark.parametrize("kind", ["guide", "demonstrations"])
def test_the_agent_starts_at_the_rules_score_and_keeps_it(kind, monkeypatch):
    monkeypatch.setattr(fitting, "nb_updates_for", lambda nb_steps: 1_000)
    shown = [(range(9), Lock.CODE, [0] * 7 + [1], True)] * 10
    helps = {
        "guide": Lock.CODE.__getitem__,
        "demonstrations": Dataset.from_episodes(shown, observation_space=Lock.observation_space),
    }
    agent = RainbowAgent.for_env(Lock(), **SMALL)
    scores = agent.fit(Lock(), 1_000, verbose=0, **{kind: helps[kind]}).history["episode_score"]
    assert agent.step == 1_000
    assert np.mean(scores[:10]) > 0.5
    assert play(agent, Lock())["episode_score"] == [1]


@pytest.mark.filterwarnings("ignore:No update ran")
def test_each_step_stores_what_the_guide_would_do_in_its_first_state():
    agent = small_agent(multireward_steps=2)
    agent.fit(Counting(), 5, verbose=0, guide=lambda seen: int(seen[2]) % 3)
    batch = everything_in(agent.memory)
    assert batch.transitions.guide_actions.argmax(axis=1).tolist() == [0, 1, 2, 0, 1]
    assert batch.actions.tolist() == [0, 1, 2, 0, 1]


@pytest.mark.filterwarnings("ignore:No update ran")
def test_a_guide_that_never_reaches_the_goal_is_dropped():
    class NoGoal(Counting):
        def step(self, action):
            observation, _, *rest = super().step(action)
            return observation, -1.0, *rest

    for env, has_head_start in ((NoGoal(), False), (Counting(), True)):
        agent = small_agent(nb_steps_warmup=10)
        agent.fit(env, 200, verbose=0, guide=lambda seen: 0)
        assert agent.budget.has_head_start == has_head_start


def test_a_bad_guide_is_refused():
    with pytest.raises(ValueError, match="The guide's action"):
        small_agent().fit(Counting(), 5, verbose=0, guide=lambda seen: 7)
    with pytest.raises(TypeError, match="guide must be a function"):
        small_agent().fit(Counting(), 5, guide=3)
    with pytest.raises(ValueError, match="for a fit in an env"):
        small_agent().fit(None, 5, guide=len)


def test_a_trial_goes_on_while_the_agent_keeps_up_and_pauses_when_it_does_not():
    trials = Trials([90, 100, 110])
    for score in (85, 100, 95):
        trials.add_score(score, 0.2)
    assert trials.strength(0.2) == 0
    trials.add_score(0, 0.3)
    assert trials.strength(0.34) == pytest.approx(0.1**0.34)
    assert trials.strength(0.36) == 0
    for _ in range(3):
        trials.add_score(0, 0.55)
    assert trials.strength(1.0) == pytest.approx(0.1)
