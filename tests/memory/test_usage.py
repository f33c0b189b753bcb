from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rainbow_keras.memory import PERGreedyMemory, PERProportionalMemory, ReplayMemory

KINDS = [
    ReplayMemory,
    PERProportionalMemory,
    lambda capacity: PERGreedyMemory(capacity, eviction="lowest"),
]


@pytest.mark.parametrize("kind", KINDS)
@given(capacity=st.integers(1, 70), draws=st.lists(st.integers(0, 4), max_size=120))
def test_the_counts_agree_with_a_log_of_every_draw(kind, capacity, draws):
    memory, replays, ages = kind(capacity), Counter(), []
    memory.rng = np.random.default_rng(0)
    for label, count in enumerate(draws):
        memory.add([0.0], label, 0, [0.0], 1)
        if count:
            batch = memory.sample(count)
            memory.update(batch, batch.actions % 7)
            replays.update(batch.actions.tolist())
            ages += (label - batch.actions).tolist()

    twin = kind(capacity)
    twin.set_state(memory.get_state())
    stored = memory.get_state()["storage"]["rows"]["action"].tolist() if draws else []
    evicted = [replays[label] for label in range(len(draws)) if label not in stored]
    for usage in (memory.usage(), twin.usage()):
        assert usage.stored_replays.tolist() == [replays[label] for label in stored]
        assert usage.evicted_replays.tolist() == np.bincount(evicted, minlength=1).tolist()
        assert usage.ages.tolist() == np.histogram(ages, [*usage.age_edges, np.inf])[0].tolist()
        assert usage.mean_age == pytest.approx(np.mean(ages or 0))
        counted = evicted or [replays[label] for label in stored] or [0]
        assert usage.mean_replays == pytest.approx(np.mean(counted))


def test_under_dqns_settings_a_transition_is_replayed_eight_times():
    memory = ReplayMemory(100, seed=0)
    for step in range(8_000):
        memory.add([0.0], 0, 0, [0.0], 1)
        if step % 4 == 0:
            memory.sample(32)
    assert memory.usage().mean_replays == pytest.approx(8, abs=0.1)
    assert memory.usage().share_never_replayed < 0.002
