import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rainbow_keras.learning.heads.c51 import kl_divergence, project

SUPPORT = np.linspace(-2, 2, 5, dtype="float32")


def f32(*rows):
    return np.array(rows, "float32")


@pytest.mark.parametrize(
    ("reward", "discount", "expected"),
    [
        (1, 0, [0, 0, 0, 1, 0]),  # exactly on an atom
        (0.25, 0, [0, 0, 0.75, 0.25, 0]),
        (-2, 0, [1, 0, 0, 0, 0]),  # on each edge
        (2, 0, [0, 0, 0, 0, 1]),
        (-50, 1, [1, 0, 0, 0, 0]),  # beyond each edge
        (50, 1, [0, 0, 0, 0, 1]),
        (0, 1, [0.1, 0.2, 0.4, 0.2, 0.1]),
        (1, 1, [0, 0.1, 0.2, 0.4, 0.3]),
        (0, 0.5, [0, 0.2, 0.6, 0.2, 0]),
    ],
)
def test_c51_projection(reward, discount, expected):
    before = f32([0.1, 0.2, 0.4, 0.2, 0.1])
    after = project(before, f32(reward + discount * SUPPORT), SUPPORT)
    np.testing.assert_allclose(after, [expected], atol=1e-6)


@given(st.floats(-15, 15), st.floats(0, 1), st.integers(0, 1000))
def test_c51_projection_keeps_the_mass_and_the_clipped_mean(reward, discount, seed):
    support = np.linspace(-10, 10, 51, dtype="float32")
    before = np.random.default_rng(seed).dirichlet(np.ones(51))
    after = np.array(project(f32(before), f32(reward + discount * support), support))
    assert after.sum() == pytest.approx(1, abs=1e-5)
    mean = before @ np.clip(reward + discount * support, -10, 10)
    assert after[0] @ support == pytest.approx(mean, abs=1e-4)


def test_uneven_atoms_share_a_mass_by_distance():
    atoms = np.float32([-100, 0, 1, 11])
    after = project(f32([0.5, 0.25, 0.25, 0]), f32([-25, 0.5, 3, 0]), atoms)
    np.testing.assert_allclose(after, [[0.125, 0.375 + 0.125, 0.125 + 0.2, 0.05]], atol=1e-6)


def test_a_weighted_divergence_is_least_at_the_mean_of_its_targets():
    targets, weights = f32(*[[1, 0]] * 9, [0, 1]), f32([1, 100])
    means = [
        np.mean(kl_divergence(targets, np.log(f32([1 - p, p])), weights)) for p in (0.09, 0.1, 0.11)
    ]
    assert np.argmin(means) == 1


def test_kl_divergence():
    targets, logits = f32([1, 0], [0.25, 0.75]), np.log(f32([0.25, 0.75], [0.25, 0.75]))
    np.testing.assert_allclose(kl_divergence(targets, logits), [np.log(4), 0], atol=1e-6)
