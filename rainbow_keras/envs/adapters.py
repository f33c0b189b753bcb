"""One interface over a Gymnasium env, an old four-value env and a vector env.

Each env copy is a lane. The adapters hide autoreset: a lane's episode always ends with its true
last observation, and the next one begins only through `start`.
"""

import contextlib
import inspect
import reprlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import concatenate, create_empty_array, iterate

from rainbow_keras.envs.masks import mask_reader, with_mask
from rainbow_keras.envs.petting_zoo import Turns, is_multi_agent

Start = tuple[Any, dict[str, Any]]  # observation and info


class Outcome(NamedTuple):
    observation: Any
    reward: Any
    terminated: bool
    truncated: bool
    info: dict[str, Any]


class SingleLane:
    """One env, with either API. Every episode is reset with its own seed."""

    size = 1
    can_cut_episodes = True

    def __init__(self, env: Any) -> None:
        self._env, self._masks = env, mask_reader(env)
        parameters = inspect.signature(env.reset).parameters
        has_seed_method = callable(getattr(env, "seed", None))
        # Old wrappers forward **kwargs to a reset that takes none, so they get env.seed().
        self._reset_takes_seed = "seed" in parameters or (
            not has_seed_method and any(p.kind is p.VAR_KEYWORD for p in parameters.values())
        )
        self._call_seed = has_seed_method and not self._reset_takes_seed

    def rewind(self) -> None:
        """Every start is a full reset already."""

    def start(self, lane: int, seed: int) -> Start | None:
        if self._call_seed:
            with contextlib.suppress(NotImplementedError):
                self._env.seed(seed)
        result = self._env.reset(seed=seed) if self._reset_takes_seed else self._env.reset()
        has_info = isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)
        observation, info = result if has_info else (result, {})
        return observation, with_mask(info, *self._masks()) if self._masks else info

    def send(self, actions: list[Any]) -> None:
        self._action = actions[0]

    def receive(self) -> list[Outcome | None]:
        result = self._env.step(self._action)
        if not isinstance(result, tuple | list) or len(result) not in (4, 5):
            raise TypeError(
                "The env's step must return (observation, reward, terminated, truncated, info); "
                f"got {reprlib.repr(result)}."
            )
        if len(result) == 4:
            observation, reward, done, info = result
            timed_out = bool(done and info and info.get("TimeLimit.truncated"))
            result = observation, reward, done and not timed_out, timed_out, info or {}
        if self._masks:
            result = *result[:4], with_mask(result[4], *self._masks())
        return [Outcome(*result)]


