"""From an agent and a `Dataset` to an `Estimate`.

By the performance difference lemma (Kakade and Langford, 2002), a policy's gain over the logs is
the sum, along a logged episode, of how much better its action is than the logged one.
"""

import math
from typing import NamedTuple

import numpy as np

from rainbow_keras.acting.processing import Guide
from rainbow_keras.datasets.dataset import Dataset
from rainbow_keras.envs import spaces
from rainbow_keras.episodes import Episode
from rainbow_keras.offline import fitting, holding_out
from rainbow_keras.offline.evaluation import fitted_q, propensities
from rainbow_keras.offline.evaluation.departures import Departures
from rainbow_keras.offline.evaluation.estimate import Estimate
from rainbow_keras.offline.evaluation.steps import Steps, flattened, in_chunks, obstacle
from rainbow_keras.offline.evidence import least_chance
from rainbow_keras.seeding import generator
from rainbow_keras.training import logged
from rainbow_keras.training.trainer import Trainer
from rainbow_keras.type_aliases import Observation

_NB_NETWORKS = 8
_NB_ITERATIONS = 250
_NB_DEVIATIONS = 3  # on each side of the value
_SHARED_ERROR = 0.2  # of the gain: room for an error that all the networks make alike
_MOST_STEPS = 50_000  # of the held-out episodes, and as many of the others
_LEAST_PROPENSITY = 0.05  # it caps an importance weight at 20
_CHUNK = 512


class _Played(NamedTuple):
    """The logs, and what the agent would have done in each of their states."""

    steps: Steps
    choices: np.ndarray
    is_judged: np.ndarray  # whether a row is a step of a held-out episode
    action_names: list[str]


def estimate(
    trainer: Trainer, processor: spaces.Processor, data: Dataset, rule: Guide | None
) -> Estimate:
    """Of the rule, or else of the agent's greedy policy."""
    fitting.require_dataset(data)
    fitting.require_same_columns(processor, data)
    steps, choices, is_judged, action_names = _play(trainer, processor, data, rule)
    rng = generator(trainer.config.seed, "estimate")

    chances = propensities.fit(steps, len(action_names), rng)
    of_choice = chances[np.arange(len(choices)), choices]
    # Half the agent's own limit, since two models of the logs differ near any limit.
    least = least_chance(int(steps.is_step.sum())) / 2 * chances.max(axis=1)
    departures = Departures(
        vectors=steps.vectors[is_judged],
        times=steps.times[is_judged],
        logged=steps.actions[is_judged],
        chosen=choices[is_judged],
        is_thin=((of_choice < least) & (choices != steps.actions))[is_judged],
        has_alternative=((chances >= 2 * least[:, None]).sum(axis=1) > 1)[is_judged],
        entry_names=_entry_names(processor, steps.vectors.shape[1]),
        action_names=action_names,
    )

    # A doubly robust correction (Jiang and Li, 2016): where the logs took the agent's action, what
    # really followed makes up for the network's error.
    weights = (steps.actions == choices) / np.maximum(of_choice, _LEAST_PROPENSITY) - 1
    gains = []
    for _ in range(_NB_NETWORKS):
        advantages, errors = fitted_q.evaluate(steps, choices, _NB_ITERATIONS, rng)
        gains.append(_by_episode(steps, is_judged, advantages + weights * errors))

    lengths = _by_episode(steps, is_judged, steps.is_step)
    logged_value, logged_error = _logged_value(data)
    gain, sampling_error = _mean(np.mean(gains, axis=0), lengths, data.is_continuing)
    by_network = [_mean(each, lengths, data.is_continuing)[0] for each in gains]
    network_error = np.std(by_network, ddof=1)
    reach = _NB_DEVIATIONS * math.hypot(logged_error, sampling_error, network_error)
    reach += _SHARED_ERROR * abs(gain)
    value = logged_value + gain
    return Estimate(
        value=value,
        interval=(value - reach, value + reach),
        logged_value=logged_value,
        unit="per step" if data.is_continuing else _per_episode(data),
        nb_episodes=len(lengths),
        departures=departures,
    )


