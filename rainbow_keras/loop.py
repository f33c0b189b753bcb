"""The environment loop under both `fit` and `test`, for one env or many.

A round steps every lane once. Lanes are independent: at any moment one may be taking its start
steps, another repeating an action, and a third waiting for its env to reset.
"""

import math
import numbers
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rainbow_keras.actor import Actor, Mask, read_mask
from rainbow_keras.callbacks.dispatch import Dispatcher
from rainbow_keras.checks import Whole
from rainbow_keras.envs import spaces
from rainbow_keras.envs.lanes import Outcome, as_lanes, cannot_cut, copied
from rainbow_keras.observations import BadObservation

_SILENT = Dispatcher([])


@dataclass(frozen=True)
class Rules:
    """The arguments that `fit` and `test` share."""

    action_repetition: int
    nb_max_start_steps: int
    start_step_policy: Callable[[Any], int] | None
    nb_max_episode_steps: int | None

    def __post_init__(self) -> None:
        Whole()("action_repetition", self.action_repetition)
        Whole(0)("nb_max_start_steps", self.nb_max_start_steps)
        Whole(0)("nb_max_episode_steps", self.nb_max_episode_steps or 0)


@dataclass(slots=True)
class _Episode:
    number: int
    callbacks: Dispatcher
    start_steps: int  # still to take, before the agent has a say
    is_reset: bool = False
    observation: Any = None
    mask: Mask = None
    lives: int = 0
    nb_steps: int = 0
    reward: float = 0.0  # as the agent sees it
    score: float = 0.0  # as the env gives it
    # The step under way
    action: int = 0
    repeats: int = 0  # still to go
    step_reward: float = 0.0
    info: dict[str, Any] = field(default_factory=dict)


