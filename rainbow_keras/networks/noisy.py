"""Noisy layers, which explore by perturbing their own weights (Fortunato et al., 2018)."""

import contextlib
import math
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any, Literal

import keras
import numpy as np
from keras import ops

from rainbow_keras.checks import Real, Whole
from rainbow_keras.networks import Tensor, register

Noise = Literal["off", "shared", "per_row"]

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


def forced_noise(layer: Any, otherwise: Noise = "off") -> tuple[Noise, Tensor]:
    """The mode that `noise` has set, and the layer's draws, if there are any."""
    mode, draws = _forced.get() or (otherwise, {})
    return mode, draws.get(id(layer))


@register
class NoisyDense(keras.layers.Layer):
    """A dense layer with learned, factorised Gaussian noise.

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
        shape, sigma = (fan_in, self.units), keras.initializers.Constant(self.first_sigma(fan_in))
        self.kernel = self.add_weight(shape=shape, name="kernel", **self.options("kernel", fan_in))
        self.kernel_sigma = self.add_weight(shape=shape, initializer=sigma, name="kernel_sigma")
        if self.use_bias:
            self.bias = self.add_weight(
                shape=shape[1:], name="bias", **self.options("bias", fan_in)
            )
            self.bias_sigma = self.add_weight(shape=shape[1:], initializer=sigma, name="bias_sigma")

    @property
    def nb_draws(self) -> int:
        return sum(self.kernel.shape)

    def first_sigma(self, fan_in: int) -> float:
        return self.sigma * (1 / math.sqrt(fan_in))

    def options(self, weight: str, fan_in: int) -> dict[str, Any]:
        """What `add_weight` gets for the mean of the "kernel" or the "bias"."""
        bound = 1 / math.sqrt(fan_in)
        seed = None if self.seed is None else self.seed + (1 if weight == "kernel" else 2)
        return {"initializer": keras.initializers.RandomUniform(-bound, bound, seed)}

    def call(self, inputs: Tensor, training: bool | None = None) -> Tensor:
        mode, given = forced_noise(self, "shared" if training else "off")
        bias = self.bias if self.use_bias else 0.0
        if mode == "off":
            return self.activation(ops.matmul(inputs, self.kernel) + bias)

        fan_in = self.kernel.shape[0]
        normal = self._normal(inputs, mode, given)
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
        if given is not None and given.shape[0] == inputs.shape[0]:
            between = (1,) * (len(inputs.shape) - 2)  # one row's quantiles, say, share its noise
            return ops.cast(ops.reshape(given, (-1, *between, self.nb_draws)), self.compute_dtype)
        rows = ops.shape(inputs)[:-1] if mode == "per_row" else ()
        shape = (*rows, self.nb_draws)
        return keras.random.normal(shape, dtype=self.compute_dtype, seed=self.seed_generator)

    def in_plain_layers(self, inputs: Tensor) -> Tensor:
        dense = keras.layers.Dense(self.units, self.activation, self.use_bias, name=self.name)
        outputs = dense(inputs)
        dense.set_weights(self.get_weights()[::2])  # the means, without the sigmas
        return outputs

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


class NoiseLayout:
    """Where each noisy layer's share lies within a row of `width` normal numbers.

    NumPy draws them, because XLA takes most of a second to compile each random draw.
    """

    def __init__(self, model: keras.Model) -> None:
        self._shares: dict[int, slice] = {}
        self.width = 0
        for layer in _noisy_layers(model):
            if layer.built and id(layer) not in self._shares:
                start, self.width = self.width, self.width + layer.nb_draws
                self._shares[id(layer)] = slice(start, self.width)

    def draw(self, nb_rows: int, rng: np.random.Generator) -> np.ndarray | None:
        return rng.standard_normal((nb_rows, self.width), np.float32) if self.width else None

    def share_out(self, rows: Tensor) -> dict[int, Tensor]:
        """By the layer's id."""
        return {layer: rows[:, share] for layer, share in self._shares.items()}


def _noisy_layers(layer: Any) -> Iterator[Any]:
    """One that is hidden inside a custom layer is missed, and draws for itself."""
    if hasattr(layer, "nb_draws"):
        yield layer
    elif isinstance(layer, keras.Model):
        for inner in layer.layers:
            yield from _noisy_layers(inner)