def _play(
    trainer: Trainer, processor: spaces.Processor, data: Dataset, rule: Guide | None
) -> _Played:
    episodes = holding_out.marked(data)
    learned = [each for each in episodes if each.fingerprint in trainer.logs.learned]
    held_out = [each for each in episodes if each.fingerprint not in trainer.logs.learned]
    if not held_out:
        raise ValueError(
            "The agent has learned from every episode of these logs, so they would flatter it. "
            "Give it others. fit(data) holds a fifth of the episodes out, if there are 5 or more."
        )
    held_out = _first_steps(held_out)
    episodes = held_out + _first_steps(learned)

    seen: list[Episode] = []
    for each in episodes:
        with logged.naming_episode(each.number):
            raw = fitting.as_episode(trainer, each)
            episode, codec = logged.as_an_actor_sees_it(trainer, processor, raw)
        if not seen:
            trainer.actor.accept(codec)
            _require_no_obstacle(trainer)
        seen.append(episode)
    windows = np.concatenate([_windows(trainer, episode) for episode in seen])
    actions = np.array([step.action for episode in seen for step in episode.steps])
    observations = [each for marked in episodes for each in marked.episode.observations]
    if rule is None:
        choices = _greedy_actions(trainer, observations, windows)
    else:
        read = trainer.actions.from_env
        choices = np.array([read("The rule's action", rule(each)) for each in observations])

    # With branches, each whole action that occurs gets a number.
    both = np.concatenate([actions, choices])
    kinds, numbers = np.unique(both, axis=0, return_inverse=True)
    steps = Steps.of(
        flattened(trainer.actor.codec, windows),
        numbers[: len(actions)],
        np.concatenate([each.episode.rewards for each in episodes]),
        lengths=np.array([len(episode.steps) for episode in seen]),
        terminated=np.array([each.episode.terminated for each in episodes]),
    )
    names = [str(processor.process_action(trainer.actions.to_env(kind))) for kind in kinds]
    is_judged = steps.is_step & (steps.episodes < len(held_out))
    return _Played(steps, numbers[len(actions) :], is_judged, names)


def _require_no_obstacle(trainer: Trainer) -> None:
    reason = obstacle(trainer)
    if reason:
        raise ValueError(f"There can be no estimate: {reason}.")


def _first_steps(episodes: list[holding_out.Marked]) -> list[holding_out.Marked]:
    """Whole episodes, until they have `_MOST_STEPS`."""
    nb_before = np.cumsum([0] + [len(each.episode.rewards) for each in episodes])
    return episodes[: np.searchsorted(nb_before, _MOST_STEPS)]


def _windows(trainer: Trainer, episode: Episode) -> np.ndarray:
    length = trainer.config.window_length
    frames = [step.observation for step in (episode.first, *episode.steps)]
    padded = np.concatenate([trainer.actor.codec.zeros(length - 1), np.array(frames)])
    return padded[np.arange(len(frames))[:, None] + np.arange(length)]


def _greedy_actions(
    trainer: Trainer, observations: list[Observation], windows: np.ndarray
) -> np.ndarray:
    actions = trainer.actions
    q_values = in_chunks(trainer.learner.online.q_values, windows, _CHUNK)
    for row, observation in zip(q_values, observations, strict=True):
        mask = actions.read_mask(None, observation, has_ended=True)
        if mask is not None:
            row[~mask] = -np.inf
    choices = [q_values[:, branch].argmax(axis=1) for branch in actions.slices]
    return np.column_stack(choices) if actions.branches else choices[0]


def _by_episode(steps: Steps, is_judged: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The sum over each held-out episode."""
    return np.bincount(steps.episodes[is_judged], values[is_judged])


def _logged_value(data: Dataset) -> tuple[float, float]:
    """Of all the logs, with its standard error."""
    rewards = [part.rewards for _, part in holding_out.parts_of(data)]
    totals = np.array([each.sum() for each in rewards])
    return _mean(totals, np.array(list(map(len, rewards))), data.is_continuing)


def _mean(totals: np.ndarray, lengths: np.ndarray, per_step: bool) -> tuple[float, float]:
    """The mean of the episodes' totals, or their mean per step, and its standard error."""
    sizes = lengths if per_step else np.ones(len(totals))
    mean = totals.sum() / sizes.sum()
    if len(totals) == 1:
        return float(mean), np.inf
    error = np.std(totals - mean * sizes, ddof=1) / np.sqrt(len(totals)) / sizes.mean()
    return float(mean), float(error)


def _per_episode(data: Dataset) -> str:
    longest = max(len(episode.rewards) for episode in data.episodes)
    return "per episode" if longest == 1 else f"per episode of up to {longest:,} steps"


def _entry_names(processor: spaces.Processor, nb_entries: int) -> list[str]:
    names = getattr(processor, "entry_names", [])
    return names if len(names) == nb_entries else [f"entry {i}" for i in range(nb_entries)]
