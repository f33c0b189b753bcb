"""The envs' side of `fit` and `test`: keras-rl's options for episodes, and the callbacks' events.

The envs are independent. At any moment one may be taking its start steps, another repeating an
action, and a third waiting to be reset.
"""

import contextlib
import numbers
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from rainbow_keras.acting.events import Events
from rainbow_keras.acting.processing import Guide, Processing, own_copy
from rainbow_keras.acting.validation import read_reward
from rainbow_keras.actions import ActionSpace
from rainbow_keras.checks import Whole
from rainbow_keras.envs import spaces
from rainbow_keras.envs.adapters import EnvAdapter, cannot_cut
from rainbow_keras.envs.raw_reward import RAW_REWARD
from rainbow_keras.episodes import Step
from rainbow_keras.observations import BadObservation
from rainbow_keras.settings.groups import ActingSettings
from rainbow_keras.type_aliases import Action, EnvAction, Info, Logs, Observation

StartStepPolicy = Callable[[Observation], Action]


@dataclass(frozen=True)
class EpisodeOptions:
    """The arguments that `fit` and `test` share."""

    action_repetition: int = 1
    nb_max_start_steps: int = 0
    start_step_policy: StartStepPolicy | None = None
    nb_max_episode_steps: int | None = None
    guide: Guide | None = None  # only `fit` has one

    def __post_init__(self) -> None:
        Whole()("action_repetition", self.action_repetition)
        Whole(0)("nb_max_start_steps", self.nb_max_start_steps)
        Whole(0)("nb_max_episode_steps", self.nb_max_episode_steps or 0)
        if self.guide is not None and not callable(self.guide):
            raise TypeError(f"guide must be a function of the observation; got {self.guide!r}.")


@dataclass(frozen=True)
class Task:
    """An env, and all that says how an agent is to play it."""

    env: spaces.Env
    processor: spaces.Processor
    actions: ActionSpace
    settings: ActingSettings
    options: EpisodeOptions


@dataclass(slots=True)
class _Progress:
    """How far the episode in one env has come."""

    number: int | None  # None if no callback is to hear of the episode
    start_steps: int  # still to take, before the agent has a say
    is_reset: bool = False
    has_begun: bool = False  # whether the agent has taken over
    latest: Step = field(default=Step(None))
    nb_steps: int = 0
    reward: float = 0.0  # as the agent sees it
    score: float = 0.0  # as the env gives it
    scored_part: Logs | None = None  # its logs as they stood after `scored_steps`
    # With `action_repetition`, one step of the agent is several of the env.
    action: Action = 0
    repeats: int = 0  # still to go
    step_reward: float = 0.0
    step_score: float = 0.0
    step_info: Info = field(default_factory=dict)


