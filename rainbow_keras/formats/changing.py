"""Changing the settings of a saved run, by rewriting its state before it is restored."""

from collections.abc import Collection
from typing import Any

import keras
import numpy as np

from rainbow_keras.acting.epsilon import default_policy
from rainbow_keras.formats.descriptions import describe_ours
from rainbow_keras.formats.discounting import rediscount
from rainbow_keras.learning.optimizer import learning_rate
from rainbow_keras.settings import RULES, Config, groups, names_in, require_effect

_BAKED_IN = {"clip_rewards", "terminal_on_life_loss", "action_interval"}
_BAKED_IN |= {"sequence_length", "burn_in_steps"}
_IN_KERAS = {"adam_epsilon": "epsilon", "max_grad_norm": "global_clipnorm"}  # beside the rate


def change(state: dict[str, Any], settings: dict[str, Any], given: dict[str, Any]) -> None:
    """`given` holds the parts that the caller brings, in place of the saved ones."""
    saved = {name: value for name, value in state["settings"].items() if name in RULES}
    old, new = Config(**saved), Config(**saved | settings)
    changes = {n: v for n, v in new.to_settings().items() if getattr(old, n) != getattr(new, n)}
    if not changes:
        return
    for name in changes:
        _refuse([name] if RULES[name].fixed else [], RULES[name].fixed)
    require_effect(changes, vars(new) | given)
    state["settings"] |= changes
    state["changes"].append({"step": state["trainer"]["step"], **changes})
    if names := changes.keys() & names_in(groups.ExplorationSettings):
        is_ours = _same_rule(state["parts"].pop("policy"), default_policy(old, old.enable_noisynet))
        _refuse([] if is_ours else names, "has no effect, because a policy of your own explores")
    if names := changes.keys() & names_in(groups.OptimizerSettings):
        _change_optimizer(state, new, names)
    if state.get("memory") and state["memory"]["storage"]:
        _reinterpret(state["memory"]["storage"]["rows"], old, new, changes.keys())
    if state.get("memory") and changes.keys() & {"memory_type", "memory_max_size", "per_eviction"}:
        _refill(state["memory"], new.memory_max_size)
    if state["trainer"]["step"] < state["trainer"]["warm_until"]:
        state["trainer"]["warm_until"] += new.nb_steps_warmup - old.nb_steps_warmup
    if changes.keys() & {"v_min", "v_max"}:
        state["earlier_atoms"] = np.linspace(old.v_min, old.v_max, old.nb_atoms)


def _refuse(names: Collection[str], reason: str) -> None:
    if names:
        raise ValueError(f"{' and '.join(sorted(names))} cannot be changed: it {reason}.")


def _same_rule(description: dict[str, Any], policy: Any) -> bool:
    """An annealed policy's inner epsilon is only its latest value."""
    ours = describe_ours(policy)
    if description["class"] != ours["class"] or description["config"] is None:
        return False
    return all(
        ours["config"][k] == v for k, v in description["config"].items() if k != "inner_policy"
    )


def _change_optimizer(state: dict[str, Any], config: Config, names: set[str]) -> None:
    if "optimizer" not in state["parts"] or not state["parts"]["optimizer"]["config"]:
        return  # compile() will read the settings, or load() will ask for the optimizer
    options = state["parts"]["optimizer"]["config"]["config"]
    options = options.get("inner_optimizer", {}).get("config", options)
    for name in names & _IN_KERAS.keys():
        _refuse(() if _IN_KERAS[name] in options else [name], "means nothing to this optimizer")
        options[_IN_KERAS[name]] = getattr(config, name)
    if names - _IN_KERAS.keys():
        options["learning_rate"] = keras.saving.serialize_keras_object(learning_rate(config))
        state["follows_plan"] = config.learning_rate_steps is None


def _reinterpret(rows: dict[str, Any], old: Config, new: Config, names: Collection[str]) -> None:
    """The stored transitions must be those of the task as the new settings describe it."""
    stale = _BAKED_IN.intersection(names)
    if "gamma" in names and not rediscount(rows, old, new.gamma):
        stale.add("gamma")
    advice = "Leave them out with load(include_memory=False), or train anew"
    _refuse(stale, f"is part of the stored transitions. {advice}")
    if "multireward_steps" in names:
        rows.pop("step_rewards", None)


def _refill(memory: dict[str, Any], capacity: int) -> None:
    """The newest transitions that fit, as if they had just been added to an empty memory."""
    memory["sampler"] = memory["usage"] = None
    if (storage := memory["storage"]) is not None:
        kept = np.argsort(storage["rows"]["serial"])[-capacity:]
        memory["priorities"] = memory["priorities"][kept]
        storage["rows"] = {name: column[kept] for name, column in storage["rows"].items()}
        storage["rows"]["serial"], storage["nb_added"] = np.arange(1, len(kept) + 1), len(kept)
