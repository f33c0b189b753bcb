"""Making an env or a vector env from an id, with its wrappers."""

import dataclasses
import functools
import importlib
import warnings
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import gymnasium as gym
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv

from rainbow_keras.checks import Whole
from rainbow_keras.envs import PETTING_ZOO, petting_zoo
from rainbow_keras.envs.masks import mask_reader
from rainbow_keras.envs.old_ids import resolve
from rainbow_keras.envs.registries import WithRegistries
from rainbow_keras.envs.spaces import Env
from rainbow_keras.settings.values import MOST_ENVS
from rainbow_keras.type_aliases import Settings

# A function of the env, the name of a wrapper class, or [name, {its arguments}].
WrapperSpec: TypeAlias = Callable[[gym.Env], gym.Env] | str | list | tuple

_announced: set[str] = set()  # the outdated ids that have had their warning


def make_env(env_id: str, nb_envs: int = 1, **kwargs: Any) -> Any:
    """Makes an env as `gymnasium.make` does, or a vector env if `nb_envs` is above 1.

    Args:
        env_id: a Gymnasium id, or a PettingZoo id after "pettingzoo:". An outdated id resolves to
            today's equivalent, with one warning. Atari ids need no import.
        nb_envs: the number of copies that step together.
        **kwargs: `wrappers` is a list of functions, names of wrapper classes, or
            [name, {arguments}]. `vectorization_mode`, `autoreset_mode` and `vector_kwargs` set up
            the vector env, as in Gymnasium. All others go to the env.

    Example:
        env = make_env("FrozenLake-v1", is_slippery=False)
        envs = make_env("CartPole-v1", 8, wrappers=[["TimeLimit", {"max_episode_steps": 100}]])
    """
    current_id, implied = resolve(env_id)
    if current_id != env_id:
        _announce(env_id, current_id, implied)
    nb_envs = Whole(1, MOST_ENVS)("nb_envs", nb_envs)
    arguments = implied | kwargs
    wrappers = arguments.pop("wrappers", None) or []
    mode = arguments.pop("vectorization_mode", None)
    vector_options = _take_vector_options(arguments)
    try:
        if nb_envs == 1 and mode is None:
            return _make_one(current_id, wrappers, arguments)
        if mode not in (None, "sync", "async"):
            return gym.make_vec(current_id, nb_envs, mode, wrappers=wrappers, **arguments)
        make = functools.partial(make_env, current_id, wrappers=wrappers, **arguments)
        envs = vector_of(make, nb_envs, mode, **vector_options)
    except gym.error.Error as error:
        raise ValueError(f"Cannot make the env {env_id!r}: {error}") from error
    spec = gym.registry.get(current_id.rpartition(":")[2])
    if spec is not None:
        envs.spec = dataclasses.replace(spec, kwargs=spec.kwargs | arguments)
    return envs


def vector_of(
    make: Callable[[], gym.Env], nb_envs: int, mode: str | None, **options: Any
) -> VectorEnv:
    """Copies of an env, each in a process of its own if `mode` is "async"."""
    vector_class: type[AsyncVectorEnv | SyncVectorEnv] = SyncVectorEnv
    if mode == "async":
        vector_class = AsyncVectorEnv
        make = WithRegistries(make)
    makers = [make] * nb_envs
    if "autoreset_mode" in options:
        return vector_class(makers, **options)
    envs = vector_class(makers, autoreset_mode=AutoresetMode.SAME_STEP, **options)
    if mask_reader(envs) is None:
        return envs
    # An episode's last mask must be read from the env before it resets, so it resets a step later.
    envs.close()
    return vector_class(makers, autoreset_mode=AutoresetMode.NEXT_STEP, **options)


def wrapped(env: gym.Env, wrappers: Sequence[WrapperSpec]) -> gym.Env:
    """The env within the wrappers, the first of them innermost."""
    for wrapper in wrappers:
        if callable(wrapper):
            env = wrapper(env)
        elif isinstance(wrapper, str):
            env = _wrapper_class(wrapper)(env)
        else:
            name, arguments = wrapper
            env = _wrapper_class(name)(env, **arguments)
    return env


def refuse_running_statistics(env: Env) -> None:
    """Raises if a wrapper keeps running statistics.

    No checkpoint holds them, so the env of a test or of a resumed run would start from none.
    """
    flag = "update_running_mean"
    is_running = False
    if isinstance(env, gym.Wrapper):
        is_running = env.has_wrapper_attr(flag) and env.get_wrapper_attr(flag)
    elif isinstance(env, SyncVectorEnv | AsyncVectorEnv):
        is_running = all(env.call("has_wrapper_attr", flag)) and any(env.get_attr(flag))
    if is_running:
        raise ValueError(
            "A wrapper such as NormalizeObservation or NormalizeReward keeps running statistics, "
            "which a run cannot save, so its scores would be false. Remove it: the agent's own "
            "scale_observations and scale_returns do that work, and are saved."
        )


def _announce(old_id: str, current_id: str, implied: Settings) -> None:
    if old_id in _announced:
        return
    _announced.add(old_id)
    arguments = "".join(f", {name}={value!r}" for name, value in implied.items())
    warnings.warn(f"{old_id} no longer exists; using {current_id}{arguments}.", stacklevel=3)


def _take_vector_options(arguments: Settings) -> Settings:
    """Removes the vector env's options from `arguments`, and returns them."""
    options = {}
    if "autoreset_mode" in arguments:
        options["autoreset_mode"] = arguments.pop("autoreset_mode")
    options.update(arguments.pop("vector_kwargs", None) or {})
    return options


def _make_one(env_id: str, wrappers: Sequence[WrapperSpec], arguments: Settings) -> gym.Env:
    env: gym.Env
    if env_id.startswith(PETTING_ZOO):
        env = petting_zoo.make(env_id.removeprefix(PETTING_ZOO), **arguments)
    else:
        env = gym.make(env_id, **arguments)
    return wrapped(env, wrappers)


def _wrapper_class(name: str) -> type[gym.Wrapper]:
    module_name, _, class_name = name.rpartition(":")
    module = importlib.import_module(module_name or "gymnasium.wrappers")
    found = getattr(module, class_name, None)
    # A name may come from a file, which must not be able to call just any function.
    if not (isinstance(found, type) and issubclass(found, gym.Wrapper)):
        raise ValueError(
            f"{name!r} is not a wrapper class. Name one of gymnasium.wrappers, such as "
            "'ClipReward', or your own as 'my_module:MyWrapper'."
        )
    return found