class Loop:
    """Plays episodes with an actor, and tells the callbacks."""

    def __init__(
        self,
        env: Any,
        actor: Actor,
        processor: Any,
        callbacks: Dispatcher,
        rules: Rules,
        rng: np.random.Generator,
        extra_metrics: Callable[[], list[float]],
    ) -> None:
        self.lanes = as_lanes(env)
        self._config = actor.config
        expected = spaces.count_actions(env, processor)
        if expected not in (None, self._config.nb_actions):
            raise ValueError(
                f"The agent has nb_actions={self._config.nb_actions}, but the env and processor "
                f"offer {expected}. Build it with nb_actions={expected}."
            )
        if rules.nb_max_episode_steps and not self.lanes.can_cut_episodes:
            raise ValueError(cannot_cut("nb_max_episode_steps ends episodes early"))
        self._first_action = spaces.first_action(env, processor)
        self._actor = actor
        self._processor = processor
        self._callbacks = callbacks
        self._rules = rules
        self._rng = rng
        self._extra_metrics = extra_metrics
        self._env_actions: list[Any] = [None] * self.lanes.size

    def rewind(self, numbers: Iterator[int], seeds: Iterator[int]) -> None:
        """Starts afresh. Episodes take `numbers`, and go unreported once those run out."""
        self.lanes.rewind()
        self._numbers = numbers
        self._seeds = seeds
        self._episodes: list[_Episode | None] = [None] * self.lanes.size
        self.nb_reported = 0

    def round(self, should_stop: Callable[[], bool]) -> None:
        """Steps each lane once. If `should_stop` turns true midway, the loop must not go on."""
        episodes = [self._episode(lane) for lane in range(self.lanes.size)]
        self._choose_actions(episodes)
        for episode, action in zip(episodes, self._env_actions, strict=True):
            if episode.is_reset:
                episode.callbacks.emit("on_action_begin", action)
        outcomes = self.lanes.step(self._env_actions, meanwhile=self._actor.catch_up)
        for lane, outcome in enumerate(outcomes):
            if lane and should_stop():
                return
            if outcome is not None:
                self._take(lane, episodes[lane], outcome)

    def _episode(self, lane: int) -> _Episode:
        episode = self._episodes[lane]
        if episode is None:
            number = next(self._numbers, None)
            most = self._rules.nb_max_start_steps
            episode = self._episodes[lane] = _Episode(
                number or 0,
                _SILENT if number is None else self._callbacks,
                int(self._rng.integers(most + 1)) if most else 0,
            )
            episode.callbacks.emit("on_episode_begin", episode.number)
        if not episode.is_reset and (start := self.lanes.start(lane, next(self._seeds))):
            raw, info = start
            episode.is_reset = True
            episode.observation = self._processor.process_observation(copied(raw))
            self._read_info(episode, info, ended=False)
            if not episode.start_steps:
                self._tell(self._actor.begin, raw, lane, episode.observation, episode.mask)
        return episode

    def _choose_actions(self, episodes: list[_Episode]) -> None:
        choosing = []
        for lane, episode in enumerate(episodes):
            if episode.is_reset and episode.start_steps:
                self._set_action(lane, episode, self._start_action(episode))
            elif episode.is_reset and not episode.repeats:
                episode.callbacks.emit("on_step_begin", episode.nb_steps)
                episode.repeats = self._rules.action_repetition
                episode.step_reward, episode.info = 0.0, {}
                choosing.append(lane)
        for lane, action in zip(choosing, self._actor.act(choosing), strict=True):
            self._set_action(lane, episodes[lane], action)

    def _start_action(self, episode: _Episode) -> int:
        if self._rules.start_step_policy is not None:
            return self._rules.start_step_policy(episode.observation)
        legal = self._config.nb_actions if episode.mask is None else np.flatnonzero(episode.mask)
        return int(self._rng.choice(legal))

    def _set_action(self, lane: int, episode: _Episode, action: int) -> None:
        episode.action = action
        self._env_actions[lane] = self._processor.process_action(action + self._first_action)

    def _take(self, lane: int, episode: _Episode, outcome: Outcome) -> None:
        raw, raw_reward, terminated, truncated, raw_info = outcome
        score = self._finite(raw_reward, "the env")
        env_done = bool(terminated or truncated)
        episode.observation, reward, done, info = self._processor.process_step(
            copied(raw), raw_reward, env_done, raw_info
        )
        reward = self._finite(reward, "the processor")
        ended = env_done or bool(done)
        life_lost = self._read_info(episode, raw_info, ended)
        episode.callbacks.emit("on_action_end", self._env_actions[lane])
        if episode.start_steps:
            self._after_start_step(lane, episode, raw, ended)
            return

        episode.score += score
        episode.step_reward += min(1.0, max(-1.0, reward)) if self._config.clip_rewards else reward
        if episode.callbacks.listens_to("on_step_end"):
            _add_numbers(episode.info, info)
        mask = episode.mask
        stuck = mask is not None and not mask.any()
        terminal = bool(done and (terminated or not truncated)) or life_lost or stuck
        episode.repeats -= 1
        if ended or terminal or (mask is not None and not mask[episode.action]):
            episode.repeats = 0
        if not episode.repeats:
            observation, total = episode.observation, episode.step_reward
            self._tell(self._actor.observe, raw, lane, total, observation, mask, terminal)
            self._end_step(lane, episode, ended)

    def _after_start_step(self, lane: int, episode: _Episode, raw: Any, ended: bool) -> None:
        episode.start_steps -= 1
        if ended:
            warnings.warn(
                "An episode ended during its start steps. Lower nb_max_start_steps.", stacklevel=2
            )
            episode.start_steps, episode.is_reset = 0, False
        elif not episode.start_steps:
            self._tell(self._actor.begin, raw, lane, episode.observation, episode.mask)

    def _end_step(self, lane: int, episode: _Episode, ended: bool) -> None:
        episode.nb_steps += 1
        episode.reward += episode.step_reward
        ended = ended or episode.nb_steps == self._rules.nb_max_episode_steps
        if ended:
            self._actor.end(lane)
        metrics = self._actor.count_step()
        if episode.callbacks.listens_to("on_step_end"):
            logs = {
                "action": self._env_actions[lane],
                "observation": episode.observation,
                "reward": episode.step_reward,
                "metrics": metrics + self._extra_metrics(),
                "episode": episode.number,
                "info": episode.info,
            }
            episode.callbacks.emit("on_step_end", episode.nb_steps - 1, logs)
        if ended:
            self._episodes[lane] = None
            self.nb_reported += episode.callbacks is not _SILENT
            logs = {
                "episode_reward": episode.reward,
                "episode_score": episode.score,
                "nb_episode_steps": episode.nb_steps,
                "nb_steps": self._actor.logged_step(episode.nb_steps),
            }
            episode.callbacks.emit("on_episode_end", episode.number, logs)

    def _read_info(self, episode: _Episode, info: dict[str, Any], ended: bool) -> bool:
        """Notes the action mask and the lives. Returns whether a lost life ends the bootstrap."""
        episode.mask = read_mask(info.get("action_mask"), self._config.nb_actions, ended)
        if not self._config.terminal_on_life_loss:
            return False
        before = episode.lives
        episode.lives = int(info.get("lives", info.get("ale.lives", before)))
        return episode.lives < before

    def _finite(self, reward: Any, source: str) -> float:
        value = float(reward.item() if isinstance(reward, np.ndarray) else reward)
        if not math.isfinite(value):
            raise ValueError(
                f"At step {self._actor.step + 1:,}, {source} gave a reward of {value}."
            )
        return value

    def _tell(self, method: Callable[..., None], raw: Any, *arguments: Any) -> None:
        """Calls the actor, and adds the step and the source to a complaint about an observation."""
        try:
            method(*arguments)
        except BadObservation as error:
            processed = spaces.overrides(self._processor, "process_observation") and _is_finite(raw)
            source = "the processor" if processed else "the env"
            raise ValueError(f"At step {self._actor.step + 1:,}, from {source}: {error}.") from None


def _add_numbers(totals: dict[str, Any], info: dict[str, Any]) -> None:
    """keras-rl's step logs hold an info's numbers, summed over the repeats of an action."""
    for key, value in (info or {}).items():
        if isinstance(value, numbers.Real | np.bool_):
            totals[key] = totals.get(key, 0) + value


def _is_finite(value: Any) -> bool:
    if isinstance(value, dict | tuple | list):
        return all(map(_is_finite, value.values() if isinstance(value, dict) else value))
    array = np.asarray(value)
    return array.dtype.kind != "f" or bool(np.isfinite(array).all())
