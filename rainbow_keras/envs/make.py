"""Making an env from its id, including ids that old tutorials use and Gymnasium has dropped."""

import dataclasses
import functools
import importlib
import re
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import gymnasium as gym

from rainbow_keras.checks import Whole
from rainbow_keras.envs import petting_zoo
from rainbow_keras.envs.masks import mask_reader
from rainbow_keras.envs.spaces import PETTING_ZOO
from rainbow_keras.settings.values import MOST_ENVS

# What the dropped Atari ids meant, as arguments of the -v5 env.
_ATARI_VARIANTS: dict[str, dict[str, Any]] = {
    "Deterministic": {"frameskip": 4},
    "NoFrameskip": {"frameskip": 1},
    "": {"frameskip": (2, 5)},
}
_announced: set[str] = set()


def make_env(env_id: str, nb_envs: int = 1, **kwargs: Any) -> Any:
    """`gymnasium.make`, or a vector env if `nb_envs` is above 1.

    `wrappers`, `vectorization_mode` and `autoreset_mode` are ours; the rest go to the env.
    An outdated id resolves to today's equivalent, with one warning. Atari ids need no import.
    """
    current, implied = resolve(env_id)
    if current != env_id and env_id not in _announced:
        _announced.add(env_id)
        arguments = "".join(f", {name}={value!r}" for name, value in implied.items())
        warnings.warn(f"{env_id} no longer exists; using {current}{arguments}.", stacklevel=2)
    kwargs, nb_envs = implied | kwargs, Whole(1, MOST_ENVS)("nb_envs", nb_envs)
    wrappers = kwargs.pop("wrappers", None) or []
    mode = kwargs.pop("vectorization_mode", None)
    vector = {name: kwargs.pop(name) for name in ["autoreset_mode"] if name in kwargs}
    vector |= kwargs.pop("vector_kwargs", None) or {}
    make: Any = petting_zoo.make if current.startswith(PETTING_ZOO) else gym.make
    try:
        if nb_envs == 1 and mode is None:
            return wrapped(make(current.removeprefix(PETTING_ZOO), **kwargs), wrappers)
        if mode in (None, "sync", "async"):
            maker = functools.partial(make_env, current, wrappers=wrappers, **kwargs)
            envs = vector_of(maker, nb_envs, mode, **vector)
            if spec := gym.registry.get(current.rpartition(":")[2]):
                envs.spec = dataclasses.replace(spec, kwargs=spec.kwargs | kwargs)
            return envs
        return gym.make_vec(current, nb_envs, mode, wrappers=wrappers, **kwargs)
    except gym.error.Error as error:
        raise ValueError(f"Cannot make the env {env_id!r}: {error}") from error


def vector_of(make: Callable[[], Any], nb_envs: int, mode: str | None, **options: Any) -> Any:
    """Copies of an env, each in a process of its own if `mode` is "async"."""
    kind: Any = gym.vector.AsyncVectorEnv if mode == "async" else gym.vector.SyncVectorEnv
    modes = gym.vector.AutoresetMode
    envs = kind([make] * nb_envs, **{"autoreset_mode": modes.SAME_STEP} | options)
    if "autoreset_mode" in options or mask_reader(envs) is None:
        return envs
    envs.close()  # an episode's last mask must be read before the reset
    return kind([make] * nb_envs, autoreset_mode=modes.NEXT_STEP, **options)


def wrapped(env: Any, wrappers: Sequence[Any]) -> Any:
    """Each wrapper is a function of the env, a class's name, or [name, {its arguments}]."""
    for wrapper in wrappers:
        if callable(wrapper):
            env = wrapper(env)
            continue
        name, arguments = (wrapper, {}) if isinstance(wrapper, str) else wrapper
        module, _, attribute = name.rpartition(":")
        kind = getattr(importlib.import_module(module or "gymnasium.wrappers"), attribute, None)
        # A name may come from a file, which must not be able to call just any function.
        if not (isinstance(kind, type) and issubclass(kind, gym.Wrapper)):
            raise ValueError(
                f"{name!r} is not a wrapper class. Name one of gymnasium.wrappers, such as "
                "'ClipReward', or your own as 'my_module:MyWrapper'."
            )
        env = kind(env, **arguments)
    return env


def refuse_running_statistics(env: Any) -> None:
    """No checkpoint holds them, so a test's env or a resumed run's would start from none."""
    flag, is_running = "update_running_mean", False
    if isinstance(env, gym.Wrapper):
        is_running = env.has_wrapper_attr(flag) and env.get_wrapper_attr(flag)
    elif isinstance(env, gym.vector.SyncVectorEnv | gym.vector.AsyncVectorEnv):
        is_running = all(env.call("has_wrapper_attr", flag)) and any(env.get_attr(flag))
    if is_running:
        raise ValueError(
            "A wrapper such as NormalizeObservation or NormalizeReward keeps running statistics, "
            "which a run cannot save, so its scores would be false. Remove it: the agent's own "
            "scale_observations and scale_returns do that work, and are saved."
        )


def resolve(env_id: str) -> tuple[str, dict[str, Any]]:
    """Today's id, and the arguments that make it behave like the one asked for."""
    if env_id not in gym.registry:
        importlib.import_module("ale_py")  # registers the Atari games
    if env_id in gym.registry:
        return env_id, {}
    # Before the Atari games, because one of those is also called Blackjack.
    name, _, version = env_id.rpartition("-v")
    known = [s.version for s in gym.registry.values() if s.id == f"{name}-v{s.version}"]
    newest = max((v for v in known if v is not None), default=-1)
    is_atari = "ale_py" in str(getattr(gym.registry.get(f"{name}-v{newest}"), "entry_point", ""))
    if version.isdigit() and int(version) < newest and not is_atari:
        return f"{name}-v{newest}", {}
    old = re.fullmatch(r"([A-Za-z0-9]+?)(-ram)?(Deterministic|NoFrameskip|)-v([04])", env_id)
    if old and (current := f"ALE/{old[1]}-v5") in gym.registry:
        implied = {**_ATARI_VARIANTS[old[3]], "repeat_action_probability": 0.25 * (old[4] == "0")}
        if old[1] == "SpaceInvaders" and old[3] == "Deterministic":
            implied["frameskip"] = 3  # a skip of 4 hides the lasers
        return current, implied | ({"obs_type": "ram"} if old[2] else {})
    return env_id, {}
