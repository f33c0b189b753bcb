import tracemalloc
from collections import deque

import numpy as np
import pytest

from rainbow_keras.memory import PERProportionalMemory, PERRankBaseMemory, ReplayMemory, ram
from rainbow_keras.memory.adapter import MemoryAdapter
from rainbow_keras.memory.n_step import NStepWriter
from rainbow_keras.memory.sequences import SequenceWriter
from rainbow_keras.transition import Transition


def play(memory, nb_slots, frame=4, episode=200, actions=0, branches=0, sequences=False, envs=1):
    """Writes episodes side by side, until the memory has that many slots filled."""
    frame = np.ones(frame, np.float32)

    def new_writer():
        if sequences:
            return SequenceWriter(memory, 12, 4, frame)
        return NStepWriter(memory, 2, 3, frame)

    def new_step():
        action = np.zeros(branches, int) if branches else 0
        step = Transition(None, frame, action, 1.0, 0.9)
        if actions:
            mask = np.zeros(actions, bool)
            step = step._replace(illegal_actions=mask, next_illegal_actions=~mask)
        return step._replace(recurrent_state=np.zeros(300)) if sequences else step

    while len(memory) < nb_slots:
        writers = [new_writer() for _ in range(envs)]
        for _ in range(episode):
            for writer in writers:
                writer.append(new_step())
            if len(memory) >= nb_slots:
                return
        for writer in writers:
            writer.close()


class Queue(deque):
    capacity = 500
    add = deque.append


@pytest.mark.parametrize(
    ("new_memory", "task"),
    [
        (lambda: ReplayMemory(4_000), {}),
        (lambda: PERRankBaseMemory(4_000), {}),
        (lambda: PERProportionalMemory(1_000), {"actions": 5_000}),
        (lambda: ReplayMemory(2_000), {"frame": 500, "episode": 1}),
        (lambda: ReplayMemory(4_000), {"frame": 500, "envs": 100}),
        (lambda: ReplayMemory(300), {"sequences": True, "branches": 20}),
        (lambda: ReplayMemory(300), {"sequences": True, "actions": 1_000}),
        (lambda: ReplayMemory(300), {"sequences": True, "frame": 500, "envs": 8}),
        (lambda: ReplayMemory(400), {"sequences": True, "frame": 500, "episode": 3}),
        (lambda: MemoryAdapter(Queue()), {"actions": 5_000}),
    ],
)
def test_the_early_estimate_is_within_a_fifth_of_what_the_full_memory_takes(new_memory, task):
    early = new_memory()
    play(early, early.capacity // 4, **task)
    tracemalloc.start()
    try:
        full = new_memory()
        play(full, full.capacity, **task)
        taken, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert early.nbytes == pytest.approx(taken, rel=0.2)


@pytest.mark.parametrize(
    "task",
    [
        {"actions": 5_000},
        {"actions": 10**6},  # NumPy could not even reserve this table
        {"sequences": True, "branches": 100},
    ],
)
def test_wide_rows_are_refused_before_the_first_is_stored(task, monkeypatch):
    monkeypatch.setattr(ram, "available_bytes", lambda: 10**9)
    memory = ReplayMemory(10**6)
    with pytest.raises(MemoryError, match="would fit"):
        play(memory, 1, **task)
    assert len(memory) == 0


def test_a_memory_that_was_found_to_fit_is_not_refused_as_it_fills(monkeypatch):
    memory = ReplayMemory(3_000)
    play(memory, 10, frame=500, actions=100)
    monkeypatch.setattr(ram, "available_bytes", lambda: 0)
    play(memory, 3_000, frame=500, actions=100)
    assert len(memory) == 3_000
