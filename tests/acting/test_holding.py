"""When a random action is held, and when it is let go."""

import numpy as np
import pytest

from rainbow_keras.acting.action_selector import ActionSelector
from rainbow_keras.acting.policies import Policy
from rainbow_keras.schedules import Budget, LateDecay
from rainbow_keras.settings import Config

ACTIONS = Config(nb_actions=100).actions


class HoldsEach(Policy):
    """Asks for actions 0, 1, 2 and so on, each for five decisions."""

    nb_repeats = 4

    def __init__(self, rng=None):
        self.nb_asked = 0
        self._rng = rng

    @property
    def rng(self):
        return self._rng

    def select_action(self, q_values):
        self.nb_asked += 1
        return (self.nb_asked - 1) % 100


@pytest.mark.parametrize(
    ("frames", "actions"),
    [
        ([0, 1, 2, 3, 4, 5, 6], [0, 0, 0, 0, 0, 1, 1]),
        ([0, 1, 1, 2, 3], [0, 0, 1, 1, 1]),  # into a wall
        ([0, 1, 2, 0, 1, 2], [0, 0, 0, 1, 1, 1]),  # in a circle; a new hold forgets the old one's
    ],
)
def test_a_hold_ends_at_an_observation_that_it_has_met(frames, actions):
    selector = ActionSelector(ACTIONS)
    policy = HoldsEach()
    taken = []
    for frame in frames:
        selector.note_frame(np.array([frame]))
        taken.append(selector.select(policy, np.zeros(100), None))
    assert taken == actions


def times_asked(selector, rng, nb_decisions):
    policy = HoldsEach(rng)
    for _ in range(nb_decisions):
        selector.select(policy, np.zeros(100), None)
    return policy.nb_asked


def test_an_episode_holds_every_random_action_or_none():
    rng = np.random.default_rng(0)
    counts = [times_asked(ActionSelector(ACTIONS, 0.25), rng, 10) for _ in range(1_000)]
    assert set(counts) == {2, 10}
    assert counts.count(2) == pytest.approx(250, abs=40)


def test_an_endless_episode_gets_both_kinds():
    rng = np.random.default_rng(0)
    selector = ActionSelector(ACTIONS, 0.5)
    assert {times_asked(selector, rng, 1_000) for _ in range(10)} == {200, 1_000}


class TellsRevisits(Policy):
    def select_action(self, q_values):
        return 0

    def select_on_revisit(self, q_values):
        return 1


def test_a_policy_is_told_of_an_observation_that_the_episode_has_met():
    selector = ActionSelector(ACTIONS)
    taken = []
    for frame in [5, 6, 7, 5, 8, 6]:
        selector.note_frame(np.array([frame]))
        taken.append(selector.select(TellsRevisits(), np.zeros(100), None))
    assert taken == [0, 0, 0, 1, 0, 1]


@pytest.mark.parametrize(("step", "eps"), [(0, 1), (200, 1), (450, 0.55), (700, 0.1), (999, 0.1)])
def test_epsilon_on_a_revisit_falls_late(step, eps):
    assert LateDecay(1, 0.1)(step, Budget(0, 1_000)) == pytest.approx(eps)
