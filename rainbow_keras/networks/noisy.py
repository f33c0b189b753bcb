"""Noisy layers, which explore by perturbing their own weights (Fortunato et al., 2018)."""

import contextlib
import math
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any, Literal

import keras
import numpy as np
from keras import ops

from rainbow_keras.checks import Real, Whole
from rainbow_keras.networks import Tensor, register
from rainbow_keras.type_aliases import Json

# A batch gets no noise, or one draw for all its rows, or a draw for each row.
Noise = Literal["off", "shared", "per_row"]

_forced: ContextVar[tuple[Noise, dict[int, Tensor]] | None] = ContextVar("noise", default=None)


@contextlib.contextmanager
def noise(mode: Noise, draws: dict[int, Tensor] | None = None) -> Iterator[None]:
    """Within this context, `mode` decides the noise, whatever `training` is.

    Exploring needs this, since it has the noise on and dropout off.

    Args:
        mode: the noise of every noisy layer.
        draws: by the id of a layer, rows of standard normal numbers to use in place of its own.
    """
    token = _forced.set((mode, draws or {}))
    try:
        yield
    finally:
        _forced.reset(token)


def is_forced() -> bool:
    """Whether this call is within `noise`."""
    return _forced.get() is not None


def forced_noise(layer: keras.layers.Layer, otherwise: Noise = "off") -> tuple[Noise, Tensor]:
    """The mode that `noise` has set, and the layer's draws, if there are any."""
    forced = _forced.get()
    if forced is None:
        return otherwise, None
    mode, draws = forced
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
        **kwargs: those of any Keras layer, such as `name`.

    Example:
        model = keras.Sequential([
            keras.Input((1, 4)),
            keras.layers.Flatten(),
            NoisyDense(64, activation="relu"),
            NoisyDense(2),
        ])
    """

    def __init__(
        self,
        units: int,
        activation: str | Json | Callable[[Tensor], Tensor] | None = None,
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
        """Makes a mean and a sigma for each weight. Keras calls this before the first call.

        Args:
            input_shape: the shape of the inputs, whose last axis is the fan-in.
        """
        fan_in = input_shape[-1]
        kernel_shape = (fan_in, self.units)
        bias_shape = (self.units,)
        sigma = keras.initializers.Constant(self.first_sigma(fan_in))
        self.kernel = self.add_weight(kernel_shape, name="kernel", **self.options("kernel", fan_in))
        self.kernel_sigma = self.add_weight(kernel_shape, sigma, name="kernel_sigma")
        if self.use_bias:
            self.bias = self.add_weight(bias_shape, name="bias", **self.options("bias", fan_in))
            self.bias_sigma = self.add_weight(bias_shape, sigma, name="bias_sigma")

    @property
    def nb_draws(self) -> int:
        """How many random numbers one call needs: one for each input, and one for each output."""
        return sum(self.kernel.shape)

    def first_sigma(self, fan_in: int) -> float:
        """Returns the initial standard deviation of each weight's noise.

        Args:
            fan_in: the number of inputs.
        """
        return self.sigma * (1 / math.sqrt(fan_in))

    def options(self, weight: str, fan_in: int) -> dict[str, object]:
        """Returns the arguments of `add_weight` for the mean of a weight.

        Args:
            weight: "kernel" or "bias".
            fan_in: the number of inputs.
        """
        bound = 1 / math.sqrt(fan_in)
        seed = self.seed
        if seed is not None:
            seed += 1 if weight == "kernel" else 2  # the noise has the seed itself
        return {"initializer": keras.initializers.RandomUniform(-bound, bound, seed)}

    def call(self, inputs: Tensor, training: bool | None = None) -> Tensor:
        """Applies the layer.

        Args:
            inputs: a tensor whose last axis holds the features.
            training: whether to add noise. Within an agent, the agent decides that instead.
        """
        mode, draws = forced_noise(self, "shared" if training else "off")
        bias = self.bias if self.use_bias else 0.0
        if mode == "off":
            return self.activation(ops.matmul(inputs, self.kernel) + bias)

        # The noise of the weight from input i to output j is f(a_i) * f(b_j), where a and b are
        # standard normal and f(x) = sign(x) * sqrt(|x|).
        normal = self._normal_numbers(inputs, mode, draws)
        factors = ops.sign(normal) * ops.sqrt(ops.abs(normal))
        fan_in = self.kernel.shape[0]
        noise_in = factors[..., :fan_in]
        noise_out = factors[..., fan_in:]
        if mode == "shared":
            kernel = self.kernel + self.kernel_sigma * noise_in[:, None] * noise_out
            outputs = ops.matmul(inputs, kernel)
        else:
            # This is the same product, without building a kernel for every row.
            deviation = ops.matmul(inputs * noise_in, self.kernel_sigma) * noise_out
            outputs = ops.matmul(inputs, self.kernel) + deviation
        if self.use_bias:
            outputs += bias + self.bias_sigma * noise_out
        return self.activation(outputs)

    def _normal_numbers(self, inputs: Tensor, mode: Noise, draws: Tensor | None) -> Tensor:
        """`nb_draws` numbers, once or for each row: the given `draws` if they fit, or new ones."""
        if draws is not None and mode == "shared":
            return ops.cast(draws[0], self.compute_dtype)
        if draws is not None and draws.shape[0] == inputs.shape[0]:
            # Any axes between the batch and the features, such as IQN's quantiles, share a draw.
            middle_axes = (1,) * (len(inputs.shape) - 2)
            draws = ops.reshape(draws, (-1, *middle_axes, self.nb_draws))
            return ops.cast(draws, self.compute_dtype)
        rows = ops.shape(inputs)[:-1] if mode == "per_row" else ()
        shape = (*rows, self.nb_draws)
        return keras.random.normal(shape, dtype=self.compute_dtype, seed=self.seed_generator)

    def in_plain_layers(self, inputs: Tensor) -> Tensor:
        """Applies a plain `Dense` with this layer's mean weights, for an export.

        Args:
            inputs: a symbolic tensor of the model that is being built.
        """
        dense = keras.layers.Dense(self.units, self.activation, self.use_bias, name=self.name)
        outputs = dense(inputs)
        means = [self.kernel, self.bias] if self.use_bias else [self.kernel]
        dense.set_weights([mean.numpy() for mean in means])
        return outputs

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        """Returns the shape of the outputs.

        Args:
            input_shape: the shape of the inputs.
        """
        return (*input_shape[:-1], self.units)

    def get_config(self) -> Json:
        """Returns the constructor's arguments, from which Keras rebuilds the layer."""
        return super().get_config() | {
            "units": self.units,
            "activation": keras.activations.serialize(self.activation),
            "sigma": self.sigma,
            "use_bias": self.use_bias,
            "seed": self.seed,
        }


