"""The algorithm: act, learn when due, store, and sync the target network."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from rainbow_keras.acting.collector import Play
from rainbow_keras.acting.recurrent_actor import make_actor
from rainbow_keras.learning.learner import Learner
from rainbow_keras.memory.replay import ReplayMemory
from rainbow_keras.memory.writers import writers_for
from rainbow_keras.observations import Codec
from rainbow_keras.seeding import generator
from rainbow_keras.settings import Config
from rainbow_keras.training.plan import Plan
from rainbow_keras.training.record import Witness

ShouldStop = Callable[[], bool]

_COUNTERS = ("step", "nb_episodes", "nb_finished_episodes", "nb_updates")
_SAVED = (*_COUNTERS, "totals", "warm_until", "steps_unlearned", "longest_episode")
_GUESSING = 100  # updates
_ADAPTING = 32  # updates; observations are measured in each of the first, and then this seldom
_SOFT_REVIEW_STEPS = 400  # between the head's reviews, where no sync sets their pace


class Trainer:
    """Holds an actor, a memory and a learner, and is the only one to know all three."""

    def __init__(
        self, config: Config, learner: Learner, codec: Codec, memory: ReplayMemory
    ) -> None:
        self.config, self.learner, self.memory = config, learner, memory
        self.new_writer = Witness(writers_for(memory, config))
        self.actor = make_actor(learner.online, codec, None, config, self.new_writer)
        self.policy_rng = generator(config.seed, "policy")
        self.env_rng = generator(config.seed, "env")
        memory.rng = generator(config.seed, "memory")
        memory.compress_frames = config.compress_frames
        self.step = self.nb_updates = self.steps_unlearned = 0
        self.nb_episodes = self.nb_finished_episodes = 0  # begun; ended
        self.longest_episode = 0  # in steps, of those that have ended
        self.added_at_update = 0  # transitions, up to the latest update
        self.warm_until = config.nb_steps_warmup
        self.plan = Plan()
        self.changes: list[dict[str, Any]] = []  # of settings, each with its "step"
        self.remote_epsilon: float | None = None  # of the actor whose steps are being reported
        self._rate = math.nan  # the learning rate that the plan last gave
        self.totals = {"loss": 0.0, "mean_q": 0.0}  # summed over all updates
        self.metrics: list[float] | None = None  # of this step's updates
        self._new_metrics: list[float] | None = None
        self.actor.is_guessing = True
        self.expect_lanes(1)

    def train_step(self, play: Play, should_stop: ShouldStop) -> None:
        """One step in every env. docs/training-step.md walks through it."""
        windows = play.look()

        # Act and learn. A small network does both in one call, which costs more than its update.
        if windows is not None and self.can_fuse():
            play.act(q_values=self.learn(act_on=windows))
        else:
            play.act()
        # A convolutional network learns here instead, while the envs take their step.
        self.learn_when_due()

        # Store: the actor passes each step on to its episode's n-step writer.
        for step in play.observe():
            # Sync: count the step, and copy to the target network if its period has passed.
            if step.last:
                self.count_episode(step.number)
            self.count_step()
            play.envs.report(step, self.step)
            if should_stop():
                break

    def learn(self, act_on: np.ndarray | None = None) -> np.ndarray:
        """Samples, updates, and sets priorities. Returns the Q-values of `act_on`, from before."""
        count, config = self._updates_per_call, self.config
        batch = self.memory.sample(config.batch_size, self.beta_step, count)
        if self.learner.follows_plan:
            rate = self.plan.cosine(self.step, config.learning_rate, config.final_learning_rate)
            if rate != self._rate:
                self.learner.follow_plan(rate)
                self._rate = rate
        if self.nb_updates < _ADAPTING or self.nb_updates % _ADAPTING < count:
            self.learner.adapt_to(batch)
        report = self.learner.update(batch, count, act_on)
        loss, *_, mean_q = self._new_metrics = report.metrics
        if not math.isfinite(loss):
            raise FloatingPointError(
                f"The loss is {loss} at step {self.step:,}: training diverged. Lower the learning "
                "rate, or scale the rewards and observations, and go on from the last checkpoint."
            )
        self.memory.update(batch, report.errors)
        self.steps_unlearned -= count * config.train_interval
        self.nb_updates, self.added_at_update = self.nb_updates + count, self.memory.nb_added
        self.actor.is_guessing = self.nb_updates < _GUESSING
        self.totals["loss"] += count * loss
        self.totals["mean_q"] += count * mean_q
        return report.q_values

    def can_fuse(self) -> bool:
        return self.learner.can_loop and self._is_due()

    def learn_when_due(self) -> None:
        """Each `train_interval` steps earn one update."""
        while self._is_due():
            self.learn()
        self.metrics, self._new_metrics = self._new_metrics, None

    def count_step(self, needs_warm_up: bool = True) -> None:
        self.step += 1
        is_warm = self.step > self.warm_until or not needs_warm_up
        if is_warm and (self.steps_unlearned or len(self.memory) >= self.config.batch_size):
            self.steps_unlearned += 1
        self._sync_target_at("steps", self.step)

    def count_episode(self, nb_steps: int) -> None:
        self.longest_episode = max(self.longest_episode, nb_steps)
        self.nb_finished_episodes += 1
        self._sync_target_at("episodes", self.nb_finished_episodes)
        self.memory.end_episode(self.learner.errors)

    def number_episode(self) -> int:
        self.nb_episodes += 1
        return self.nb_episodes - 1

    def expect_lanes(self, nb_lanes: int) -> None:
        """A round's updates share a call. Each new count of them would compile a new function."""
        can_share = self.learner.can_loop and self.memory.can_sample_ahead
        per_round = math.ceil(nb_lanes / self.config.train_interval)
        self._updates_per_call = per_round if can_share else 1

    @property
    def beta_step(self) -> int:
        """The step as the memory's schedule is to see it."""
        if self.config.per_beta_steps is None:
            return round(self.plan.progress(self.step) * self.memory.beta_steps)
        return self.step

    def get_state(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _SAVED} | {
            "plan": dataclasses.asdict(self.plan),
            "policy_rng": self.policy_rng.bit_generator.state,
            "env_rng": self.env_rng.bit_generator.state,
        }

    def set_state(self, state: dict[str, Any]) -> None:
        vars(self).update({name: state[name] for name in _SAVED})
        self.plan, self.actor.is_guessing = Plan(**state["plan"]), self.nb_updates < _GUESSING
        self.policy_rng.bit_generator.state = state["policy_rng"]
        self.env_rng.bit_generator.state = state["env_rng"]

    def _sync_target_at(self, unit: str, count: int) -> None:
        period = self.config.target_model_update
        if unit != self.config.target_update_unit:
            return
        if count % (period if period >= 1 else _SOFT_REVIEW_STEPS) == 0:
            if period >= 1:  # otherwise each update moves it a little
                self.learner.sync_target()
            progress = self.plan.progress(self.step) if self.learner.follows_plan else 0.0
            if self.learner.review(progress):
                self.plan.start_again(self.step)

    def _is_due(self) -> bool:
        return self.steps_unlearned >= self._updates_per_call * self.config.train_interval
