"""The compiled steps: acting, updating, and copying to the target network.

A call into TensorFlow costs several times a small network's update. So acting and all the updates
that are due share one call, which takes few tensors and returns one.
"""

import functools
import os
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf
from keras import ops
from tensorflow.python.eager import context, execute

from rainbow_keras.config import Config
from rainbow_keras.learning import losses, networks, objective
from rainbow_keras.learning.feeding import Feeder
from rainbow_keras.learning.layers import Noise, Tensor, noise
from rainbow_keras.learning.noise import NoiseLayout
from rainbow_keras.learning.objective import ACTION, DISCOUNT, FORBIDDEN, REWARD, WEIGHT
from rainbow_keras.learning.optimizer import make_optimizer, metric_functions
from rainbow_keras.seeding import draw_seed, generator

Arrays = list[np.ndarray]  # one per model input
_PASSES = 4  # through a network in one update, at most; each gets its own row of noise


class Report(NamedTuple):
    """What a run of updates found."""

    errors: np.ndarray  # per sample and unweighted: the TD error, or a distribution's loss
    metrics: list[float]  # as named by `Learner.metrics_names`
    share_clipped: float  # of C51 targets, those whose mean lay outside the support


class Learner:
    """Owns the online and target networks, and the optimizer."""

    def __init__(self, config: Config, model: keras.Model, feeder: Feeder) -> None:
        if keras.backend.backend() != "tensorflow":
            raise RuntimeError("rainbow_keras needs KERAS_BACKEND=tensorflow.")
        self.config = config
        self.model = model
        self.feeder = feeder
        self.target_model = networks.clone(model)
        self.optimizer: Any = None
        self.metrics: dict[str, Callable[[Tensor, Tensor], Tensor]] = {}
        self.jit_compile = model.supports_jit if config.jit_compile is None else config.jit_compile
        # On a CPU, XLA runs a convolution inside a loop about ten times slower than outside one.
        self.can_loop = not any(len(weight.shape) > 2 for weight in model.weights)
        # oneDNN's convolutions beat XLA's on a batch, but are very slow on a single frame.
        chosen = config.jit_compile is None and os.environ.get("TF_ENABLE_ONEDNN_OPTS") == "1"
        self._gradients_in_onednn = chosen and self.jit_compile and not self.can_loop
        self._online = networks.learned_outputs(model, config)
        self._target = networks.learned_outputs(self.target_model, config)
        self._layouts = {id(each): NoiseLayout(each) for each in (self._online, self._target)}
        self._objective = objective.Objective(config)
        self._compiled: dict[Any, _Compiled] = {}
        # Cloning copies the layers' seeds, which would give both networks the same noise.
        self._rng = generator(config.seed, "noise")
        for state in self._random_states():
            state.assign(np.array([draw_seed(self._rng), 0], state.dtype))

    def compile(self, optimizer: Any, metrics: Sequence[Any]) -> None:
        self.metrics = metric_functions(metrics)
        self.optimizer = make_optimizer(optimizer, self.config)
        if not self.optimizer.built:
            self.optimizer.build(self.model.trainable_variables)
        self._compiled.clear()

    @property
    def metrics_names(self) -> list[str]:
        return ["loss", *self.metrics, "mean_q"]

    def q_values(self, windows: Arrays, explore: bool) -> np.ndarray:
        """Q-values as (batch, nb_actions). Exploring gives each row its own noise."""
        if explore:
            return self._run_noisy(self._explore, windows, len(windows[0]))
        return self._run(self._exploit, windows)

    def distributions(self, windows: Arrays) -> np.ndarray:
        return self._run(self._distributions, windows)

    def update(self, states: Arrays, table: np.ndarray) -> Report:
        """Runs one update per batch.

        `table` is (nb_batches, batch_size, columns). Each array of `states` holds all the states
        along its first axis, and then all the next states.
        """
        flat = self._run_noisy(self._update_all, [table, *states], _PASSES * len(table))
        return self._report(flat, table)

    def errors(self, states: Arrays, table: np.ndarray) -> np.ndarray:
        """The errors of one batch, laid out as for `update`, without noise and without learning."""
        return self._run(self._errors, [table, *states])

    def act_and_update(
        self, windows: Arrays, states: Arrays, table: np.ndarray
    ) -> tuple[np.ndarray, Report]:
        """`q_values` while exploring, then `update`, in one call."""
        nb_rows = len(windows[0]) + _PASSES * len(table)
        flat = self._run_noisy(self._act_and_update, [table, *states, *windows], nb_rows)
        split = len(windows[0]) * self.config.nb_actions
        return flat[:split].reshape(len(windows[0]), -1), self._report(flat[split:], table)

    def sync_target(self) -> None:
        self._run(self._sync_target, [])

    def get_state(self) -> dict[str, Any]:
        values = {name: [v.numpy() for v in group] for name, group in self._variables().items()}
        return values | {"noise_rng": self._rng.bit_generator.state}

    def set_state(self, state: dict[str, Any]) -> None:
        for name, group in self._variables().items():
            if [tuple(v.shape) for v in group] != [value.shape for value in state[name]]:
                raise ValueError(
                    f"The saved {name} variables belong to another architecture than this one."
                )
            for variable, value in zip(group, state[name], strict=True):
                variable.assign(value)
        self._rng.bit_generator.state = state.get("noise_rng", self._rng.bit_generator.state)

    def _variables(self) -> dict[str, list[Any]]:
        return {
            "online": self.model.weights,
            "target": self.target_model.weights,
            "optimizer": [] if self.optimizer is None else self.optimizer.variables,
            "random": self._random_states(),
        }

    def _random_states(self) -> list[Any]:
        """The seed generators of noise and dropout: variables, but not weights."""
        models = (self.model, self.target_model)
        weights = {id(weight) for model in models for weight in model.weights}
        variables = (v for model in models for v in model.variables if id(v) not in weights)
        return [v for v in variables if "seed_generator" in v.path]

    def _run(self, function: Callable[..., Tensor], arrays: Arrays, *constants: Any) -> np.ndarray:
        key = (function.__name__, *[(array.shape, array.dtype) for array in arrays])
        if key not in self._compiled:
            bound = functools.partial(function, *constants)
            in_onednn = self._gradients_in_onednn and function == self._update_all
            self._compiled[key] = _Compiled(bound, arrays, self.jit_compile and not in_onednn)
        return self._compiled[key](arrays)

    def _run_noisy(
        self, function: Callable[..., Tensor], arrays: Arrays, nb_rows: int
    ) -> np.ndarray:
        """The function's first argument is rows of noise, or None if no layer takes any."""
        layout = self._layouts[id(self._online)]
        if not layout.width:
            return self._run(function, arrays, None)
        return self._run(function, [layout.draw(nb_rows, self._rng), *arrays])

    def _report(self, flat: np.ndarray, table: np.ndarray) -> Report:
        nb_batches, batch_size = table.shape[:2]
        rows = flat.reshape(nb_batches, -1)
        summary = rows[0, batch_size:] if nb_batches == 1 else rows[:, batch_size:].mean(axis=0)
        *metrics, share_clipped = summary.tolist()
        return Report(rows[:, :batch_size].ravel(), metrics, share_clipped)

    # Everything below runs while tracing.

    def _forward(
        self,
        network: keras.Model,
        parts: Sequence[Tensor],
        mode: Noise,
        draws: Tensor = None,
        training: bool = False,
    ) -> Tensor:
        with noise(mode, None if draws is None else self._layouts[id(network)].share_out(draws)):
            outputs = network(self.feeder.tensors(list(parts)), training=training)
        return ops.cast(keras.tree.flatten(outputs)[0], "float32")

    def _exploit(self, *windows: Tensor) -> Tensor:
        return self._objective.q_values(self._forward(self._online, windows, "off"))

    def _explore(self, draws: Tensor, *windows: Tensor) -> Tensor:
        return self._objective.q_values(self._forward(self._online, windows, "per_row", draws))

    def _distributions(self, *windows: Tensor) -> Tensor:
        outputs = self._forward(self._online, windows, "off")
        return ops.softmax(outputs) if self.config.enable_c51 else outputs

    def _errors(self, table: Tensor, *states: Tensor) -> Tensor:
        now, later = ([ops.split(part, 2)[when] for part in states] for when in (0, 1))
        online = functools.partial(self._forward, self._online, mode="off")
        target = functools.partial(self._forward, self._target, mode="off")
        targets = self._objective.targets(online, target, now, later, table[0])
        return self._objective.errors_and_losses(online(now), targets, table[0])[0]

    def _act_and_update(self, draws: Tensor, table: Tensor, *parts: Tensor) -> Tensor:
        states, windows = parts[: len(parts) // 2], parts[len(parts) // 2 :]
        q_values = ops.ravel(self._explore(_rows(draws, 0, windows[0].shape[0]), *windows))
        for_updates = _rows(draws, windows[0].shape[0], _PASSES * table.shape[0])
        return ops.concatenate([q_values, self._update_all(for_updates, table, *states)])

    def _update_all(self, draws: Tensor, table: Tensor, *states: Tensor) -> Tensor:
        nb_batches, batch_size = table.shape[:2]
        pairs = [ops.reshape(s, (2, nb_batches, batch_size, *s.shape[1:])) for s in states]

        def update(index: Any) -> Tensor:
            now, later = ([pair[when, index] for pair in pairs] for when in (0, 1))
            return self._update(now, later, table[index], _rows(draws, _PASSES * index, _PASSES))

        if nb_batches == 1:
            return update(0)
        indices = tf.range(nb_batches)
        return ops.ravel(
            tf.map_fn(update, indices, fn_output_signature=tf.float32, parallel_iterations=1)
        )

    def _update(
        self, states: list[Tensor], next_states: list[Tensor], table: Tensor, draws: Tensor
    ) -> Tensor:
        """One gradient step. Returns the errors, the metrics and the clipped share, end to end."""
        config = self.config
        passes = iter(range(_PASSES))

        def forward(network: keras.Model, parts: list[Tensor], training: bool = False) -> Tensor:
            return self._forward(network, parts, "shared", _rows(draws, next(passes), 1), training)

        online, target = (functools.partial(forward, n) for n in (self._online, self._target))
        targets = self._objective.targets(online, target, states, next_states, table)
        with tf.GradientTape() as tape:
            outputs = online(states, training=True)
            errors, per_sample = self._objective.errors_and_losses(outputs, targets, table)
            loss = ops.mean(table[:, WEIGHT] * per_sample) + sum(self._online.losses)
        self._descend(tape.gradient(loss, self.model.trainable_variables))
        if config.target_model_update < 1:
            self._sync_target(config.target_model_update)

        q_values = self._objective.q_values(outputs)
        taken = losses.select(q_values, objective.actions(table))
        pair = (targets.q_values[:, None], taken[:, None])
        summary = [
            loss,
            *(ops.mean(metric(*pair)) for metric in self.metrics.values()),
            ops.mean(ops.max(q_values, axis=1)),
            self._objective.share_clipped(targets),
        ]
        return ops.concatenate([errors, ops.stack(summary)])

    def _descend(self, gradients: list[Tensor]) -> None:
        def apply(gradients: list[Tensor]) -> None:
            self.optimizer.apply(gradients, self.model.trainable_variables)

        # The optimizer's many small steps are fastest in XLA, wherever the gradients came from.
        (_traced(apply, True) if self._gradients_in_onednn else apply)(gradients)

    def _sync_target(self, rate: float = 1.0) -> Tensor:
        for target, online in zip(self.target_model.weights, self.model.weights, strict=True):
            target.assign(online if rate == 1 else target + rate * (online - target))
        return ops.zeros(())


class _Compiled:
    """A function traced for one set of shapes, from arrays to an array.

    TensorFlow's public call checks the signature and rebuilds its options each time, which takes
    as long as a small update. So this uses the private call beneath it, and requirements.txt caps
    TensorFlow at a version that has it.
    """

    def __init__(self, function: Callable[..., Tensor], like: Arrays, jit_compile: bool) -> None:
        specs = [tf.TensorSpec(array.shape, array.dtype) for array in like]
        self._function = _traced(function, jit_compile).get_concrete_function(*specs)
        self._name, self._variables = self._function.name, self._function.captured_inputs
        self._context = context.context()
        options = self._context.function_call_options.as_attrs()  # for the graph optimizer
        self._options = () if jit_compile else sum(options.items(), ())

    def __call__(self, arrays: Arrays) -> np.ndarray:
        # Naming no device leaves the arrays on the host, and is five times as fast as naming "".
        inputs = [tf.__internal__.EagerTensor(array, None) for array in arrays] + self._variables
        (output,) = execute.quick_execute(self._name, 1, inputs, self._options, self._context)
        return output.numpy()


def _traced(function: Callable[..., Any], jit_compile: bool) -> Any:
    if jit_compile:
        _mute_xla_notice()
    # A new Python function each time, or other agents' traces count as retraces.
    return tf.function(lambda *x: function(*x), jit_compile=jit_compile, autograph=False)


def _rows(draws: Tensor, start: Any, count: int) -> Tensor:
    return None if draws is None else tf.slice(draws, [start, 0], [count, draws.shape[1]])


def pack_table(batch: Any, nb_batches: int, nb_actions: int) -> np.ndarray:
    """A memory's batch as the table that `Learner.update` takes."""
    table = np.zeros((len(batch.actions), FORBIDDEN + nb_actions), np.float32)
    table[:, ACTION] = batch.actions
    table[:, REWARD] = batch.rewards
    table[:, DISCOUNT] = batch.discounts
    table[:, WEIGHT] = batch.weights
    if batch.forbidden is not None:
        table[:, FORBIDDEN:] = batch.forbidden
    return table.reshape(nb_batches, -1, table.shape[1])


@functools.cache
def _mute_xla_notice() -> None:
    """TensorFlow 2.20 announces its first XLA compilation at any log level, so have one unheard."""
    if not (tf.__version__.startswith("2.20.") and os.environ.get("TF_CPP_MIN_LOG_LEVEL") == "3"):
        return
    standard_error = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            tf.function(ops.square, jit_compile=True, autograph=False)(tf.ones(()))
    finally:
        os.dup2(standard_error, 2)
        os.close(standard_error)
