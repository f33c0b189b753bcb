"""The checks of build_rainbow.ipynb accept its solutions, and name typical mistakes."""

import nbformat
import numpy as np
import pytest
from keras import ops
from toys import ROOT

from rainbow_keras.exercises import check, solution
from rainbow_keras.exercises.catalogue import EXERCISES

CELLS = nbformat.read(ROOT / "notebooks" / "build_rainbow.ipynb", as_version=4).cells
SOLUTIONS = {
    cell.source.split("def ")[1].partition("(")[0]: cell.source
    for cell in CELLS
    if "solution" in cell.metadata.get("tags", ())
}
# An edit that spoils the notebook's solution, and what the check should then say.
MISTAKES = [
    ("dqn_target", "max(axis=1)", "max()", "its own best action"),
    ("dqn_target", "discounts *", "0.9 *", "0 where the episode has ended"),
    ("dqn_target", "axis=1", "axis=1, keepdims=True", "Its shape is (3, 3)"),
    ("double_target", "online_q.argmax", "target_q.argmax", "plain DQN"),
    ("dueling", "axis=1, keepdims=True", "", "whole batch"),
    ("dueling", "axis=1", "axis=-1", "last axis of atoms"),
    ("n_step", "weight * reward", "weight * discount * reward", "first reward is not discounted"),
    ("n_step", "return total, weight", "return total, discount", "product of them all"),
    ("find", "mass - nodes[node]", "mass", "subtract the left child's sum"),
    ("find", "node - nb_slots", "node", "the node's number"),
    ("importance_weights", "**-beta", "**beta", "exponent is -beta"),
    ("noisy_kernel", "ops.sign(each) * ", "", "keep the sign"),
    ("project", "np.clip(returns, atoms[0], atoms[-1])", "returns", "Clip the returns"),
    ("project", "np.maximum(1 - distances, 0)", "(distances < 0.5)", "both neighbours"),
    ("project", "distances, 0)", "distances, 0) * (distances > 0)", "exactly on an atom"),
    ("project", "atoms[1]", "atoms[9]", "raised IndexError"),
]


def defined(name, source, decorator=check):
    names = {"np": np, "ops": ops, "solution": decorator}
    exec(source, names)
    return names[name]


@pytest.mark.parametrize(("name", "right", "wrong", "words"), MISTAKES)
def test_a_typical_mistake_is_named_and_not_used(name, right, wrong, words, capsys):
    assert right in SOLUTIONS[name]
    readers = defined(name, SOLUTIONS[name].replace(right, wrong))
    assert words in capsys.readouterr().out
    assert defined(name, SOLUTIONS[name], solution) is not readers


@pytest.mark.parametrize("name", EXERCISES)
def test_a_right_answer_is_accepted_and_used(name, capsys):
    readers = defined(name, SOLUTIONS[name])
    assert f"{name}: right." in capsys.readouterr().out
    assert defined(name, SOLUTIONS[name], solution) is readers
    assert name in [mistake[0] for mistake in MISTAKES]


def test_the_first_dqn_has_under_80_lines():
    (cell,) = [cell for cell in CELLS if "dqn" in cell.metadata.get("tags", ())]
    assert len(cell.source.splitlines()) < 80
