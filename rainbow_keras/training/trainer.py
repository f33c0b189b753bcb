"""The algorithm: act, learn when due, store, and sync the target network."""

import dataclasses
import math
from collections.abc import Callable, Sequence

import numpy as np

from rainbow_keras import schedules
from rainbow_keras.acting.actor import Actor
from rainbow_keras.acting.collector import Collector
from rainbow_keras.acting.policies import GreedyQPolicy
from rainbow_keras.actions import ActionSpace
from rainbow_keras.episodes import EpisodeRewriter
from rainbow_keras.exploration.explorer import Explorer
from rainbow_keras.learning.learner import Learner
from rainbow_keras.memory.replay import ReplayMemory
from rainbow_keras.memory.writers import Writers
from rainbow_keras.observations import Codec
from rainbow_keras.seeding import generator
from rainbow_keras.settings import Config, pace
from rainbow_keras.training.log_record import LogRecord
from rainbow_keras.type_aliases import Settings, State

ShouldStop = Callable[[], bool]

_SAVED = (
    "step",
    "nb_episodes",
    "nb_finished_episodes",
    "nb_updates",
    "totals",
    "warm_until",
    "steps_unlearned",
    "longest_episode",
)
_UNTRAINED_UPDATES = 100  # before which the network's best action means little
_ADAPT_INTERVAL = 32  # observations are measured in each of the first updates, and then this seldom
_SUPPORT_INTERVAL = 400  # steps between updates of the support, if the target is never copied


