"""What a checkpoint holds of an agent, and how the agent is rebuilt from it."""

import json
import warnings
from collections.abc import Callable
from typing import Any

import keras

from rainbow_keras import __version__, checkpoint, policies
from rainbow_keras.checks import nearest
from rainbow_keras.envs.cartpole import CartPoleProcessor
from rainbow_keras.envs.pendulum import PendulumProcessorForDQN
from rainbow_keras.envs.processors import DiscreteActionProcessor
from rainbow_keras.files import PathLike
from rainbow_keras.learning.optimizer import NAMED_METRICS
from rainbow_keras.observations import Codec, Field

_PARTS = ("processor", "policy", "test_policy", "memory", "optimizer", "model", "torso")
_PROCESSORS: dict[str, Any] = {
    kind.__name__: kind
    for kind in (PendulumProcessorForDQN, CartPoleProcessor, DiscreteActionProcessor)
}


def save(
    agent: Any, path: PathLike, include_memory: bool, include_optimizer: bool, notes: dict[str, Any]
) -> None:
    trainer, learner = agent._trainer, agent._learner
    parts = {
        "processor": _describe_processor(agent.processor),
        "policy": policies.describe(agent.policy),
        "test_policy": policies.describe(agent.test_policy),
        "memory": _describe_memory(agent),
        "optimizer": _describe_keras(agent.optimizer if include_optimizer else None),
        "model": _describe_keras(agent._source["model"]),
        "torso": _describe_keras(agent._source["torso"]),
    }
    state = {
        "written_by": __version__,
        "notes": notes,
        "settings": agent.get_config(),
        "parts": {name: part for name, part in parts.items() if part is not None},
        "metrics": [name for name in learner.metrics if name in NAMED_METRICS],
        "fields": [field.to_json() for field in trainer.codec.fields],
        "trainer": trainer.get_state(),
        "learner": learner.get_state() | ({} if include_optimizer else {"optimizer": []}),
        "memory": agent.memory.get_state() if include_memory else None,
    }
    checkpoint.write(path, state)


def load(
    agent: Any,
    initialise: Callable[..., None],
    path: PathLike,
    include_memory: bool,
    custom_objects: dict[str, Any] | None,
    given: dict[str, Any],
) -> None:
    for name in given:
        if name not in _PARTS:
            raise TypeError(f"load() takes no argument {name!r}.{nearest(name, _PARTS)}")
    with checkpoint.read(path, skip=() if include_memory else ("memory",)) as state:
        parts = {name: part for name, part in given.items() if part is not None}
        for name, description in state["parts"].items():
            if name not in parts:
                parts[name] = _rebuild(name, description, custom_objects)
        optimizer = parts.pop("optimizer", None)
        initialise(agent, **state["settings"], **parts)
        trainer, learner = agent._trainer, agent._learner

        # Compiled afterwards if the saved agent had no optimizer, and so no state for one.
        if "optimizer" in state["parts"]:
            agent.compile(optimizer, state["metrics"])
        learner.set_state(state["learner"])
        if optimizer is not None and not agent.compiled:
            agent.compile(optimizer)
        trainer.set_state(state["trainer"])
        trainer.codec = Codec(
            list(map(Field.from_json, state["fields"])), trainer.codec.keep_floats
        )
        if state.get("memory") is None:
            trainer.warm_up_again()
        elif agent.memory.capacity != state["settings"]["memory_max_size"]:
            raise ValueError(
                f"The saved memory has a capacity of {state['settings']['memory_max_size']}. Pass "
                "one of that capacity, or leave the saved one out with include_memory=False."
            )
        else:
            agent.memory.set_state(state["memory"])


def _describe_processor(processor: Any) -> dict[str, Any] | None:
    if processor is None:
        return None
    built_in = type(processor) in _PROCESSORS.values()
    return {
        "class": type(processor).__name__,
        "config": processor.get_config() if built_in else None,
    }


def _describe_memory(agent: Any) -> dict[str, Any] | None:
    """The settings describe every memory but one with the user's own rule."""
    if agent.config.memory_type != "custom":
        return None
    return {"class": f"memory with a {type(agent.memory.sampler).__name__}", "config": None}


def _describe_keras(thing: Any) -> dict[str, Any] | None:
    if thing is None:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            text = json.dumps(keras.saving.serialize_keras_object(thing))
    except (NotImplementedError, TypeError, ValueError):
        text = None
    # Keras writes a Python lambda as bytecode. A checkpoint holds no code.
    usable = text is not None and '"__lambda__"' not in text
    return {"class": type(thing).__name__, "config": json.loads(text or "") if usable else None}


def _rebuild(name: str, description: dict[str, Any], custom_objects: dict[str, Any] | None) -> Any:
    kind, config = description["class"], description["config"]
    if config is None:
        raise ValueError(
            f"The agent was saved with your own {kind}, and a checkpoint holds no code. "
            f"Pass it in: load(path, {name}=...)."
        )
    if name == "processor":
        return _PROCESSORS[kind].from_config(config)
    if name in ("policy", "test_policy"):
        return policies.rebuild(description)
    try:
        return keras.saving.deserialize_keras_object(config, custom_objects, safe_mode=True)
    except (TypeError, ValueError, ImportError) as error:
        raise ValueError(
            f"The saved {name} uses a class or function that Keras cannot find. Pass "
            f"load(path, custom_objects={{'Name': Name}}), or a fresh one as {name}=."
        ) from error
