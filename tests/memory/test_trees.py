import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rainbow_keras.memory.rank_tree import LEFT, RIGHT, RankTree
from rainbow_keras.memory.sum_tree import MaxTree, SumTree


def operations(values):
    batch = st.lists(st.tuples(st.integers(0, 1000), values), min_size=1, max_size=8)
    return st.lists(batch, min_size=1, max_size=20)


def apply(tree, twin, batch, capacity):
    slots = np.array([slot % capacity for slot, _ in batch])
    values = np.array([value for _, value in batch], float)
    tree.set(slots, values)
    twin.update(zip(slots.tolist(), values.tolist(), strict=True))


@given(st.integers(1, 37), operations(st.integers(1, 50)))
def test_sum_tree_agrees_with_a_running_total(capacity, batches):
    tree, twin = SumTree(capacity), {}
    for batch in batches:
        apply(tree, twin, batch, capacity)
        units = [slot for slot in sorted(twin) for _ in range(int(twin[slot]))]
        slots, shares = tree.find((np.arange(len(units)) + 0.5) / len(units))
        assert slots.tolist() == units
        np.testing.assert_allclose(shares, [twin[slot] / len(units) for slot in units])


@given(st.integers(1, 37), operations(st.floats(1e-8, 1e6)))
def test_sum_tree_never_lands_on_an_empty_leaf(capacity, batches):
    tree, twin = SumTree(capacity), {}
    for batch in batches:
        apply(tree, twin, batch, capacity)
        assert set(tree.find(np.array([0.0, np.nextafter(1, 0), 1.0]))[0]) <= twin.keys()


def test_sum_tree_does_not_drift():
    tree = SumTree(3)
    for values in ([1e16, 1, 1], [2, 1, 1]):
        tree.set(np.arange(3), np.array(values, float))
    assert tree.find(np.array([0.1, 0.6, 0.9]))[1].tolist() == [0.5, 0.25, 0.25]


@given(
    st.integers(1, 60), operations(st.sampled_from([0.5, 1.0]) | st.floats(0.125, 1e6, width=32))
)
def test_rank_tree_agrees_with_a_sorted_list(capacity, batches):
    tree, twin = RankTree(capacity), {}
    for batch in batches:
        apply(tree, twin, batch, capacity)
        assert len(tree) == len(twin)
        in_order = sorted(twin, key=lambda slot: (-twin[slot], slot))
        assert tree.find(np.arange(len(twin))).tolist() == in_order


def test_rank_tree_stays_shallow_when_every_priority_is_equal():
    size = 2**16
    tree = RankTree(size)
    tree.set(np.arange(size), np.ones(size))
    level, depth = tree._nodes[:1, LEFT], 0
    while len(level):
        children = tree._nodes[level][:, [LEFT, RIGHT]].ravel()
        level, depth = children[children > 0], depth + 1
    assert depth <= 3 * 16


@given(st.integers(1, 37), operations(st.floats(1e-8, 1e6)))
def test_max_tree_agrees_with_max(capacity, batches):
    tree, twin = MaxTree(capacity), {}
    for batch in batches:
        apply(tree, twin, batch, capacity)
        assert tree.highest == max(twin.values())


def test_a_rank_tree_too_large_for_the_cache_agrees_with_a_sort():
    size, rng = 2**16, np.random.default_rng(0)
    tree, priorities = RankTree(size), rng.integers(1, 999, size).astype(float)
    tree.set(np.arange(size), rng.random(size))
    for slots in np.split(rng.permutation(size), 64):
        tree.set(slots, priorities[slots])
    assert tree.find(np.arange(size)).tolist() == np.argsort(-priorities, kind="stable").tolist()
