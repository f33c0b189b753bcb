"""`NoisyDense` with the Rainbow article's arguments."""

from collections.abc import Callable
from typing import Any

import keras
from keras import ops

from rainbow_keras.checks import Real
from rainbow_keras.networks import Tensor, noisy
from rainbow_keras.type_aliases import Json

KerasArgument = str | dict | Callable | None  # a name, a saved config, or the object itself


class _HeldNoise:
    """Variables, so that a compiled `predict` sees each change.

    Keras does not look inside this object, so they stay out of the layer's weights and files.
    """

    def __init__(self, nb_draws: int) -> None:
        self.draws = keras.Variable("zeros", shape=(nb_draws,), trainable=False)
        self.is_held = keras.Variable("zeros", shape=(), dtype="bool", trainable=False)

    def hold(self, draws: Tensor) -> None:
        self.draws.assign(draws)
        self.is_held.assign(True)


@keras.saving.register_keras_serializable("rainbow_keras", "ArticleNoisyDense")
class NoisyDense(noisy.NoisyDense):
    """A dense layer whose weights each have a learned mean and a learned amount of noise.

    At first, each call with `training=True` draws fresh noise, and other calls have none.
    `sample_noise` and `remove_noise` put the noise in your hands. An agent draws its own.

    Args:
        units: the number of outputs.
        sigma_init: the noise's size at the start. None gives the paper's 0.5 / sqrt(inputs).
        activation: as for `keras.layers.Dense`.
        use_bias: whether the layer has a bias.
        kernel_initializer: for the kernel's means.
        bias_initializer: for the bias's means.
        kernel_regularizer: for the kernel's means.
        bias_regularizer: for the bias's means.
        activity_regularizer: for the outputs.
        kernel_constraint: for the kernel's means.
        bias_constraint: for the bias's means.
        **kwargs: those of any Keras layer, such as `name`.
    """

    def __init__(
        self,
        units: int,
        sigma_init: float | None = None,
        activation: KerasArgument = None,
        use_bias: bool = True,
        kernel_initializer: KerasArgument = "glorot_uniform",
        bias_initializer: KerasArgument = "zeros",
        kernel_regularizer: KerasArgument = None,
        bias_regularizer: KerasArgument = None,
        activity_regularizer: KerasArgument = None,
        kernel_constraint: KerasArgument = None,
        bias_constraint: KerasArgument = None,
        **kwargs: Any,
    ) -> None:
        kwargs["activity_regularizer"] = activity_regularizer
        super().__init__(units, activation, use_bias=use_bias, **kwargs)
        self.sigma_init = None if sigma_init is None else Real(0)("sigma_init", sigma_init)
        self.kernel_initializer = keras.initializers.get(kernel_initializer)
        self.bias_initializer = keras.initializers.get(bias_initializer)
        self.kernel_regularizer = keras.regularizers.get(kernel_regularizer)
        self.bias_regularizer = keras.regularizers.get(bias_regularizer)
        self.kernel_constraint = keras.constraints.get(kernel_constraint)
        self.bias_constraint = keras.constraints.get(bias_constraint)

    def build(self, input_shape: tuple[int, ...]) -> None:
        """Makes the weights. Keras calls this before the first call.

        Args:
            input_shape: the shape of the inputs.
        """
        super().build(input_shape)
        self._held = _HeldNoise(self.nb_draws)

    def sample_noise(self) -> None:
        """Draws new noise, which every call then uses until you draw or remove it again."""
        self._require_weights()
        self._held.hold(self._fresh_draws())

    def remove_noise(self) -> None:
        """Makes every call use the mean weights, until you call `sample_noise`."""
        self._require_weights()
        self._held.hold(ops.zeros(self.nb_draws))

    def call(self, inputs: Tensor, training: bool | None = None) -> Tensor:
        """Applies the layer.

        Args:
            inputs: a tensor whose last axis holds the features.
            training: whether to draw fresh noise, if none is held.
        """
        if noisy.is_forced():
            return super().call(inputs, training)
        unheld = self._fresh_draws() if training else ops.zeros(self.nb_draws)
        draws = ops.where(self._held.is_held, self._held.draws, unheld)
        with noisy.noise("shared", {id(self): draws[None]}):
            return super().call(inputs, training)

    def _fresh_draws(self) -> Tensor:
        return keras.random.normal((self.nb_draws,), seed=self.seed_generator)

    def _require_weights(self) -> None:
        if not self.built:
            raise ValueError("This layer has no weights yet. Put it in a model, or call it once.")

    def first_sigma(self, fan_in: int) -> float:
        if self.sigma_init is None:
            return super().first_sigma(fan_in)
        return self.sigma_init

    def options(self, weight: str, fan_in: int) -> dict[str, object]:
        """The arguments of `add_weight` for the means of the "kernel" or the "bias"."""
        kinds = ("initializer", "regularizer", "constraint")
        return {kind: getattr(self, f"{weight}_{kind}") for kind in kinds}

    def get_config(self) -> Json:
        return super().get_config() | {
            "sigma_init": self.sigma_init,
            "kernel_initializer": keras.initializers.serialize(self.kernel_initializer),
            "bias_initializer": keras.initializers.serialize(self.bias_initializer),
            "kernel_regularizer": keras.regularizers.serialize(self.kernel_regularizer),
            "bias_regularizer": keras.regularizers.serialize(self.bias_regularizer),
            "kernel_constraint": keras.constraints.serialize(self.kernel_constraint),
            "bias_constraint": keras.constraints.serialize(self.bias_constraint),
        }
