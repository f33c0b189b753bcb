"""The envs' side of `fit` and `test`: keras-rl's rules, the processor, and the callbacks' events.

A round steps every lane once. Lanes are independent: at any moment one may be taking its start
steps, another repeating an action, and a third waiting for its env to reset.
"""

import contextlib
import copy
import numbers
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from rainbow_keras.acting.events import Events, Logs
from rainbow_keras.acting.validation import Mask, read_mask, read_reward
from rainbow_keras.actions import Action
from rainbow_keras.checks import Whole
from rainbow_keras.envs import spaces
from rainbow_keras.envs.adapters import Outcome, adapt_env, cannot_cut, copied
from rainbow_keras.envs.env_actions import env_actions
from rainbow_keras.envs.raw_reward import RAW_REWARD
from rainbow_keras.observations import BadObservation
from rainbow_keras.settings.groups import ActingSettings


class Step(NamedTuple):
    lane: int
    reward: float
    observation: Any
    mask: Mask
    terminal: bool  # no bootstrap beyond it
    last: bool  # of its episode
    number: int  # within it, from 1
    turn_passes: bool = False  # to the other player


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
class Episode:
    number: int | None  # None if no callback is to hear of it
    start_steps: int  # still to take, before the agent has a say
    is_reset: bool = False
    has_begun: bool = False
    raw: Any = None  # the observation before the processor
    observation: Any = None
    mask: Mask = None
    lives: int = 0
    nb_steps: int = 0
    reward: float = 0.0  # as the agent sees it
    score: float = 0.0  # as the env gives it
    # In a game of two
    player: Any = None  # who moves next
    players: tuple[Any, ...] = ()  # in the order in which they first moved
    lead: float = 0.0  # the agent's, over an opponent
    # The step under way
    action: Action = 0
    repeats: int = 0  # still to go
    step_reward: float = 0.0
    info: dict[str, Any] = field(default_factory=dict)


