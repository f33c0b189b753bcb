"""The learner's side of its actors: ordering parcels, sending weights, and replacing the fallen.

An actor works only on order, and has two at most: one to fill, and the next. That bounds every
queue, and makes the faster side wait for the slower one.
"""

import os
import sys
import time
import warnings
from collections import deque
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import cloudpickle

from rainbow_keras.acting.epsilon import epsilon_at
from rainbow_keras.apex import actor_epsilons as ladder
from rainbow_keras.apex.host import Host
from rainbow_keras.apex.rollouts import Inbox, Parcel
from rainbow_keras.apex.worker import Job
from rainbow_keras.seeding import draw_seed
from rainbow_keras.training.trainer import Trainer

_NB_ORDERS = 2
_WEIGHTS_STEPS, _WEIGHTS_SECONDS = 400, 1.0  # an actor gets new weights after either
_MOST_FAILURES, _FORGIVEN_AFTER = 3, 1_000  # in a row; steps
_POLL_SECONDS, _CLOSING_SECONDS = 0.2, 5.0


class Order(NamedTuple):
    promise: Any  # Ray's reference to the parcel
    epsilon: float
    nb_updates: int  # behind the weights that it is played with


class Delivery(NamedTuple):
    parcel: Parcel
    order: Order
    inbox: Inbox
    is_reported: bool


@dataclass
class _Member:
    rung: int
    host: Any
    inbox: Inbox
    nb_failures: int  # of those that it replaces
    orders: deque[Order] = field(default_factory=deque)
    nb_steps: int = 0
    nb_updates: int = -1  # behind its latest weights
    refresh_at: tuple[int, float] = (0, 0.0)  # its step, and the time


class Crew:
    """The actors live from `start` until `close`."""

    def __init__(self, ray: Any, nb_actors: int, job: Job, trainer: Trainer) -> None:
        self._ray, self._nb_actors, self._trainer = ray, nb_actors, trainer
        self._job = cloudpickle.dumps(job)
        # With task events, Ray's head would keep a record of every parcel, and grow.
        options = {"num_cpus": 1, "scheduling_strategy": "SPREAD", "enable_task_events": False}
        self._remote_host = ray.remote(**options)(Host)
        self._members: list[_Member] = []  # whoever was served longest ago comes first
        self._weights: tuple[int, Any] = (-1, None)
        self.nb_replaced = 0

    def start(self) -> None:
        for rung in reversed(range(self._nb_actors)):
            self._hire(rung, nb_failures=0)

    def close(self) -> None:
        try:
            if closing := [member.host.close.remote() for member in self._members]:
                self._ray.wait(closing, num_returns=len(closing), timeout=_CLOSING_SECONDS)
        finally:
            for member in self._members:
                self._ray.kill(member.host)

    def wait(self) -> bool:
        """Whether an actor has answered. It returns soon, so that the caller can be stopped."""
        heads = [member.orders[0].promise for member in self._members]
        ready, _ = self._ray.wait(heads, timeout=_POLL_SECONDS)
        if ready:
            self._members.append(self._members.pop(heads.index(ready[0])))
        return bool(ready)

    def take(self) -> Delivery | None:
        """The answer that `wait` found, or None if it was a failure."""
        member = self._members[-1]
        order = member.orders.popleft()
        try:
            parcel = self._ray.get(order.promise)
        except self._ray.exceptions.RayError as error:
            self._replace(member, error)
            return None
        member.nb_steps += len(parcel.endings)
        self._order(member)
        is_reported = ladder.is_reported(member.rung, self._nb_actors)
        return Delivery(parcel, order, member.inbox, is_reported)

    def end_episodes(self) -> None:
        for member in self._members:
            member.inbox.close()

    def _hire(self, rung: int, nb_failures: int) -> None:
        paths, seed = list(map(os.path.abspath, sys.path)), draw_seed(self._trainer.env_rng)
        host = self._remote_host.remote(self._job, seed, os.getcwd(), paths)
        self._members.append(_Member(rung, host, Inbox(self._trainer.new_writer), nb_failures))
        for _ in range(_NB_ORDERS):
            self._order(self._members[-1])

    def _order(self, member: _Member) -> None:
        trainer, now, weights = self._trainer, time.monotonic(), None
        is_due = member.nb_steps >= member.refresh_at[0] or now >= member.refresh_at[1]
        if is_due and member.nb_updates != trainer.nb_updates:
            member.nb_updates, weights = trainer.nb_updates, self._shared_weights()
            member.refresh_at = (member.nb_steps + _WEIGHTS_STEPS, now + _WEIGHTS_SECONDS)
        scheduled = epsilon_at(trainer.actor.policy, trainer.step)
        is_warming_up = trainer.step <= trainer.warm_until
        epsilon = ladder.epsilon_of(member.rung, self._nb_actors, scheduled, is_warming_up)
        promise = member.host.collect.remote(epsilon, weights, trainer.actor.is_guessing)
        member.orders.append(Order(promise, epsilon, member.nb_updates))

    def _shared_weights(self) -> Any:
        if self._weights[0] != self._trainer.nb_updates:
            weights = self._trainer.learner.online.model.get_weights()
            self._weights = (self._trainer.nb_updates, self._ray.put(weights))
        return self._weights[1]

    def _replace(self, member: _Member, error: Exception) -> None:
        """Ray could restart it, but in silence, and then a parcel might be missing unnoticed."""
        has_raised = isinstance(error, self._ray.exceptions.RayTaskError)
        if has_raised:  # it lives, and its env may hold things to let go of
            self._ray.wait([member.host.close.remote()], timeout=_CLOSING_SECONDS)
        self._ray.kill(member.host)
        member.inbox.close()
        cause = error.cause if has_raised else RuntimeError("its process was lost")  # type: ignore[attr-defined]
        nb_failures = 1 + (0 if member.nb_steps >= _FORGIVEN_AFTER else member.nb_failures)
        failed = f"Actor {member.rung} failed at step {self._trainer.step:,}"
        if nb_failures == _MOST_FAILURES:
            hint = "Its env may be crashing, or RAM may be short: try it with --actors 0."
            lost = RuntimeError(f"{failed}, for the third time in a row: {cause}. {hint}")
            raise (cause if has_raised else lost) from error
        warnings.warn(f"{failed}, and is replaced: {str(cause) or repr(cause)}", stacklevel=2)
        self._members.remove(member)
        self.nb_replaced += 1
        self._hire(member.rung, nb_failures)
