"""The checks of notebooks/build_rainbow.ipynb, which compare a reader's function with ours."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from rainbow_keras.checks import OneOf
from rainbow_keras.exercises.catalogue import EXERCISES, Exercise

__all__ = ["check", "solution"]

Function = Callable[..., Any]

_solved: dict[str, Function] = {}


def check(function: Function) -> Function:
    """A decorator that prints whether the function does what its name asks, and if not, why."""
    name = OneOf(tuple(EXERCISES))("The function's name", function.__name__)
    _solved.pop(name, None)
    if (fault := _fault(function, EXERCISES[name])) is None:
        _solved[name] = function
    print(f"{name}: {fault or 'right. The rest of the notebook will use yours.'}")
    return function


def solution(function: Function) -> Function:
    """A decorator that gives the reader's own function of this name instead, if that was right."""
    if fault := _fault(function, EXERCISES[function.__name__]):
        raise ValueError(f"The solution to {function.__name__} was changed: {fault}")
    return _solved.get(function.__name__, function)


def _fault(function: Function, exercise: Exercise) -> str | None:
    for case in exercise.cases:
        try:
            answer = function(*copy.deepcopy(case))
            answer = None if answer is None or answer is ... else np.array(answer, float)
        except Exception as error:
            return f"it raised {type(error).__name__}: {error}"
        if answer is None:
            return "not written yet. Until it is, the notebook uses the solution below."
        if _agree(answer, right := np.array(exercise.library(*case), float)):
            continue
        causes = [why for why, wrong in exercise.mistakes.items() if _agree(answer, wrong(*case))]
        if answer.shape != right.shape:
            causes.append(f"Its shape is {answer.shape}, and should be {right.shape}.")
        with np.printoptions(precision=3, suppress=True):
            given = "\n".join(str(each) for each in case)
            example = f"Given\n{given}\nit returns\n{answer}\nand should return\n{right}"
        return f"not yet. {' '.join(causes[:1])}\n{example}"
    return None


def _agree(some: np.ndarray, others: Any) -> bool:
    return some.shape == np.shape(others) and np.allclose(some, others, rtol=1e-4, atol=1e-5)
