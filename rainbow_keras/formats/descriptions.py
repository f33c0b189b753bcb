"""The objects that an agent was given, as a checkpoint describes them. It never holds code."""

import json
import warnings
from typing import Any

import keras

from rainbow_keras.acting import epsilon, policies
from rainbow_keras.envs import cartpole, pendulum, processors
from rainbow_keras.memory import ReplayMemory
from rainbow_keras.memory.adapter import MemoryAdapter

# By name, the policies and processors that a file may ask for. A subclass is the user's own.
_OURS: dict[str, Any] = {
    name: kind
    for module in (policies, epsilon, processors, pendulum, cartpole)
    for name, kind in vars(module).items()
    if isinstance(kind, type) and kind.__module__ == module.__name__
}


def describe(parts: dict[str, Any]) -> dict[str, Any]:
    described = {name: _DESCRIBERS[name](part) for name, part in parts.items() if part is not None}
    return {name: description for name, description in described.items() if description}


def rebuild(
    saved: dict[str, Any], given: dict[str, Any], custom_objects: dict[str, Any] | None
) -> dict[str, Any]:
    """The `given` parts, and the others from their descriptions."""
    missing = (name for name in saved if name not in given)
    return given | {name: _rebuild(name, saved[name], custom_objects) for name in missing}


def describe_ours(part: Any) -> dict[str, Any]:
    """A policy or a processor. A user's own class has no "config", and cannot be rebuilt."""
    config = part.get_config() if type(part) in _OURS.values() else None
    if config is not None and "inner_policy" in config:
        inner = describe_ours(config["inner_policy"])
        config = None if inner["config"] is None else config | {"inner_policy": inner}
    return {"class": type(part).__name__, "config": config}


def _describe_memory(memory: ReplayMemory) -> dict[str, Any] | None:
    """The settings describe every memory but a subclass, or one with the user's own rule."""
    if isinstance(memory, MemoryAdapter):
        return {"class": type(memory.own).__name__, "config": None}
    if not type(memory).__module__.startswith("rainbow_keras."):
        return {"class": type(memory).__name__, "config": None}
    if memory.get_config()["memory_type"] == "custom":
        return {"class": f"memory with a {type(memory.sampler).__name__}", "config": None}
    return None


def _describe_keras(thing: Any) -> dict[str, Any] | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            text = json.dumps(keras.saving.serialize_keras_object(thing))
    except (NotImplementedError, TypeError, ValueError):
        text = None
    # Keras writes a Python lambda as bytecode. A checkpoint holds no code.
    usable = text is not None and '"__lambda__"' not in text
    return {"class": type(thing).__name__, "config": json.loads(text or "") if usable else None}


_DESCRIBERS: dict[str, Any] = {
    **dict.fromkeys(("processor", "policy", "test_policy"), describe_ours),
    "memory": _describe_memory,
    **dict.fromkeys(("optimizer", "model", "torso"), _describe_keras),
}
PARTS = tuple(_DESCRIBERS)


def _rebuild(name: str, description: dict[str, Any], custom_objects: dict[str, Any] | None) -> Any:
    kind, config = description["class"], description["config"]
    if config is None:
        raise ValueError(
            f"The agent was saved with your own {kind}, and a checkpoint holds no code. "
            f"Pass it in: load(path, {name}=...)."
        )
    if _DESCRIBERS[name] is describe_ours:
        if "inner_policy" in config:
            config = config | {"inner_policy": _rebuild(name, config["inner_policy"], None)}
        ours = _OURS[kind]
        return ours.from_config(config) if hasattr(ours, "from_config") else ours(**config)
    try:
        return keras.saving.deserialize_keras_object(config, custom_objects, safe_mode=True)
    except (TypeError, ValueError, ImportError) as error:
        raise ValueError(
            f"The saved {name} uses a class or function that Keras cannot find. Pass "
            f"load(path, custom_objects={{'Name': Name}}), or a fresh one as {name}=."
        ) from error
