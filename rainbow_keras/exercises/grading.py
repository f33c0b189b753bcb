"""Judging an answer: by its values, and by whether the rest of the notebook can run it."""

import copy
from collections.abc import Callable

import keras
import numpy as np

from rainbow_keras.backend import Tensor
from rainbow_keras.exercises.catalogue import Exercise


def fault_in(function: Callable, exercise: Exercise) -> str | None:
    """What is wrong with an answer, in words for its author, or None if it is right."""
    for case in exercise.cases:
        fault = _fault_on(case, function, exercise)
        if fault is not None:
            return fault
    if exercise.runs_in_network and not _runs_in_network(function, exercise.cases[0]):
        return (
            "not yet. Its values are right, but it cannot run inside a network, where its "
            "arguments are tensors. Use `ops` in place of NumPy's functions and array methods."
        )
    return None


def _fault_on(case: tuple, function: Callable, exercise: Exercise) -> str | None:
    arguments = copy.deepcopy(case)
    try:
        returned = function(*arguments)
        if returned is None or returned is ...:
            return "not written yet. Until it is, the notebook uses the solution below."
        answer = np.array(returned, float)
    except Exception as error:
        return f"it raised {type(error).__name__}: {error}"

    right = exercise.library(*case)
    if not _agree(answer, right):
        return f"not yet. {_cause(answer, case, exercise)}\n{_example(case, answer, right)}"
    if np.asarray(right).dtype.kind in "iu" and np.asarray(returned).dtype.kind not in "iu":
        return "not yet. The result will be used as an index, so return an int."
    if exercise.keeps_arguments and not all(map(np.array_equal, arguments, case)):
        return "not yet. It changes its arguments, which the caller goes on using."
    return None


def _cause(answer: np.ndarray, case: tuple, exercise: Exercise) -> str:
    """The advice for a known mistake that gives this answer, or "" if none is known."""
    for advice, mistake in exercise.mistakes.items():
        if _agree(answer, mistake(*case)):
            return advice
    right_shape = np.shape(exercise.library(*case))
    if answer.shape != right_shape:
        return f"Its shape is {answer.shape}, and should be {right_shape}."
    return ""


def _example(case: tuple, answer: np.ndarray, right: np.typing.ArrayLike) -> str:
    with np.printoptions(precision=3, suppress=True):
        given = "\n".join(str(argument) for argument in case)
        return f"Given\n{given}\nit returns\n{answer}\nand should return\n{np.array(right, float)}"


def _agree(answer: np.ndarray, other: np.typing.ArrayLike) -> bool:
    other = np.array(other, float)
    return answer.shape == other.shape and np.allclose(answer, other, rtol=1e-4, atol=1e-5)


def _runs_in_network(function: Callable, case: tuple) -> bool:
    """Keras compiles a model's `call`, so NumPy finds no values in the tensors there."""

    class Network(keras.Model):
        def call(self, inputs: list[Tensor]) -> Tensor:
            return function(*inputs)

    try:
        Network().predict_on_batch(list(case))
    except Exception:
        return False
    return True
