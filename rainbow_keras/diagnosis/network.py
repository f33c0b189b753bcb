"""What the network makes of the observations that the run saw."""

import contextlib
from collections.abc import Iterator
from typing import Any

import keras
import numpy as np

from rainbow_keras.diagnosis.evidence import Evidence

_NB_STATES, _FEWEST_DISTINCT = 128, 8
_RECENT = 2_000  # steps
_DEAD = 2 / 3  # the share that is too much. A healthy network has some too.


def dead_units(run: Evidence) -> str | None:
    steps = run.steps
    rows = np.unique(steps.earlier(0), return_index=True)[1]  # of distinct observations
    if not _can_ask(run) or len(rows) < 2:
        return None
    rows = rows[:: 1 + len(rows) // _NB_STATES]
    with _listening_to_relus(run.q_function.all_layers) as heard:
        q_values = _q_values(run, steps.at[rows], steps.time[rows])
    if not heard:
        return None
    share = np.mean(np.concatenate([x.reshape(-1, x.shape[-1]).max(axis=0) == 0 for x in heard]))
    is_blind = np.allclose(q_values, q_values[0], rtol=1e-6, atol=0)
    if not ((share > 0.5 and is_blind) or (share > _DEAD and len(rows) >= _FEWEST_DISTINCT)):
        return None
    return (
        f"{share:.0%} of the network's ReLU units are dead: no observation turns them on, so they "
        "cannot learn. Lower learning_rate, and use scale_observations=True and layer_norm=True, "
        "or their like in a model of your own."
    )


def wrong_values(run: Evidence) -> str | None:
    steps = run.steps
    first = steps.episode[-min(_RECENT, len(steps.episode) // 4)]
    recent = np.flatnonzero(steps.episode >= min(first, steps.episode[-1] - 5))
    if not (_can_ask(run) and run.has_settled and steps.episode[-1] >= 10):
        return None

    # What each step really collected, and what the state at its episode's end still counts for.
    returns, weights, ends = (np.zeros(len(steps.time), kind) for kind in (float, float, int))
    is_end = np.append(steps.time[1:] == 0, True)
    for row in recent[::-1]:
        if is_end[row]:
            total, weight, end = 0.0, 1.0, row
        total = steps.rewards[row] + steps.discounts[row] * total
        weight *= steps.discounts[row]
        returns[row], weights[row], ends[row] = total, weight, end
    rows = recent[np.linspace(0, len(recent) - 1, _NB_STATES // 2).astype(int)]
    at, time = (np.append(x[rows], x[ends[rows]] + 1) for x in (steps.at, steps.time))
    q_values, last_q_values = np.split(_q_values(run, at, time), 2)
    choices = run.q_function.head.action_values
    believed = np.mean(choices.select(q_values, steps.actions[rows]))
    last_values = np.clip(np.array(choices.best_value(last_q_values)), *_possible_returns(run))
    collected = returns[rows] + weights[rows] * last_values

    gap, larger = abs(believed - collected.mean()), max(abs(believed), abs(collected.mean()))
    if gap <= max(0.6 * larger, 1.5 * collected.std(), *np.abs(run.record.rewards)):
        return None
    return (
        f"The agent values its last steps at {believed:.4g} on average, but they led to discounted "
        f"returns of {collected.mean():.4g}, so its values have drifted off or cannot keep up. Use "
        "scale_returns=True and enable_double_dqn=True; then raise target_model_update if the "
        "values are too large, or lower it if they are too near 0."
    )


def _possible_returns(run: Evidence) -> np.ndarray:
    """The lowest and highest. Beyond them, a wrong value would vouch for the ones before it."""
    rewards = np.array([0, *run.record.rewards])
    rewards = np.append(rewards, -rewards) if run.settings.enable_self_play else rewards
    return np.array([rewards.min(), rewards.max()]) / max(1 - run.settings.gamma, 1e-6)


def _can_ask(run: Evidence) -> bool:
    """A batch hook may learn from what it is shown, and recurrent values need whole episodes."""
    return not (run.settings.enable_recurrence or run.q_function.feeder.has_hook)


def _q_values(run: Evidence, at: np.ndarray, time: np.ndarray) -> np.ndarray:
    """Without compiling, which would take far longer than this one pass."""
    network, windows = run.q_function, run.steps.windows(at, time, run.settings.window_length)
    return np.array(network.head.q_values(network.outputs(network.feeder.arrays(windows))))


@contextlib.contextmanager
def _listening_to_relus(layers: list[Any]) -> Iterator[list[np.ndarray]]:
    """Collects their outputs. Wrapping `call` also reaches those in nested models."""
    heard: list[np.ndarray] = []

    def listening(call: Any) -> Any:
        def listen(*arguments: Any, **options: Any) -> Any:
            outputs = call(*arguments, **options)
            if hasattr(outputs, "numpy"):  # not so inside a loop, as for an LSTM's cell
                heard.append(outputs.numpy())
            return outputs

        return listen

    relus = [
        layer
        for layer in layers
        if isinstance(layer, keras.layers.ReLU)
        or getattr(layer, "activation", None) is keras.activations.relu
    ]
    for layer in relus:
        vars(layer)["call"] = listening(layer.call)
    try:
        yield heard
    finally:
        for layer in relus:
            del vars(layer)["call"]
