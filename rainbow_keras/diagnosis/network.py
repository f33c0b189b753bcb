"""What the network makes of the observations that the run saw."""

import numpy as np

from rainbow_keras.diagnosis.evidence import Evidence
from rainbow_keras.diagnosis.relus import probing_model

_NB_STATES = 128
_FEWEST_DISTINCT = 8  # observations. Fewer may leave most of a healthy network's units off.
_TOO_MANY_DEAD = 2 / 3  # a healthy network has some too
_RECENT_STEPS = 2_000
_FEWEST_RECENT_SEGMENTS = 6
_FEWEST_SEGMENTS = 11


def dead_units(run: Evidence) -> str | None:
    _, distinct_rows = np.unique(run.steps.labels_before(0), return_index=True)
    if not _can_probe(run) or len(distinct_rows) < 2:
        return None
    rows = distinct_rows[:: 1 + len(distinct_rows) // _NB_STATES]
    windows = run.steps.windows(rows, run.settings.window_length)
    share = _dead_share(run, windows)
    q_values = _q_values(run, windows)
    ignores_observation = np.allclose(q_values, q_values[0], rtol=1e-6, atol=0)
    is_blind = share > 0.5 and ignores_observation
    is_mostly_dead = share > _TOO_MANY_DEAD and len(rows) >= _FEWEST_DISTINCT
    if not (is_blind or is_mostly_dead):
        return None
    return (
        f"{share:.0%} of the network's ReLU units are dead: no observation turns them on, so they "
        "cannot learn. Lower learning_rate, and use scale_observations=True and layer_norm=True, "
        "or their like in a model of your own."
    )


def wrong_values(run: Evidence) -> str | None:
    nb_segments = run.steps.segment[-1] + 1
    if not (_can_probe(run) and run.has_settled and nb_segments >= _FEWEST_SEGMENTS):
        return None
    rows = _some_recent_rows(run)
    q_values = _q_values(run, run.steps.windows(rows, run.settings.window_length))
    chosen = run.network.head.action_values.select(q_values, run.steps.actions[rows])
    believed = np.mean(chosen)
    returns = _returns(run, rows)
    collected = returns.mean()

    larger = max(abs(believed), abs(collected))
    largest_reward = np.abs(run.record.reward_range).max()
    if abs(believed - collected) <= max(0.6 * larger, 1.5 * returns.std(), largest_reward):
        return None
    # A bandit's values may all lag by the same amount, and any values lag behind a changing task.
    if run.is_bandit or run.task_changed():
        return None
    return (
        f"The agent values its last steps at {believed:.4g} on average, but they led to discounted "
        f"returns of {collected:.4g}, so its values have drifted off or cannot keep up. Use "
        "scale_returns=True and enable_double_dqn=True; then raise target_model_update if the "
        "values are too large, or lower it if they are too near 0."
    )


def _can_probe(run: Evidence) -> bool:
    """A batch hook may learn from what it is shown, and recurrent values need whole episodes."""
    return not (run.agent_remembers or run.network.feeder.has_hook)


def _q_values(run: Evidence, windows: np.ndarray) -> np.ndarray:
    """Without compiling, which would take far longer than this one pass."""
    network = run.network
    outputs = network.outputs(network.feeder.arrays(windows))
    return np.array(network.head.q_values(outputs))


def _dead_share(run: Evidence, windows: np.ndarray) -> float:
    """The share of the ReLU units that none of these windows turns on."""
    feeder = run.network.feeder
    probe = probing_model(run.network.trained_model)
    results = probe(feeder.tensors(feeder.arrays(windows)), training=False)
    is_dead: list[bool] = []
    for outputs in results["relus"]:
        by_unit = np.reshape(outputs, (-1, outputs.shape[-1]))
        is_dead.extend(by_unit.max(axis=0) == 0)
    return float(np.mean(is_dead)) if is_dead else 0.0


def _some_recent_rows(run: Evidence) -> np.ndarray:
    segment = run.steps.segment
    first_segment = segment[-min(_RECENT_STEPS, len(segment) // 4)]
    first_segment = min(first_segment, segment[-1] + 1 - _FEWEST_RECENT_SEGMENTS)
    recent = np.flatnonzero(segment >= first_segment)
    return recent[np.linspace(0, len(recent) - 1, _NB_STATES // 2).astype(int)]


def _returns(run: Evidence, rows: np.ndarray) -> np.ndarray:
    """What each step collected, plus the discounted value of the state where its segment ended."""
    steps = run.steps
    pairs = [steps.discounted_return(row, run.settings.gamma) for row in rows]
    collected, discounts = np.transpose(pairs)
    last_windows = steps.windows(steps.last_rows[rows], run.settings.window_length, after=True)
    last_values = np.array(run.network.head.action_values.best_value(_q_values(run, last_windows)))
    # Without the clipping, a last value that has drifted off would vouch for the ones before it.
    lowest, highest = _possible_returns(run)
    return collected + discounts * np.clip(last_values, lowest, highest)


def _possible_returns(run: Evidence) -> tuple[float, float]:
    """The lowest and the highest."""
    rewards = np.array([0, *run.record.reward_range])
    if run.has_opponent:  # its rewards count against the agent
        rewards = np.append(rewards, -rewards)
    horizon = 1 / max(1 - run.settings.gamma, 1e-6)
    return rewards.min() * horizon, rewards.max() * horizon
