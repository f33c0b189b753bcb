"""The algorithm: act, learn when due, store, and sync the target network."""

import dataclasses
import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from rainbow_keras.acting.actor import Actor, Mask
from rainbow_keras.acting.env_loop import EnvLoop
from rainbow_keras.config import Config
from rainbow_keras.learning.learner import Learner
from rainbow_keras.memory.n_step import EpisodeWriter
from rainbow_keras.memory.replay import ReplayMemory
from rainbow_keras.observations import Codec
from rainbow_keras.plan import Plan
from rainbow_keras.seeding import generator

_COUNTERS = ("step", "nb_episodes", "nb_updates", "warm_until", "steps_unlearned")
_CLIPPING_LIMIT = 0.05  # of C51 targets, averaged over about a hundred calls
_SOFT_REVIEW_STEPS = 400  # between reviews of the return scale, where no sync sets their pace
_LAST_REVIEW = 0.8  # of a plan


class Trainer:
    """Holds an actor, a memory and a learner, and is the only one to know all three."""

    def __init__(self, learner: Learner, codec: Codec, memory: ReplayMemory) -> None:
        self.learner, self.memory = learner, memory
        self.config = config = learner.config
        self.actor = Actor(self, codec, None, config, self.new_writer)
        self.policy_rng = generator(config.seed, "policy")
        memory.rng = generator(config.seed, "memory")
        memory.compress_frames = config.compress_frames
        self.env_rng = generator(config.seed, "env")
        self.step = self.nb_updates = self.steps_unlearned = 0
        self.nb_episodes = self.nb_finished_episodes = 0  # begun; ended
        self.warm_until = config.nb_steps_warmup
        self.plan = Plan()
        self.changes: list[dict[str, Any]] = []  # of settings, each with its "step"
        self.remote_epsilon: float | None = None  # of the actor whose steps are being reported
        self._rate = math.nan  # the learning rate that the plan last gave
        self.totals = {"loss": 0.0, "mean_q": 0.0}  # summed over all updates
        self.metrics: list[float] | None = None  # of this step's updates
        self._new_metrics: list[float] | None = None
        self._share_clipped: float | None = 0.0  # None once the warning has been given
        self.open_lanes(1)

    def train_step(self, envs: EnvLoop, should_stop: Callable[[], bool]) -> None:
        """One step in every env. docs/training-step.md walks through it."""
        for lane, observation, mask in envs.starts():
            self.begin_episode(lane, observation, mask)

        # Act: one pass through the online network, and the policy's choice for each env.
        envs.send(self.actor.act(envs.waiting()))

        # Learn from replay, while the envs take their step.
        self.learn_when_due()

        for step in envs.receive(should_stop):
            # Store: the actor passes the step on to its episode's n-step writer.
            self.actor.observe(step.lane, step.reward, step.observation, step.mask, step.terminal)
            if step.last:
                self.end_episode(step.lane)

            # Sync: count the step, and copy to the target network if its period has passed.
            self.count_step()
            envs.report(step, self.step)

    def learn_when_due(self) -> None:
        """Each `train_interval` steps earn one update."""
        while self._is_due():
            self._learn()
        self.metrics, self._new_metrics = self._new_metrics, None

    def count_step(self, needs_warm_up: bool = True) -> None:
        self.step += 1
        is_warm = self.step > self.warm_until or not needs_warm_up
        if is_warm and len(self.memory) >= self.config.batch_size:
            self.steps_unlearned += 1
        self._sync_target_at("steps", self.step)

    def begin_episode(self, lane: int, observation: Any, mask: Mask) -> None:
        refuse_mask_with_munchausen(self.config, mask)
        self.actor.begin(lane, observation, mask)

    def end_episode(self, lane: int) -> None:
        if self.actor.end(lane):
            self.count_episode()

    def count_episode(self) -> None:
        self.nb_finished_episodes += 1
        self._sync_target_at("episodes", self.nb_finished_episodes)
        self.memory.end_episode(self.learner.errors)

    def open_lanes(self, nb_lanes: int) -> None:
        """Ends the episodes under way, and gets ready for this many envs."""
        self.actor.reset(nb_lanes)
        # Fixed for a number of envs, because each new count would compile a new function.
        per_round = math.ceil(nb_lanes / self.config.train_interval)
        can_share = self.learner.can_loop and self.memory.can_sample_ahead
        self._updates_per_call = per_round if can_share else 1

    @property
    def beta_step(self) -> int:
        """The step as the memory's schedule is to see it."""
        if self.config.per_beta_steps is None:
            return round(self.plan.progress(self.step) * self.memory.beta_steps)
        return self.step

    def accept(self, codec: Codec) -> None:
        self.learner.online.accept(codec)

    def q_values(self, windows: np.ndarray, explore: bool) -> np.ndarray:
        """The actor's Q-function. To save a call into TensorFlow, a due update rides along."""
        if self.learner.can_loop and self._is_due():
            return self._learn(act_on=windows)
        return self.learner.online.q_values(windows, explore)

    def get_state(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _COUNTERS} | {
            "nb_finished_episodes": self.nb_finished_episodes,
            "totals": self.totals,
            "plan": dataclasses.asdict(self.plan),
            "policy_rng": self.policy_rng.bit_generator.state,
            "env_rng": self.env_rng.bit_generator.state,
        }

    def set_state(self, state: dict[str, Any]) -> None:
        for name in _COUNTERS:
            setattr(self, name, state[name])
        self.nb_finished_episodes = state.get("nb_finished_episodes", self.nb_episodes)
        self.totals, self.plan = dict(state["totals"]), Plan(**state.get("plan", {}))
        self.policy_rng.bit_generator.state = state["policy_rng"]
        self.env_rng.bit_generator.state = state["env_rng"]

    def warm_up_again(self) -> None:
        """For a run that goes on with an empty memory."""
        self.warm_until = self.step + self.config.nb_steps_warmup
        self.steps_unlearned = 0

    def new_writer(self, frame: np.ndarray) -> EpisodeWriter:
        n, gamma = self.config.multireward_steps, self.config.gamma
        return EpisodeWriter(self.memory, frame, self.config.window_length, n, gamma)

    def _sync_target_at(self, unit: str, count: int) -> None:
        period = self.config.target_model_update
        if period >= 1 and count % period == 0 and unit == self.config.target_update_unit:
            self.learner.sync_target()
            self._review_scale()
        elif period < 1 and unit == "steps" and count % _SOFT_REVIEW_STEPS == 0:
            self._review_scale()

    def _review_scale(self) -> None:
        # Moving the range blurs the values a little, which the last, slow updates could not mend.
        if not (self.learner.follows_plan and self.plan.progress(self.step) > _LAST_REVIEW):
            self.learner.review_scale()

    def _is_due(self) -> bool:
        return self.steps_unlearned >= self._updates_per_call * self.config.train_interval

    def _learn(self, act_on: np.ndarray | None = None) -> np.ndarray:
        count = self._updates_per_call
        batch = self.memory.sample(self.config.batch_size, self.beta_step, count)
        if self.learner.follows_plan:
            rate = self.plan.learning_rate(self.step, self.config)
            if rate != self._rate:
                self.learner.optimizer.learning_rate = self._rate = rate
        report = self.learner.update(batch, count, act_on)
        loss, *_, mean_q = report.metrics
        if not math.isfinite(loss):
            raise FloatingPointError(
                f"The loss is {loss} at step {self.step:,}: training diverged. Lower the learning "
                "rate, or scale the rewards and observations, and go on from the last checkpoint."
            )
        self.steps_unlearned -= count * self.config.train_interval
        self.nb_updates += count
        self.totals["loss"] += count * loss
        self.totals["mean_q"] += count * mean_q
        self._new_metrics = report.metrics
        self._watch_clipping(report.share_clipped)
        self.memory.update(batch, report.errors)
        return report.q_values

    def _watch_clipping(self, share: float) -> None:
        if self._share_clipped is None:
            return
        self._share_clipped += 0.01 * (share - self._share_clipped)
        if share > _CLIPPING_LIMIT and self._share_clipped > _CLIPPING_LIMIT:
            self._share_clipped = None
            warnings.warn(
                f"{share:.0%} of the C51 targets at step {self.step:,} lie outside the support and "
                f"are clipped. Widen v_min={self.config.v_min:g} and v_max={self.config.v_max:g} "
                "to cover the discounted returns, or use enable_quantiles in place of enable_c51.",
                stacklevel=2,
            )


def refuse_mask_with_munchausen(config: Config, mask: Mask) -> None:
    if mask is not None and config.enable_munchausen:
        raise ValueError(
            "Munchausen targets need the policy in the state acted from, and replay keeps no "
            "action_mask for that state. With masks, set enable_munchausen=False."
        )
