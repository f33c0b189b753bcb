"""The learner: it owns the target network and the optimizer, and runs update.py on batches."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from keras import ops

from rainbow_keras.backend.compiled import Compiled, Tensor
from rainbow_keras.backend.fused import PASSES, FusedCall, Report
from rainbow_keras.backend.packing import Layout, pack, unpack
from rainbow_keras.learning.optimizer import make_optimizer, metric_functions
from rainbow_keras.learning.q_function import KerasQFunction
from rainbow_keras.learning.targets import Network, target_rule
from rainbow_keras.learning.update import Findings, update
from rainbow_keras.memory.replay import Batch
from rainbow_keras.seeding import draw_seed
from rainbow_keras.settings.groups import OptimizerSettings
from rainbow_keras.transition import Transition


class Learner:
    def __init__(self, online: KerasQFunction, settings: OptimizerSettings) -> None:
        self.online, self.target, self.head = online, online.twin(), online.head
        self.optimizer: Any = None
        self.follows_plan = False  # whether the trainer sets the learning rate
        self.frozen_at_compile: list[int] = []
        self.metrics: dict[str, Callable[[Tensor, Tensor], Tensor]] = {}
        # On a CPU, XLA runs a convolution inside a loop about ten times slower than outside one.
        self.can_loop = not any(len(weight.shape) > 2 for weight in online.model.weights)
        self.sync_target = Compiled(self._move_target, online.jit_compile)
        self._settings, self._target_rule = settings, target_rule(settings)
        self._score = Compiled(self._errors, online.jit_compile)
        # A twin has the same seeds, which would give both networks the same noise.
        for state in self.variables()["random"]:
            state.assign(np.array([draw_seed(online.rng), 0], state.dtype))

    def compile(self, optimizer: Any, metrics: Sequence[Any]) -> None:
        self.metrics = metric_functions(metrics)
        in_float16 = any(layer.compute_dtype == "float16" for layer in self.online.all_layers)
        self.optimizer = make_optimizer(optimizer, self._settings, in_float16)
        self.follows_plan = optimizer is None and self._settings.learning_rate_steps is None
        if not self.optimizer.built:
            self.optimizer.build(self.online.model.trainable_variables)
        self.frozen_at_compile = self.frozen()
        self._planned_rate = float(self.optimizer.learning_rate)
        self._fused = FusedCall(self.online.explore, self._update, self.online.jit_compile)

    def follow_plan(self, rate: float) -> None:
        """Once anything else has set the learning rate, such as a Keras callback, it is theirs."""
        self.follows_plan = float(self.optimizer.learning_rate) == self._planned_rate
        if self.follows_plan:
            self.optimizer.learning_rate = self._planned_rate = float(np.float32(rate))

    def frozen(self) -> list[int]:
        return [i for i, layer in enumerate(self.online.all_layers) if not layer.trainable]

    def freeze(self, places: list[int]) -> None:
        for index, layer in enumerate(self.online.all_layers):  # a model comes before its layers
            layer.trainable = index not in places

    def require_compiled(self) -> None:
        if self.optimizer is None:
            raise RuntimeError("The agent has no optimizer yet. Call compile() before training.")

    @property
    def metrics_names(self) -> list[str]:
        return ["loss", *self.metrics, "mean_q"]

    def update(self, batch: Batch, nb_batches: int = 1, act_on: np.ndarray | None = None) -> Report:
        """An update for each of the batches, and before them any Q-values to act on."""
        online, nb_acting = self.online, 0 if act_on is None else len(act_on)
        rewards = self._rewards_in(batch)
        for head in (online.head, self.target.head):
            head.prepare(rewards)
        acting = [] if act_on is None else online.feeder.arrays(act_on)
        noise = online.noise.draw(nb_acting + PASSES * nb_batches, online.rng)
        report = self._fused(*self._packed(batch, nb_batches), acting, noise, self.head.nb_actions)
        self.head.hear(report.metrics.pop())
        return report

    def adapt_to(self, batch: Batch) -> None:
        """Lets the network measure the scale of its observations."""
        for place, layer in self.online.standardizers.items():
            layer.adapt(self.online.feeder.as_seen(batch.states, place))

    def review(self, progress: float) -> bool:
        """Moves the range of returns if need be. Returns whether the rewards are a surprise."""
        review = self.head.review(progress)
        if review.move is not None:
            self.head.move_range(*review.move)
            # A copied target keeps its unblurred values. An averaged one must share the range.
            if self._settings.target_model_update < 1:
                self.target.head.move_range(*review.move)
        return review.is_surprise

    def errors(self, batch: Batch) -> np.ndarray:
        """As `update` reports them, but without noise and without learning."""
        layout, table, windows = self._packed(batch, 1)
        return self._score(layout, table, *windows)

    def variables(self) -> dict[str, list[Any]]:
        models = (self.online.model, self.target.model)
        weights = {id(weight) for model in models for weight in model.weights}
        others = (v for model in models for v in model.variables if id(v) not in weights)
        return {
            "online": self.online.model.weights,
            "target": self.target.model.weights,
            "random": [v for v in others if "seed_generator" in v.path],  # of noise and dropout
            **self.head.variables(),
        }

    def get_state(self) -> dict[str, Any]:
        groups = self.variables() | {"optimizer": getattr(self.optimizer, "variables", [])}
        values = {name: [v.numpy() for v in group] for name, group in groups.items()}
        return values | {"noise_rng": self.online.rng.bit_generator.state}

    def set_state(self, state: dict[str, Any]) -> None:
        """All but the optimizer's variables, which may be for another optimizer."""
        for name, group in self.variables().items():
            if [tuple(v.shape) for v in group] != [value.shape for value in state[name]]:
                raise ValueError(f"The saved {name} variables belong to another architecture.")
            for variable, value in zip(group, state[name], strict=True):
                variable.assign(value)
        self.online.rng.bit_generator.state = state["noise_rng"]

    def _rewards_in(self, batch: Batch) -> np.ndarray:
        return batch.rewards

    def _packed(self, batch: Batch, nb_batches: int) -> tuple[Layout, np.ndarray, list[np.ndarray]]:
        windows = self.online.feeder.arrays(batch.windows.reshape(-1, *batch.windows.shape[2:]))
        return *pack(batch.transitions, batch.weights, nb_batches), windows

    # Everything below runs while tracing.

    def _update(
        self, batch: Transition, weights: Tensor, noise: list[Tensor]
    ) -> tuple[Tensor, list[Tensor]]:
        found = self._descend(batch, weights, noise)
        if self._settings.target_model_update < 1:
            self._move_target(self._settings.target_model_update)
        choices, steps = self.head.choices, found.steps
        pair = (
            found.targets.q_values[:, None],
            choices.select(found.q_values, steps.action)[:, None],
        )
        values = [metric(*pair) for metric in self.metrics.values()]
        values += [choices.best_value(found.q_values)]
        means = [ops.sum(found.shares * _by_row(each, steps.reward.shape[0])) for each in values]
        return found.errors, [found.loss, *means, self.head.watch(found.targets, steps.reward)]

    def _descend(self, batch: Transition, weights: Tensor, noise: list[Tensor]) -> Findings:
        def run(network: KerasQFunction, states: list[Tensor], training: bool = False) -> Tensor:
            return network.outputs(states, "shared", noise.pop(0), training)

        return update(batch, weights, *self._networks(run), self._target_rule, self.optimizer)

    def _errors(self, layout: Layout, table: Tensor, *windows: Tensor) -> Tensor:
        batch, _ = unpack(layout, table, windows, 0)
        online, target = self._networks(KerasQFunction.outputs)
        prediction = self.head.choices.select(online.run(batch.state), batch.action)
        return self.head.errors_and_losses(prediction, self._target_rule(online, target, batch))[0]

    def _networks(self, run: Callable[..., Tensor]) -> tuple[Network, Network]:
        both = (self.online, self.target)
        online, target = (Network(functools.partial(run, q), q.head, q.network) for q in both)
        return online, target

    def _move_target(self, rate: float = 1.0) -> Tensor:
        for old, new in zip(self.target.model.weights, self.online.model.weights, strict=True):
            old.assign(new if rate == 1 else old + rate * (new - old))
        return ops.zeros(())


def _by_row(values: Tensor, nb_rows: int) -> Tensor:
    """A user's metric may give a value for each row, or one for the batch."""
    return ops.broadcast_to(ops.ravel(ops.cast(values, "float32")), (nb_rows,))