class EnvLoop:
    """In each round, `Play` calls `starts`, `waiting`, `send` and `receive`."""

    def __init__(
        self,
        env: Any,
        settings: ActingSettings,
        processor: Any,
        rules: Rules,
        events: Events,
        metrics: Callable[[], list[float]],  # for the step logs
        rng: np.random.Generator,
    ) -> None:
        self.lanes = adapt_env(env)
        self.to_env = env_actions(env, processor, settings)
        self._is_numbered = not (
            settings.action_branches or spaces.overrides(processor, "process_action")
        )
        if rules.nb_max_episode_steps and not self.lanes.can_cut_episodes:
            raise ValueError(cannot_cut("nb_max_episode_steps ends episodes early"))
        self.most_steps = rules.nb_max_episode_steps  # in an episode
        self.nb_cut = 0  # reported episodes that reached them
        self._space = spaces.single_space(env, "observation")
        self.step = 0  # for error messages
        self._settings, self._rules, self._rng = settings, rules, rng
        self._processors = [
            processor,
            *(own_copy(processor, env) for _ in range(1, self.lanes.size)),
        ]
        self._events, self._metrics = events, metrics
        self._logs_steps = events.listens_to("on_step_end")
        self._logs_actions = events.listens_to("on_action_end")
        self._announces_steps = events.listens_to("on_step_begin")
        self._announces_actions = events.listens_to("on_action_begin")
        self._env_actions: list[Any] = [None] * self.lanes.size

    @contextlib.contextmanager
    def playing(self, numbers: Iterator[int], seeds: Iterator[int]) -> Iterator[None]:
        """Starts afresh. Episodes take `numbers`, and go unreported once those run out."""
        self._numbers, self._seeds, self.nb_reported = numbers, seeds, 0
        self._episodes: dict[int, Episode] = {}
        try:
            yield
        finally:
            self.lanes.rewind()

    def with_source(self, error: BadObservation, lane: int) -> ValueError:
        processed = spaces.overrides(self._processors[lane], "process_observation")
        is_ours = processed and _is_finite(self._episodes[lane].raw)
        source = "the processor" if is_ours else "the env"
        return ValueError(f"At step {self.step + 1:,}, from {source}: {error}.")

    def starts(self) -> Iterator[tuple[int, Any, Mask]]:
        """Resets the envs that need it, and yields each new episode's lane, observation, mask."""
        for lane in range(self.lanes.size):
            episode = self._episodes.get(lane) or self._new_episode(lane)
            if not episode.is_reset and (start := self.lanes.start(lane, next(self._seeds))):
                episode.raw, episode.is_reset = spaces.as_declared(start[0], self._space), True
                episode.observation = self._processors[lane].process_observation(
                    copied(episode.raw)
                )
                self._read_info(episode, start[1], ended=False)
                episode.player, episode.players = None, ()
                self._read_player(episode, start[1], terminated=False)
            if not episode.has_begun and episode.is_reset and not episode.start_steps:
                episode.has_begun = True
                yield lane, episode.observation, episode.mask

    def waiting(self) -> list[int]:
        """The lanes that need the agent's action."""
        self._waiting = []
        for lane in range(self.lanes.size):
            episode = self._episodes[lane]
            if episode.is_reset and episode.start_steps:
                self._set_action(lane, self._start_action(episode))
            elif episode.is_reset and not episode.repeats:
                if self._announces_steps:
                    logs = {"observation": episode.observation, "episode": episode.number}
                    self._emit(episode, "on_step_begin", episode.nb_steps, logs)
                episode.repeats = self._rules.action_repetition
                episode.step_reward, episode.info = 0.0, {}
                self._waiting.append(lane)
        return self._waiting

    def send(self, actions: list[Action]) -> None:
        for lane, action in zip(self._waiting, actions, strict=True):
            self._set_action(lane, action)
        if self._announces_actions:
            for lane, action in enumerate(self._env_actions):
                if self._episodes[lane].is_reset:
                    self._emit(self._episodes[lane], "on_action_begin", action)
        self.lanes.send(self._env_actions)

    def receive(self) -> Iterator[Step]:
        """The steps that the agent is to see."""
        for lane, outcome in enumerate(self.lanes.receive()):
            if outcome is not None and (step := self._take(lane, outcome)):
                yield step

    def report(self, step: Step, total: int | None) -> Logs:
        """Tells the callbacks, and returns the logs of an episode that has ended.

        With no `total` of steps, they hold the episode's, as in keras-rl's test.
        """
        episode = self._episodes[step.lane]
        self.step += 1
        if self._logs_steps:
            logs = {
                "action": self._env_actions[step.lane],
                "observation": step.observation,
                "reward": step.reward,
                "metrics": self._metrics(),
                "episode": episode.number,
                "info": episode.info,
            }
            self._emit(episode, "on_step_end", episode.nb_steps - 1, logs)
        if not step.last:
            return None
        del self._episodes[step.lane]
        self.nb_reported += episode.number is not None
        logs = self._scores(episode) | {
            "nb_episode_steps": episode.nb_steps,
            "nb_steps": episode.nb_steps if total is None else total,
        }
        self._emit(episode, "on_episode_end", episode.number, logs)
        return logs

    def _scores(self, episode: Episode) -> dict[str, Any]:
        return {"episode_reward": episode.reward, "episode_score": episode.score}

    def _emit(self, episode: Episode, event: str, subject: Any, logs: Any = None) -> None:
        if episode.number is not None:
            self._events.emit(event, subject, logs)

    def _new_episode(self, lane: int) -> Episode:
        most = self._rules.nb_max_start_steps
        start_steps = int(self._rng.integers(most + 1)) if most else 0
        episode = self._episodes[lane] = Episode(next(self._numbers, None), start_steps)
        self._emit(episode, "on_episode_begin", episode.number)
        return episode

    def _start_action(self, episode: Episode) -> Action:
        if self._rules.start_step_policy is not None:
            return self._rules.start_step_policy(episode.observation)
        return self._settings.actions.random(self._rng, episode.mask)

    def _set_action(self, lane: int, action: Action) -> None:
        self._episodes[lane].action = action
        self._env_actions[lane] = self._processors[lane].process_action(self.to_env(action))

    def _take(self, lane: int, outcome: Outcome) -> Step | None:
        episode, clip = self._episodes[lane], self._settings.clip_rewards
        episode.raw, raw_reward, terminated, truncated, raw_info = outcome
        score = read_reward(raw_reward, self.step, "the env")
        env_done = bool(terminated or truncated)
        episode.observation, reward, done, info = self._processors[lane].process_step(
            copied(episode.raw), raw_reward, env_done, raw_info
        )
        is_same = reward is raw_reward and not clip
        reward = score if is_same else read_reward(reward, self.step, "the processor", clip)
        ended = env_done or bool(done)
        life_lost = self._read_info(episode, raw_info, ended)
        self._read_player(episode, raw_info, bool(terminated))
        if self._logs_actions:
            self._emit(episode, "on_action_end", self._env_actions[lane])
        if episode.start_steps:
            episode.start_steps -= 1
            if ended:
                message = "An episode ended during its start steps. Lower nb_max_start_steps."
                warnings.warn(message, stacklevel=2)
                episode.start_steps, episode.is_reset = 0, False
            return None

        if RAW_REWARD in raw_info:  # a run's wrappers may have changed the reward
            score = read_reward(raw_info[RAW_REWARD], self.step, "the env")
        episode.score += score
        episode.step_reward += reward
        if self._logs_steps:
            _add_numbers(episode.info, info)
        mask, actions = episode.mask, self._settings.actions
        stuck = mask is not None and actions.is_stuck(mask)
        terminal = bool(done and (terminated or not truncated)) or life_lost or stuck
        episode.repeats -= 1
        is_held = episode.repeats and not (ended or terminal)
        if is_held and (mask is None or actions.allows(mask, episode.action)):
            return None
        episode.repeats = 0
        episode.nb_steps += 1
        episode.reward += episode.step_reward
        last = ended or episode.nb_steps == self.most_steps
        self.nb_cut += last and not ended and episode.number is not None
        return Step(
            lane, episode.step_reward, episode.observation, mask, terminal, last, episode.nb_steps
        )

    def _read_info(self, episode: Episode, info: dict[str, Any], ended: bool) -> bool:
        """Notes the action mask and the lives. Returns whether a lost life ends the bootstrap."""
        if not hasattr(info, "get"):
            raise TypeError(f"At step {self.step + 1:,}, the env's info is {info!r}, not a dict.")
        mask = info.get("action_mask")
        episode.mask = read_mask(mask, self._settings.actions, ended, episode.raw)
        if not self._settings.terminal_on_life_loss:
            return False
        before = episode.lives
        episode.lives = int(info.get("lives", info.get("ale.lives", before)))
        return episode.lives < before

    def _read_player(self, episode: Episode, info: dict[str, Any], terminated: bool) -> None:
        """One agent that played both sides would learn to let one of them win."""
        if "player" not in info or self._settings.enable_self_play is not None:
            return
        if isinstance(player := info["player"], numbers.Integral | str):
            if episode.player not in (None, player):
                raise ValueError(
                    "info['player'] changed, as in a game of two. Pass enable_self_play=True, or "
                    "False if it means something else or the players are on one side."
                )
            episode.player = player


def own_copy(processor: Any, env: Any) -> Any:
    """A processor may remember what it last saw, so each env has its own."""
    hooks = ("step", "observation", "reward", "info", "action")
    if not any(spaces.overrides(processor, f"process_{hook}") for hook in hooks):
        return processor
    try:
        return copy.deepcopy(processor, {id(env): env})
    except TypeError as error:
        raise TypeError(
            f"Each env needs a copy of the processor, but {error}. Give it a __deepcopy__ method."
        ) from None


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
