"""Changing the settings of a saved run, by rewriting its state before it is restored."""

from collections.abc import Collection
from typing import Any

import keras
import numpy as np

from rainbow_keras import policies
from rainbow_keras.config import Config
from rainbow_keras.learning.optimizer import learning_rate

_SHAPING = {
    *("nb_actions", "input_shape", "window_length", "leave_out", "enable_image_layer"),
    *("image_encoder", "grid_encoder", "scale_observations", "scale_returns", "hidden_layers"),
    *("layer_norm", "dense_units", "enable_dueling_network", "enable_noisynet", "enable_c51"),
    *("nb_atoms", "enable_quantiles", "nb_quantiles", "frame_differences"),
}
_FOR_THE_START = {"seed", "noisy_sigma"}
_EXPLORATION = {
    *("initial_epsilon", "final_epsilon", "exploration_steps"),
    *("epsilon_decay", "epsilon_schedule", "max_random_steps"),
}
_RATE = {"learning_rate", "final_learning_rate", "learning_rate_steps"}
_OPTIMIZER = {"adam_epsilon": "epsilon", "max_grad_norm": "global_clipnorm"}  # Keras's names


def change(state: dict[str, Any], settings: dict[str, Any], given: Collection[str]) -> None:
    """`given` names the parts that the caller brings, in place of the saved ones."""
    saved = {
        name: value for name, value in state["settings"].items() if name != "observation_space"
    }
    old, new = Config(**saved), Config(**saved | settings)
    changes = {n: v for n, v in new.to_settings().items() if getattr(old, n) != getattr(new, n)}
    _refuse(
        changes.keys() & _SHAPING, "shapes the network. Build a new agent, and use load_weights"
    )
    _refuse(changes.keys() & _FOR_THE_START, "counts only when a run starts")
    if not changes:
        return
    state["settings"] |= changes
    state["changes"] = [*state.get("changes", []), {"step": state["trainer"]["step"], **changes}]
    if names := changes.keys() & _EXPLORATION:
        is_default = _same_rule(state["parts"]["policy"], policies.default_policy(old))
        if "policy" in given or not is_default or new.enable_noisynet:
            _refuse(names, "has no effect, because noisy layers or a policy of your own explore")
        del state["parts"]["policy"]
    if names := changes.keys() & (_RATE | _OPTIMIZER.keys()):
        _refuse(
            names if "optimizer" in given else (), "has no effect on the optimizer that you pass"
        )
        _change_optimizer(state, new, names)
    if names := {name for name in changes if name.startswith(("memory_", "per_"))}:
        _refuse(names if "memory" in given else (), "has no effect on the memory that you pass")
        if state.get("memory") and names & {"memory_type", "memory_max_size", "per_eviction"}:
            _refill(state["memory"], new)
    if state["trainer"]["step"] < state["trainer"]["warm_until"]:
        state["trainer"]["warm_until"] += new.nb_steps_warmup - old.nb_steps_warmup
    if new.enable_c51 and changes.keys() & {"v_min", "v_max"}:
        state["earlier_atoms"] = np.linspace(old.v_min, old.v_max, old.nb_atoms)


def _refuse(names: Collection[str], reason: str) -> None:
    if names:
        raise ValueError(f"{' and '.join(sorted(names))} cannot be changed: it {reason}.")


def _same_rule(description: dict[str, Any], policy: policies.Policy) -> bool:
    """An annealed policy's inner epsilon is only its latest value."""
    ours = policies.describe(policy)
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
    for name in names & _OPTIMIZER.keys():
        _refuse(() if _OPTIMIZER[name] in options else [name], "means nothing to this optimizer")
        options[_OPTIMIZER[name]] = getattr(config, name)
    if names & _RATE:
        options["learning_rate"] = keras.saving.serialize_keras_object(learning_rate(config))
        state["follows_plan"] = config.learning_rate_steps is None


def _refill(memory: dict[str, Any], config: Config) -> None:
    """The newest transitions that fit, as if they had just been added to an empty memory."""
    memory["sampler"] = None
    memory.pop("usage", None)
    if (storage := memory["storage"]) is not None:
        kept = np.argsort(storage["rows"]["serial"])[-config.memory_max_size :]
        memory["priorities"], storage["rows"] = memory["priorities"][kept], storage["rows"][kept]
        storage["rows"]["serial"], storage["nb_added"] = np.arange(1, len(kept) + 1), len(kept)
        if storage["forbidden"] is not None:
            storage["forbidden"] = storage["forbidden"][kept]
