"""The learner's side of its actors: asking for rollouts, sending weights, and replacing failures.

An actor works only on request, and has two at most: the one that it is working on, and the next.
That bounds every queue, and makes the faster side wait for the slower one.
"""

import os
import sys
import time
import warnings
from collections import deque
from dataclasses import dataclass, field
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple

import cloudpickle

from rainbow_keras.acting.epsilon import epsilon_at
from rainbow_keras.apex import actor_epsilons
from rainbow_keras.apex.host import Host
from rainbow_keras.apex.rollouts import Rollout, RolloutWriter
from rainbow_keras.apex.worker import Job
from rainbow_keras.seeding import draw_seed
from rainbow_keras.training.trainer import Trainer

if TYPE_CHECKING:
    from ray import ObjectRef
    from ray.actor import ActorHandle

_NB_REQUESTS = 2
_WEIGHTS_STEPS = 400  # an actor gets new weights after this many of its steps,
_WEIGHTS_SECONDS = 1.0  # or after this long
_MOST_FAILURES = 3  # in a row
_STEPS_TO_RECOVER = 1_000  # after which a failure no longer counts as one in a row
_POLL_SECONDS = 0.2
_CLOSING_SECONDS = 5.0


class Request(NamedTuple):
    future: "ObjectRef"  # of the rollout
    epsilon: float
    nb_updates: int  # behind the weights that it is played with


class Response(NamedTuple):
    rollout: Rollout
    request: Request
    writer: RolloutWriter
    is_reported: bool


@dataclass
class _RemoteActor:
    index: int
    host: "ActorHandle"
    writer: RolloutWriter
    nb_failures: int  # of those that it replaces
    requests: deque[Request] = field(default_factory=deque)
    nb_steps: int = 0
    nb_updates: int = -1  # behind its latest weights
    weights_due_step: int = 0
    weights_due_time: float = 0.0


class ActorPool:
    """The actors live from `start` until `close`."""

    def __init__(self, ray: ModuleType, nb_actors: int, job: Job, trainer: Trainer) -> None:
        self.nb_replaced = 0
        self._ray = ray
        self._nb_actors = nb_actors
        self._trainer = trainer
        self._job = cloudpickle.dumps(job)
        # With task events, Ray's head would keep a record of every rollout, and grow.
        options = {"num_cpus": 1, "scheduling_strategy": "SPREAD", "enable_task_events": False}
        self._remote_host = ray.remote(**options)(Host)
        self._actors: list[_RemoteActor] = []  # whoever was served longest ago comes first
        self._weights: ObjectRef | None = None
        self._weights_nb_updates = -1

    def start(self) -> None:
        for index in reversed(range(self._nb_actors)):
            self._start_actor(index, nb_failures=0)

    def close(self) -> None:
        try:
            closing = [actor.host.close.remote() for actor in self._actors]
            if closing:
                self._ray.wait(closing, num_returns=len(closing), timeout=_CLOSING_SECONDS)
        finally:
            for actor in self._actors:
                self._ray.kill(actor.host)

    def wait(self) -> bool:
        """Whether an actor has responded. It returns soon, so that the caller can be stopped."""
        futures = [actor.requests[0].future for actor in self._actors]
        ready, _ = self._ray.wait(futures, timeout=_POLL_SECONDS)
        if ready:
            self._actors.append(self._actors.pop(futures.index(ready[0])))
        return bool(ready)

    def take(self) -> Response | None:
        """The response that `wait` found, or None if it was a failure."""
        actor = self._actors[-1]
        request = actor.requests.popleft()
        try:
            rollout = self._ray.get(request.future)
        except self._ray.exceptions.RayError as error:
            self._replace(actor, error)
            return None
        actor.nb_steps += len(rollout.episode_logs)
        self._request(actor)
        is_reported = actor_epsilons.is_reported(actor.index, self._nb_actors)
        return Response(rollout, request, actor.writer, is_reported)

    def end_episodes(self) -> None:
        for actor in self._actors:
            actor.writer.close()

    def _start_actor(self, index: int, nb_failures: int) -> None:
        paths = list(map(os.path.abspath, sys.path))
        seed = draw_seed(self._trainer.env_rng)
        host = self._remote_host.remote(self._job, seed, os.getcwd(), paths)
        actor = _RemoteActor(index, host, RolloutWriter(self._trainer.writers.open), nb_failures)
        self._actors.append(actor)
        for _ in range(_NB_REQUESTS):
            self._request(actor)

    def _request(self, actor: _RemoteActor) -> None:
        trainer = self._trainer
        weights = self._weights_for(actor)
        scheduled = epsilon_at(trainer.actor.policy, trainer.step)
        is_warming_up = trainer.step <= trainer.warm_until
        epsilon = actor_epsilons.epsilon_of(actor.index, self._nb_actors, scheduled, is_warming_up)
        is_untrained = trainer.actor.network_is_untrained
        future: ObjectRef = actor.host.collect.remote(epsilon, weights, is_untrained)
        actor.requests.append(Request(future, epsilon, actor.nb_updates))

    def _weights_for(self, actor: _RemoteActor) -> "ObjectRef | None":
        """The latest weights, or None if the actor's own will do."""
        now = time.monotonic()
        nb_updates = self._trainer.nb_updates
        is_due = actor.nb_steps >= actor.weights_due_step or now >= actor.weights_due_time
        if not is_due or actor.nb_updates == nb_updates:
            return None
        actor.nb_updates = nb_updates
        actor.weights_due_step = actor.nb_steps + _WEIGHTS_STEPS
        actor.weights_due_time = now + _WEIGHTS_SECONDS
        if self._weights_nb_updates != nb_updates:
            self._weights = self._ray.put(self._trainer.learner.online.model.get_weights())
            self._weights_nb_updates = nb_updates
        return self._weights

    def _replace(self, actor: _RemoteActor, error: Exception) -> None:
        """Ray could restart it, but in silence, and then a rollout might be missing unnoticed."""
        has_raised = isinstance(error, self._ray.exceptions.RayTaskError)
        if has_raised:  # its process lives, and its env may hold things to let go of
            self._ray.wait([actor.host.close.remote()], timeout=_CLOSING_SECONDS)
        self._ray.kill(actor.host)
        actor.writer.close()
        cause = error.cause if has_raised else RuntimeError("its process was lost")
        has_recovered = actor.nb_steps >= _STEPS_TO_RECOVER
        nb_failures = 1 if has_recovered else 1 + actor.nb_failures
        failed = f"Actor {actor.index} failed at step {self._trainer.step:,}"
        if nb_failures == _MOST_FAILURES:
            hint = "Its env may be crashing, or RAM may be short: try it with --actors 0."
            lost = RuntimeError(f"{failed}, for the third time in a row: {cause}. {hint}")
            raise (cause if has_raised else lost) from error
        warnings.warn(f"{failed}, and is replaced: {str(cause) or repr(cause)}", stacklevel=2)
        self._actors.remove(actor)
        self.nb_replaced += 1
        self._start_actor(actor.index, nb_failures)
