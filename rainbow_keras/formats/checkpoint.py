"""What a checkpoint holds of training, and how a new trainer takes it up."""

from typing import Any

from rainbow_keras import __version__
from rainbow_keras.formats.weights import layer_sizes
from rainbow_keras.learning.heads.c51 import C51Head
from rainbow_keras.learning.optimizer import NAMED_METRICS, restore_optimizer
from rainbow_keras.memory.adapter import MemoryAdapter
from rainbow_keras.observations import Codec, Field
from rainbow_keras.training.trainer import Trainer


def take(trainer: Trainer, include_memory: bool, include_optimizer: bool) -> dict[str, Any]:
    return {
        "written_by": __version__,
        "metrics": [name for name in trainer.learner.metrics if name in NAMED_METRICS],
        "follows_plan": trainer.learner.follows_plan,
        "changes": trainer.changes,
        "frozen": {
            "at_compile": trainer.learner.frozen_at_compile,
            "now": trainer.learner.frozen(),
        },
        "layers": layer_sizes(trainer.learner.online.model),
        "fields": [field.to_json() for field in trainer.actor.codec.fields],
        "trainer": trainer.get_state(),
        "learner": trainer.learner.get_state() | ({} if include_optimizer else {"optimizer": []}),
        "memory": trainer.memory.get_state() if include_memory else None,
    }


def restore(trainer: Trainer, state: dict[str, Any], optimizer: Any, is_given: bool) -> None:
    """`is_given` says that the optimizer is the caller's, and not rebuilt from the checkpoint."""
    learner, actor = trainer.learner, trainer.actor
    learner.set_state(state["learner"])
    if optimizer is not None:
        if frozen := state["frozen"]["at_compile"]:
            learner.freeze(frozen)
        learner.compile(optimizer, state["metrics"])
        learner.follows_plan = state["follows_plan"] and not is_given
    if any(state["frozen"].values()):
        learner.freeze(state["frozen"]["now"])
    if "optimizer" in state["parts"]:
        kind = state["parts"]["optimizer"]["class"]
        restore_optimizer(learner.optimizer, kind, state["learner"]["optimizer"])
    for head in (learner.online.head, learner.target.head):
        if "earlier_atoms" in state and isinstance(head, C51Head):
            head.move_logits_from(state["earlier_atoms"])
    trainer.changes = state["changes"]
    trainer.set_state(state["trainer"])
    actor.codec = Codec(list(map(Field.from_json, state["fields"])), actor.codec.keep_floats)
    if actor.codec.is_settled:
        learner.online.accept(actor.codec)
    if not state.get("memory"):
        trainer.warm_until = trainer.step + trainer.config.nb_steps_warmup
        trainer.steps_unlearned = 0
    elif isinstance(trainer.memory, MemoryAdapter):
        raise ValueError(
            "A memory of your own class cannot take the saved transitions. "
            "Leave them out with include_memory=False."
        )
    elif trainer.memory.capacity != state["settings"]["memory_max_size"]:
        raise ValueError(
            f"The saved memory has a capacity of {state['settings']['memory_max_size']}. Pass "
            "one of that capacity, or leave the saved one out with include_memory=False."
        )
    else:
        trainer.memory.set_state(state["memory"])
        trainer.added_at_update = trainer.memory.nb_added if trainer.nb_updates else 0


def carry_over(old: Trainer, new: Trainer) -> None:
    """The counters, and a fresh optimizer of the same kind, for a trainer with another network."""
    new.set_state(old.get_state())
    if (optimizer := old.learner.optimizer) is None:
        return
    new.learner.compile(type(optimizer).from_config(optimizer.get_config()), ())
    new.learner.metrics, new.learner.follows_plan = old.learner.metrics, old.learner.follows_plan