class NoiseLayout:
    """Gives each noisy layer of a model its own columns in a row of `width` normal numbers.

    NumPy draws the numbers, because XLA takes most of a second to compile each random draw.
    """

    def __init__(self, model: keras.Model) -> None:
        self._columns: dict[int, slice] = {}  # by the id of a layer
        self.width = 0
        for layer in _noisy_layers(model):
            if layer.built and id(layer) not in self._columns:
                self._columns[id(layer)] = slice(self.width, self.width + layer.nb_draws)
                self.width += layer.nb_draws

    def draw(self, nb_rows: int, rng: np.random.Generator) -> np.ndarray | None:
        """Rows of standard normal numbers, or None if the model has no noisy layer."""
        if not self.width:
            return None
        return rng.standard_normal((nb_rows, self.width), np.float32)

    def share_out(self, rows: Tensor) -> dict[int, Tensor]:
        """Each layer's columns of the rows, by the layer's id, as `noise` takes them."""
        return {layer_id: rows[:, columns] for layer_id, columns in self._columns.items()}


def _noisy_layers(layer: keras.layers.Layer) -> Iterator[keras.layers.Layer]:
    """Also those in nested models. One inside a custom layer is not found, and draws for itself."""
    if hasattr(layer, "nb_draws"):
        yield layer
    elif isinstance(layer, keras.Model):
        for inner in layer.layers:
            yield from _noisy_layers(inner)