class Trainer:
    """Holds an actor, a memory and a learner, and is the only one to know all three."""

    def __init__(
        self,
        config: Config,
        learner: Learner,
        codec: Codec,
        memory: ReplayMemory,
        actions: ActionSpace,
        rewriters: Sequence[EpisodeRewriter] = (),
    ) -> None:
        self.config = config
        self.learner = learner
        self.memory = memory
        self.actions = actions  # with the env's own actions, once it has seen an env
        self.writers = Writers(memory, config, rewriters)
        self.actor = Actor(learner.online, codec, GreedyQPolicy(), config, self.writers.open)
        self.actor.network_is_untrained = True
        self.explorer = Explorer(config, codec) if config.enable_deep_exploration else None
        self.actor.explorer = self.explorer
        self.policy_rng = generator(config.seed, "policy")
        self.env_rng = generator(config.seed, "env")
        memory.rng = generator(config.seed, "memory")
        memory.compress_frames = config.compress_frames

        self.step = 0
        self.nb_updates = 0
        self.nb_episodes = 0  # that have begun
        self.nb_finished_episodes = 0
        self.longest_episode = 0  # in steps, of those that have finished
        self.pace = pace.LONG_RUN.obeying(config)
        self.warm_until = self.pace.nb_steps_warmup
        self.steps_unlearned = 0  # for which no update has been made yet
        self.added_at_update = 0  # the memory's count of transitions, at the latest update
        self.budget = schedules.Budget()
        self.logs = LogRecord()
        self.changes: list[Settings] = []  # each with the "step" at which it was made
        self.remote_epsilon: float | None = None  # of the actor whose steps are being reported
        self.totals = {"loss": 0.0, "mean_q": 0.0}  # summed over all updates
        self.metrics: list[float] | None = None  # of this step's updates

        final_rate = config.final_learning_rate
        final_rate = config.learning_rate if final_rate is None else final_rate
        self._rate_schedule = schedules.Cosine(config.learning_rate, final_rate)
        self._rate = math.nan  # what that schedule last gave
        self._new_metrics: list[float] | None = None
        self.expect_envs(1)

    def train_step(self, collector: Collector, should_stop: ShouldStop) -> None:
        """One step in every env. docs/training-step.md walks through it."""
        windows = collector.prepare()

        # Act and learn. A small network does both in one call into TensorFlow, which saves time.
        if windows is not None and self.can_fuse():
            collector.act(q_values=self.learn(act_on=windows))
        else:
            collector.act()
        # A convolutional network learns here instead, while the envs take their step.
        self.learn_when_due()

        # Store: the actor passes each step on to its episode's writer.
        for env_index, step in collector.observe():
            # Sync: count the step, and copy to the target network if its period has passed.
            if step.is_last:
                self.count_episode(collector.envs.episode_length(env_index))
            self.count_step()
            collector.envs.report(env_index, step, self.step)
            if should_stop():
                break

    def learn(self, act_on: np.ndarray | None = None) -> np.ndarray:
        """Samples, updates, and sets priorities. Returns the Q-values of `act_on`, from before."""
        count = self._updates_per_call
        batch = self.memory.sample(self.config.batch_size, self.beta_step, count)
        self._set_learning_rate()
        adapts = self.nb_updates < _ADAPT_INTERVAL or self.nb_updates % _ADAPT_INTERVAL < count
        if adapts:
            self.learner.online.adapt_to(batch)
        result = self.learner.update(batch, count, act_on)
        if self.explorer is not None:
            self.explorer.update(batch, count, adapts, self.budget.progress(self.step))
        self._count_updates(count, result.metrics)
        self.memory.update(batch, result.errors)
        return result.q_values

    def can_fuse(self) -> bool:
        """Whether an update is due that can share its call with acting."""
        return self.learner.can_fuse and self._is_due()

    def learn_when_due(self) -> None:
        """Each `train_interval` steps earn one update."""
        while self._is_due():
            self.learn()
        self.metrics = self._new_metrics
        self._new_metrics = None

    def count_step(self, needs_warm_up: bool = True) -> None:
        self.step += 1
        is_warm = self.step > self.warm_until or not needs_warm_up
        if is_warm and (self.steps_unlearned or len(self.memory) >= self.config.batch_size):
            self.steps_unlearned += 1
        if self.config.target_update_unit == "steps":
            self._sync_target_at(self.step)

    def count_episode(self, nb_steps: int) -> None:
        self.longest_episode = max(self.longest_episode, nb_steps)
        self.nb_finished_episodes += 1
        if self.config.target_update_unit == "episodes":
            self._sync_target_at(self.nb_finished_episodes)
        self.memory.end_episode(self.learner.errors)

    def next_episode_number(self) -> int:
        self.nb_episodes += 1
        return self.nb_episodes - 1

    def fit_pace(self, nb_steps: int) -> None:
        """Before a run of so many steps. One that goes on within the budget keeps its pace."""
        if self.step + nb_steps <= self.budget.end:
            return
        if self.step or len(self.memory):
            self._set_pace(pace.for_further_run(self.pace, self.step, nb_steps))
        else:
            self._set_pace(pace.for_first_run(nb_steps))
            self.warm_until = self.pace.nb_steps_warmup

    def update_at_every_step(self) -> None:
        """For a run without an env, whose steps are then its updates, unless a setting says so."""
        self._set_pace(pace.without_env(self.pace))

    def expect_envs(self, nb_envs: int) -> None:
        """The updates for one step in every env share a call. Each count compiles a function."""
        can_share = self.learner.can_fuse and self.memory.can_sample_ahead
        nb_updates = math.ceil(nb_envs / self.pace.train_interval)
        self._updates_per_call = nb_updates if can_share else 1

    @property
    def beta_step(self) -> int:
        """The step on the memory's own schedule of beta, which may be stretched over the budget."""
        if self.config.per_beta_steps is not None:
            return self.step
        return round(schedules.Linear(0, self.memory.beta_steps)(self.step, self.budget))

    def get_state(self) -> State:
        return {name: getattr(self, name) for name in _SAVED} | {
            "pace": dataclasses.asdict(self.pace),
            "plan": dataclasses.asdict(self.budget),
            "policy_rng": self.policy_rng.bit_generator.state,
            "env_rng": self.env_rng.bit_generator.state,
        }

    def set_state(self, state: State) -> None:
        for name in _SAVED:
            setattr(self, name, state[name])
        self._set_pace(pace.Pace(**state["pace"]))
        self.budget = schedules.Budget(**state["plan"])
        self.policy_rng.bit_generator.state = state["policy_rng"]
        self.env_rng.bit_generator.state = state["env_rng"]
        self.actor.network_is_untrained = self.nb_updates < _UNTRAINED_UPDATES

    def _set_pace(self, fitted: pace.Pace) -> None:
        self.pace = fitted.obeying(self.config)
        self.writers.multireward_steps = self.pace.multireward_steps

    def _is_due(self) -> bool:
        return self.steps_unlearned >= self._updates_per_call * self.pace.train_interval

    def _set_learning_rate(self) -> None:
        if not self.learner.rate_is_scheduled:
            return
        rate = self._rate_schedule(self.step, self.budget)
        if rate != self._rate:
            self.learner.set_scheduled_rate(rate)
            self._rate = rate

    def _count_updates(self, count: int, metrics: list[float]) -> None:
        loss, *_, mean_q = metrics
        if not math.isfinite(loss):
            raise FloatingPointError(
                f"The loss is {loss} at step {self.step:,}: training diverged. Lower the learning "
                "rate, or scale the rewards and observations, and go on from the last checkpoint."
            )
        self._new_metrics = metrics
        self.nb_updates += count
        self.steps_unlearned -= count * self.pace.train_interval
        self.added_at_update = self.memory.nb_added
        self.actor.network_is_untrained = self.nb_updates < _UNTRAINED_UPDATES
        self.totals["loss"] += count * loss
        self.totals["mean_q"] += count * mean_q

    def _sync_target_at(self, count: int) -> None:
        """`count` is of steps or of episodes, whichever `target_model_update` is in."""
        is_copied = not self.config.soft_update_rate  # otherwise each update moves it a little
        period = self.pace.target_model_update if is_copied else _SUPPORT_INTERVAL
        if count % period:
            return
        if is_copied:
            self.learner.sync_target()
        progress = self.budget.progress(self.step) if self.learner.rate_is_scheduled else 0.0
        rewards_are_new = self.learner.scaler.update_support(progress)
        if rewards_are_new:
            self.budget.restart(self.step)
