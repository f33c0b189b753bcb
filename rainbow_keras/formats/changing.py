"""Changing the settings of a saved run, by rewriting its state before it is restored."""

from collections.abc import Collection

import keras
import numpy as np

from rainbow_keras.acting.epsilon import default_policy
from rainbow_keras.acting.policies import Policy
from rainbow_keras.formats.descriptions import describe_ours
from rainbow_keras.formats.discounting import rediscount
from rainbow_keras.learning.optimizer import learning_rate
from rainbow_keras.settings import RULES, Config, groups, names_in, require_effect
from rainbow_keras.type_aliases import Json, Settings, State

# Stored transitions cannot be worked out again for another value of these.
_PART_OF_TRANSITIONS = {
    "clip_rewards",
    "terminal_on_life_loss",
    "action_interval",
    "sequence_length",
    "burn_in_steps",
}
_KERAS_NAMES = {"adam_epsilon": "epsilon", "max_grad_norm": "global_clipnorm"}


def change(state: State, settings: Settings, given: Settings) -> None:
    """`given` holds the parts that the caller brings, in place of the saved ones."""
    saved = {name: value for name, value in state["settings"].items() if name in RULES}
    old = Config(**saved)
    new = Config(**saved | settings)
    changes = {n: v for n, v in new.to_settings().items() if getattr(old, n) != getattr(new, n)}
    if not changes:
        return
    for name in changes:
        if RULES[name].fixed:
            _refuse([name], RULES[name].fixed)
    require_effect(changes, vars(new) | given)
    state["settings"] |= changes
    state["changes"].append({"step": state["trainer"]["step"], **changes})

    _change_policy(state, old, changes.keys() & names_in(groups.ExplorationSettings))
    _change_optimizer(state, new, changes.keys() & names_in(groups.OptimizerSettings))
    memory = state.get("memory")
    if memory and memory["storage"]:
        _change_transitions(memory["storage"]["rows"], old, new, changes.keys())
    if memory and "gamma" in changes:
        for episode in memory.get("open_episodes", ()):
            for step in episode["steps"]:
                step["discount"] = new.gamma * np.sign(step["discount"])
    if memory and changes.keys() & {"memory_type", "memory_max_size", "per_eviction"}:
        _refill(memory, new.memory_max_size)
    trainer = state["trainer"]
    if trainer["step"] < trainer["warm_until"] and new.nb_steps_warmup is not None:
        trainer["warm_until"] += new.nb_steps_warmup - trainer["pace"]["nb_steps_warmup"]
    if changes.keys() & {"v_min", "v_max"}:
        state["earlier_atoms"] = np.linspace(old.v_min, old.v_max, old.nb_atoms)


def _refuse(names: Collection[str], reason: str) -> None:
    raise ValueError(f"{' and '.join(sorted(names))} cannot be changed: it {reason}.")


def _change_policy(state: State, old: Config, names: set[str]) -> None:
    """Without a saved policy, the agent builds one from its new settings."""
    if not names:
        return
    saved = state["parts"].pop("policy")
    if not _describes(saved, default_policy(old, old.enable_noisynet)):
        _refuse(names, "has no effect, because a policy of your own explores")


def _describes(description: Json, policy: Policy) -> bool:
    ours = describe_ours(policy)
    if description["class"] != ours["class"] or description["config"] is None:
        return False
    # An annealed policy's inner epsilon is only its latest value, so it is left out.
    names = description["config"].keys() - {"inner_policy"}
    return all(ours["config"][name] == description["config"][name] for name in names)


def _change_optimizer(state: State, config: Config, names: set[str]) -> None:
    saved = state["parts"].get("optimizer", {}).get("config")
    if not names or not saved:
        return  # compile() will read the settings, or load() will ask for the optimizer
    options = saved["config"].get("inner_optimizer", saved)["config"]
    for name in names & _KERAS_NAMES.keys():
        if _KERAS_NAMES[name] not in options:
            _refuse([name], "means nothing to this optimizer")
        options[_KERAS_NAMES[name]] = getattr(config, name)
    if names - _KERAS_NAMES.keys():
        options["learning_rate"] = keras.saving.serialize_keras_object(learning_rate(config))
        state["follows_plan"] = config.learning_rate_steps is None


def _change_transitions(rows: State, old: Config, new: Config, names: Collection[str]) -> None:
    """The stored transitions must be those of the task as the new settings describe it."""
    stale = _PART_OF_TRANSITIONS.intersection(names)
    if "gamma" in names and not rediscount(rows, old, new.gamma):
        stale.add("gamma")
    if stale:
        advice = "Leave them out with load(include_memory=False), or train anew"
        _refuse(stale, f"is part of the stored transitions. {advice}")
    if "multireward_steps" in names:
        rows.pop("step_rewards", None)


def _refill(memory: State, capacity: int) -> None:
    """Keeps the newest transitions that fit, as if they had just been added to an empty memory."""
    memory["sampler"] = None
    memory["usage"] = None
    storage = memory["storage"]
    if storage is None:
        return
    kept = np.argsort(storage["rows"]["serial"])[-capacity:]
    memory["priorities"] = memory["priorities"][kept]
    storage["rows"] = {name: column[kept] for name, column in storage["rows"].items()}
    storage["rows"]["serial"] = np.arange(1, len(kept) + 1)
    storage["nb_added"] = len(kept)
