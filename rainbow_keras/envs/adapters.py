"""One interface over a Gymnasium env, an old four-value env and a vector env.

One env counts as a vector of one. The adapters hide autoreset: an episode always ends with its true
last observation, and the next one begins only through `reset`.
"""

import abc
import contextlib
import inspect
import reprlib
from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import concatenate, create_empty_array, iterate

from rainbow_keras.envs.masks import mask_reader, with_mask
from rainbow_keras.envs.petting_zoo import TurnBasedEnv, is_multi_agent
from rainbow_keras.envs.spaces import Env
from rainbow_keras.episodes import Step
from rainbow_keras.type_aliases import EnvAction, Info, Logs, Observation


class EnvAdapter(abc.ABC):
    """What the env loop needs of its envs."""

    nb_envs: int
    can_cut_episodes: bool  # whether one env can be reset before its episode has ended

    @abc.abstractmethod
    def reset(self, env_index: int, seed: int) -> Step | None:
        """The start of an env's next episode, or None if that takes one more `step_wait`."""

    @abc.abstractmethod
    def step_async(self, actions: list[EnvAction]) -> list[EnvAction]:
        """Starts a step in every env. Returns the actions that were really sent."""

    @abc.abstractmethod
    def step_wait(self) -> list[Step | None]:
        """The result in each env, or None where the step only reset the env."""

    def abandon_episodes(self) -> None:  # noqa: B027
        """Leaves the envs so that the next `reset` starts them all afresh."""

    def begin_episode(self, env_index: int, number: int | None) -> None:  # noqa: B027
        """Called when the agent takes over, after any start steps."""

    def episode_logs(self, env_index: int) -> Logs:
        """What to add to the logs of an episode that has ended."""
        return {}

    def summarize(self, history: Mapping[str, list], verbose: int) -> Logs:
        """What to add to the result of a test, given the logs of all its episodes."""
        return {}


class SingleEnvAdapter(EnvAdapter):
    """One env, with either API. Every episode is reset with its own seed."""

    nb_envs = 1
    can_cut_episodes = True

    def __init__(self, env: gym.Env) -> None:
        self._env = env
        self._read_masks = mask_reader(env)
        parameters = inspect.signature(env.reset).parameters
        takes_keywords = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
        has_seed_method = callable(getattr(env, "seed", None))
        # Old wrappers forward **kwargs to a reset that takes none, so they get env.seed().
        self._reset_takes_seed = "seed" in parameters or (takes_keywords and not has_seed_method)
        self._calls_seed = has_seed_method and not self._reset_takes_seed

    def reset(self, env_index: int, seed: int) -> Step:
        if self._calls_seed:
            with contextlib.suppress(NotImplementedError):
                self._env.seed(seed)  # type: ignore[attr-defined]
        result = self._env.reset(seed=seed) if self._reset_takes_seed else self._env.reset()
        has_info = isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)
        observation, info = result if has_info else (result, {})
        return Step(observation, info=self._with_mask(info))

    def step_async(self, actions: list[EnvAction]) -> list[EnvAction]:
        self._action = actions[0]
        return actions

    def step_wait(self) -> list[Step | None]:
        result: tuple = self._env.step(self._action)
        if not isinstance(result, tuple | list) or len(result) not in (4, 5):
            raise TypeError(
                "The env's step must return (observation, reward, terminated, truncated, info); "
                f"got {reprlib.repr(result)}."
            )
        if len(result) == 5:
            observation, reward, terminated, truncated, info = result
        else:
            observation, reward, done, info = result
            info = info or {}
            truncated = bool(done and info.get("TimeLimit.truncated"))
            terminated = done and not truncated
        return [Step(observation, reward, terminated, truncated, self._with_mask(info))]

    def _with_mask(self, info: Info) -> Info:
        return with_mask(info, *self._read_masks()) if self._read_masks else info


