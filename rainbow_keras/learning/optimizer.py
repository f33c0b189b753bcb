"""The optimizer that the settings describe, and the metrics that `compile` accepts."""

import inspect
import warnings
from collections.abc import Callable, Sequence

import keras
import numpy as np
from keras.optimizers.schedules import CosineDecay

from rainbow_keras.backend import Tensor
from rainbow_keras.settings.groups import OptimizerSettings
from rainbow_keras.settings.pace import LONG_RUN

Metric = Callable[[Tensor, Tensor], Tensor]  # of the target, and the Q-value of the action taken

NAMED_METRICS: dict[str, Metric] = {
    "mae": keras.losses.mean_absolute_error,
    "mse": keras.losses.mean_squared_error,
    "mean_absolute_error": keras.losses.mean_absolute_error,
    "mean_squared_error": keras.losses.mean_squared_error,
}


def make_optimizer(
    choice: keras.Optimizer | str | None, settings: OptimizerSettings, in_float16: bool
) -> keras.Optimizer:
    if choice is None:
        optimizer = keras.optimizers.Adam(
            learning_rate(settings),
            epsilon=settings.adam_epsilon,
            global_clipnorm=settings.max_grad_norm,
        )
    else:
        optimizer = keras.optimizers.get(choice)
    if _inner(optimizer).use_ema:
        warnings.warn(
            "use_ema has no effect here: the agent never swaps the averaged weights in. For a "
            "slowly moving copy, set target_model_update below 1.",
            stacklevel=4,
        )
    if in_float16 and not isinstance(optimizer, keras.optimizers.LossScaleOptimizer):
        return keras.optimizers.LossScaleOptimizer(optimizer)  # as Keras's own compile does
    return optimizer


def learning_rate(settings: OptimizerSettings) -> float | CosineDecay:
    """A number, or a cosine over the updates. A rate that fits the run is set by the trainer."""
    rate = settings.learning_rate
    if settings.final_learning_rate is None or settings.learning_rate_steps is None:
        return rate
    pace = LONG_RUN.obeying(settings)
    nb_steps = settings.learning_rate_steps - pace.nb_steps_warmup
    nb_updates = max(1, nb_steps // pace.train_interval)
    return CosineDecay(rate, nb_updates, alpha=settings.final_learning_rate / rate)


def restore_optimizer(optimizer: keras.Optimizer, kind: str, saved: list[np.ndarray]) -> None:
    """Its step count and moments. Its rate comes from its config, and is left as it is."""
    variables = [v for v in optimizer.variables if v.name != "learning_rate"]
    if len(saved) == len(optimizer.variables):
        pairs = zip(saved, optimizer.variables, strict=True)
        saved = [value for value, variable in pairs if variable.name != "learning_rate"]
    elif len(saved) == len(variables) + 1:
        # The saved optimizer had a variable for its rate, in second place. This one has a schedule.
        saved = saved[:1] + saved[2:]
    fits = [tuple(v.shape) for v in variables] == [value.shape for value in saved]
    if fits and kind == type(optimizer).__name__:
        for variable, value in zip(variables, saved, strict=True):
            variable.assign(value)
    else:
        message = f"The saved {kind}'s state does not fit this optimizer, which starts afresh."
        warnings.warn(message, stacklevel=4)


def initial_rate(optimizer: keras.Optimizer) -> float:
    """The optimizer's learning rate, or the first rate of its schedule."""
    rate = _inner(optimizer).get_config()["learning_rate"]
    if isinstance(rate, dict):
        rate = rate["config"].get("initial_learning_rate", optimizer.learning_rate)
    return float(f"{float(rate):.7g}")  # without the digits that float32 has added


def metric_functions(metrics: Sequence[object]) -> dict[str, Metric]:
    """The metrics that `compile` was given, by name."""
    functions = {}
    for metric in metrics:
        if metric in ("accuracy", "acc"):  # common in old scripts
            warnings.warn("Q-values have no accuracy, so that metric is left out.", stacklevel=4)
        elif isinstance(metric, str) and metric in NAMED_METRICS:
            functions[metric] = NAMED_METRICS[metric]
        elif inspect.isfunction(metric):
            functions[metric.__name__] = metric
        else:
            raise ValueError(
                f"Each metric must be one of {', '.join(NAMED_METRICS)}, or a function of "
                f"(y_true, y_pred); got {metric!r}."
            )
    return functions


def _inner(optimizer: keras.Optimizer) -> keras.Optimizer:
    """Loss scaling wraps the optimizer that does the work."""
    return getattr(optimizer, "inner_optimizer", optimizer)
