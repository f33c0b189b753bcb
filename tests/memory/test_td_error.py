import numpy as np
import pytest
from toys import Counting, everything_in, small_agent

from rainbow_keras import RainbowAgent, TDErrorMemory
from rainbow_keras.memory import td_error


def holding(errors, uniform_episodes):
    memory = TDErrorMemory(len(errors) + 1, uniform_episodes, seed=0)
    for error in errors:
        memory.add([0.0], 0, error, [0.0], 1.0)
    return memory


def end_episode(memory):
    memory.end_episode(lambda batch: batch.rewards)


def shares(memory):
    return np.bincount(memory.sample(100_000).slots, minlength=len(memory)) / 100_000


def test_it_is_uniform_at_first_and_then_follows_the_errors_from_slot_zero_on():
    memory = holding([6, 0, -3, 1], uniform_episodes=2)
    end_episode(memory)
    np.testing.assert_allclose(shares(memory), 0.25, atol=0.005)
    end_episode(memory)
    np.testing.assert_allclose(shares(memory), [0.6, 0, 0.3, 0.1], atol=0.005)
    assert (memory.sample(8).weights == 1).all()


def test_new_items_have_no_error_and_learning_changes_no_priority():
    memory = holding([2, 5], uniform_episodes=0)
    end_episode(memory)
    memory.add([0.0], 0, 9, [0.0], 1.0)
    memory.update(memory.sample(10), np.full(10, 7.0))
    np.testing.assert_allclose(memory.priorities, [2.0001, 5.0001, 0.0001])


def test_every_slot_is_rescored_in_batches_of_one_size(monkeypatch):
    monkeypatch.setattr(td_error, "_BATCH_SIZE", 4)
    memory, sizes = holding(range(10), 0), []
    memory.end_episode(lambda batch: sizes.append(len(batch.slots)) or batch.rewards)
    assert sizes == [4, 4, 4]
    np.testing.assert_allclose(memory.priorities, np.arange(10) + 1e-4)


@pytest.mark.filterwarnings("ignore:No update ran")
def test_an_agent_rescores_with_its_networks_and_not_for_a_cut_episode(tmp_path):
    agent = small_agent(memory_type="td_error", per_uniform_episodes=3, gamma=0.5)
    agent.fit(Counting(terminates=True), 12, verbose=0)
    batch = everything_in(agent.memory)
    q_values, following = (np.array(agent.model(windows)) for windows in batch.windows)
    targets = batch.rewards + batch.discounts * following.max(axis=1)
    errors = np.abs(targets - q_values[np.arange(12), batch.actions])
    errors[10:] = 0
    np.testing.assert_allclose(agent.memory.priorities, errors + 1e-4, atol=1e-5)

    agent.save(tmp_path / "agent")
    memory = RainbowAgent.load(tmp_path / "agent").memory
    assert (memory.sampler.nb_episodes, memory.sampler.uniform_episodes) == (2, 3)
    np.testing.assert_array_equal(memory.priorities, agent.memory.priorities)


def test_logged_episodes_share_one_pass_and_get_the_same_priorities(monkeypatch):
    monkeypatch.setattr(td_error, "_BATCH_SIZE", 4)
    scored = []

    def errors_of(batch):
        scored.extend(batch.slots)
        return batch.rewards

    played, logged = TDErrorMemory(41, 5, seed=0), TDErrorMemory(41, 5, seed=0)
    for error in range(50):
        for memory in (played, logged):
            memory.add([0.0], 0, error, [0.0], 1.0)
        end_episode(played)
        logged.end_logged_episode(errors_of)
    for memory in (played, logged):
        memory.add([0.0], 0, 99, [0.0], 1.0)  # its episode has not ended
    assert logged.sample(64).slots.tolist() == played.sample(64).slots.tolist()
    assert logged.priorities.tolist() == played.priorities.tolist()
    assert len(scored) == 40


def test_a_checkpoint_has_the_priorities_of_logged_episodes():
    memory, restored = holding([2, 5], 0), TDErrorMemory(3, 0)
    memory.end_logged_episode(lambda batch: batch.rewards)
    restored.set_state(memory.get_state())
    np.testing.assert_allclose(restored.priorities, [2.0001, 5.0001])
