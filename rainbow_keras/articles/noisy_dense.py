"""`NoisyDense` with the Rainbow article's arguments."""

from collections.abc import Callable
from typing import Any

import keras

from rainbow_keras.checks import Real
from rainbow_keras.networks import noisy
from rainbow_keras.type_aliases import Json

KerasArgument = str | dict | Callable | None  # a name, a saved config, or the object itself


@keras.saving.register_keras_serializable("rainbow_keras", "ArticleNoisyDense")
class NoisyDense(noisy.NoisyDense):
    """A dense layer whose weights each have a learned mean and a learned amount of noise.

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
