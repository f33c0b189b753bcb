"""Each exercise's test cases, and the mistakes that it knows by their results.

The first case is small, since a wrong answer is shown with it. The later ones have other sizes,
signs and discounts, so that no answer passes by fitting the first.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from rainbow_keras.exercises import answers, mistakes
from rainbow_keras.exercises.mistakes import chances_by, ranks_of, signed_root
from rainbow_keras.learning.heads.c51 import project
from rainbow_keras.networks.dueling import dueling


class Exercise(NamedTuple):
    library: Callable  # the library's own code, which gives the right answers
    cases: list[tuple]  # of arguments
    mistakes: dict[str, Callable]  # from the advice to a function that makes the mistake
    runs_in_network: bool = False  # the notebook calls it on tensors
    keeps_arguments: bool = False  # the notebook needs them unchanged after the call


def _floats(*values: list) -> tuple[np.ndarray, ...]:
    return tuple(np.array(value, np.float32) for value in values)


_REWARDS = [1, 0, -1]
_DISCOUNTS = [0.9, 0.9, 0]
_ONLINE_Q = [[5, 1], [2, 3], [4, 0]]
_TARGET_Q = [[2, 6], [8, 1], [3, 7]]

_OTHER_REWARDS = [2.5, -3]
_OTHER_DISCOUNTS = [0.5, 0.99]
_OTHER_ONLINE_Q = [[-4, -9, -1, -2], [1, 3, 0, 6]]
_OTHER_TARGET_Q = [[-7, -2, -3, -5], [1, -9, 2, 4]]

_DQN_TARGET = Exercise(
    answers.dqn_target,
    cases=[
        _floats(_REWARDS, _DISCOUNTS, _TARGET_Q),
        _floats(_OTHER_REWARDS, _OTHER_DISCOUNTS, _OTHER_TARGET_Q),
        _floats([1], [0.5], [[2, 4]]),
    ],
    mistakes={
        "Each row needs its own best action: take the max over axis 1.": (
            lambda rewards, discounts, q: rewards + discounts * q.max()
        ),
        "The target needs the best value, and argmax gives the best action's number.": (
            lambda rewards, discounts, q: rewards + discounts * q.argmax(axis=1)
        ),
        "The target takes the best action's value, and not the mean.": (
            lambda rewards, discounts, q: rewards + discounts * q.mean(axis=1)
        ),
        "The discount is missing.": lambda rewards, discounts, q: rewards + q.max(axis=1),
        "The reward has come already, so it is not discounted.": (
            lambda rewards, discounts, q: discounts * (rewards + q.max(axis=1))
        ),
        "Use each row's discount: it is 0 where the episode has ended.": (
            lambda rewards, discounts, q: rewards + discounts[0] * q.max(axis=1)
        ),
    },
)

_DOUBLE_TARGET = Exercise(
    answers.double_target,
    cases=[
        _floats(_REWARDS, _DISCOUNTS, _ONLINE_Q, _TARGET_Q),
        _floats(_OTHER_REWARDS, _OTHER_DISCOUNTS, _OTHER_ONLINE_Q, _OTHER_TARGET_Q),
    ],
    mistakes={
        "That is plain DQN. Let the online network pick the action.": (
            lambda rewards, discounts, online, target: rewards + discounts * target.max(axis=1)
        ),
        "The online network picks, but the target network must give the value.": (
            lambda rewards, discounts, online, target: rewards + discounts * online.max(axis=1)
        ),
        "The two networks have swapped their jobs.": (
            lambda rewards, discounts, online, target: answers.double_target(
                rewards, discounts, target, online
            )
        ),
    },
)


def _dueling_less(baseline: Callable) -> Callable:
    """V + A - baseline(A), for a baseline that is not the mean over each state's actions."""
    return lambda streams: streams[:, :1] + streams[:, 1:] - baseline(streams[:, 1:])


