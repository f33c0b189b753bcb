import random

import gymnasium as gym
import numpy as np
import pytest
from toys import Counting, OneState, everything_in, small_agent

from rainbow_keras import RainbowAgent, articles

pytestmark = pytest.mark.filterwarnings("ignore:No update ran")


class Popping:
    """Like the article's greedy and rank memories, it takes out what it draws until `update`."""

    def __init__(self):
        self.buffer, self.errors, self.rng = [], [], random.Random(0)

    def __len__(self):
        return len(self.buffer)

    def add(self, experience):
        self.buffer.append(experience)

    def sample(self, batch_size, step):
        self.rng.shuffle(self.buffer)
        return [0] * batch_size, [self.buffer.pop() for _ in range(batch_size)], [1] * batch_size

    def update(self, index, experience, td_error):
        self.errors.append(td_error)
        self.buffer.append(experience)


def test_it_gets_the_transitions_that_our_memories_get():
    own, settings = Popping(), {"window_length": 2, "multireward_steps": 3}
    agents = [small_agent(memory=memory, **settings) for memory in (own, None)]
    for agent in agents:
        agent.fit(Counting((4, 2), terminates=True), 12, verbose=0)
    batch = everything_in(agents[1].memory)
    columns = (batch.states, batch.actions, batch.rewards, batch.next_states)
    for given, wanted in zip(zip(*own.buffer, strict=True), columns, strict=True):
        np.testing.assert_allclose(given, wanted, rtol=1e-6)
    np.testing.assert_allclose([e.discount for e in own.buffer], batch.discounts, rtol=1e-6)


@pytest.mark.parametrize("make", [Popping, lambda: articles.PERProportionalMemory(99, seed=0)])
def test_an_agent_learns_the_true_values_from_it(make):
    own = make()
    settings = {"gamma": 0.5, "target_model_update": 20, "learning_rate": 0.02}
    agent = small_agent(memory=own, nb_steps_warmup=0, final_epsilon=1, **settings)
    agent.fit(gym.vector.SyncVectorEnv([OneState] * 4), 600, verbose=0)
    assert agent.compute_q_values([np.ones(3)]) == pytest.approx(2, abs=0.05)
    assert min(getattr(own, "errors", [0])) >= 0


def test_action_masks_come_back_with_their_experiences():
    class Masked(Counting):
        def info(self):
            return {"action_mask": np.arange(3) != self.time % 3}

    agent = small_agent(memory=Popping())
    agent.fit(Masked(), 10, verbose=0)
    batch = agent.memory.sample(8)
    assert (
        batch.transitions.next_illegal_actions.argmax(axis=1) == batch.next_states[:, 0, 2] % 3
    ).all()


def test_a_checkpoint_asks_for_it_and_warms_up_again(tmp_path):
    agent = small_agent(memory=Popping(), nb_steps_warmup=10)
    agent.fit(Counting(), 20, verbose=0)
    agent.save(tmp_path / "agent")
    with pytest.raises(ValueError, match="your own Popping"):
        RainbowAgent.load(tmp_path / "agent")
    resumed = RainbowAgent.load(tmp_path / "agent", memory=Popping())
    resumed.fit(Counting(), 15, verbose=0)
    assert resumed.nb_updates == agent.nb_updates + 4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"__len__": None}, "Mine lacks __len__"),
        ({"sample": lambda self, size, step: self.buffer[:size]}, r"\(indexes, batchs, weights\)"),
        ({"sample": lambda self, size, step: ([0] * size,) * 3}, "returned 0 among its batchs"),
    ],
)
def test_a_slip_in_the_class_is_named(change, message):
    with pytest.raises((TypeError, ValueError), match=message):
        memory = type("Mine", (Popping,), change)()
        small_agent(memory=memory, nb_steps_warmup=0).fit(Counting(), 20, verbose=0)
