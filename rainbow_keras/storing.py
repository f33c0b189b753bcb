"""The work behind an agent's `save`, `load` and `load_weights`, and behind copying one."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rainbow_keras import defaults
from rainbow_keras.envs.env_actions import EnvActions
from rainbow_keras.files import PathLike
from rainbow_keras.formats import archive, changing, checkpoint, descriptions, upgrade, weights
from rainbow_keras.settings import RULES, canonical

if TYPE_CHECKING:
    from rainbow_keras.agent import RainbowAgent


def save(
    agent: "RainbowAgent", path: PathLike, with_memory: bool, with_optimizer: bool, notes: Any
) -> None:
    parts = _parts(agent) | ({} if with_optimizer else {"optimizer": None})
    state = {"notes": notes or {}, "settings": agent.get_config()}
    state |= {"parts": descriptions.describe(parts), "env_actions": list(agent._to_env)}
    archive.write(path, state | checkpoint.take(agent._trainer, with_memory, with_optimizer))


def load(
    agent: "RainbowAgent", path: PathLike, with_memory: bool, custom_objects: Any, changes: Any
) -> None:
    """Builds a blank agent. `changes` are the user's own parts, and settings to change."""
    given = canonical(changes, also=descriptions.PARTS)
    settings = {name: given.pop(name) for name in given.keys() & RULES.keys()}
    given = {name: part for name, part in given.items() if part is not None}
    with archive.read(path, skip=() if with_memory else ("memory",)) as state:
        changing.change(state, settings, given)
        parts = descriptions.rebuild(state["parts"], given, custom_objects)
        optimizer = parts.pop("optimizer", None)
        agent._build(**state["settings"], **parts)
        checkpoint.restore(agent._trainer, state, optimizer, "optimizer" in given)
        agent._to_env = EnvActions(*state["env_actions"])
    agent._usual_rate = None if "learning_rate" in settings else agent.config.learning_rate


def load_weights(agent: "RainbowAgent", path: PathLike) -> None:
    """If they are from an earlier release's form of this agent, it takes on that network."""
    try:
        weights.load(agent.model, arguments_of(agent), path)
    except weights.Misfit:
        if not any(_take_up(agent, arguments, path) for arguments in _earlier_forms(agent)):
            raise


def arguments_of(agent: "RainbowAgent") -> dict[str, Any]:
    return agent.get_config() | agent._source


def as_data(agent: "RainbowAgent") -> dict[str, Any]:
    """Its checkpoint's bytes, and the user's own objects and classes, which that lacks."""
    parts = _parts(agent) | {"memory": getattr(agent.memory, "own", agent.memory)}
    described = descriptions.describe(_parts(agent))
    with tempfile.TemporaryDirectory() as folder:
        agent.save(path := Path(folder, "agent"))
        return {
            "checkpoint": path.read_bytes(),
            "parts": {n: parts[n] for n, part in described.items() if part["config"] is None},
            "classes": {type(x).__name__: type(x) for x in agent._learner.online.all_layers},
            "training": agent.training,
        }


def from_data(agent: "RainbowAgent", data: dict[str, Any]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "agent")).write_bytes(data["checkpoint"])
        load(agent, path, True, data["classes"], data["parts"])
    agent.training = data["training"]


def _parts(agent: "RainbowAgent") -> dict[str, Any]:
    names = ("processor", "policy", "test_policy", "memory", "optimizer")
    return {name: getattr(agent, name) for name in names} | agent._source


def _earlier_forms(agent: "RainbowAgent") -> Iterator[dict[str, Any]]:
    own, changes = arguments_of(agent), agent._for_env_changes
    own["observation_space"] = space = upgrade.earlier_fields(own["observation_space"])
    if changes is None:
        own, changes = own | {"policy": agent.policy}, {}
    else:  # the defaults follow from the observation's fields, which were read differently too
        own = {
            name: own[name]
            for name in ("nb_actions", "action_branches", "seed", "observation_space")
        }
        own |= defaults.fitted_to(space, changes)
    for network in upgrade.earlier_networks(own | changes, agent._for_env_changes is not None):
        yield own | network | changes | {"processor": agent.processor}


def _take_up(agent: "RainbowAgent", arguments: dict[str, Any], path: PathLike) -> bool:
    """The memory and the counters stay, and the optimizer starts afresh."""
    other = type(agent).__new__(type(agent))
    try:
        other._build(**arguments | {"policy": None, "test_policy": None, "memory": None})
        weights.load(other.model, arguments_of(other), path)
    except ValueError:
        return False
    old, to_env, training = agent._trainer, agent._to_env, agent.training
    agent._build(**arguments | {"memory": old.memory, "test_policy": agent.test_policy})
    agent._to_env, agent.training = to_env, training
    agent.model.set_weights(other.model.get_weights())
    checkpoint.carry_over(old, agent._trainer)
    return True
