"""Tiny envs whose answers are known, and helpers that the tests share."""

import os
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from rainbow_keras.transition import Transition

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "tests" / "fixtures"
CHILD_ENVIRONMENT = os.environ | {
    "PYTHONPATH": os.pathsep.join(map(str, (Path(__file__).parent, ROOT)))
}


class Counting(gym.Env):
    """Observes (name, episode, step), pays the step's number, and logs what it was told."""

    observation_space = spaces.Box(0, np.inf, (3,))
    action_space = spaces.Discrete(3)

    def __init__(self, lengths=(5,), terminates=False, name=1):
        self.lengths, self.terminates, self.name = lengths, terminates, name
        self.episode, self.actions, self.seeds = 0, {}, []

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seeds.append(seed)
        self.episode, self.time = self.episode + 1, 0
        return self.observe(), self.info()

    def step(self, action):
        self.actions[self.episode, self.time] = int(action)
        self.time += 1
        over = self.time == self.length(self.episode)
        ends = (over and self.terminates, over and not self.terminates)
        return self.observe(), float(self.time), *ends, self.info()

    def length(self, episode):
        return self.lengths[(episode - 1) % len(self.lengths)]

    def observe(self):
        return np.array([self.name, self.episode, self.time], np.float32)

    def info(self):
        return {}


class OneState(Counting):
    """The same observation and a reward of 1, whatever is done."""

    def step(self, action):
        observation, _, *rest = super().step(action)
        return observation, 1.0, *rest

    def observe(self):
        return np.ones(3, np.float32)


class Sampled(gym.Env):
    """Random observations from any space."""

    def __init__(self, observation_space, action_space=None):
        self.observation_space = observation_space
        self.action_space = spaces.Discrete(2) if action_space is None else action_space
        self.actions = []

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        self.time = 0
        return self.observation_space.sample(), {}

    def step(self, action):
        self.actions.append(action)
        self.time += 1
        return self.observation_space.sample(), 1.0, False, self.time == 6, {}


def small_agent(optimizer=None, metrics=None, **changes):
    """An agent for `Counting` that is quick to build. It learns only if given a short warm-up."""
    from rainbow_keras import RainbowAgent

    settings = {
        "input_shape": (3,),
        "nb_actions": 3,
        "dense_units": 8,
        "batch_size": 8,
        "memory_max_size": 500,
        "nb_steps_warmup": 10**6,
        "jit_compile": False,
        "seed": 0,
    }
    agent = RainbowAgent(**settings | changes)
    agent.compile(optimizer, metrics)
    return agent


def play(agent, env, nb_episodes=1, **arguments):
    return agent.test(env, nb_episodes, visualize=False, verbose=0, **arguments).history


def everything_in(memory):
    """All stored transitions as one batch, oldest first."""
    from rainbow_keras import Sampler

    class InOrder(Sampler):
        def sample(self, priorities, count, rng):
            return np.argsort(memory.get_state()["storage"]["rows"]["serial"]), None

    sampler, memory._sampler = memory.sampler, InOrder()
    try:
        return memory.sample(len(memory))
    finally:
        memory._sampler = sampler


def same_weights(one, other):
    pairs = zip(one.get_weights(), other.get_weights(), strict=True)
    return all(np.array_equal(a, b) for a, b in pairs)


def start_python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, env=CHILD_ENVIRONMENT, **pipes | options)


def run_python(*arguments, **options):
    """Returns standard output and standard error, and fails if the child does."""
    child = start_python(*arguments, **options)
    output, errors = child.communicate(timeout=600)
    assert child.returncode == 0, errors
    return output, errors


def batch_of(
    states, next_states=None, actions=0, rewards=0, discounts=0, weights=1, forbidden=None
):
    """A `Batch` of these windows. A single number stands for the whole column."""
    from rainbow_keras.memory.replay import Batch

    windows = np.array([states, states if next_states is None else next_states], np.float32)
    size = len(windows[0])
    *columns, weights = (np.broadcast_to(x, size) for x in (actions, rewards, discounts, weights))
    transitions = Transition(*windows, *columns, next_illegal_actions=forbidden)
    return Batch(windows, transitions, weights, np.arange(size), np.arange(size) + 1)


def one_step(action, reward, next_frame, discount=0.5, **fields):
    """What an actor gives its writer."""
    return Transition(None, np.asarray(next_frame), action, reward, discount, **fields)


def tensor(rows):
    import keras

    return keras.ops.convert_to_tensor(rows, "float32")


def targets_for(online, target, now=0, action=0, reward=0, discount=1, forbidden=None, **settings):
    """One transition's targets, if the networks give these outputs for its next state.

    `now` is what the target network gives for its first state.
    """
    import keras

    from rainbow_keras.learning.heads import make_head
    from rainbow_keras.learning.heads.c51 import project
    from rainbow_keras.learning.targets import Network, target_rule
    from rainbow_keras.settings import Config

    config, masks = Config(nb_actions=len(target), **settings), {}
    if forbidden is not None:
        masks = dict.fromkeys(
            ("illegal_actions", "next_illegal_actions"), np.array([forbidden], bool)
        )
    numbers = keras.ops.convert_to_tensor([action]), tensor([reward]), tensor([discount])
    batch, head = Transition(tensor([now]), tensor([target]), *numbers, **masks), make_head(config)
    networks = Network(lambda _: tensor([online]), head), Network(lambda x: x, head)
    found = target_rule(config)(*networks, batch)
    spread = found.returns
    if config.enable_c51:
        spread = project(found.probabilities, found.returns, tensor(head.scale.atoms()))
    return float(found.q_values[0]), np.array(spread[0])


def run_export(path, *inputs):
    """What an exported model gives for one row of each input."""
    import keras
    from ai_edge_litert.interpreter import Interpreter

    if path.suffix == ".keras":
        rows = [np.array([x]) for x in inputs]
        outputs = keras.tree.flatten(keras.saving.load_model(path)(rows if rows[1:] else rows[0]))
    else:
        model = Interpreter(str(path))
        model.allocate_tensors()
        for place, x in zip(model.get_input_details(), inputs, strict=True):
            model.set_tensor(place["index"], np.array([x], place["dtype"]))
        model.invoke()
        outputs = [model.get_tensor(place["index"]) for place in model.get_output_details()]
    return [np.array(x[0]) for x in outputs] if outputs[1:] else np.array(outputs[0][0])
