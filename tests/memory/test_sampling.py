import dataclasses
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from toys import everything_in, run_python

from rainbow_keras.memory import (
    PERGreedyMemory,
    PERProportionalMemory,
    PERRankBaseMemory,
    ReplayMemory,
    Sampler,
    ram,
)

PRIORITIZED = [PERGreedyMemory, PERProportionalMemory, PERRankBaseMemory]


def add(memory, *labels):
    for label in labels:
        memory.add([float(label)], label, 0.0, [label + 0.5], 1.0)
    return memory


def filled(memory, errors):
    add(memory, *range(len(errors)))
    memory.update(everything_in(memory), errors)
    return memory


def frequencies(memory):
    slots = np.concatenate([memory.sample(50).slots for _ in range(2_000)])
    return np.bincount(slots, minlength=len(memory)) / len(slots)


@pytest.mark.parametrize("count", [3, 64, 150])
def test_a_sampler_hears_of_every_new_slot_before_it_is_used(count):
    memory = PERProportionalMemory(200, seed=0)
    add(memory, *range(count))
    slots, chances = memory.sampler.sample(memory.priorities, count, memory.rng)
    assert slots.tolist() == list(range(count))
    np.testing.assert_allclose(chances, 1 / count)


def test_uniform_frequencies_ignore_priorities():
    memory = filled(ReplayMemory(7, seed=0), [1, 100, 3, 4, 5])
    np.testing.assert_allclose(frequencies(memory), 0.2, atol=0.005)


def test_proportional_matches_the_articles_worked_example():
    errors = np.array([0.1, 0.2, 0.3, 0.4]) - 1e-4
    memory = filled(PERProportionalMemory(4, alpha=0.5, seed=0), errors)
    expected = np.array([0.16270, 0.23009, 0.28181, 0.32540])
    np.testing.assert_allclose(frequencies(memory), expected, atol=0.002)
    slots, chances = memory.sampler.sample(memory.priorities, 20, memory.rng)
    np.testing.assert_allclose(chances, expected[slots], atol=1e-5)


@pytest.mark.parametrize("alpha", [0.0, 0.6, 1.0])
@pytest.mark.parametrize(
    ("law", "weight"),
    [
        ("paper", lambda rank, size, alpha: rank**-alpha),
        ("power", lambda rank, size, alpha: (size - rank + 1) ** alpha),
        ("linear", lambda rank, size, alpha: 1 + (size - rank) * alpha),
    ],
)
def test_rank_frequencies_and_weights_follow_the_law(law, weight, alpha):
    errors, ranks = [0.3, -9, 0.01, 2, 70], np.array([4.0, 2, 5, 3, 1])
    memory = filled(PERRankBaseMemory(9, alpha, beta_initial=1.0, law=law, seed=0), errors)
    expected = weight(ranks, 5, alpha) / weight(ranks, 5, alpha).sum()
    np.testing.assert_allclose(frequencies(memory), expected, atol=0.002)
    batch = memory.sample(64)
    np.testing.assert_allclose(batch.weights, expected.min() / expected[batch.slots], rtol=1e-5)


def test_greedy_takes_the_largest_absolute_errors():
    memory = filled(PERGreedyMemory(9), [0.5, -7, 3, 0.1, -1])
    assert memory.sample(3).actions.tolist() == [1, 2, 4]


def test_batches_drawn_together_are_dealt_out_not_repeated():
    memory = filled(PERGreedyMemory(9), [6, 5, 4, 3, 2, 1])
    assert memory.sample(3, nb_batches=2).slots.tolist() == [0, 2, 4, 1, 3, 5]


def test_weights_anneal_and_beta_stops_at_one():
    memory = filled(PERProportionalMemory(2, 1.0, 0.5, 100, seed=0), [1 - 1e-4, 4 - 1e-4])
    for step, weight in [(0, 0.5), (50, 4**-0.75), (100, 0.25), (10_000, 0.25)]:
        batch = memory.sample(10, step, nb_batches=2)
        np.testing.assert_allclose(batch.weights, np.where(batch.slots, weight, 1), rtol=1e-6)
    memory.enable_is = False
    assert (memory.sample(10).weights == 1).all()


@pytest.mark.parametrize("kind", [ReplayMemory, *PRIORITIZED])
def test_the_oldest_is_evicted_and_a_capacity_of_one_works(kind):
    memory = add(filled(kind(3), [9, 0.1, 5]), 3)
    assert everything_in(memory).actions.tolist() == [1, 2, 3]
    assert add(kind(1), 0, 1).sample(2).states.tolist() == [[1.0], [1.0]]


