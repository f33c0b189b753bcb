"""Running a keras-rl processor on what an env gives, and checking the result."""

import copy
from collections.abc import Callable

import numpy as np

from rainbow_keras.acting.validation import read_reward
from rainbow_keras.actions import ActionSpace
from rainbow_keras.envs import spaces
from rainbow_keras.envs.adapters import copied
from rainbow_keras.episodes import Step
from rainbow_keras.settings.groups import ActingSettings
from rainbow_keras.type_aliases import Action, ActionMask, EnvAction, Observation

_HOOKS = ("step", "observation", "reward", "info", "action")

Guide = Callable[[Observation], EnvAction]  # a rule, in the env's own terms


class Processing:
    """Stands between the agent and one env, or one log."""

    def __init__(
        self,
        processor: spaces.Processor,
        actions: ActionSpace,
        settings: ActingSettings,
        guide: Guide | None = None,
    ) -> None:
        self._guide = guide
        self._processor = processor
        self._actions = actions
        self._settings = settings
        self._lives = 0
        self._raw_observation: Observation = None

    def action(self, action: Action) -> EnvAction:
        return self._processor.process_action(self._actions.to_env(action))

    def reset(self, first: Step) -> Step:
        """An episode's start, as the agent is to see it."""
        self._raw_observation = first.observation
        observation = self._processor.process_observation(copied(first.observation))
        _require_dict(first.info, "a reset")
        self._lives = 0
        self._has_lost_life(first)
        mask = self._actions.read_mask(first.info.get("action_mask"), first.observation)
        return Step(observation, info=first.info, action_mask=mask, guide_action=self._ask(mask))

    def step(self, raw: Step, nb_steps: int, source: str = "the env") -> Step:
        """A step, as the agent is to see it. `nb_steps` and `source` are for errors."""
        self._raw_observation = raw.observation
        reward = read_reward(raw.reward, nb_steps, source)
        env_done = bool(raw.terminated or raw.truncated)
        observation, new_reward, done, info = self._processor.process_step(
            copied(raw.observation), raw.reward, env_done, raw.info
        )
        if new_reward is not raw.reward or self._settings.clip_rewards:
            reward = read_reward(new_reward, nb_steps, "the processor", self._settings.clip_rewards)
        # An episode that the processor ends by itself counts as terminated.
        terminated = bool(done and (raw.terminated or not raw.truncated))
        truncated = env_done and not terminated

        if not hasattr(raw.info, "get"):
            _require_dict(raw.info, f"step {nb_steps + 1:,}")
        given_mask = raw.info.get("action_mask")
        mask = self._actions.read_mask(given_mask, raw.observation, terminated or truncated)
        discount = 0.0 if self._has_lost_life(raw) else raw.discount
        guided = None if terminated or truncated else self._ask(mask)
        return Step(observation, reward, terminated, truncated, info, discount, mask, None, guided)

    def source_of_bad_observation(self) -> str:
        """Who to blame for the latest observation."""
        is_processed = spaces.overrides(self._processor, "process_observation")
        return "the processor" if is_processed and _is_finite(self._raw_observation) else "the env"

    def _ask(self, mask: ActionMask | None) -> Action | None:
        """What the guide would do at the latest observation, if there is a guide."""
        if self._guide is None:
            return None
        answer = self._guide(copied(self._raw_observation))
        action = self._actions.from_env("The guide's action", answer)
        if not self._actions.allows(mask, action):
            raise ValueError(f"The guide chose {answer!r}, which the action_mask does not allow.")
        return action

    def _has_lost_life(self, step: Step) -> bool:
        if not self._settings.terminal_on_life_loss:
            return False
        before = self._lives
        self._lives = int(step.info.get("lives", step.info.get("ale.lives", before)))
        return self._lives < before


def own_copy(processor: spaces.Processor, env: spaces.Env) -> spaces.Processor:
    """A processor may remember what it last saw, so each env has its own."""
    if not any(spaces.overrides(processor, f"process_{hook}") for hook in _HOOKS):
        return processor
    try:
        return copy.deepcopy(processor, {id(env): env})
    except TypeError as error:
        raise TypeError(
            f"Each env needs a copy of the processor, but {error}. Give it a __deepcopy__ method."
        ) from None


def _require_dict(info: object, when: str) -> None:
    if not hasattr(info, "get"):
        raise TypeError(f"At {when}, the env's info is {info!r}, not a dict.")


def _is_finite(value: Observation) -> bool:
    if isinstance(value, dict):
        return all(map(_is_finite, value.values()))
    if isinstance(value, tuple | list):
        return all(map(_is_finite, value))
    array = np.asarray(value)
    return array.dtype.kind != "f" or bool(np.isfinite(array).all())
