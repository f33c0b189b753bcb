"""The objects that an agent was given, as a checkpoint describes them. It never holds code.

A description has a "class" and a "config". The config is None where only the user can supply the
object again.
"""

import json
import warnings
from collections.abc import Callable, Sequence

import keras
from rl.core import Processor

from rainbow_keras.acting import epsilon, policies
from rainbow_keras.envs import cartpole, label_processors, pendulum, processors
from rainbow_keras.memory import ReplayMemory
from rainbow_keras.memory.adapter import MemoryAdapter
from rainbow_keras.type_aliases import Json, Settings

# By name, the policies and processors that a file may ask for. A subclass is the user's own.
_OURS: dict[str, type] = {
    name: kind
    for module in (policies, epsilon, processors, label_processors, pendulum, cartpole)
    for name, kind in vars(module).items()
    if isinstance(kind, type) and kind.__module__ == module.__name__
}


def describe(parts: Settings) -> Json:
    """The descriptions of those parts that need one."""
    described = {name: _DESCRIBERS[name](part) for name, part in parts.items() if part is not None}
    return {name: description for name, description in described.items() if description}


def rebuild(saved: Json, given: Settings, custom_objects: dict[str, object] | None) -> Settings:
    """The `given` parts, and the others from their descriptions."""
    missing = (name for name in saved if name not in given)
    return given | {name: _rebuild(name, saved[name], custom_objects) for name in missing}


def describe_ours(part: policies.Policy | Processor) -> Json:
    """A policy or a processor."""
    config = part.get_config() if type(part) in _OURS.values() else None
    if config is not None and "inner_policy" in config:
        inner = describe_ours(config["inner_policy"])
        config = None if inner["config"] is None else config | {"inner_policy": inner}
    return {"class": type(part).__name__, "config": config}


def _describe_memory(memory: ReplayMemory) -> Json | None:
    """The settings describe every memory but a subclass, or one with the user's own rule."""
    if isinstance(memory, MemoryAdapter):
        return {"class": type(memory.own).__name__, "config": None}
    if not type(memory).__module__.startswith("rainbow_keras."):
        return {"class": type(memory).__name__, "config": None}
    if memory.get_config()["memory_type"] == "custom":
        return {"class": f"memory with a {type(memory.sampler).__name__}", "config": None}
    return None


def _describe_keras(thing: keras.Model | keras.Optimizer) -> Json:
    description: Json = {"class": type(thing).__name__, "config": None}
    try:
        with warnings.catch_warnings(action="ignore"):
            text = json.dumps(keras.saving.serialize_keras_object(thing))
    except (NotImplementedError, TypeError, ValueError):
        return description
    if '"__lambda__"' not in text:  # Keras writes a Python lambda as bytecode
        description["config"] = json.loads(text)
    return description


def _describe_functions(functions: Sequence[Callable]) -> Json | None:
    names = [getattr(each, "__name__", type(each).__name__) for each in functions]
    return {"class": " and ".join(names), "config": None} if names else None


_DESCRIBERS: dict[str, Callable[..., Json | None]] = {
    "processor": describe_ours,
    "policy": describe_ours,
    "test_policy": describe_ours,
    "memory": _describe_memory,
    "optimizer": _describe_keras,
    "model": _describe_keras,
    "torso": _describe_keras,
    "loss_terms": _describe_functions,
    "episode_rewriters": _describe_functions,
}
PARTS = tuple(_DESCRIBERS)


def _rebuild(name: str, description: Json, custom_objects: dict[str, object] | None) -> object:
    config = description["config"]
    if config is None:
        raise ValueError(
            f"The agent was saved with your own {description['class']}, and a checkpoint holds no "
            f"code. Pass it in: load(path, {name}=...)."
        )
    if _DESCRIBERS[name] is describe_ours:
        if "inner_policy" in config:
            config = config | {"inner_policy": _rebuild(name, config["inner_policy"], None)}
        kind = _OURS[description["class"]]
        return kind.from_config(config) if hasattr(kind, "from_config") else kind(**config)
    try:
        return keras.saving.deserialize_keras_object(config, custom_objects, safe_mode=True)
    except (TypeError, ValueError, ImportError) as error:
        raise ValueError(
            f"The saved {name} uses a class or function that Keras cannot find. Pass "
            f"load(path, custom_objects={{'Name': Name}}), or a fresh one as {name}=."
        ) from error
