"""`NoisyDense`, and the functions inside our `Lambda` layers.

Saved models refer to these by their registered names, so the names must never change.
"""

import contextlib
import math
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any, Literal

import keras
from keras import ops

from rainbow_keras.checks import Real, Whole

Tensor = Any
Noise = Literal["off", "shared", "per_row"]

register = keras.saving.register_keras_serializable(package="rainbow_keras")
_forced: ContextVar[tuple[Noise, dict[int, Tensor]] | None] = ContextVar("noise", default=None)


@contextlib.contextmanager
def noise(mode: Noise, draws: dict[int, Tensor] | None = None) -> Iterator[None]:
    """Sets the noise apart from `training`: exploring needs noise on, and dropout off.

    `draws` holds rows of normal numbers by the id of a layer, which uses them in place of its own.
    """
    token = _forced.set((mode, draws or {}))
    try:
        yield
    finally:
        _forced.reset(token)


@register
class NoisyDense(keras.layers.Layer):
    """A dense layer with learned, factorised Gaussian noise (Fortunato et al., 2018).

    Each call with `training=True` draws fresh noise; other calls use the mean weights.

    Args:
        units: the width of the output.
        activation: as for `keras.layers.Dense`.
        sigma: the noise starts at `sigma / sqrt(fan_in)`.
        use_bias: whether to add a noisy bias.
        seed: fixes the initial weights and the noise.
    """

    def __init__(
        self,
        units: int,
        activation: Any = None,
        sigma: float = 0.5,
        use_bias: bool = True,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.units = Whole()("units", units)
        self.activation = keras.activations.get(activation)
        self.sigma = Real(0)("sigma", sigma)
        self.use_bias = use_bias
        self.seed = seed
        self.seed_generator = keras.random.SeedGenerator(seed)

    def build(self, input_shape: tuple[int, ...]) -> None:
        fan_in = input_shape[-1]
        bound = 1 / math.sqrt(fan_in)
        sigma = keras.initializers.Constant(self.sigma * bound)

        def mean(offset: int) -> Any:
            seed = None if self.seed is None else self.seed + offset
            return keras.initializers.RandomUniform(-bound, bound, seed)

        shape = (fan_in, self.units)
        self.kernel = self.add_weight(shape=shape, initializer=mean(1), name="kernel")
        self.kernel_sigma = self.add_weight(shape=shape, initializer=sigma, name="kernel_sigma")
        if self.use_bias:
            self.bias = self.add_weight(shape=shape[1:], initializer=mean(2), name="bias")
            self.bias_sigma = self.add_weight(shape=shape[1:], initializer=sigma, name="bias_sigma")

    def call(self, inputs: Tensor, training: bool | None = None) -> Tensor:
        mode, draws = _forced.get() or ("shared" if training else "off", {})
        bias = self.bias if self.use_bias else 0.0
        if mode == "off":
            return self.activation(ops.matmul(inputs, self.kernel) + bias)

        fan_in = self.kernel.shape[0]
        normal = self._normal(inputs, mode, draws.get(id(self)))
        factors = ops.sign(normal) * ops.sqrt(ops.abs(normal))
        noise_in, noise_out = factors[..., :fan_in], factors[..., fan_in:]
        if mode == "shared":
            kernel = self.kernel + self.kernel_sigma * noise_in[:, None] * noise_out
            outputs = ops.matmul(inputs, kernel)
        else:  # the same product, without building a kernel for every row
            deviation = ops.matmul(inputs * noise_in, self.kernel_sigma) * noise_out
            outputs = ops.matmul(inputs, self.kernel) + deviation
        if self.use_bias:
            outputs += bias + self.bias_sigma * noise_out
        return self.activation(outputs)

    def _normal(self, inputs: Tensor, mode: Noise, given: Tensor) -> Tensor:
        if given is not None and mode == "shared":
            return ops.cast(given[0], self.compute_dtype)
        if given is not None and given.shape[:-1] == inputs.shape[:-1]:
            return ops.cast(given, self.compute_dtype)
        rows = ops.shape(inputs)[:-1] if mode == "per_row" else ()
        shape = (*rows, sum(self.kernel.shape))
        return keras.random.normal(shape, dtype=self.compute_dtype, seed=self.seed_generator)

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        return (*input_shape[:-1], self.units)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "units": self.units,
            "activation": keras.activations.serialize(self.activation),
            "sigma": self.sigma,
            "use_bias": self.use_bias,
            "seed": self.seed,
        }


@register
def dueling(streams: Tensor, dueling_type: str = "avg") -> Tensor:
    """Q = V + A - baseline(A) (Wang et al., 2016).

    Along axis 1, `streams` holds the value and then each action's advantage. A last axis
    may hold atoms or quantiles.
    """
    value, advantages = streams[:, :1], streams[:, 1:]
    if dueling_type == "naive":
        return value + advantages
    baseline = ops.mean if dueling_type == "avg" else ops.max
    return value + advantages - baseline(advantages, axis=1, keepdims=True)


@register
def expected_value(logits: Tensor, v_min: float, v_max: float) -> Tensor:
    """The mean of each action's C51 distribution: (batch, actions, atoms) to (batch, actions)."""
    return ops.sum(ops.softmax(logits) * ops.linspace(v_min, v_max, logits.shape[-1]), axis=-1)


@register
def quantile_mean(quantiles: Tensor) -> Tensor:
    """The mean of each action's quantiles: (batch, actions, quantiles) to (batch, actions)."""
    return ops.mean(quantiles, axis=-1)