@pytest.mark.parametrize("kind", [PERGreedyMemory, PERRankBaseMemory])
@given(errors=st.lists(st.integers(1, 999), min_size=3, max_size=20, unique=True))
def test_lowest_eviction_drops_the_truly_lowest(kind, errors):
    memory = add(filled(kind(len(errors), eviction="lowest"), errors), 100, 101)
    batch = everything_in(memory)
    assert set(batch.actions) == {100, 101, *np.argsort(errors)[2:]}
    assert batch.states[:, 0].tolist() == batch.actions.tolist()


@pytest.mark.parametrize("kind", PRIORITIZED)
def test_a_slot_overwritten_since_sampling_keeps_its_own_priority(kind):
    memory = filled(kind(2), [5, 5])
    batch = everything_in(memory)
    add(memory, 2)
    memory.update(batch, [0, 0])
    np.testing.assert_allclose(memory.priorities, [5.0001, 0.0001])
    assert memory.sample(100).actions[0] == 2


@pytest.mark.parametrize("kind", PRIORITIZED)
def test_a_million_extreme_updates_on_a_part_filled_memory(kind):
    memory, rng = add(kind(101), *range(37)), np.random.default_rng(0)
    memory.rng = rng
    for _ in range(1_000):
        batch = memory.sample(1_000, step=10**6)
        assert np.isfinite(batch.weights).all()
        assert batch.weights.min() > 0
        memory.update(batch, 10 ** rng.uniform(-8, 6, 1_000))
    errors = rng.permutation(37) + 1.0
    memory.update(everything_in(memory), errors)
    if kind is PERGreedyMemory:
        assert memory.sample(37).slots.tolist() == np.argsort(-errors).tolist()
    else:
        weights = errors**0.6 if kind is PERProportionalMemory else (38 - errors) ** -0.6
        np.testing.assert_allclose(frequencies(memory), weights / weights.sum(), atol=0.002)


class Softmax(Sampler):
    def sample(self, priorities, count, rng):
        chances = np.exp(priorities) / np.exp(priorities).sum()
        slots = rng.choice(len(priorities), count, p=chances)
        return slots, chances[slots]


def test_a_users_own_rule():
    memory = filled(ReplayMemory(5, sampler=Softmax(), enable_is=True, seed=0), [0, np.log(3)])
    np.testing.assert_allclose(frequencies(memory), [0.25, 0.75], atol=0.005)
    assert memory.sample(50).weights.min() == pytest.approx(3**-0.4)


def test_bad_use_is_refused_and_changes_nothing():
    class TooFar(Sampler):
        def sample(self, priorities, count, rng):
            return np.full(count, len(priorities)), None

    with pytest.raises(ValueError, match=r"TooFar.sample must return 2 slots from 0 to 0"):
        add(ReplayMemory(5, sampler=TooFar()), 0).sample(2)
    with pytest.raises(ValueError, match="empty"):
        ReplayMemory(5).sample(1)
    memory = filled(PERProportionalMemory(4), [1, 2])
    with pytest.raises(ValueError, match="finite"):
        memory.update(everything_in(memory), [3, np.nan])
    with pytest.raises(ValueError, match=r"shape \(\); got float64 of shape \(2,\)"):
        memory.add([[1.0, 2.0]], 0, 0, [[1.0, 2.0]], 1)
    np.testing.assert_allclose(memory.priorities, [1.0001, 2.0001])


@pytest.mark.parametrize("kind", [ReplayMemory, *PRIORITIZED])
def test_a_restored_memory_goes_on_identically(kind):
    memory, twin = add(filled(kind(5), [3, 1, 4, 1, 5]), 5, 6), kind(5)
    twin.set_state(memory.get_state())
    batches = [dataclasses.astuple(add(each, 7).sample(8, step=9)) for each in (memory, twin)]
    np.testing.assert_equal(*batches)


def test_a_memory_too_large_for_ram_names_a_capacity_that_fits(monkeypatch):
    monkeypatch.setattr(ram, "available_bytes", lambda: 10**9)
    window = np.random.default_rng(0).integers(256, size=(4, 84, 84), dtype=np.uint8)
    with pytest.raises(MemoryError, match=r"needs 58\.3 GB .* 1\.0 GB") as refusal:
        PERProportionalMemory(10**6).add(window, 0, 0, window, 1)
    fits = int(re.search(r"of ([\d,]+) would fit", str(refusal.value))[1].replace(",", ""))
    memory = PERProportionalMemory(fits)
    memory.add(window, 0, 0, window, 1)
    assert 5e8 < memory.nbytes < 1e9


def test_memories_and_policies_load_without_tensorflow():
    code = "import sys, rainbow_keras.memory, rainbow_keras.acting.policies; print(*sys.modules)"
    assert not {"tensorflow", "keras", "rl"} & set(run_python("-c", code)[0].split())