class VectorEnvAdapter(EnvAdapter):
    """A vector env in any autoreset mode. Only the first reset of all its envs is seeded."""

    def __init__(self, env: gym.vector.VectorEnv) -> None:
        self._env = env
        self.nb_envs = env.num_envs
        base = env.unwrapped
        # The attribute comes first, because ale-py's envs all share one dict of metadata.
        mode = getattr(base, "autoreset_mode", None) or env.metadata.get("autoreset_mode")
        self._mode = AutoresetMode(mode or AutoresetMode.NEXT_STEP)
        holds_envs = isinstance(base, gym.vector.SyncVectorEnv | gym.vector.AsyncVectorEnv)
        self.can_cut_episodes = holds_envs or self._mode is AutoresetMode.DISABLED
        self._read_masks = mask_reader(env)
        self._is_stepping = False
        self.abandon_episodes()

    def abandon_episodes(self) -> None:
        if self._is_stepping:  # or the env would be left in the middle of a step
            self.step_wait()
        self._needs_reset = True
        self._first_steps: dict[int, Step] = {}  # of the envs that have reset themselves
        self._resetting: set[int] = set()  # the envs whose next step is their own reset

    def reset(self, env_index: int, seed: int) -> Step | None:
        if self._needs_reset:
            self._needs_reset = False
            self._first_steps = dict(enumerate(self._as_resets(*self._env.reset(seed=seed))))
        if env_index in self._resetting:
            return None
        if env_index in self._first_steps:
            return self._first_steps.pop(env_index)
        if not self.can_cut_episodes:
            raise ValueError(cannot_cut("The processor ended an episode early"))
        options = {"reset_mask": np.arange(self.nb_envs) == env_index}
        return self._as_resets(*self._env.reset(options=options))[env_index]

    def step_async(self, actions: list[EnvAction]) -> list[EnvAction]:
        """Atari's emulators start at once in their own threads, so other work can overlap them."""
        space = self._env.single_action_space
        if isinstance(space, gym.spaces.Dict | gym.spaces.Tuple):
            empty = create_empty_array(space, self.nb_envs)
            self._actions = concatenate(space, actions, empty)  # type: ignore[arg-type]
        else:
            self._actions = np.array(actions, space.dtype)
        if hasattr(self._env, "send"):
            self._env.send(self._actions)
            self._is_stepping = True
        return actions

    def step_wait(self) -> list[Step | None]:
        if self._is_stepping:
            self._is_stepping = False
            result = self._env.recv()  # type: ignore[attr-defined]
        else:
            result = self._env.step(self._actions)
        observations, rewards, terminated, truncated, infos = result
        # Python's own numbers and flags are several times as quick as NumPy's.
        rewards = np.asarray(rewards).tolist()
        terminated = np.asarray(terminated).tolist()
        truncated = np.asarray(truncated).tolist()
        infos, last_observations, last_infos = _without_final(infos)

        steps: list[Step | None] = []
        for index, (observation, info) in enumerate(self._split(observations, infos)):
            if index in self._resetting:
                self._resetting.remove(index)
                self._first_steps[index] = Step(observation, info=info)
                steps.append(None)
                continue
            has_ended = terminated[index] or truncated[index]
            if has_ended and self._mode is AutoresetMode.NEXT_STEP:
                self._resetting.add(index)
            elif has_ended and self._mode is AutoresetMode.SAME_STEP:
                self._first_steps[index] = Step(observation, info=info)
                observation = last_observations[index]
                info = _info_of(last_infos, index)
            reward = rewards[index]
            steps.append(Step(observation, reward, terminated[index], truncated[index], info))
        return steps

    def _as_resets(self, observations: Observation, infos: Info) -> list[Step]:
        pairs = self._split(observations, infos)
        return [Step(observation, info=info) for observation, info in pairs]

    def _split(
        self, observations: Observation, infos: Info | list[Info]
    ) -> list[tuple[Observation, Info]]:
        """Each env's observation and info."""
        # They are copied, because an env may reuse its buffer while a first step is kept here.
        if isinstance(observations, np.ndarray):
            each = list(observations.copy())
        else:
            each = list(map(copied, iterate(self._env.observation_space, observations)))
        own = [_info_of(infos, index) if infos else {} for index in range(self.nb_envs)]
        if self._read_masks:
            if self._mode is AutoresetMode.SAME_STEP and "action_mask" not in own[0]:
                raise ValueError(
                    "A same-step vector env resets before action_masks() can be asked about an "
                    "episode's last state. Make it with autoreset_mode='NextStep', or use make_env."
                )
            own = list(map(with_mask, own, self._read_masks()))
        return list(zip(each, own, strict=True))


def adapt_env(env: Env) -> EnvAdapter:
    if isinstance(env, gym.vector.VectorEnv):
        return VectorEnvAdapter(env)
    if not (hasattr(env, "reset") and hasattr(env, "step")):
        raise TypeError(f"Expected an env, such as gymnasium.make('CartPole-v1'); got {env!r}.")
    return SingleEnvAdapter(env)


def as_env(env: Any) -> Any:
    """The env within a `GameWrapper`, a PettingZoo game's, or any other env as it is."""
    if is_multi_agent(env):
        return TurnBasedEnv(env)
    return env.as_env() if hasattr(type(env), "as_env") else env


def refuse_overlap(training: Env | None, testing: Env) -> None:
    if _innermost(training) & _innermost(testing):
        raise ValueError("A test here would reset the training env. Give it a second env.")


def cannot_cut(cause: str) -> str:
    return (
        f"{cause}, but this vector env cannot reset one of its envs alone. "
        "Make it with gymnasium.make_vec(..., vectorization_mode='sync')."
    )


def copied(observation: Observation) -> Observation:
    """A copy of an observation's arrays, many times faster than `copy.deepcopy`."""
    if isinstance(observation, np.ndarray):
        return observation.copy()
    if isinstance(observation, dict):
        return {key: copied(part) for key, part in observation.items()}
    if type(observation) in (tuple, list):
        return type(observation)(map(copied, observation))
    return observation


def _innermost(env: Env | None) -> set[int]:
    """The ids of the objects that hold the env's state."""
    base = getattr(env, "unwrapped", env)
    parts = base.envs if isinstance(base, gym.vector.SyncVectorEnv) else []
    bases = [base, *(part.unwrapped for part in parts)]
    return {id(each.game if isinstance(each, TurnBasedEnv) else each) for each in bases}


def _without_final(infos: Info | list[Info]) -> tuple[Info | list[Info], list, Info | list[Info]]:
    """The infos, and apart from them the last observations and infos of same-step autoreset."""
    if isinstance(infos, list):  # from Gymnasium's DictInfoToList
        last_observations = [info.pop("final_obs", None) for info in infos]
        last_infos = [info.pop("final_info", {}) for info in infos]
        return infos, last_observations, last_infos
    rest = dict(infos)
    return rest, rest.pop("final_obs", []), rest.pop("final_info", {})


def _info_of(infos: Info | list[Info], env_index: int) -> Info:
    """One env's share of a vector env's infos. The key "_name" says which envs gave "name"."""
    if isinstance(infos, list):
        return infos[env_index]
    return {
        key: _info_of(values, env_index) if isinstance(values, dict) else values[env_index]
        for key, values in infos.items()
        if not key.startswith("_") and (f"_{key}" not in infos or infos[f"_{key}"][env_index])
    }
