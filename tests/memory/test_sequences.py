import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from toys import everything_in, one_step

from rainbow_keras import ReplayMemory
from rainbow_keras.memory.sequences import SequenceWriter


@given(st.lists(st.integers(1, 14), min_size=1, max_size=3), st.integers(1, 4), st.integers(0, 5))
def test_each_step_counts_once_in_its_own_episode_and_frames_are_stored_once(
    sizes, length, burn_in
):
    """The episodes run at once. A frame, a reward and a carry are 100 * episode + time."""
    memory, starts = ReplayMemory(99), [100 * (i + 1) for i in range(len(sizes))]
    writers = [SequenceWriter(memory, length, burn_in, np.array(start)) for start in starts]
    for time in range(max(sizes)):
        for writer, start, size in zip(writers, starts, sizes, strict=True):
            if time < size:
                writer.append(
                    one_step(0, now := start + time, now + 1, recurrent_state=np.array([now]))
                )
            if time == size - 1:
                writer.close()
    rows = everything_in(memory).transitions
    expected = [start + t for start, size in zip(starts, sizes, strict=True) for t in range(size)]
    assert sorted(rows.state[rows.loss_mask]) == sorted(rows.reward[rows.loss_mask]) == expected
    assert len(memory._storage.pool) == sum(sizes) + len(sizes)
    for states, later, counts, carry in zip(
        rows.state, rows.next_state, rows.loss_mask, rows.recurrent_state, strict=True
    ):
        real = states[states > 0]
        assert real.tolist() == list(range(int(carry[0]), int(carry[0]) + len(real)))
        assert later[: len(real)].tolist() == (real + 1).tolist()
        assert counts.argmax() == (burn_in if carry[0] % 100 else 0)