_DUELING = Exercise(
    dueling,
    cases=[
        _floats([[10, 1, 2, 6], [-1, 3, 0, 0]]),
        _floats([[2, -1, 4], [0, 5, 9], [-3, -8, -2]]),
        _floats([[1, 0, 7, 3, -2, 4]]),
    ],
    mistakes={
        "Subtract the mean advantage.": _dueling_less(np.zeros_like),
        "The mean is over the whole batch. Take it over axis 1, for each state alone.": (
            _dueling_less(np.mean)
        ),
        "The mean is over the batch's states. Take it over the actions, on axis 1.": (
            _dueling_less(partial(np.mean, axis=0))
        ),
        "The paper tries the max too, but Rainbow subtracts the mean.": (
            _dueling_less(partial(np.max, axis=1, keepdims=True))
        ),
        "The mean is of the advantages alone. Leave V out of it.": (
            lambda streams: streams[:, :1] + streams[:, 1:] - streams.mean(axis=1, keepdims=True)
        ),
    },
    runs_in_network=True,
)

_N_STEP = Exercise(
    answers.n_step,
    cases=[
        ([1, 2, 4], [0.9, 0.9, 0.9]),
        ([1, 2], [0.5, 0]),
        ([3], [0.9]),
        ([-2, 0, 1.5, 8], [0.8, 0.8, 0.8, 0.8]),
    ],
    mistakes={
        "Each reward needs the discounts of the steps before it.": (
            lambda rewards, discounts: (sum(rewards), np.prod(discounts))
        ),
        "The first reward is not discounted: multiply after adding, and not before.": (
            lambda rewards, discounts: (np.cumprod(discounts) @ rewards, np.prod(discounts))
        ),
        "The last state is n steps away, so its discount is the product of them all.": (
            lambda rewards, discounts: (answers.n_step(rewards, discounts)[0], discounts[-1])
        ),
        "Multiply the steps' own discounts: the last is 0 if the episode has ended.": (
            lambda rewards, discounts: (
                answers.n_step(rewards, discounts)[0],
                discounts[0] ** len(discounts),
            )
        ),
    },
)

# Node 0 is unused. No mass lies on the border of two slots, where either slot would be right.
_TREE = np.array([0, 10, 3, 7, 1, 2, 3, 4], float)
_DEEPER_TREE = np.array([0, 20, 12, 8, 5, 7, 2, 6, 4, 1, 0, 7, 2, 0, 5, 1], float)

_FIND = Exercise(
    answers.find,
    cases=[
        *[(_TREE, mass) for mass in (0.5, 2.5, 4.0, 5.5, 9.5)],
        *[(_DEEPER_TREE, mass) for mass in (3.5, 4.5, 5.5, 13.0, 14.5, 19.5)],
    ],
    mistakes={
        "That is the node's number. Subtract the number of the first leaf.": (
            lambda nodes, mass: answers.find(nodes, mass) + len(nodes) // 2
        ),
        "When you go right, subtract the left child's sum from the mass.": (
            mistakes.find_without_subtracting
        ),
    },
    keeps_arguments=True,
)

_PRIORITIES = np.array([0.2, 0.9, 0.5, 0.1])
_OTHER_PRIORITIES = np.array([3.0, 0.4, 7.0, 0.6, 50.0, 1.0])

_GREEDY_SLOTS = Exercise(
    answers.greedy_slots,
    cases=[(_PRIORITIES, 2), (_OTHER_PRIORITIES, 3), (_OTHER_PRIORITIES, 1)],
    mistakes={
        "Those are the lowest priorities. argsort starts with the smallest.": (
            lambda priorities, count: priorities.argsort()[:count]
        ),
        "Those are the right slots. Put the highest first.": (
            lambda priorities, count: priorities.argsort()[-count:]
        ),
        "Those are the priorities themselves. Return their slots, as argsort does.": (
            lambda priorities, count: np.sort(priorities)[::-1][:count]
        ),
    },
    keeps_arguments=True,
)

