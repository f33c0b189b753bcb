"""The optimizer that the settings describe, and the metrics that `compile` accepts."""

import inspect
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import keras

from rainbow_keras.config import Config

NAMED_METRICS = {
    "mae": keras.losses.mean_absolute_error,
    "mse": keras.losses.mean_squared_error,
    "mean_absolute_error": keras.losses.mean_absolute_error,
    "mean_squared_error": keras.losses.mean_squared_error,
}


def make_optimizer(choice: Any, config: Config) -> keras.optimizers.Optimizer:
    if choice is not None:
        return keras.optimizers.get(choice)
    rate: Any = config.learning_rate
    if config.final_learning_rate is not None and config.learning_rate_steps is not None:
        nb_updates = (config.learning_rate_steps - config.nb_steps_warmup) // config.train_interval
        rate = keras.optimizers.schedules.CosineDecay(
            rate, max(1, nb_updates), alpha=config.final_learning_rate / rate
        )
    return keras.optimizers.Adam(
        rate, epsilon=config.adam_epsilon, global_clipnorm=config.max_grad_norm
    )


def metric_functions(metrics: Sequence[Any]) -> dict[str, Callable[[Any, Any], Any]]:
    """By name, functions of (target, Q-value of the action taken)."""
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
