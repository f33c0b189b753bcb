"""Hindsight experience replay (Andrychowicz et al., 2017).

An episode that missed its goal has still reached other places. It is stored again as if one of
those had been the goal, and so teaches how to get there.
"""

from collections.abc import Callable, Iterator

import numpy as np

from rainbow_keras.envs.goals import ACHIEVED, DESIRED, GoalFunction, GoalFunctions
from rainbow_keras.episodes import Episode, Step
from rainbow_keras.seeding import generator
from rainbow_keras.settings.groups import ActingSettings
from rainbow_keras.type_aliases import Frame

_NB_GOALS = 4  # for each episode
_TOLERANCE = 1e-3  # a frame holds the goals as float32, which may round them
_MOST_MISMATCHES = 0.2  # of an episode's steps; rounding can tip one that is just at the goal


class Hindsight:
    """A rewriter of episodes.

    Args:
        functions: the env's.
        settings: the agent's.
        count: gives a number that grows as the run goes on, to seed the draws with.
    """

    def __init__(
        self, functions: GoalFunctions, settings: ActingSettings, count: Callable[[], int]
    ) -> None:
        self._functions = functions
        self._settings = settings
        self._count = count

    def __call__(self, episode: Episode) -> Iterator[Episode]:
        self._require_same_rewards(episode)
        rng = generator(self._settings.seed, f"hindsight {self._count()}")
        nb_steps = len(episode.steps)
        for index in rng.choice(nb_steps, min(_NB_GOALS, nb_steps), replace=False):
            yield self.with_goal_of(episode, index)

    def with_goal_of(self, episode: Episode, index: int) -> Episode:
        """The episode up to this step, as if what that step achieved had been the goal."""
        goal = episode.steps[index].observation[ACHIEVED]
        first = episode.first._replace(observation=_with_goal(episode.first.observation, goal))
        steps = []
        for real in episode.steps[: index + 1]:
            step = real._replace(observation=_with_goal(real.observation, goal), truncated=False)
            terminated = self._is_at_goal(step) or self._ended_for_another_reason(real)
            # A real success has a discount of 0, and may be no success now.
            discount = 1.0 if real.terminated else real.discount
            steps.append(
                step._replace(reward=self._reward(step), terminated=terminated, discount=discount)
            )
            if terminated:
                return Episode(first, steps)
        steps[-1] = steps[-1]._replace(truncated=True)
        return Episode(first, steps)

    def _reward(self, step: Step) -> float:
        reward = _ask(self._functions.compute_reward, step)
        return min(max(reward, -1.0), 1.0) if self._settings.clip_rewards else reward

    def _is_at_goal(self, step: Step) -> bool:
        """Whether its goal ends the episode at this step."""
        compute_terminated = self._functions.compute_terminated
        return compute_terminated is not None and bool(_ask(compute_terminated, step))

    def _ended_for_another_reason(self, real: Step) -> bool:
        """A fall or a crash ends an episode whatever its goal."""
        if not real.terminated:
            return False
        if self._functions.compute_terminated is not None:
            return not self._is_at_goal(real)
        frame = real.observation
        success = real._replace(observation=_with_goal(frame, frame[ACHIEVED]))
        return self._reward(real) != self._reward(success)

    def _require_same_rewards(self, episode: Episode) -> None:
        """Otherwise the real and the rewritten episodes would be of different tasks."""
        given = np.array([step.reward for step in episode.steps])
        computed = np.array([self._reward(step) for step in episode.steps])
        differs = ~np.isclose(given, computed, _TOLERANCE, _TOLERANCE * np.abs(given).max())
        if differs.sum() > max(1, _MOST_MISMATCHES * len(given)):
            index = differs.argmax()
            raise ValueError(
                f"A step's reward was {given[index]:g}, but compute_reward gives "
                f"{computed[index]:g}. Hindsight replay needs the two to agree. If a wrapper "
                "changes the rewards or the goals, give it a compute_reward of its own. Or build "
                "the agent with enable_hindsight=False."
            )


def _with_goal(frame: Frame, goal: np.ndarray) -> Frame:
    changed = frame.copy()
    changed[DESIRED] = goal
    return changed


def _ask(function: GoalFunction, step: Step) -> float:
    """An env that is written for batches gives an array of one."""
    frame = step.observation
    return float(np.ravel(np.asarray(function(frame[ACHIEVED], frame[DESIRED], step.info)))[0])