_RANK_CHANCES = Exercise(
    answers.rank_chances,
    cases=[(_PRIORITIES, 1.0), (_OTHER_PRIORITIES, 0.6)],
    mistakes={
        "Rank 1 belongs to the highest priority.": (
            lambda priorities, alpha: chances_by(ranks_of(-priorities), -alpha)
        ),
        "The exponent is -alpha, so that rank 1 is the likeliest.": (
            lambda priorities, alpha: chances_by(ranks_of(priorities), alpha)
        ),
        "argsort gives the slot of each rank. You need the rank of each slot: apply it twice.": (
            lambda priorities, alpha: chances_by(1 + (-priorities).argsort(), -alpha)
        ),
        "Divide by the sum, so that the chances add up to 1.": (
            lambda priorities, alpha: ranks_of(priorities) ** -alpha
        ),
    },
    keeps_arguments=True,
)

_IMPORTANCE_WEIGHTS = Exercise(
    answers.importance_weights,
    cases=[
        (np.array([0.1, 0.4, 0.025]), 0.5),
        (np.array([0.2, 0.3]), 1.0),
        (np.array([0.2, 0.01, 0.3, 0.05]), 0.4),
    ],
    mistakes={
        "The exponent is -beta: what is drawn more often must count for less.": (
            lambda chances, beta: (chances / chances.max()) ** beta
        ),
        "Divide by the largest weight.": lambda chances, beta: chances**-beta,
        "Divide by the largest weight, and N then cancels.": (
            lambda chances, beta: (len(chances) * chances) ** -beta
        ),
        "Divide by the largest weight, and not by their sum.": (
            lambda chances, beta: chances**-beta / np.sum(chances**-beta)
        ),
        "The largest weight belongs to the smallest chance.": (
            lambda chances, beta: (chances / chances.max()) ** -beta
        ),
    },
)

_NOISY_KERNEL = Exercise(
    answers.noisy_kernel,
    cases=[
        _floats([[1, 2, 3], [4, 5, 6]], [[1, 1, 2], [0.5, 1, 1]], [4, -1], [9, -4, 0.25]),
        _floats([[0, -1], [2, 0.5]], [[0.1, -0.3], [0.2, 0.4]], [-0.3, 1.7], [0.6, -2]),
    ],
    mistakes={
        "Pass both vectors through f first.": (
            lambda mean, sigma, x, y: mean + sigma * np.outer(x, y)
        ),
        "f must keep the sign, or the noise only ever raises a weight.": (
            lambda mean, sigma, x, y: mean + sigma * np.abs(signed_root(np.outer(x, y)))
        ),
        "Scale the noise by sigma.": lambda mean, sigma, x, y: mean + signed_root(np.outer(x, y)),
    },
    runs_in_network=True,
)

_ATOMS = [-2, 0, 2, 4]
_PROBABILITIES = [[0.1, 0.2, 0.3, 0.4], [0.5, 0, 0.25, 0.25]]

_PROJECT = Exercise(
    project,
    cases=[
        _floats(_PROBABILITIES, [[-1.5, 0.5, 1.5, 3.5], [-0.5, 0.5, 2.5, 3.5]], _ATOMS),
        _floats(_PROBABILITIES, [[0, 0, 0, 0], [-2, 0, 2, 4]], _ATOMS),  # on the atoms
        _floats(_PROBABILITIES, [[-5, 1, 3, 9], [-3, 1, 4.5, 7]], _ATOMS),  # beyond them
        _floats([[0.2, 0.5, 0.3]], [[1.1, 1.4, 1.9]], [1, 1.5, 2]),
    ],
    mistakes={
        "A return that lands exactly on an atom loses its probability.": (
            mistakes.project_by_floor_and_ceiling
        ),
        "The shares are swapped: the nearer atom gets more.": (
            partial(mistakes.project_by_floor_and_ceiling, swapped=True)
        ),
        "Share each probability between both neighbours, or the mean moves.": (
            mistakes.project_to_the_nearest
        ),
        "Clip the returns, or those beyond the atoms are lost.": mistakes.project_without_clipping,
    },
)

EXERCISES = {
    "dqn_target": _DQN_TARGET,
    "double_target": _DOUBLE_TARGET,
    "dueling": _DUELING,
    "n_step": _N_STEP,
    "greedy_slots": _GREEDY_SLOTS,
    "find": _FIND,
    "rank_chances": _RANK_CHANCES,
    "importance_weights": _IMPORTANCE_WEIGHTS,
    "noisy_kernel": _NOISY_KERNEL,
    "project": _PROJECT,
}
