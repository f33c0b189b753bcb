"""An actor that also learns: it fills the memory, and runs updates as they fall due."""

import math
import warnings
from typing import Any

import numpy as np

from rainbow_keras.actor import Actor, Decision, Mask
from rainbow_keras.learning.learner import Learner, Report, pack_table
from rainbow_keras.memory.n_step import EpisodeWriter
from rainbow_keras.memory.replay import Batch, ReplayMemory
from rainbow_keras.observations import Codec
from rainbow_keras.seeding import generator

_COUNTERS = ("step", "nb_episodes", "nb_updates", "warm_until", "_steps_unlearned")
_CLIPPING_LIMIT = 0.05  # of C51 targets, averaged over about a hundred calls


class Trainer(Actor):
    """Updates that a step earns run when the agent next acts, in the same TensorFlow call."""

    def __init__(self, learner: Learner, codec: Codec, policy: Any, memory: ReplayMemory) -> None:
        self._writers: dict[int, EpisodeWriter] = {}
        super().__init__(learner, codec, policy)
        self.memory = memory
        self.policy_rng = generator(self.config.seed, "policy")
        self.env_rng = generator(self.config.seed, "env")
        self.nb_episodes = 0  # begun
        self.nb_finished_episodes = 0
        self.nb_updates = 0
        self.warm_until = self.config.nb_steps_warmup
        self.totals = {"loss": 0.0, "mean_q": 0.0}  # summed over all updates
        self._steps_unlearned = 0
        self._metrics: list[float] | None = None
        self._share_clipped: float | None = 0.0  # None once the warning has been given

    def open_lanes(self, nb_lanes: int) -> None:
        """Ends the episodes under way, and gets ready for this many envs."""
        for lane in list(self._writers):
            self._close(lane)
        self._make_lanes(nb_lanes)

    def begin(self, lane: int, observation: Any, mask: Mask) -> None:
        config = self.config
        if mask is not None and config.enable_munchausen:
            raise ValueError(
                "Munchausen targets need the policy in the state acted from, and replay keeps no "
                "action_mask for that state. With masks, set enable_munchausen=False."
            )
        super().begin(lane, observation, mask)
        assert self._windows is not None
        self._writers[lane] = EpisodeWriter(
            self.memory,
            self._windows[lane, -1, ...],
            config.window_length,
            config.multireward_steps,
            config.gamma,
        )

    def act(self, lanes: list[int]) -> list[int]:
        self._metrics = None
        return super().act(lanes)

    def catch_up(self) -> None:
        while self._is_due():
            batch, states, table = self._sample()
            self._learn_from(batch, self.learner.update(states, table))

    def end(self, lane: int) -> None:
        if self._close(lane):
            self.nb_finished_episodes += 1
            self._sync_target_at("episodes", self.nb_finished_episodes)
            self.memory.end_episode(lambda batch: self.learner.errors(*self._inputs(batch, 1)))

    def count_step(self) -> list[float]:
        self.step += 1
        if self.step > self.warm_until and len(self.memory) >= self.config.batch_size:
            self._steps_unlearned += 1
        self._sync_target_at("steps", self.step)
        return self._metrics or self.no_metrics()

    def logged_step(self, nb_episode_steps: int) -> int:
        return self.step

    def get_state(self) -> dict[str, Any]:
        return {name.lstrip("_"): getattr(self, name) for name in _COUNTERS} | {
            "nb_finished_episodes": self.nb_finished_episodes,
            "totals": self.totals,
            "policy_rng": self.policy_rng.bit_generator.state,
            "env_rng": self.env_rng.bit_generator.state,
        }

    def set_state(self, state: dict[str, Any]) -> None:
        for name in _COUNTERS:
            setattr(self, name, state[name.lstrip("_")])
        self.nb_finished_episodes = state.get("nb_finished_episodes", self.nb_episodes)
        self.totals = dict(state["totals"])
        self.policy_rng.bit_generator.state = state["policy_rng"]
        self.env_rng.bit_generator.state = state["env_rng"]

    def warm_up_again(self) -> None:
        """For a run that goes on with an empty memory."""
        self.warm_until = self.step + self.config.nb_steps_warmup
        self._steps_unlearned = 0

    def _close(self, lane: int) -> bool:
        """Stores the rest of the lane's episode. Returns whether it had any steps."""
        super().end(lane)
        writer = self._writers.pop(lane, None)
        if writer is not None:
            writer.close()
        return writer is not None and not writer.is_empty

    def _sync_target_at(self, unit: str, count: int) -> None:
        period = self.config.target_model_update
        if period >= 1 and count % period == 0 and unit == self.config.target_update_unit:
            self.learner.sync_target()

    def _make_lanes(self, nb_lanes: int) -> None:
        super()._make_lanes(nb_lanes)
        # Fixed for a number of envs, because each new count would compile a new function.
        per_round = math.ceil(nb_lanes / self.config.train_interval)
        self._updates_per_call = per_round if self.learner.can_loop else 1

    def _q_values(self, windows: list[np.ndarray]) -> np.ndarray:
        # A convolution's update gets its own call, which `catch_up` makes as the env steps.
        if not (self._is_due() and self.learner.can_loop):
            return self.learner.q_values(windows, explore=True)
        batch, states, table = self._sample()
        q_values, report = self.learner.act_and_update(windows, states, table)
        self._learn_from(batch, report)
        return q_values

    def _conclude(self, lane: int, decision: Decision, terminal: bool) -> None:
        self._writers[lane].append(
            decision.action, decision.reward, decision.frame, terminal, self._masks[lane]
        )
        super()._conclude(lane, decision, terminal)

    def _is_due(self) -> bool:
        return self._steps_unlearned >= self._updates_per_call * self.config.train_interval

    def _sample(self) -> tuple[Batch, list[np.ndarray], np.ndarray]:
        count = self._updates_per_call
        batch = self.memory.sample(self.config.batch_size, self.step, count)
        return batch, *self._inputs(batch, count)

    def _inputs(self, batch: Batch, nb_batches: int) -> tuple[list[np.ndarray], np.ndarray]:
        windows = batch.windows.reshape(-1, *batch.windows.shape[2:])
        states = self.learner.feeder.arrays(self.codec, windows)
        return states, pack_table(batch, nb_batches, self.config.nb_actions)

    def _learn_from(self, batch: Batch, report: Report) -> None:
        loss, *_, mean_q = report.metrics
        if not math.isfinite(loss):
            raise FloatingPointError(
                f"The loss is {loss} at step {self.step:,}: training diverged. Lower the learning "
                "rate, or scale the rewards and observations, and go on from the last checkpoint."
            )
        count = self._updates_per_call
        self.memory.update(batch, report.errors)
        self._steps_unlearned -= count * self.config.train_interval
        self.nb_updates += count
        self.totals["loss"] += count * loss
        self.totals["mean_q"] += count * mean_q
        self._metrics = report.metrics
        self._watch_clipping(report.share_clipped)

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
