"""Each exercise's test cases, and the mistakes that it knows by their results."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rainbow_keras.exercises import answers
from rainbow_keras.learning.heads.c51 import project
from rainbow_keras.networks.dueling import dueling


class Exercise(NamedTuple):
    library: Callable[..., Any]
    cases: list[tuple[Any, ...]]  # of arguments
    mistakes: dict[str, Callable[..., Any]]  # what to say, to a function that does this


def _floats(*values: Any) -> tuple[np.ndarray, ...]:
    return tuple(np.array(each, np.float32) for each in values)


def _on_atoms(probabilities: Any, places: Any, nb_atoms: int) -> np.ndarray:
    return np.einsum("bz,bza->ba", probabilities, places[..., None] == np.arange(nb_atoms))


def _place(returns: np.ndarray, atoms: np.ndarray) -> np.ndarray:
    return np.interp(returns, atoms, np.arange(len(atoms)))


def _between_neighbours(p: Any, returns: Any, atoms: Any, *, swapped: bool = False) -> np.ndarray:
    place = _place(returns, atoms)
    lower, upper = np.floor(place), np.ceil(place)
    ends = (upper, lower) if swapped else (lower, upper)
    first = _on_atoms(p * (upper - place), ends[0], len(atoms))
    return first + _on_atoms(p * (place - lower), ends[1], len(atoms))


def _to_the_nearest(p: Any, returns: Any, atoms: Any) -> np.ndarray:
    return _on_atoms(p, np.round(_place(returns, atoms)), len(atoms))


def _without_clipping(p: Any, returns: Any, atoms: Any) -> np.ndarray:
    distances = np.abs(returns[..., None] - atoms) / (atoms[1] - atoms[0])
    return np.einsum("bz,bza->ba", p, np.maximum(1 - distances, 0))


def _bent(x: np.ndarray) -> np.ndarray:
    return np.sign(x) * np.sqrt(np.abs(x))


_STEPS = [1, 0, -1], [0.9, 0.9, 0]
_ONLINE_Q, _TARGET_Q = [[5, 1], [2, 3], [4, 0]], [[2, 6], [8, 1], [3, 7]]
_TREE = np.array([0, 10, 3, 7, 1, 2, 3, 4.0])
_ATOMS, _CHANCES = [-2, 0, 2, 4], [[0.1, 0.2, 0.3, 0.4], [0.5, 0, 0.25, 0.25]]

EXERCISES = {
    "dqn_target": Exercise(
        answers.dqn_target,
        [_floats(*_STEPS, _TARGET_Q)],
        {
            "Each row needs its own best action: take the max over axis 1.": (
                lambda r, d, q: r + d * q.max()
            ),
            "The target needs the best value, and argmax gives the best action's number.": (
                lambda r, d, q: r + d * q.argmax(1)
            ),
            "The discount is missing.": lambda r, d, q: r + q.max(1),
            "Use each row's discount: it is 0 where the episode has ended.": (
                lambda r, d, q: r + d[0] * q.max(1)
            ),
        },
    ),
    "double_target": Exercise(
        answers.double_target,
        [_floats(*_STEPS, _ONLINE_Q, _TARGET_Q)],
        {
            "That is plain DQN. Let the online network pick the action.": (
                lambda r, d, online, target: r + d * target.max(1)
            ),
            "The online network picks, but the target network must give the value.": (
                lambda r, d, online, target: r + d * online.max(1)
            ),
            "The two networks have swapped their jobs.": (
                lambda r, d, online, target: answers.double_target(r, d, target, online)
            ),
        },
    ),
    "dueling": Exercise(
        dueling,
        [_floats([[10, 1, 2, 6], [-1, 3, 0, 0]]), _floats(np.arange(12).reshape(2, 3, 2) ** 2)],
        {
            "Subtract the mean advantage.": lambda x: x[:, :1] + x[:, 1:],
            "The mean is over the whole batch. Take it over axis 1, for each state alone.": (
                lambda x: x[:, :1] + x[:, 1:] - x[:, 1:].mean()
            ),
            "The mean is over the batch's states. Take it over the actions, on axis 1.": (
                lambda x: x[:, :1] + x[:, 1:] - x[:, 1:].mean(0)
            ),
            "Name the axis as 1, and not -1: C51 will add a last axis of atoms.": (
                lambda x: x[:, :1] + x[:, 1:] - x[:, 1:].mean(-1, keepdims=True)
            ),
        },
    ),
    "n_step": Exercise(
        answers.n_step,
        [([1, 2, 4], [0.9, 0.9, 0.9]), ([1, 2], [0.5, 0]), ([3], [0.9])],
        {
            "Each reward needs the discounts of the steps before it.": (
                lambda r, d: (sum(r), np.prod(d))
            ),
            "The first reward is not discounted: multiply after adding, and not before.": (
                lambda r, d: (np.cumprod(d) @ r, np.prod(d))
            ),
            "The last state is n steps away, so its discount is the product of them all.": (
                lambda r, d: (answers.n_step(r, d)[0], d[-1])
            ),
        },
    ),
    "find": Exercise(
        answers.find,
        [(_TREE, mass) for mass in (0.5, 2.5, 4.0, 5.5, 9.5)],
        {
            "That is the node's number. Subtract the number of the first leaf.": (
                lambda nodes, mass: answers.find(nodes, mass) + len(nodes) // 2
            ),
            "When you go right, subtract the left child's sum from the mass.": (
                lambda nodes, mass: 3 if mass >= nodes[2] else -1
            ),
        },
    ),
    "importance_weights": Exercise(
        answers.importance_weights,
        [(np.array([0.1, 0.4, 0.025]), 0.5), (np.array([0.2, 0.3]), 1.0)],
        {
            "The exponent is -beta: what is drawn more often must count for less.": (
                lambda chances, beta: (chances / chances.max()) ** beta
            ),
            "Divide by the largest weight.": lambda chances, beta: chances**-beta,
            "Divide by the largest weight, and N then cancels.": (
                lambda chances, beta: (len(chances) * chances) ** -beta
            ),
        },
    ),
    "noisy_kernel": Exercise(
        answers.noisy_kernel,
        [_floats([[1, 2, 3], [4, 5, 6]], [[1, 1, 2], [0.5, 1, 1]], [4, -1], [9, -4, 0.25])],
        {
            "Pass both vectors through f first.": (
                lambda mean, sigma, x, y: mean + sigma * np.outer(x, y)
            ),
            "f must keep the sign, or the noise only ever raises a weight.": (
                lambda mean, sigma, x, y: mean + sigma * np.abs(_bent(np.outer(x, y)))
            ),
            "Scale the noise by sigma.": lambda mean, sigma, x, y: mean + _bent(np.outer(x, y)),
        },
    ),
    "project": Exercise(
        project,
        [
            _floats(_CHANCES, [[-1.5, 0.5, 1.5, 3.5], [-0.5, 0.5, 2.5, 3.5]], _ATOMS),
            _floats(_CHANCES, [[0, 0, 0, 0], [-2, 0, 2, 4]], _ATOMS),
            _floats(_CHANCES, [[-5, 1, 3, 9], [-3, 1, 4.5, 7]], _ATOMS),
        ],
        {
            "A return that lands exactly on an atom loses its probability.": _between_neighbours,
            "The shares are swapped: the nearer atom gets more.": (
                partial(_between_neighbours, swapped=True)
            ),
            "Share each probability between both neighbours, or the mean moves.": _to_the_nearest,
            "Clip the returns, or those beyond the atoms are lost.": _without_clipping,
        },
    ),
}
