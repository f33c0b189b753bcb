import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from toys import everything_in, one_step

from rainbow_keras.memory import (
    PERGreedyMemory,
    PERProportionalMemory,
    PERRankBaseMemory,
    ReplayMemory,
)
from rainbow_keras.memory.n_step import NStepWriter

GAMMA = 0.5


class Twin:
    """Keeps a whole episode beside its writer, and works transitions out from scratch."""

    def __init__(self, memory, frame, window, n):
        self.frames, self.steps, self.window, self.n = [0] * (window - 1) + [frame], [], window, n
        self.writer = NStepWriter(memory, window, n, np.array(frame))

    def append(self, frame, terminal):
        self.frames.append(frame)
        self.steps.append((frame, terminal))  # the frame's label is the action and reward too
        self.writer.append(one_step(frame, frame, frame, 0 if terminal else GAMMA))

    def transitions(self):
        for start, (action, _) in enumerate(self.steps):
            reward, length = 0, 0
            for gain, terminal in self.steps[start : start + self.n]:
                reward, length = reward + GAMMA**length * gain, length + 1
                if terminal:
                    break
            windows = [self.frames[at : at + self.window] for at in (start, start + length)]
            yield action, (windows, reward, 0 if terminal else GAMMA**length)


@given(
    capacity=st.integers(1, 40),
    window=st.integers(1, 4),
    n=st.integers(1, 4),
    eviction=st.sampled_from(["oldest", "lowest"]),
    events=st.lists(
        st.tuples(st.integers(0, 2), st.sampled_from(["on", "on", "life", "cut", "terminal"])),
        min_size=1,
        max_size=120,
    ),
)
def test_interleaved_episodes_match_a_naive_twin(capacity, window, n, eviction, events):
    memory = PERGreedyMemory(capacity, eviction=eviction)
    running, twins = {}, []
    for label, (env, event) in enumerate(events, 1):
        if env not in running:
            running[env] = Twin(memory, -label, window, n)
            twins.append(running[env])
        running[env].append(label, event in ("life", "terminal"))
        if event in ("cut", "terminal"):
            running.pop(env).writer.close()
        if len(memory):
            memory.update(memory.sample(1), [label % 7])
    for twin in running.values():
        twin.writer.close()

    expected = dict(pair for twin in twins for pair in twin.transitions())
    batch = everything_in(memory)
    assert len(set(batch.actions)) == min(capacity, len(events))
    for i, action in enumerate(batch.actions):
        assert (batch.windows[:, i].tolist(), batch.rewards[i], batch.discounts[i]) == expected[
            action
        ]
    assert len(memory._storage.pool) == len(set(batch.windows.ravel()) - {0})  # none leaked


def test_the_pool_grows_when_episodes_are_a_single_step():
    memory = ReplayMemory(500)
    for label in range(1, 1_200):
        writer = NStepWriter(memory, 1, 3, np.array(label))
        writer.append(one_step(label, 0, -label))
        writer.close()
    batch = everything_in(memory)
    assert (
        batch.states[:, 0].tolist() == (-batch.next_states[:, 0]).tolist() == [*range(700, 1_200)]
    )


@pytest.mark.parametrize(
    "kind", [ReplayMemory, PERGreedyMemory, PERProportionalMemory, PERRankBaseMemory]
)
def test_an_84x84_transition_costs_about_one_frame(kind):
    memory, frame = kind(2_000), np.ones((84, 84), np.uint8)
    for _ in range(25):
        writer = NStepWriter(memory, 4, 3, frame)
        for _ in range(200):
            writer.append(one_step(0, 0, frame))
        writer.close()
    stored = sum(block.nbytes for block in memory.get_state()["storage"]["frames"])
    assert 7_056 <= stored / 2_000 < 7_200
    assert stored < memory.nbytes < 1.1 * stored
