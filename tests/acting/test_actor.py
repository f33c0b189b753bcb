from toys import run_python

ACT = """
import sys
import numpy as np
sys.modules["tensorflow"] = sys.modules["keras"] = None
from rainbow_keras import GreedyQPolicy
from rainbow_keras.acting import env_loop
from rainbow_keras.acting.actor import Actor
from rainbow_keras.settings import Config
from rainbow_keras.observations import Codec

class Echo:
    def accept(self, codec): pass
    def initial_state(self): pass
    def step(self, windows, states, explore): return windows[:, -1], states
    def feed_back(self, state, action, reward): pass
    def assumed_reward(self): return 0

actor = Actor(Echo(), Codec([]), GreedyQPolicy(), Config(nb_actions=3))
print(actor.respond([0, 5, 1], None), actor.respond([0, 5, 1], np.array([True, False, True])))
"""


def test_an_actor_needs_only_a_network_and_no_tensorflow():
    assert run_python("-c", ACT)[0].split() == ["1", "2"]
