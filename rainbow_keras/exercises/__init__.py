"""The checks of notebooks/build_rainbow.ipynb, which compare a reader's function with ours."""

from collections.abc import Callable

from rainbow_keras.checks import OneOf
from rainbow_keras.exercises.catalogue import EXERCISES
from rainbow_keras.exercises.diagrams import diagram
from rainbow_keras.exercises.grading import fault_in

__all__ = ["check", "diagram", "solution"]

_solved: dict[str, Callable] = {}  # the reader's right answers, by name


def check(function: Callable) -> Callable:
    """A decorator that prints whether the function does what its name asks, and if not, why.

    Args:
        function: the reader's answer, with the name of an exercise.

    Example:
        @check
        def dqn_target(rewards, discounts, next_q):
            return rewards + discounts * next_q.max(axis=1)
    """
    name = OneOf(tuple(EXERCISES))("The function's name", function.__name__)
    fault = fault_in(function, EXERCISES[name])
    if fault is None:
        _solved[name] = function
        print(f"{name}: right. The rest of the notebook will use yours.")
    else:
        _solved.pop(name, None)
        print(f"{name}: {fault}")
    return function


def solution(function: Callable) -> Callable:
    """A decorator that gives the reader's own function of this name instead, if that was right.

    Args:
        function: the notebook's solution, with the name of an exercise.
    """
    name = function.__name__
    fault = fault_in(function, EXERCISES[name])
    if fault is not None:
        raise ValueError(f"The solution to {name} was changed: {fault}")
    return _solved.get(name, function)
