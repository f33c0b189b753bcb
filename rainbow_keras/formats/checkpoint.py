"""What a checkpoint holds of training, and how a new trainer takes it up."""

import keras

from rainbow_keras import __version__
from rainbow_keras.formats.weights import layer_sizes
from rainbow_keras.learning.learner import Learner
from rainbow_keras.learning.optimizer import NAMED_METRICS, restore_optimizer
from rainbow_keras.learning.scaling.output_layers import move_logits
from rainbow_keras.memory.adapter import MemoryAdapter
from rainbow_keras.observations import Codec, Field
from rainbow_keras.training.trainer import Trainer
from rainbow_keras.type_aliases import State


def take(trainer: Trainer, include_memory: bool, include_optimizer: bool) -> State:
    """Each part's own state, and what it takes to build and compile the parts again."""
    learner = trainer.learner
    parts = {"trainer": trainer, "learner": learner, "action_space": trainer.actions}
    parts["logs"] = trainer.logs
    if trainer.explorer is not None:
        parts["explorer"] = trainer.explorer
    if include_memory:
        parts["memory"] = trainer.memory
    state: State = {name: part.get_state() for name, part in parts.items()}  # type: ignore[attr-defined]
    if state.get("memory"):
        state["memory"]["open_episodes"] = trainer.writers.get_state()
    if not include_optimizer:
        state["learner"]["optimizer"] = []
    return {
        "written_by": __version__,
        "metrics": [name for name in learner.metrics if name in NAMED_METRICS],
        "follows_plan": learner.rate_is_scheduled,
        "changes": trainer.changes,
        "frozen": {"at_compile": learner.frozen_at_compile, "now": learner.frozen_layers()},
        "layers": layer_sizes(learner.online.model),
        "fields": [field.to_json() for field in trainer.actor.codec.fields],
        "memory": None,
        **state,
    }


def restore(
    trainer: Trainer, state: State, optimizer: keras.Optimizer | None, is_given: bool
) -> None:
    """`is_given` says that the optimizer is the caller's, and not rebuilt from the checkpoint."""
    trainer.learner.set_state(state["learner"])
    trainer.set_state(state["trainer"])
    trainer.changes = state["changes"]
    trainer.logs.set_state(state["logs"], has_memory=bool(state.get("memory")))
    if trainer.explorer is not None and "explorer" in state:  # `load` may have turned it on or off
        trainer.explorer.set_state(state["explorer"])
    trainer.actions = trainer.actions.with_state(state["action_space"])
    _compile(trainer.learner, state, optimizer, is_given)
    if "earlier_atoms" in state:  # `load` has changed v_min or v_max
        for network in (trainer.learner.online, trainer.learner.target):
            scale = network.head.scale
            move_logits(scale.output_layers, state["earlier_atoms"], scale.atoms())

    actor = trainer.actor
    actor.codec = Codec(list(map(Field.from_json, state["fields"])), actor.codec.keep_floats)
    if actor.codec.is_settled:
        actor.accept(actor.codec)

    if state.get("memory"):
        _restore_memory(trainer, state)
    else:
        trainer.warm_until = trainer.step + trainer.pace.nb_steps_warmup
        trainer.steps_unlearned = 0


def carry_over(old: Trainer, new: Trainer) -> None:
    """The counters, and a fresh optimizer of the same kind, for a trainer with another network."""
    new.set_state(old.get_state())
    new.logs = old.logs
    optimizer = old.learner.optimizer
    if optimizer is not None:
        new.learner.compile(type(optimizer).from_config(optimizer.get_config()), ())
        new.learner.metrics = old.learner.metrics
        new.learner.rate_is_scheduled = old.learner.rate_is_scheduled


def _compile(
    learner: Learner, state: State, optimizer: keras.Optimizer | None, is_given: bool
) -> None:
    frozen = state["frozen"]
    if optimizer is not None:
        # The saved moments are for the variables that were trainable at that time.
        if frozen["at_compile"]:
            learner.freeze(frozen["at_compile"])
        learner.compile(optimizer, state["metrics"])
        learner.rate_is_scheduled = state["follows_plan"] and not is_given
    if any(frozen.values()):
        learner.freeze(frozen["now"])
    if "optimizer" in state["parts"]:
        kind = state["parts"]["optimizer"]["class"]
        restore_optimizer(learner.optimizer, kind, state["learner"]["optimizer"])


def _restore_memory(trainer: Trainer, state: State) -> None:
    memory = trainer.memory
    if isinstance(memory, MemoryAdapter):
        raise ValueError(
            "A memory of your own class cannot take the saved transitions. "
            "Leave them out with include_memory=False."
        )
    if memory.capacity != state["settings"]["memory_max_size"]:
        raise ValueError(
            f"The saved memory has a capacity of {state['settings']['memory_max_size']}. Pass "
            "one of that capacity, or leave the saved one out with include_memory=False."
        )
    memory.set_state(state["memory"])
    # An env cannot be saved, so the episodes that were under way end where they stood.
    for episode in state["memory"].get("open_episodes", ()):
        trainer.writers.reopen(episode).close()
    trainer.added_at_update = memory.nb_added if trainer.nb_updates else 0
