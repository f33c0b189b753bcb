"""What is judged as one run: a `fit`, with any before it on that env that were too short."""

import contextlib
import weakref

from rainbow_keras.acting.epsilon import epsilon_at
from rainbow_keras.diagnosis.evidence import Evidence, Log
from rainbow_keras.diagnosis.record import Record
from rainbow_keras.envs.spaces import Env
from rainbow_keras.training.trainer import Trainer

# Each judgement needs this many new steps and updates.
_FEWEST_STEPS = 4_000
_FEWEST_UPDATES = 250
# A judgement takes time, so a run of many short fits must grow by this share before the next.
_LEAST_GROWTH = 0.25

# An agent that has learned before still plays nearly at random with this epsilon, for a while.
_HIGH_EPSILON = 0.7
_RANDOM_SHARE = 0.05  # of the `fit`
_MOST_RANDOM_STEPS = 2_000

# The runs that the next `fit` may resume. Each is forgotten along with its trainer.
_unfinished: "weakref.WeakKeyDictionary[Trainer, Run]" = weakref.WeakKeyDictionary()


class Run:
    """Gathers the evidence. It holds neither the trainer nor the env, so as not to keep them alive.

    Args:
        trainer: the agent's trainer, at the beginning of a `fit`.
        env: the env of that `fit`, or None if it has no local one.
        nb_steps: the length of that `fit`.
    """

    def __init__(self, trainer: Trainer, env: Env | None, nb_steps: int) -> None:
        self.record = Record()
        self._log: Log = {"episode_reward": [], "nb_episode_steps": [], "nb_steps": []}
        self._first_step = trainer.step
        self._last_step = trainer.step
        self._first_update = trainer.nb_updates
        self._judged_at_step = trainer.step
        self._judged_at_update = trainer.nb_updates
        self._nb_random_steps = _nb_random_steps(trainer, nb_steps)
        self._env: weakref.ref[Env] | None = None
        if env is not None:
            with contextlib.suppress(TypeError):  # a class with __slots__ has no weak references
                self._env = weakref.ref(env)

    @classmethod
    def begin_or_resume(cls, trainer: Trainer, env: Env | None, nb_steps: int) -> "Run":
        """Another env may hold another task, so it always begins a new run."""
        run = _unfinished.pop(trainer, None)
        if run is None or run._env is None or env is None:
            return cls(trainer, env, nb_steps)
        if run._env() is env and run._last_step == trainer.step:
            return run
        return cls(trainer, env, nb_steps)

    def end_fit(self, trainer: Trainer, log: Log) -> Evidence | None:
        """Adds the `fit`'s episodes. Returns the evidence, if there is enough that is new."""
        self._log["episode_reward"] += log["episode_reward"]
        self._log["nb_episode_steps"] += log["nb_episode_steps"]
        self._log["nb_steps"] += [step - self._first_step for step in log["nb_steps"]]
        self._last_step = trainer.step
        _unfinished[trainer] = self

        nb_judged = self._judged_at_step - self._first_step
        nb_needed = max(_FEWEST_STEPS, _LEAST_GROWTH * nb_judged)
        has_steps = trainer.step - self._judged_at_step >= nb_needed
        has_updates = trainer.nb_updates - self._judged_at_update >= _FEWEST_UPDATES
        if not (has_steps and has_updates and self.record.early):
            return None
        self._judged_at_step = trainer.step
        self._judged_at_update = trainer.nb_updates
        evidence = Evidence(
            record=self.record,
            log=self._log,
            settings=trainer.config,
            network=trainer.learner.online,
            nb_steps=trainer.step - self._first_step,
            nb_updates=trainer.nb_updates - self._first_update,
            nb_random_steps=self._nb_random_steps,
            epsilon=epsilon_at(trainer.actor.policy, trainer.step),
        )
        if evidence.has_settled and evidence.is_long:  # every check has had its chance
            del _unfinished[trainer]
        return evidence


def _nb_random_steps(trainer: Trainer, nb_steps: int) -> int | None:
    """For how long a `fit` that begins now is sure to play at random, or None if it does not."""
    if trainer.budget.has_head_start:
        return None
    if trainer.nb_updates == 0:
        return max(0, trainer.warm_until - trainer.step)
    if epsilon_at(trainer.actor.policy, trainer.step) >= _HIGH_EPSILON:
        return min(round(_RANDOM_SHARE * nb_steps), _MOST_RANDOM_STEPS)
    return 0 if trainer.actor.network_is_untrained else None
