"""`NoisyDense` with the Rainbow article's arguments."""

from typing import Any

import keras

from rainbow_keras.checks import Real
from rainbow_keras.networks import noisy

_KINDS = {
    "initializer": keras.initializers,
    "regularizer": keras.regularizers,
    "constraint": keras.constraints,
}


@keras.saving.register_keras_serializable("rainbow_keras", "ArticleNoisyDense")
class NoisyDense(noisy.NoisyDense):
    """The noise starts at `sigma_init`, or if that is None at the paper's 0.5 / sqrt(fan_in).

    The other arguments are those of `keras.layers.Dense`, and apply to the weights' means.
    """

    def __init__(
        self,
        units: int,
        sigma_init: float | None = None,
        activation: Any = None,
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        bias_constraint: Any = None,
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
        return super().first_sigma(fan_in) if self.sigma_init is None else self.sigma_init

    def options(self, weight: str, fan_in: int) -> dict[str, Any]:
        return {kind: getattr(self, f"{weight}_{kind}") for kind in _KINDS}

    def get_config(self) -> dict[str, Any]:
        own = {
            f"{weight}_{kind}": module.serialize(getattr(self, f"{weight}_{kind}"))
            for weight in ("kernel", "bias")
            for kind, module in _KINDS.items()
        }
        return super().get_config() | own | {"sigma_init": self.sigma_init}
