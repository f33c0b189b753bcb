"""Learning from logs alone, in two stages: first the Q-values, and then the policy to keep."""

from rainbow_keras.acting.events import Events
from rainbow_keras.learning.loss import Loss
from rainbow_keras.offline.selection import choose_trust
from rainbow_keras.offline.teacher import Teacher
from rainbow_keras.schedules import Budget
from rainbow_keras.training import loop
from rainbow_keras.training.trainer import ShouldStop, Trainer

_SHARE_FOR_VALUES = 0.65  # of the updates


def from_logs(trainer: Trainer, teacher: Teacher, events: Events, nb_steps: int) -> loop.Source:
    """As `loop.from_memory`, for a memory in which no mistake of the agent gets corrected."""
    take_steps = loop.from_memory(trainer, events)

    def stage(loss: Loss, last_step: int, should_stop: ShouldStop) -> None:
        trainer.budget.start = trainer.step  # so that the learning rate falls within each stage
        trainer.budget.end = last_step
        with trainer.learner.using(loss):
            take_steps(lambda: should_stop() or trainer.step >= last_step)

    def source(should_stop: ShouldStop) -> None:
        first_step = trainer.step
        first_update = trainer.nb_updates
        teacher.fit_behaviour()
        stage(teacher.loss_for_values, first_step + int(_SHARE_FOR_VALUES * nb_steps), should_stop)
        if should_stop():
            return
        teacher.freeze()
        choose_trust(trainer, teacher, trainer.nb_updates - first_update)
        stage(teacher.loss_for_policy, first_step + nb_steps, should_stop)

    return source


def pretrain(trainer: Trainer, teacher: Teacher, nb_steps: int) -> None:
    """The same, before a `fit` in an env. Its steps do not count, and it needs no warm-up after."""
    step = trainer.step
    budget = trainer.budget
    trainer.budget = Budget()
    try:
        from_logs(trainer, teacher, Events(), nb_steps)(lambda: False)
    finally:
        trainer.step = step
        trainer.budget = budget
    trainer.warm_until = step
