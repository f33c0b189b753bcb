"""How far to trust the Q-values. No one setting is right for all logs, so the logs decide.

Each level of trust gives a policy. A trust of 0 clones the logs, and fitted Q evaluation says
whether another clearly beats that.
"""

import numpy as np
from keras import ops

from rainbow_keras.learning.targets import masked
from rainbow_keras.memory.replay import Batch
from rainbow_keras.offline.evaluation import fitted_q, steps
from rainbow_keras.offline.teacher import Teacher, relative, scores
from rainbow_keras.seeding import generator
from rainbow_keras.training.trainer import Trainer

# For each level of trust, the standard deviations by which its policy must beat cloning. Q-learning
# seeks out the states that networks overrate, which fools the evaluation too, so these are many.
_TRUSTS = {0.0: 0, 0.7: 3, 0.9: 5, 1.0: 6}
_UNTESTED_TRUST = 0.7  # where the logs cannot decide
_LEAST_CHANGE = 0.005  # the share of states in which a policy must differ from the one before
_NB_NETWORKS = 4
_NB_ITERATIONS = 100
_FEWEST_UPDATES = 500  # after fewer, the Q-values are not worth the time that judging them takes
_MOST_SLOTS = 50_000
_CHUNK = 512  # slots in one call of a network
_LONGEST_EPISODE = 100  # steps, in a task that never ends; a bootstrap sample needs many


def choose_trust(trainer: Trainer, teacher: Teacher, nb_updates: int) -> None:
    """Sets the teacher's trust, once its Q-values are frozen after so many updates."""
    if not _can_be_judged(trainer):
        teacher.set_trust(_UNTESTED_TRUST, unit=0.0)
        return
    batch = _newest(trainer)
    is_last = _ends_of_episodes(batch)
    windows = np.insert(batch.states, np.flatnonzero(is_last) + 1, batch.next_states[is_last], 0)
    illegal_actions = _illegal_actions(batch, is_last)

    action_values = teacher.critic.head.action_values
    q_values = steps.in_chunks(teacher.critic.q_values, windows, _CHUNK)
    logits = steps.in_chunks(teacher.behaviour.network.q_values, windows, _CHUNK)
    log_chances = relative(action_values, masked(logits, illegal_actions))
    least = np.asarray(teacher.least_log_chance(log_chances))
    unit = _usual_gap(q_values, np.asarray(log_chances) >= least)
    if nb_updates < _FEWEST_UPDATES:
        teacher.set_trust(_UNTESTED_TRUST, unit)
        return

    policies: dict[float, np.ndarray] = {}
    for trust in _TRUSTS:
        ranking = scores(action_values, q_values, log_chances, least, trust, unit)
        choices = np.asarray(ops.argmax(ranking, axis=1))
        if not policies or np.mean(choices != policies[max(policies)]) >= _LEAST_CHANGE:
            policies[trust] = choices
    logs = _as_steps(trainer, batch, is_last, windows)
    teacher.set_trust(_best_trust(logs, policies, trainer.config.seed), unit)


def _best_trust(logs: steps.Steps, policies: dict[float, np.ndarray], seed: int | None) -> float:
    """The highest trust that clearly beats cloning, and that no other clearly beats. Or 0."""
    if len(policies) == 1:
        return 0.0
    rng = generator(seed, "selection")

    def gain(choices: np.ndarray) -> float:
        return fitted_q.evaluate(logs, choices, _NB_ITERATIONS, rng).advantages[logs.is_step].mean()

    gains = np.array([[gain(each) for _ in range(_NB_NETWORKS)] for each in policies.values()])
    means = gains.mean(axis=1)
    deviations = gains.std(axis=1, ddof=1)
    # A few networks may agree by luck, so no policy counts as surer than the usual one.
    deviations = np.hypot(np.maximum(deviations, np.median(deviations)), deviations[0])
    needed = np.array([_TRUSTS[trust] for trust in policies])
    is_clear = means - means[0] >= needed * deviations
    is_about_best = means >= means[is_clear].max() - 2 * deviations
    return max(np.array(list(policies))[is_clear & is_about_best])


def _can_be_judged(trainer: Trainer) -> bool:
    has_slots = trainer.memory.nb_added > 0  # an article's memory has none
    return has_slots and not trainer.config.action_branches and not steps.obstacle(trainer)


def _newest(trainer: Trainer) -> Batch:
    """The transitions, in the order in which they were stored."""
    memory = trainer.memory
    return memory.batch_at(memory.slots_by_age()[-_MOST_SLOTS:])


def _first_rewards(batch: Batch) -> np.ndarray:
    step_rewards = batch.transitions.step_rewards
    return batch.rewards if step_rewards is None else step_rewards[:, 0]


def _ends_of_episodes(batch: Batch) -> np.ndarray:
    """A memory does not mark them, but elsewhere a step leads to the next one's state."""
    step_rewards = batch.transitions.step_rewards
    spans_one = True if step_rewards is None else np.isnan(step_rewards[:, 1])
    differs = batch.next_states != np.roll(batch.states, -1, axis=0)
    is_last = spans_one & ((batch.discounts == 0) | differs.reshape(len(differs), -1).any(axis=1))
    if batch.discounts.all():
        too_long = np.arange(len(is_last)) % _LONGEST_EPISODE == _LONGEST_EPISODE - 1
        is_last |= spans_one & too_long
    is_last[-1] = True
    return is_last


def _illegal_actions(batch: Batch, is_last: np.ndarray) -> np.ndarray | None:
    transitions = batch.transitions
    if transitions.illegal_actions is None or transitions.next_illegal_actions is None:
        return None
    places = np.flatnonzero(is_last) + 1
    return np.insert(
        transitions.illegal_actions, places, transitions.next_illegal_actions[is_last], 0
    )


def _as_steps(
    trainer: Trainer, batch: Batch, is_last: np.ndarray, windows: np.ndarray
) -> steps.Steps:
    lengths = np.diff(np.flatnonzero(is_last), prepend=-1)
    return steps.Steps.of(
        steps.flattened(trainer.actor.codec, windows),
        batch.actions,
        _first_rewards(batch),
        lengths,
        terminated=batch.discounts[is_last] == 0,
    )


def _usual_gap(q_values: np.ndarray, is_supported: np.ndarray) -> float:
    """The mean gap between the best and the worst supported action, where there are several."""
    best = np.where(is_supported, q_values, -np.inf).max(axis=1)
    worst = np.where(is_supported, q_values, np.inf).min(axis=1)
    gaps = (best - worst)[best > worst]
    return float(gaps.mean()) if len(gaps) else float(np.abs(best).mean()) / 100 or 1.0
