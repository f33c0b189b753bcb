"""The learner: it owns the target network and the optimizer, and descends the loss on batches."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence

import keras
import numpy as np
from keras import ops

from rainbow_keras.backend import Tensor
from rainbow_keras.backend.compiled import Compiled, GradientTape, descend
from rainbow_keras.backend.fused import FusedCall, UpdateResult
from rainbow_keras.backend.packing import Layout, pack, unpack
from rainbow_keras.learning.loss import Loss, LossInput, LossOutput
from rainbow_keras.learning.optimizer import Metric, make_optimizer, metric_functions
from rainbow_keras.learning.q_network import QNetwork
from rainbow_keras.learning.scaling import make_scaler
from rainbow_keras.learning.targets import Network
from rainbow_keras.memory.replay import Batch
from rainbow_keras.networks import assign
from rainbow_keras.networks.augmentation import augmentation
from rainbow_keras.seeding import draw_seed
from rainbow_keras.settings import Config
from rainbow_keras.transition import Transition
from rainbow_keras.type_aliases import State


class Learner:
    def __init__(self, online: QNetwork, config: Config, loss: Loss) -> None:
        self.online = online
        self.loss = loss
        self.target = online.clone()
        self.scaler = make_scaler(online.head.scale, self.target.head.scale, config)
        self.optimizer: keras.Optimizer | None = None
        self.metrics: dict[str, Metric] = {}
        self.rate_is_scheduled = False  # whether the trainer sets the learning rate
        self.frozen_at_compile: list[int] = []
        # On a CPU, XLA runs a convolution inside a loop about ten times slower than outside one.
        has_convolutions = any(len(weight.shape) > 2 for weight in online.model.weights)
        self.can_fuse = online.batches.are_small and not has_convolutions
        self.sync_target = Compiled(self._move_target, online.jit_compile)
        self._config = config
        self._compiled_errors = Compiled(self._errors, online.jit_compile)
        # A clone has the same seeds, which would give both networks the same noise.
        for seed in self._variables()["random"]:
            seed.assign(np.array([draw_seed(online.rng), 0], seed.dtype))

    def compile(self, optimizer: keras.Optimizer | str | None, metrics: Sequence[object]) -> None:
        online = self.online
        self.metrics = metric_functions(metrics)
        in_float16 = any(layer.compute_dtype == "float16" for layer in online.all_layers)
        self.optimizer = make_optimizer(optimizer, self._config, in_float16)
        self.rate_is_scheduled = optimizer is None and self._config.learning_rate_steps is None
        if not self.optimizer.built:
            self.optimizer.build(online.model.trainable_variables)
        self.frozen_at_compile = self.frozen_layers()
        self._scheduled_rate = float(self.optimizer.learning_rate)
        self._calls: dict[Loss, FusedCall] = {}
        self._fused = self._call_for(self.loss)

    @contextlib.contextmanager
    def using(self, loss: Loss) -> Iterator[None]:
        """Meanwhile, updates descend another loss."""
        usual = self._fused
        self._fused = self._call_for(loss)
        try:
            yield
        finally:
            self._fused = usual

    def require_compiled(self) -> None:
        if self.optimizer is None:
            raise RuntimeError("The agent has no optimizer yet. Call compile() before training.")

    def set_scheduled_rate(self, rate: float) -> None:
        """Once anything else has set the learning rate, such as a Keras callback, it is theirs."""
        assert self.optimizer is not None
        self.rate_is_scheduled = float(self.optimizer.learning_rate) == self._scheduled_rate
        if self.rate_is_scheduled:
            self._scheduled_rate = float(np.float32(rate))
            assign(self.optimizer.learning_rate, self._scheduled_rate)

    @property
    def metrics_names(self) -> list[str]:
        return ["loss", *self.metrics, "mean_q"]

    def update(
        self, batch: Batch, nb_batches: int = 1, act_on: np.ndarray | None = None
    ) -> UpdateResult:
        """An update for each of the batches, and before them, the Q-values of `act_on`."""
        online = self.online
        online.before_update(batch)
        self.scaler.before_update(online.batches.rewards(batch))
        transitions, windows = online.batches.arrays(batch)
        layout, table = pack(transitions, batch.weights, nb_batches)
        acting = [] if act_on is None else online.feeder.arrays(act_on)
        noise = online.noise.draw(FusedCall.nb_noise_rows(acting, nb_batches), online.rng)
        result = self._fused(layout, table, windows, acting, noise, self._config.nb_actions)
        self.scaler.check_clipping(result.metrics.pop())
        return result

    def errors(self, batch: Batch) -> np.ndarray:
        """As `update` reports them, but without noise and without learning."""
        transitions, windows = self.online.batches.arrays(batch)
        return self._compiled_errors(*pack(transitions, batch.weights, 1), *windows)

    def frozen_layers(self) -> list[int]:
        """The places in `all_layers` of those that are not trainable."""
        return [i for i, layer in enumerate(self.online.all_layers) if not layer.trainable]

    def freeze(self, places: list[int]) -> None:
        for index, layer in enumerate(self.online.all_layers):  # a model comes before its layers
            layer.trainable = index not in places

    def get_state(self) -> State:
        groups = self._variables() | {"optimizer": getattr(self.optimizer, "variables", [])}
        state: State = {name: [v.numpy() for v in group] for name, group in groups.items()}
        state["scaler"] = self.scaler.get_state()
        state["noise_rng"] = self.online.rng.bit_generator.state
        return state

    def set_state(self, state: State) -> None:
        """All but the optimizer's variables, which may be for another optimizer."""
        for name, group in self._variables().items():
            if [tuple(v.shape) for v in group] != [value.shape for value in state[name]]:
                raise ValueError(f"The saved {name} variables belong to another architecture.")
            for variable, value in zip(group, state[name], strict=True):
                variable.assign(value)
        self.scaler.set_state(state["scaler"])
        self.online.rng.bit_generator.state = state["noise_rng"]

    def _call_for(self, loss: Loss) -> FusedCall:
        online = self.online
        update = functools.partial(self._update, loss)
        call = FusedCall(online.noisy_q_values, update, online.jit_compile)
        return self._calls.setdefault(loss, call)

    def _variables(self) -> dict[str, list[keras.Variable]]:
        models = (self.online.model, self.target.model)
        weights = {id(weight) for model in models for weight in model.weights}
        others = (v for model in models for v in model.variables if id(v) not in weights)
        return {
            "online": self.online.model.weights,
            "target": self.target.model.weights,
            "random": [v for v in others if "seed_generator" in v.path],  # of noise and dropout
        }

    # Everything below runs while tracing.

    def _update(
        self, loss: Loss, batch: Transition, weights: Tensor, noise: Iterator[Tensor]
    ) -> tuple[Tensor, list[Tensor]]:
        """One step down the gradient. Returns the errors and the metrics."""

        def run(network: QNetwork, states: list[Tensor], training: bool = False) -> Tensor:
            # Once the rows of noise are used up, the noisy layers draw their own.
            return network.outputs(states, "shared", next(noise, None), training)

        with GradientTape() as tape, augmentation():
            inputs = self._loss_input(run, batch, weights)
            output = loss(inputs)
        descend(tape, output.loss, self.online.trained_model.trainable_variables, self.optimizer)

        if self._config.soft_update_rate:
            self._move_target(self._config.soft_update_rate)
        share_clipped = self.scaler.update_statistics(output.targets, inputs.batch.reward)
        metrics = [*self._metrics(inputs, output), share_clipped]
        return self.online.batches.priorities(output.errors, batch), metrics

    def _errors(self, layout: Layout, table: Tensor, *windows: Tensor) -> Tensor:
        def run(network: QNetwork, states: list[Tensor], training: bool = False) -> Tensor:
            return network.outputs(states)

        batch, weights = unpack(layout, table, windows, 0)
        output = self.loss(self._loss_input(run, batch, weights))
        return self.online.batches.priorities(output.errors, batch)

    def _loss_input(
        self, run: Callable[..., Tensor], batch: Transition, weights: Tensor
    ) -> LossInput:
        def for_the_loss(network: QNetwork) -> Network:
            model = network.trained_model
            return Network(functools.partial(run, network), network.head, lambda: model.losses)

        online, target = map(for_the_loss, (self.online, self.target))
        return self.online.batches.loss_input(online, target, batch, weights)

    def _metrics(self, inputs: LossInput, output: LossOutput) -> list[Tensor]:
        """A value for each of `metrics_names`."""
        action_values = self.online.head.action_values
        y_true = output.targets.q_values[:, None]
        y_pred = action_values.select(output.q_values, inputs.batch.action)[:, None]
        values = [metric(y_true, y_pred) for metric in self.metrics.values()]
        values.append(action_values.best_value(output.q_values))
        # A user's metric may give a value for each row, or one for the batch.
        means = [ops.sum(inputs.shares * ops.ravel(ops.cast(each, "float32"))) for each in values]
        return [output.loss, *means]

    def _move_target(self, rate: float = 1.0) -> Tensor:
        for old, new in zip(self.target.model.weights, self.online.model.weights, strict=True):
            old.assign(new if rate == 1 else old + rate * (new - old))
        return ops.zeros(())
