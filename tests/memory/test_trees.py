import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rainbow_keras.memory.rank_tree import RankTree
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


@given(st.sampled_from([31, 330, 5_400]), st.sampled_from([0.0, -1.0, 1.0]), st.integers(0, 99))
def test_rank_tree_keeps_its_order_as_priorities_drift(capacity, drift, seed):
    rng, tree, priorities = np.random.default_rng(seed), RankTree(capacity), np.ones(capacity)
    tree.set(np.arange(capacity), priorities)
    for turn in range(12):
        slots = rng.permutation(capacity)[: capacity // 2]
        priorities[slots] = 100 + 4 * drift * turn + rng.integers(4, size=len(slots))
        tree.set(slots, priorities[slots])
        in_order = np.argsort(-priorities, kind="stable")
        assert np.array_equal(tree.find(np.arange(capacity)), in_order)


def test_rank_tree_is_seldom_packed_even_when_all_changes_hit_one_end(monkeypatch):
    size, packs, pack = 4_096, [], RankTree._rebuild
    tree = RankTree(size)
    monkeypatch.setattr(RankTree, "_rebuild", lambda self: packs.append(pack(self)))
    for change in range(10 * size):
        tree.set(np.array([change % size]), np.array([1.0 + change]))
    assert 1 <= len(packs) <= 20
    assert tree.find(np.arange(size)).tolist() == list(reversed(range(size)))


@given(st.integers(1, 37), operations(st.floats(1e-8, 1e6)))
def test_max_tree_agrees_with_max(capacity, batches):
    tree, twin = MaxTree(capacity), {}
    for batch in batches:
        apply(tree, twin, batch, capacity)
        assert tree.highest == max(twin.values())


def test_a_deep_rank_tree_agrees_with_a_sort():
    size, rng = 2**16, np.random.default_rng(0)
    tree, priorities = RankTree(size), rng.integers(1, 999, size).astype(float)
    tree.set(np.arange(size), rng.random(size))
    for slots in np.split(rng.permutation(size), 64):
        tree.set(slots, priorities[slots])
    assert tree.find(np.arange(size)).tolist() == np.argsort(-priorities, kind="stable").tolist()