class EnvLoop:
    """Runs episodes for a `Collector`, which calls the methods below in their order.

    Args:
        adapter: the task's env, adapted.
        task: the env, and how to play it.
        events: the callbacks to tell.
        metrics: gives the metrics for a step's logs.
        rng: draws the start steps.

    Attributes:
        scored_steps: set for a test whose task may never end. If an episode then reaches
            `max_episode_steps` before any has ended by itself, the task `is_continuing`. That
            episode is scored on only this many steps, and the later ones are cut there.
    """

    def __init__(
        self,
        adapter: EnvAdapter,
        task: Task,
        events: Events,
        metrics: Callable[[], list[float]],
        rng: np.random.Generator,
    ) -> None:
        if task.options.nb_max_episode_steps and not adapter.can_cut_episodes:
            raise ValueError(cannot_cut("nb_max_episode_steps ends episodes early"))
        self.adapter = adapter
        self.nb_envs = adapter.nb_envs
        self.max_episode_steps = task.options.nb_max_episode_steps
        self.nb_cut = 0  # reported episodes that reached that limit
        self.cut_lengths: set[int] = set()  # the steps on which those episodes were scored
        self.scored_steps: int | None = None
        self.is_continuing = False
        self.nb_reported = 0
        self.step = 0  # for error messages
        self._task = task
        self._events = events
        self._metrics = metrics
        self._rng = rng
        self._observation_space = spaces.single_space(task.env, "observation")
        copies = [own_copy(task.processor, task.env) for _ in range(1, self.nb_envs)]
        self._processing = [
            Processing(processor, task.actions, task.settings, task.options.guide)
            for processor in (task.processor, *copies)
        ]
        self._env_actions: list[EnvAction] = [None] * self.nb_envs
        # Building logs takes time, so it is left out where no callback wants them.
        self._logs_step_begin = bool(events.hooks("on_step_begin"))
        self._logs_step_end = bool(events.hooks("on_step_end"))
        self._logs_action_begin = bool(events.hooks("on_action_begin"))
        self._logs_action_end = bool(events.hooks("on_action_end"))
        self._reward_hooks = events.hooks("add_step_reward")

    @contextlib.contextmanager
    def playing(self, numbers: Iterator[int], seeds: Iterator[int]) -> Iterator[None]:
        """Starts afresh. Episodes take `numbers`, and go unreported once those run out."""
        self._numbers = numbers
        self._seeds = seeds
        self._episodes: dict[int, _Progress] = {}  # by the index of the env
        self.nb_reported = 0
        try:
            yield
        finally:
            self.adapter.abandon_episodes()

    def begin_episodes(self) -> Iterator[tuple[int, Step]]:
        """Resets the envs that need it, and yields the first step of each new episode."""
        for env_index in range(self.nb_envs):
            episode = self._episodes.get(env_index) or self._new_episode(env_index)
            if not episode.is_reset:
                self._reset(env_index, episode)
            if not episode.has_begun and episode.is_reset and not episode.start_steps:
                episode.has_begun = True
                self.adapter.begin_episode(env_index, episode.number)
                yield env_index, episode.latest

    def begin_steps(self) -> list[int]:
        """Returns the envs that need an action from the agent."""
        self._waiting = []
        for env_index in range(self.nb_envs):
            episode = self._episodes[env_index]
            if episode.is_reset and episode.start_steps:
                self._set_action(env_index, self._start_action(episode.latest))
            elif episode.is_reset and not episode.repeats:
                self._begin_step(episode)
                self._waiting.append(env_index)
        return self._waiting

    def step_async(self, actions: list[Action]) -> None:
        """Sends an action for each env that `begin_steps` returned."""
        for env_index, action in zip(self._waiting, actions, strict=True):
            self._set_action(env_index, action)
        self._env_actions = self.adapter.step_async(self._env_actions)
        if self._logs_action_begin:
            for env_index, env_action in enumerate(self._env_actions):
                if self._episodes[env_index].is_reset:
                    self._emit(self._episodes[env_index], "on_action_begin", env_action)

    def step_wait(self) -> Iterator[tuple[int, Step]]:
        """The steps that the agent is to see, each with the index of its env."""
        for env_index, raw in enumerate(self.adapter.step_wait()):
            if raw is None:
                continue
            episode = self._episodes[env_index]
            episode.latest = self._processing[env_index].step(raw, self.step)
            if self._logs_action_end:
                self._emit(episode, "on_action_end", self._env_actions[env_index])
            if episode.start_steps:
                self._count_start_step(episode)
                continue
            self._add_up(episode, raw)
            if not self._repeats_action(episode):
                yield env_index, self._end_step(episode)

    def report(self, env_index: int, step: Step, total_steps: int | None) -> Logs | None:
        """Tells the callbacks of a step. Returns the logs of the episode, if it has ended.

        With no `total_steps`, the logs hold the episode's, as in keras-rl's test.
        """
        episode = self._episodes[env_index]
        self.step += 1
        if not step.is_last:
            for hook in self._reward_hooks:
                hook(step.reward, episode.step_score)
        if self._logs_step_end:
            logs = {
                "action": self._env_actions[env_index],
                "observation": step.observation,
                "reward": step.reward,
                "metrics": self._metrics(),
                "episode": episode.number,
                "info": episode.step_info,
            }
            self._emit(episode, "on_step_end", episode.nb_steps - 1, logs)
        if not step.is_last:
            return None
        del self._episodes[env_index]
        if episode.number is not None:
            self.nb_reported += 1
        logs = self._logs_of(episode)
        logs["nb_steps"] = logs["nb_episode_steps"] if total_steps is None else total_steps
        logs.update(self.adapter.episode_logs(env_index))
        self._emit(episode, "on_episode_end", episode.number, logs)
        return logs

    def episode_length(self, env_index: int) -> int:
        return self._episodes[env_index].nb_steps

    def with_source(self, error: BadObservation, env_index: int) -> ValueError:
        source = self._processing[env_index].source_of_bad_observation()
        return ValueError(f"At step {self.step + 1:,}, from {source}: {error}.")

    def _emit(
        self, episode: _Progress, event: str, subject: object, logs: Logs | None = None
    ) -> None:
        if episode.number is not None:
            self._events.emit(event, subject, logs)

    def _new_episode(self, env_index: int) -> _Progress:
        most = self._task.options.nb_max_start_steps
        start_steps = int(self._rng.integers(most + 1)) if most else 0
        episode = _Progress(next(self._numbers, None), start_steps)
        self._episodes[env_index] = episode
        self._emit(episode, "on_episode_begin", episode.number)
        return episode

    def _reset(self, env_index: int, episode: _Progress) -> None:
        first = self.adapter.reset(env_index, next(self._seeds))
        if first is not None:
            observation = spaces.as_declared(first.observation, self._observation_space)
            episode.latest = self._processing[env_index].reset(Step(observation, info=first.info))
            episode.is_reset = True

    def _start_action(self, latest: Step) -> Action:
        policy = self._task.options.start_step_policy
        actions = self._task.actions
        if policy is None:
            return actions.sample(self._rng, latest.action_mask)
        action = policy(latest.observation)
        # As in keras-rl, whatever the policy returns goes to a processor that converts actions.
        return action if actions.processor_converts else actions.from_indices("An action", action)

    def _count_start_step(self, episode: _Progress) -> None:
        episode.start_steps -= 1
        if episode.latest.is_last:
            message = "An episode ended during its start steps. Lower nb_max_start_steps."
            warnings.warn(message, stacklevel=2)
            episode.start_steps = 0
            episode.is_reset = False

    def _begin_step(self, episode: _Progress) -> None:
        if self._logs_step_begin:
            logs = {
                "observation": episode.latest.observation,
                "action_mask": episode.latest.action_mask,
                "episode": episode.number,
            }
            self._emit(episode, "on_step_begin", episode.nb_steps, logs)
        episode.repeats = self._task.options.action_repetition
        episode.step_reward = 0.0
        episode.step_score = 0.0
        episode.step_info = {}

    def _set_action(self, env_index: int, action: Action) -> None:
        self._episodes[env_index].action = action
        self._env_actions[env_index] = self._processing[env_index].action(action)

    def _add_up(self, episode: _Progress, raw: Step) -> None:
        # A run's wrappers may have changed the reward, and then the info has the env's own.
        score = read_reward(raw.info.get(RAW_REWARD, raw.reward), self.step, "the env")
        episode.score += score
        episode.step_score += score
        episode.step_reward += episode.latest.reward
        episode.repeats -= 1
        if self._logs_step_end:
            _add_numbers(episode.step_info, episode.latest.info)

    def _repeats_action(self, episode: _Progress) -> bool:
        step = episode.latest
        if not episode.repeats or step.is_last or not step.discount:
            return False
        return self._task.actions.allows(step.action_mask, episode.action)

    def _end_step(self, episode: _Progress) -> Step:
        step = episode.latest
        episode.repeats = 0
        episode.nb_steps += 1
        episode.reward += episode.step_reward
        if step.reward != episode.step_reward:
            step = step._replace(reward=episode.step_reward)
        is_cut = episode.nb_steps == self.max_episode_steps
        if self.scored_steps is not None:
            self._watch_for_an_end(episode, step)
            is_cut = is_cut or (self.is_continuing and episode.scored_part is not None)
        if is_cut and not step.is_last:
            step = step._replace(truncated=True)
            if episode.number is not None:
                self.nb_cut += 1
                self.cut_lengths.add(self._logs_of(episode)["nb_episode_steps"])
        return step

    def _logs_of(self, episode: _Progress) -> Logs:
        if self.is_continuing and episode.scored_part is not None:
            return episode.scored_part
        return _totals(episode)

    def _watch_for_an_end(self, episode: _Progress, step: Step) -> None:
        if step.is_last:
            self.scored_steps = None
            self.is_continuing = False
        elif episode.nb_steps == self.scored_steps:
            episode.scored_part = _totals(episode)
        elif episode.nb_steps == self.max_episode_steps and episode.scored_part is not None:
            self.is_continuing = True


def _totals(episode: _Progress) -> Logs:
    return {
        "episode_reward": episode.reward,
        "episode_score": episode.score,
        "nb_episode_steps": episode.nb_steps,
    }


def _add_numbers(totals: Info, info: Mapping[str, object] | None) -> None:
    """keras-rl's step logs hold an info's numbers, summed over the repeats of an action."""
    for key, value in (info or {}).items():
        if isinstance(value, numbers.Real | np.bool_):
            totals[key] = totals.get(key, 0) + value