class VectorLanes:
    """A vector env in any autoreset mode. Only the reset after `rewind` is seeded."""

    def __init__(self, env: gym.vector.VectorEnv) -> None:
        self._env: Any = env
        self.size, self._is_stepping = env.num_envs, False
        base = env.unwrapped
        # The attribute first: ale-py writes the mode into a dict that all its envs share.
        mode = getattr(base, "autoreset_mode", None) or env.metadata.get("autoreset_mode")
        self._mode = AutoresetMode(mode or AutoresetMode.NEXT_STEP)
        self.can_cut_episodes = self._mode is AutoresetMode.DISABLED or isinstance(
            base, gym.vector.SyncVectorEnv | gym.vector.AsyncVectorEnv
        )
        self._masks = mask_reader(env)
        self.rewind()

    def rewind(self) -> None:
        """Makes the next `start` reset every lane."""
        if self._is_stepping:  # or the env would be left in the middle of a step
            self.receive()
        self._needs_reset = True
        self._ready: dict[int, Start] = {}
        self._resetting: set[int] = set()  # lanes whose next step is the env's own reset

    def start(self, lane: int, seed: int) -> Start | None:
        """The first observation of the lane's next episode, or None if it takes one more step."""
        if self._needs_reset:
            self._needs_reset = False
            self._ready = dict(enumerate(self._split(*self._env.reset(seed=seed))))
        if lane in self._resetting:
            return None
        if lane in self._ready:
            return self._ready.pop(lane)
        if not self.can_cut_episodes:
            raise ValueError(cannot_cut("The processor ended an episode early"))
        options = {"reset_mask": np.arange(self.size) == lane}
        return self._split(*self._env.reset(options=options))[lane]

    def send(self, actions: list[Any]) -> None:
        """Atari's emulators start at once in their own threads, so other work can overlap them."""
        space = self._env.single_action_space
        if isinstance(space, gym.spaces.Dict | gym.spaces.Tuple):
            empty: Any = create_empty_array(space, self.size)
            self._actions = concatenate(space, actions, empty)
        else:
            self._actions = np.array(actions, space.dtype)
        if hasattr(self._env, "send"):
            self._env.send(self._actions)
            self._is_stepping = True

    def receive(self) -> list[Outcome | None]:
        """One outcome per lane, or None where the step only reset the lane."""
        started, self._is_stepping = self._is_stepping, False
        result = self._env.recv() if started else self._env.step(self._actions)
        observations, rewards, terminated, truncated, infos = result
        if isinstance(infos, list):  # from Gymnasium's DictInfoToList
            last_observations = [info.pop("final_obs", None) for info in infos]
            last_infos: Any = [info.pop("final_info", {}) for info in infos]
        else:
            infos = dict(infos)
            last_observations, last_infos = infos.pop("final_obs", []), infos.pop("final_info", {})

        outcomes: list[Outcome | None] = []
        for lane, (observation, info) in enumerate(self._split(observations, infos)):
            if lane in self._resetting:
                self._resetting.remove(lane)
                self._ready[lane] = (observation, info)
                outcomes.append(None)
                continue
            ended = terminated[lane] or truncated[lane]
            if ended and self._mode is AutoresetMode.NEXT_STEP:
                self._resetting.add(lane)
            elif ended and self._mode is AutoresetMode.SAME_STEP:
                self._ready[lane] = (observation, info)
                observation, info = last_observations[lane], _lane_info(last_infos, lane)
            outcomes.append(
                Outcome(observation, rewards[lane], terminated[lane], truncated[lane], info)
            )
        return outcomes

    def _split(self, observations: Any, infos: Mapping[str, Any]) -> list[Start]:
        # Copied, because an env may reuse its buffer while a start waits in `_ready`.
        if isinstance(observations, np.ndarray):
            each = iter(observations.copy())
        else:
            each = map(copied, iterate(self._env.observation_space, observations))
        own = [_lane_info(infos, lane) if infos else {} for lane in range(self.size)]
        if self._masks and self._mode is AutoresetMode.SAME_STEP and "action_mask" not in own[0]:
            raise ValueError(
                "A same-step vector env resets before action_masks() can be asked about an "
                "episode's last state. Make it with autoreset_mode='NextStep', or use make_env."
            )
        return list(
            zip(each, map(with_mask, own, self._masks()) if self._masks else own, strict=True)
        )


Lanes = SingleLane | VectorLanes


def adapt_env(env: Any) -> Lanes:
    if isinstance(env, gym.vector.VectorEnv):
        return VectorLanes(env)
    if not (hasattr(env, "reset") and hasattr(env, "step")):
        raise TypeError(f"Expected an env, such as gymnasium.make('CartPole-v1'); got {env!r}.")
    return SingleLane(env)


def as_env(env: Any) -> Any:
    """The env within a `GameWrapper`, a PettingZoo game's, or any other env as it is."""
    if is_multi_agent(env):
        return Turns(env)
    return env.as_env() if hasattr(type(env), "as_env") else env


def refuse_overlap(training: Any, testing: Any) -> None:
    def innermost(env: Any) -> set[int]:
        base = getattr(env, "unwrapped", env)
        parts = base.envs if isinstance(base, gym.vector.SyncVectorEnv) else []
        bases = [base, *(part.unwrapped for part in parts)]
        return {id(each.game if isinstance(each, Turns) else each) for each in bases}

    if innermost(training) & innermost(testing):
        raise ValueError("A test here would reset the training env. Give it a second env.")


def cannot_cut(cause: str) -> str:
    return (
        f"{cause}, but this vector env cannot reset one of its envs alone. "
        "Make it with gymnasium.make_vec(..., vectorization_mode='sync')."
    )


def copied(observation: Any) -> Any:
    """A copy of an observation's arrays, many times faster than `copy.deepcopy`."""
    if isinstance(observation, np.ndarray):
        return observation.copy()
    if isinstance(observation, dict):
        return {key: copied(part) for key, part in observation.items()}
    if type(observation) in (tuple, list):
        return type(observation)(map(copied, observation))
    return observation


def _lane_info(infos: Any, lane: int) -> dict[str, Any]:
    if isinstance(infos, list):
        return infos[lane]
    return {
        key: _lane_info(values, lane) if isinstance(values, Mapping) else values[lane]
        for key, values in infos.items()
        if not key.startswith("_") and (f"_{key}" not in infos or infos[f"_{key}"][lane])
    }
