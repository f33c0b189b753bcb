"""Playing a test episode, and keeping what the agent saw at each step."""

from collections.abc import Sequence
from typing import TypeAlias

import keras
import numpy as np
from keras.callbacks import Callback

from rainbow_keras.agent import RainbowAgent
from rainbow_keras.checks import Whole
from rainbow_keras.envs.adapters import adapt_env, as_env, copied
from rainbow_keras.envs.spaces import Env
from rainbow_keras.type_aliases import Logs, Observation

Window: TypeAlias = Sequence[Observation]  # the latest processed observations, oldest first

_BATCH_SIZE = 64


class _StepRecorder(Callback):
    """Keeps the observations of the first `nb_max_steps` steps."""

    def __init__(self, nb_max_steps: int) -> None:
        super().__init__()
        self.observations: list[Observation] = []
        self._nb_max_steps = nb_max_steps

    def on_step_begin(self, step: int, logs: Logs) -> None:
        if len(self.observations) < self._nb_max_steps:
            self.observations.append(copied(logs["observation"]))


def play(
    agent: RainbowAgent, env: Env, seed: int, nb_max_steps: int, callbacks: Sequence[Callback] = ()
) -> list[Window]:
    """For each step of one test episode, the window that its action was chosen from."""
    if len(agent.config.action_branches or ()) > 1:
        raise ValueError("This picture shows one decision a step, and the agent has several.")
    env = as_env(env)
    steps = _StepRecorder(Whole()("nb_max_steps", nb_max_steps))
    agent.test(
        env,
        callbacks=[steps, *callbacks],
        visualize=False,
        nb_max_episode_steps=nb_max_steps if adapt_env(env).can_cut_episodes else None,
        verbose=0,
        seed=seed,
    )
    return _windows(steps.observations, agent.config.window_length, agent.config.action_interval)


def q_values_of(agent: RainbowAgent, windows: Sequence[Window]) -> np.ndarray:
    """The Q-values as (windows, actions)."""
    q_values = []
    for start in range(0, len(windows), _BATCH_SIZE):
        batch = list(windows[start : start + _BATCH_SIZE])
        # Each new batch size would compile a new function, so the last batch is filled up.
        padding = [batch[-1]] * (_BATCH_SIZE - len(batch))
        q_values.append(agent.compute_batch_q_values(batch + padding)[: len(batch)])
    return np.concatenate(q_values)


def _windows(
    observations: list[Observation], window_length: int, action_interval: int
) -> list[Window]:
    """The agent sees one observation in each `action_interval`, and zeros before the first."""
    zeros = keras.tree.map_structure(np.zeros_like, observations[0])
    frames = [zeros] * (window_length - 1) + observations[::action_interval]
    starts = [step // action_interval for step in range(len(observations))]
    return [frames[start : start + window_length] for start in starts]
