from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rainbow_keras import articles

ARTICLES_CHANCES = [0.16270, 0.23009, 0.28181, 0.32540]  # for errors 0.1 to 0.4, at alpha 0.5


def scored(memory, errors):
    """Holds the experiences 0, 1 and so on, with these errors."""
    for experience in range(len(errors)):
        memory.add(experience)
    for index, experience in zip(*memory.sample(200, 0)[:2], strict=True):
        memory.update(index, experience, errors[experience])
    return memory


def shares(drawn, size):
    return np.bincount(drawn, minlength=size) / len(drawn)


@pytest.mark.parametrize(
    ("memory", "chances"),
    [
        (articles.ReplayMemory(4, seed=0), [0.25] * 4),
        (articles.PERProportionalMemory(4, 0.5, seed=0), ARTICLES_CHANCES),
        (articles.PERRankBaseMemory(4, 1.0, seed=0), [0.12, 0.16, 0.24, 0.48]),
        (articles.PERRankBaseMemory(4, 1.0, law="linear", seed=0), [0.1, 0.2, 0.3, 0.4]),
    ],
)
def test_chances_follow_the_size_of_the_error(memory, chances):
    _, batchs, weights = scored(memory, [0.1, -0.2, 0.3, -0.4]).sample(20_000, 0)
    assert shares(batchs, 4) == pytest.approx(chances, abs=0.01)
    assert (weights == 1).all()


def test_importance_weights_stop_at_a_beta_of_1():
    memory = scored(articles.PERProportionalMemory(2, 1.0, 0.0, 100, True), [1, 4])
    for step, weight in [(0, 1), (50, 0.5), (100, 0.25), (900, 0.25)]:
        _, batchs, weights = memory.sample(10, step)
        assert weights[batchs.index(1)] == pytest.approx(weight, abs=1e-3)


def test_greedy_replays_the_largest_errors_and_drops_the_smallest():
    memory = scored(articles.PERGreedyMemory(3, 0.6, 0.4, 5_000, False), [0.5, 0.1, -0.9])
    assert memory.sample(2, 0)[1] == [2, 0]
    memory.add("new")
    assert (memory.sample(3, 0)[1], len(memory)) == (["new", 2, 0], 3)


def test_a_late_update_leaves_the_next_occupant_alone():
    memory = articles.PERProportionalMemory(2, 1.0)
    memory.add("old")
    (index,), _, _ = memory.sample(1, 0)
    for experience in "ab":
        memory.add(experience)
    memory.update(index, "old", 1_000)
    assert Counter(memory.sample(10, 0)[1]) == {"a": 5, "b": 5}
    with pytest.raises(ValueError, match="that sample"):
        memory.update(7, "a", 1)


@given(st.integers(1, 9), st.lists(st.integers(1, 9), min_size=1, max_size=20), st.data())
def test_the_sum_tree_matches_a_walk_along_a_list(capacity, priorities, data):
    tree, kept = articles.SumTree(capacity), {}
    for item, priority in enumerate(priorities):
        tree.add(priority, (item, "payload"))
        kept[item % capacity] = priority, (item, "payload")
    totals = np.cumsum([priority for priority, _ in kept.values()])
    assert (tree.total(), tree.max()) == (totals[-1], max(kept.values())[0])
    point = data.draw(st.integers(0, 2 * totals[-1])) / 2
    slot = int(np.searchsorted(totals, point))
    assert tree.get(point) == (slot + capacity - 1, *kept[slot])


def test_the_cartpole_articles_memory():
    memory = articles.PrioritizedReplayMemory(CAPACITY=4, epsilon=0, alpha=0.5, seed=0)
    for transition in range(4):
        memory.push(transition)
    memory.update(np.array([[-0.1 * (transition + 1)] for transition in memory.sample(4)]))
    assert shares(memory.sample(5_000), 4) == pytest.approx(ARTICLES_CHANCES, abs=1e-3)
    memory.push(4)
    assert (len(memory), memory.tree.get(0)) == (4, (3, pytest.approx(0.4**0.5), 4))
    with pytest.raises(ValueError, match="5000 transitions; got 1"):
        memory.update([1])


def test_the_td_error_articles_memory_returns_the_chosen_item_and_can_return_the_first():
    memory = articles.TDerrorMemory(3, seed=0)
    for error in (9, 0, 1, -3):
        memory.push(error)
    assert memory.memory == [-3, 0, 1]
    drawn = memory.get_prioritized_indexes(9_000)
    assert shares(drawn, 3) == pytest.approx([0.75, 0, 0.25], abs=0.02)
    memory.update_td_error([0, 500, 0])
    assert memory.get_prioritized_indexes(3) == [1, 1, 1]
    memory.memory = [0, 0, 500]
    assert memory.get_prioritized_indexes(3) == [2, 2, 2]
