import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toys import Counting, small_agent

from rainbow_keras import RainbowAgent
from rainbow_keras.articles import ReplayBuffer, rank_sum, rank_sum_inverse


def filled(terminals, size=100, **arguments):
    """Step i has the action i, and a frame that is i in each pixel."""
    buffer = ReplayBuffer(size, input_shape=(2, 3), history_length=2, seed=0, **arguments)
    for step, terminal in enumerate(terminals):
        buffer.add_experience(step, np.full((2, 3, 1), step, np.uint8), 5.0 * step, terminal)
    return buffer


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.booleans(), max_size=30), st.integers(1, 8))
def test_a_minibatch_has_the_latest_steps_whose_state_lies_in_one_episode(terminals, size):
    terminals = [*terminals, False, False, False]
    whole = [i for i in range(2, len(terminals)) if not any(terminals[i - 2 : i])]
    states, actions, rewards, new_states, ends = filled(terminals, size).get_minibatch(500)
    assert set(actions) == set(whole[-size:])
    assert states.shape == (500, 2, 3, 2)
    assert (states[:, 0, 0] == actions[:, None] + [-2, -1]).all()
    assert (new_states[:, 0, 0] == actions[:, None] + [-1, 0]).all()
    assert (rewards == 1).all()
    assert ends.tolist() == [terminals[action] for action in actions]


def test_priorities_follow_the_rainbow_articles_worked_example_at_any_scale():
    buffer = filled([False] * 6, use_per=True)
    (_, actions, *_), _, indices = buffer.get_minibatch(4)
    buffer.set_priorities(indices, -0.1 * (actions - 2))  # with the offset: 0.1, 0.2, 0.3, 0.4
    for scale, chances in [(0.5, [0.1627, 0.2301, 0.2818, 0.3254]), (1, [0.1, 0.2, 0.3, 0.4])]:
        (_, actions, *_), weights, _ = buffer.get_minibatch(4_000, priority_scale=scale)
        np.testing.assert_allclose(np.bincount(actions)[2:] / 4_000, chances, atol=0.002)
        np.testing.assert_allclose(weights, chances[0] / np.take(chances, actions - 2), rtol=0.002)


def test_bad_input_is_refused_and_stores_nothing():
    buffer = filled([False] * 3)
    with pytest.raises(ValueError, match=r"shape \(2, 3\)"):
        buffer.add_experience(0, np.zeros((3, 2), np.uint8), 0)
    with pytest.raises(ValueError, match="reward"):
        buffer.add_experience(0, np.zeros((2, 3), np.uint8), np.nan)
    with pytest.raises(ValueError, match="use_per=True"):
        buffer.set_priorities([0], [1.0])
    assert len(buffer) == 1


def test_an_agent_learns_by_its_priorities_and_a_checkpoint_keeps_them(tmp_path):
    agent = small_agent(memory=ReplayBuffer(50, use_per=True), nb_steps_warmup=10)
    agent.fit(Counting(), 30, verbose=0)
    agent.save(tmp_path / "agent")
    loaded = RainbowAgent.load(tmp_path / "agent").memory
    assert len(set(agent.memory.priorities)) > 2
    assert loaded.priorities.tolist() == agent.memory.priorities.tolist()
    assert loaded.sampler.alpha == 0.7


@pytest.mark.parametrize("alpha", [0, 0.5, 1])
def test_rank_sum_adds_up_the_linear_law_and_its_inverse_undoes_it(alpha):
    total = sum(1 + position * alpha for position in range(7))
    assert rank_sum(7, alpha) == total
    assert rank_sum_inverse(total, alpha) == pytest.approx(7)
