"""The learner: from a batch to a gradient step, and to each transition's error."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from keras import ops

from rainbow_keras.learning.compiled import Compiled, differentiate, in_turn
from rainbow_keras.learning.double_dqn import Network, targets
from rainbow_keras.learning.heads.scalar import select
from rainbow_keras.learning.optimizer import make_optimizer, metric_functions
from rainbow_keras.learning.packing import Transitions, pack, unpack
from rainbow_keras.learning.q_function import KerasQFunction
from rainbow_keras.learning.return_scale import ReturnScale, first_ends
from rainbow_keras.memory.replay import Batch
from rainbow_keras.networks import Tensor
from rainbow_keras.networks.q_network import clone
from rainbow_keras.networks.return_range import UNSET
from rainbow_keras.seeding import draw_seed

_PASSES = 4  # through a network in one update, at most; each gets its own row of noise


class Report(NamedTuple):
    """What a run of updates found."""

    errors: np.ndarray  # per sample and unweighted: the TD error, or a distribution's loss
    metrics: list[float]  # as named by `Learner.metrics_names`
    share_clipped: float  # of C51 targets, those whose mean lay outside the support
    q_values: np.ndarray  # of the windows to act on, from before the updates


class Learner:
    """Owns the target network and the optimizer, and trains the online network."""

    def __init__(self, online: KerasQFunction) -> None:
        self.online, self.head, self.config = online, online.head, online.head.config
        self.target = KerasQFunction(clone(online.model), online.head, online.feeder)
        self.optimizer: Any = None
        self.follows_plan = False  # whether the trainer sets the learning rate
        self.metrics: dict[str, Callable[[Tensor, Tensor], Tensor]] = {}
        # On a CPU, XLA runs a convolution inside a loop about ten times slower than outside one.
        self.can_loop = not any(len(weight.shape) > 2 for weight in online.model.weights)
        self.sync_target = Compiled(self._move_target, online.jit_compile)
        self._scale = ReturnScale() if self.config.scale_returns else None
        self._awaits_reward = self.config.scale_returns
        self._score = Compiled(self._errors, online.jit_compile)
        # Cloning copies the layers' seeds, which would give both networks the same noise.
        for state in self._random_states():
            state.assign(np.array([draw_seed(online.rng), 0], state.dtype))

    def compile(self, optimizer: Any, metrics: Sequence[Any]) -> None:
        self.metrics = metric_functions(metrics)
        in_float16 = any(layer.compute_dtype == "float16" for layer in self.online.all_layers)
        self.optimizer = make_optimizer(optimizer, self.config, in_float16)
        self.follows_plan = optimizer is None and self.config.learning_rate_steps is None
        if not self.optimizer.built:
            self.optimizer.build(self.online.model.trainable_variables)
        self._run = self.online.for_training(self._update_all)

    def require_compiled(self) -> None:
        if self.optimizer is None:
            raise RuntimeError("The agent has no optimizer yet. Call compile() before training.")

    @property
    def metrics_names(self) -> list[str]:
        return ["loss", *self.metrics, "mean_q"]

    def update(self, batch: Batch, nb_batches: int = 1, act_on: np.ndarray | None = None) -> Report:
        """A gradient step for each of the batches, in one call: a call costs more than a step."""
        if self._awaits_reward and batch.rewards.any():
            self._set_first_range(batch.rewards)
        windows = [] if act_on is None else self.online.feeder.arrays(act_on)
        nb_acting, size = len(windows[0]) if windows else 0, len(batch.actions) // nb_batches
        draws = self.online.noise.draw(nb_acting + _PASSES * nb_batches, self.online.rng)
        flat = self._run(draws, *self._arrays(batch, nb_batches), *windows)
        split = nb_acting * self.config.nb_actions
        q_values = flat[:split].reshape(-1, self.config.nb_actions)
        rows = flat[split:].reshape(nb_batches, -1)
        summary = rows[0, size:] if nb_batches == 1 else rows[:, size:].mean(axis=0)
        *metrics, share_clipped = summary.tolist()
        return Report(rows[:, :size].ravel(), metrics, share_clipped, q_values)

    def review_scale(self) -> None:
        """Best just after a sync, which leaves the target network with the values it learned."""
        if self._scale is not None:
            ends = self._scale.review(self.head.return_range.ends.numpy())
            if ends is not None:
                self.head.move_range(ends, self.online.model)

    def errors(self, batch: Batch) -> np.ndarray:
        """As `update` reports them, but without noise and without learning."""
        return self._score(*self._arrays(batch, 1))

    def get_state(self) -> dict[str, Any]:
        values = {name: [v.numpy() for v in group] for name, group in self._variables().items()}
        return values | {"noise_rng": self.online.rng.bit_generator.state}

    def set_state(self, state: dict[str, Any]) -> None:
        """All but the optimizer's variables, which may be for another optimizer."""
        for name, group in self._variables().items():
            if name == "optimizer":
                continue
            if [tuple(v.shape) for v in group] != [value.shape for value in state[name]]:
                raise ValueError(
                    f"The saved {name} variables belong to another architecture than this one."
                )
            for variable, value in zip(group, state[name], strict=True):
                variable.assign(value)
        if "noise_rng" in state:
            self.online.rng.bit_generator.state = state["noise_rng"]

    def _set_first_range(self, rewards: np.ndarray) -> None:
        self._awaits_reward = False
        if np.array_equal(self.head.return_range.ends.numpy(), UNSET):
            for network in (self.online, self.target):
                network.head.return_range.ends.assign(first_ends(rewards))
                # Dense rewards soon outgrow this range. Sparse ones do not, and a first guess in
                # its middle would make standing still look better than reaching the goal.
                if np.mean(rewards == 0) > 0.5:
                    network.head.start_at_zero(network.model)

    def _variables(self) -> dict[str, list[Any]]:
        return {
            "online": self.online.model.weights,
            "target": self.target.model.weights,
            "optimizer": [] if self.optimizer is None else self.optimizer.variables,
            "random": self._random_states(),
        } | ({} if self._scale is None else {"return_scale": self._scale.variables})

    def _random_states(self) -> list[Any]:
        """The seed generators of noise and dropout: variables, but not weights."""
        models = (self.online.model, self.target.model)
        weights = {id(weight) for model in models for weight in model.weights}
        variables = (v for model in models for v in model.variables if id(v) not in weights)
        return [v for v in variables if "seed_generator" in v.path]

    def _arrays(self, batch: Batch, nb_batches: int) -> list[np.ndarray]:
        windows = batch.windows.reshape(-1, *batch.windows.shape[2:])
        table = pack(batch, nb_batches, self.config.nb_actions)
        return [table, *self.online.feeder.arrays(windows)]

    # Everything below runs while tracing.

    def _update_all(self, draws: Tensor, table: Tensor, *arrays: Tensor) -> Tensor:
        nb_inputs = len(self.online.model.inputs)
        windows, act_on, results = arrays[:nb_inputs], arrays[nb_inputs:], []
        first = act_on[0].shape[0] if act_on else 0  # the rows of noise before it are for acting
        if act_on:
            rows = None if draws is None else draws[:first]
            results = [self.online.q(act_on, "per_row", rows, quick=True)]

        def update(index: Any) -> Tensor:
            start = first + _PASSES * index
            rows = [None if draws is None else draws[start + i] for i in range(_PASSES)]
            return self._update(unpack(table, windows, index), rows)

        return ops.concatenate([ops.ravel(x) for x in (*results, in_turn(update, table.shape[0]))])

    def _update(self, batch: Transitions, noise_rows: list[Tensor]) -> Tensor:
        """One gradient step. Returns the errors, the metrics and the clipped share, end to end."""

        def run(network: KerasQFunction, states: list[Tensor], training: bool = False) -> Tensor:
            row = noise_rows.pop(0)
            draws = None if row is None else row[None]
            return network.outputs(states, "shared", draws, training, quick=True)

        both = (self.online, self.target)
        online, target = (Network(functools.partial(run, each), each.head) for each in both)
        found = targets(online, target, batch)
        target_q, wanted = found.q_values, self.head.targets(found.returns, found.probabilities)
        if self._scale is not None:
            self._scale.watch(found, batch.discounts)

        def weighted_loss() -> tuple[Tensor, ...]:
            outputs = run(self.online, batch.states, training=True)
            errors, losses = self.head.errors_and_losses(select(outputs, batch.actions), wanted)
            loss = ops.mean(batch.weights * losses) + sum(self.online.network.losses)
            return self.optimizer.scale_loss(loss), loss, errors, self.head.q_values(outputs)

        variables = self.online.model.trainable_variables
        gradients, (_, loss, errors, q_values) = differentiate(weighted_loss, variables)
        self.optimizer.apply(gradients, variables)
        if self.config.target_model_update < 1:
            self._move_target(self.config.target_model_update)

        pair = (target_q[:, None], select(q_values, batch.actions)[:, None])
        metrics = [ops.mean(metric(*pair)) for metric in self.metrics.values()]
        mean_q, clipped = ops.mean(ops.max(q_values, axis=1)), self.head.share_clipped(target_q)
        return ops.concatenate([errors, ops.stack([loss, *metrics, mean_q, clipped])])

    def _errors(self, table: Tensor, *windows: Tensor) -> Tensor:
        batch = unpack(table, windows, 0)
        online, target = (Network(n.outputs, n.head) for n in (self.online, self.target))
        found = targets(online, target, batch)
        wanted = self.head.targets(found.returns, found.probabilities)
        taken = select(self.online.outputs(batch.states), batch.actions)
        return self.head.errors_and_losses(taken, wanted)[0]

    def _move_target(self, rate: float = 1.0) -> Tensor:
        for old, new in zip(self.target.model.weights, self.online.model.weights, strict=True):
            old.assign(new if rate == 1 else old + rate * (new - old))
        return ops.zeros(())
