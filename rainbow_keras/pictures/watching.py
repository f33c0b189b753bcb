"""Letting the agent play, to learn which windows it meets."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np

from rainbow_keras.agent import RainbowAgent
from rainbow_keras.checks import Whole
from rainbow_keras.envs.adapters import adapt_env, as_env, copied

_BATCH = 64  # windows; always as many, because each new count would compile a new function


class _Watcher(keras.callbacks.Callback):
    def __init__(self, nb_max_steps: int) -> None:
        super().__init__()
        self.observations: list[Any] = []
        self._nb_max_steps = nb_max_steps

    def on_step_begin(self, step: int, logs: dict[str, Any]) -> None:
        if len(self.observations) < self._nb_max_steps:
            self.observations.append(copied(logs["observation"]))


def play(
    agent: RainbowAgent, env: Any, seed: int, nb_max_steps: int, callbacks: Sequence[Any] = ()
) -> list[list[Any]]:
    """For each step of one test episode, the window that its action was chosen from."""
    if len(agent.config.action_branches or ()) > 1:
        raise ValueError("This picture shows one decision a step, and the agent has several.")
    env, watcher = as_env(env), _Watcher(Whole()("nb_max_steps", nb_max_steps))
    limit = nb_max_steps if adapt_env(env).can_cut_episodes else None
    agent.test(env, 1, 1, [watcher, *callbacks], False, limit, verbose=0, seed=seed)
    length, held = agent.config.window_length, agent.config.action_interval
    blank = keras.tree.map_structure(np.zeros_like, watcher.observations[0])
    frames = [blank] * (length - 1) + watcher.observations[::held]
    return [frames[step // held :][:length] for step in range(len(watcher.observations))]


def q_values_of(agent: RainbowAgent, windows: Sequence[Any]) -> np.ndarray:
    padded = [*windows, *[windows[-1]] * (-len(windows) % _BATCH)]
    batches = (padded[start : start + _BATCH] for start in range(0, len(padded), _BATCH))
    return np.concatenate(list(map(agent.compute_batch_q_values, batches)))[: len(windows)]
