"""The optimizer that the settings describe, and the metrics that `compile` accepts."""

from collections.abc import Callable, Sequence
from typing import Any

import keras

from rainbow_keras.config import Config


def make_optimizer(choice: Any, config: Config) -> keras.optimizers.Optimizer:
    if choice is not None:
        return keras.optimizers.get(choice)
    rate: Any = config.learning_rate
    if config.final_learning_rate is not None:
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
        name = metric if isinstance(metric, str) else getattr(metric, "__name__", None)
        function = getattr(keras.metrics, name, None) if isinstance(metric, str) else metric
        if name is None or not callable(function) or isinstance(function, type):
            raise ValueError(
                "Each metric must be the name of a function in keras.metrics, such as 'mae', "
                f"or a function of (y_true, y_pred); got {metric!r}."
            )
        functions[name] = function
    return functions
