import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from toys import FIXTURES, Counting, everything_in, one_step, same_weights, small_agent

from rainbow_keras import RainbowAgent
from rainbow_keras.formats import archive
from rainbow_keras.memory import ReplayMemory, frame_stores, ram
from rainbow_keras.memory.n_step import NStepWriter

COURT = np.random.default_rng(0).integers(256, size=(84, 84), dtype=np.uint8)


def memory_of(capacity, compress):
    memory = ReplayMemory(capacity)
    memory.compress_frames = compress
    return memory


def write(memory, frames, window=4):
    writer = NStepWriter(memory, window, 3, frames[0])
    for frame in frames[1:]:
        writer.append(one_step(0, 0, frame))
    writer.close()
    return memory


def rally(length):
    frames = np.repeat(COURT[None], length, axis=0)
    frames[np.arange(length), np.arange(length) % 84, np.arange(length) // 84 % 84] = 255
    return frames


@given(
    capacity=st.integers(1, 30),
    window=st.integers(1, 4),
    lengths=st.lists(st.integers(2, 20), min_size=1, max_size=5),
    shape=st.sampled_from([(), (3,), (5, 4)]),
    dtype=st.sampled_from(["uint8", "float32", [("a", "int32"), ("b", "uint8", 3)]]),
)
def test_windows_equal_the_uncompressed_ones(capacity, window, lengths, shape, dtype):
    plain, compressed = memory_of(capacity, False), memory_of(capacity, True)
    rng, nb_bytes = np.random.default_rng(0), np.zeros(shape, dtype).nbytes
    for length in lengths:
        frames = np.frombuffer(rng.bytes(length * nb_bytes), dtype).reshape(length, *shape)
        for memory in (plain, compressed):
            write(memory, [frames[i, ...] for i in range(length)], window)
    wanted, found = (everything_in(memory).windows for memory in (plain, compressed))
    assert (found.shape, found.dtype) == (wanted.shape, wanted.dtype)
    assert found.tobytes() == wanted.tobytes()


@pytest.mark.parametrize("saved", [False, True])
@pytest.mark.parametrize("loaded", [False, True])
def test_either_kind_of_checkpoint_opens_as_either_kind(saved, loaded, tmp_path, monkeypatch):
    monkeypatch.setattr(frame_stores, "_BLOCK_BYTES", 50 * COURT.nbytes)
    memory, twin = write(memory_of(200, saved), rally(300)), memory_of(200, loaded)
    archive.write(tmp_path / "memory", memory.get_state())
    assert ((tmp_path / "memory").stat().st_size < 200 * 400) == saved
    with archive.read(tmp_path / "memory") as state:
        twin.set_state(state)
    for each in (memory, twin):
        write(each, 255 - rally(30))
    assert np.array_equal(everything_in(twin).windows, everything_in(memory).windows)


@pytest.mark.parametrize(("gigabytes", "compressed"), [(100, False), (12, True), (2, True)])
def test_frames_are_compressed_where_ram_is_short(gigabytes, compressed, monkeypatch):
    monkeypatch.setattr(ram, "available_bytes", lambda: gigabytes * 10**9)
    memory = write(memory_of(10**6, None), rally(5) // 255)
    assert (memory.nbytes < 10**9) == compressed


def test_frames_that_turn_out_not_to_shrink_are_refused_early(monkeypatch):
    monkeypatch.setattr(ram, "available_bytes", lambda: 10**9)
    frames = np.random.default_rng(0).integers(256, size=(5_000, 40, 40), dtype=np.uint8)
    frames[0] = 0
    with pytest.raises(MemoryError, match=r"needs 1\.8 GB.*would fit"):
        write(memory_of(10**6, None), frames)


def test_compression_changes_nothing_that_an_agent_learns():
    agents = [small_agent(compress_frames=on, nb_steps_warmup=10) for on in (False, True)]
    for agent in agents:
        agent.fit(Counting(), 40, verbose=0)
    assert "compressed_frames" in agents[1].memory.get_state()["storage"]
    assert same_weights(agents[0].model, agents[1].model)


def test_a_version_2_checkpoint_opens_whole_and_goes_on():
    agent = RainbowAgent.load(FIXTURES / "v2" / "compressed.rainbow")
    seen = [[[1, episode, step]] for episode in range(1, 9) for step in range(5)]
    assert everything_in(agent.memory).states.tolist() == seen
    q_values = [1.50294, -0.08863, 0.60531]
    assert agent.compute_q_values([[1, 1, 1]]) == pytest.approx(q_values, abs=1e-4)
    agent.fit(Counting(), 5, verbose=0)
    assert (agent.step, len(agent.memory)) == (45, 45)
