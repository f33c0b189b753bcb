"""The optimizer that the settings describe, and the metrics that `compile` accepts."""

import inspect
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import keras

from rainbow_keras.settings.groups import OptimizerSettings

NAMED_METRICS = {
    "mae": keras.losses.mean_absolute_error,
    "mse": keras.losses.mean_squared_error,
    "mean_absolute_error": keras.losses.mean_absolute_error,
    "mean_squared_error": keras.losses.mean_squared_error,
}


def make_optimizer(choice: Any, settings: OptimizerSettings, in_float16: bool) -> Any:
    if choice is None:
        optimizer = keras.optimizers.Adam(
            learning_rate(settings),
            epsilon=settings.adam_epsilon,
            global_clipnorm=settings.max_grad_norm,
        )
    else:
        optimizer = keras.optimizers.get(choice)
    if getattr(optimizer, "inner_optimizer", optimizer).use_ema:
        warnings.warn(
            "use_ema has no effect here: the agent never swaps the averaged weights in. For a "
            "slowly moving copy, set target_model_update below 1.",
            stacklevel=4,
        )
    if in_float16 and not isinstance(optimizer, keras.optimizers.LossScaleOptimizer):
        return keras.optimizers.LossScaleOptimizer(optimizer)  # as Keras's own compile does
    return optimizer


def learning_rate(settings: OptimizerSettings) -> Any:
    """A number, or a cosine over the updates. A rate that fits the run is set by the trainer."""
    rate, steps = settings.learning_rate, settings.learning_rate_steps
    if settings.final_learning_rate is None or steps is None:
        return rate
    nb_updates = max(1, (steps - settings.nb_steps_warmup) // settings.train_interval)
    alpha = settings.final_learning_rate / rate
    return keras.optimizers.schedules.CosineDecay(rate, nb_updates, alpha=alpha)


def restore_optimizer(optimizer: Any, kind: str, saved: list[Any]) -> None:
    """Its step count and moments. Its rate comes from its config, and is left as it is."""
    variables = [v for v in optimizer.variables if v.name != "learning_rate"]
    if len(saved) == len(optimizer.variables):
        pairs = zip(saved, optimizer.variables, strict=True)
        saved = [value for value, variable in pairs if variable.name != "learning_rate"]
    elif len(saved) == len(variables) + 1:  # a number then, after the step count; a schedule now
        saved = saved[:1] + saved[2:]
    fits = [tuple(v.shape) for v in variables] == [value.shape for value in saved]
    if fits and kind == type(optimizer).__name__:
        for variable, value in zip(variables, saved, strict=True):
            variable.assign(value)
    else:
        message = f"The saved {kind}'s state does not fit this optimizer, which starts afresh."
        warnings.warn(message, stacklevel=4)


def rate_in_use(optimizer: Any, settings: OptimizerSettings, follows_plan: bool) -> float:
    """The `learning_rate` setting, unless the optimizer has a rate of its own."""
    if optimizer is None or follows_plan:
        return settings.learning_rate
    rate = getattr(optimizer, "inner_optimizer", optimizer).get_config()["learning_rate"]
    if isinstance(rate, dict):  # a schedule
        rate = rate["config"].get("initial_learning_rate", optimizer.learning_rate)
    return float(f"{float(rate):.7g}")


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
