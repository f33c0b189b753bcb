"""Playing a test episode, and keeping what the agent saw at each step."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import keras
import numpy as np
from keras.callbacks import Callback

from rainbow_keras.agent import RainbowAgent
from rainbow_keras.checks import Whole
from rainbow_keras.envs.adapters import adapt_env, as_env, copied
from rainbow_keras.envs.spaces import Env
from rainbow_keras.type_aliases import ActionMask, Logs, Observation

Window: TypeAlias = Sequence[Observation]  # the latest processed observations, oldest first

_BATCH_SIZE = 64


class WatchedEpisode(NamedTuple):
    """An entry for each step."""

    windows: list[Window]  # what the action was chosen from
    legal: np.ndarray  # (steps, actions), and all True if the env gives no mask


class _StepRecorder(Callback):
    """Keeps the observations and action masks of the first `nb_max_steps` steps."""

    def __init__(self, nb_max_steps: int) -> None:
        super().__init__()
        self.observations: list[Observation] = []
        self.masks: list[ActionMask | None] = []
        self._nb_max_steps = nb_max_steps

    def on_step_begin(self, step: int, logs: Logs) -> None:
        if len(self.observations) < self._nb_max_steps:
            self.observations.append(copied(logs["observation"]))
            self.masks.append(copied(logs.get("action_mask")))


def play(
    agent: RainbowAgent, env: Env, seed: int, nb_max_steps: int, callbacks: Sequence[Callback] = ()
) -> WatchedEpisode:
    """Plays one test episode."""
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
    config = agent.config
    windows = _windows(steps.observations, config.window_length, config.action_interval)
    all_legal = np.ones(config.nb_actions, bool)
    legal = [all_legal if mask is None else mask for mask in steps.masks]
    return WatchedEpisode(windows, np.array(legal))


def legal_q_values(agent: RainbowAgent, windows: Sequence[Window], legal: np.ndarray) -> np.ndarray:
    """The Q-values as (windows, actions), with NaN for each illegal action."""
    return np.where(legal, q_values_of(agent, windows), np.nan)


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
