from types import SimpleNamespace

import numpy as np
import pytest

from rainbow_keras.acting import policies
from rainbow_keras.acting.policies import (
    BoltzmannQPolicy,
    EpsGreedyQPolicy,
    GreedyQPolicy,
    LinearAnnealedPolicy,
)
from rainbow_keras.formats import descriptions


def frequencies(policy, q_values, step=0, training=True):
    policies.attach(
        policy, SimpleNamespace(rng=np.random.default_rng(0), step=step, training=training)
    )
    actions = [policy.select_action(q_values=np.array(q_values)) for _ in range(10_000)]
    return np.bincount(actions, minlength=len(q_values)) / len(actions)


def annealed():
    return LinearAnnealedPolicy(EpsGreedyQPolicy(), "eps", 1.0, 0.2, 0.04, 100)


@pytest.mark.parametrize(
    ("policy", "q_values", "expected"),
    [
        (GreedyQPolicy(), [1, 3], [0, 1]),
        (EpsGreedyQPolicy(), [1, 3], [0.05, 0.95]),
        (BoltzmannQPolicy(), [0, np.log(3)], [0.25, 0.75]),
        (BoltzmannQPolicy(tau=2), [9_000, 9_000 + np.log(9)], [0.25, 0.75]),
    ],
)
def test_frequencies(policy, q_values, expected):
    np.testing.assert_allclose(frequencies(policy, q_values), expected, atol=0.015)


@pytest.mark.parametrize(
    ("step", "training", "eps"),
    [(0, True, 1), (50, True, 0.6), (40_000, True, 0.2), (0, False, 0.04)],
)
def test_annealing(step, training, eps):
    policy = annealed()
    assert frequencies(policy, [1, 3], step, training)[0] == pytest.approx(eps / 2, abs=0.015)
    assert (policy.metrics_names, policy.metrics) == (["mean_eps"], [pytest.approx(eps)])


def test_built_in_policies_are_rebuilt_from_their_description():
    for policy in (annealed(), BoltzmannQPolicy(0.3), GreedyQPolicy()):
        twin = descriptions.rebuild(descriptions.describe({"policy": policy}), {}, None)["policy"]
        np.testing.assert_array_equal(
            frequencies(twin, [1, 2], 30), frequencies(policy, [1, 2], 30)
        )
