"""The checks of build_rainbow.ipynb accept its solutions, and name typical mistakes."""

import nbformat
import numpy as np
import pytest
import tensorflow as tf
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
    (
        "dueling",
        "ops.mean(advantages, axis=1, keepdims=True)",
        "np.mean(advantages)",
        "whole batch",
    ),
    ("dueling", "ops.mean", "np.mean", "cannot run inside a network"),
    ("dueling", "ops.mean(advantages, ", "advantages.mean(", "cannot run inside a network"),
    ("dueling", "ops.mean", "ops.max", "subtracts the mean"),
    ("dueling", "mean(advantages", "mean(streams", "Leave V out"),
    ("dueling", "ops.mean(advantages", "1 / 3 * ops.sum(advantages", "not yet"),
    ("dqn_target", "discounts *", "0.9 * (discounts > 0) *", "not yet"),
    ("dqn_target", "next_q.max", "abs(next_q).max", "not yet"),
    ("dqn_target", "next_q.max", "next_q[:, :2].max", "not yet"),
    ("double_target", "online_q.argmax", "target_q.argmin", "not yet"),
    ("n_step", "return total, weight", "return total, discounts[0] ** len(rewards)", "last is 0"),
    ("find", "len(nodes) // 2", "4", "not yet"),
    ("find", "return node - nb_slots", "return node - len(nodes) / 2", "return an int"),
    ("find", "    return node", "    nodes[node] = 0\n    return node", "changes its arguments"),
    ("importance_weights", "weights.max()", "weights.sum()", "not by their sum"),
    ("noisy_kernel", "ops.outer", "np.outer", "cannot run inside a network"),
    ("noisy_kernel", "sigma * ", "ops.abs(sigma) * ", "not yet"),
    ("project", "atoms[1] - atoms[0]", "2", "not yet"),
    ("n_step", "weight * reward", "weight * discount * reward", "first reward is not discounted"),
    ("n_step", "return total, weight", "return total, discount", "product of them all"),
    ("find", "mass - nodes[left]", "mass", "subtract the left child's sum"),
    ("find", "node - nb_slots", "node", "the node's number"),
    ("importance_weights", "**-beta", "**beta", "exponent is -beta"),
    ("greedy_slots", "-priorities", "priorities", "the lowest priorities"),
    ("greedy_slots", "[:count]", "[:count][::-1]", "Put the highest first"),
    ("greedy_slots", "[:count]", "[:count] * 1.0", "return an int"),
    ("rank_chances", "np.argsort(highest_first)", "highest_first", "apply it twice"),
    ("rank_chances", "-priorities", "priorities", "Rank 1 belongs to the highest"),
    ("rank_chances", " / weights.sum()", "", "add up to 1"),
    ("noisy_kernel", "ops.sign(x) * ", "", "keep the sign"),
    ("project", "np.clip(returns, atoms[0], atoms[-1])", "returns", "Clip the returns"),
    ("project", "np.maximum(1 - distances, 0)", "(distances < 0.5)", "both neighbours"),
    ("project", "distances, 0)", "distances, 0) * (distances > 0)", "exactly on an atom"),
    ("project", "atoms[1]", "atoms[9]", "raised IndexError"),
]
# Right answers in other forms than the notebook's: the name, the arguments, and what it returns.
OTHER_ANSWERS = [
    # The Rainbow article's own formula.
    (
        "dueling",
        "a",
        "K.expand_dims(a[:, 0], -1) + a[:, 1:] - K.mean(a[:, 1:], axis=1, keepdims=True)",
    ),
    ("dueling", "a", "a[:, :1] + a[:, 1:] - ops.mean(a[:, 1:], axis=-1)[:, None]"),
    ("dueling", "a", "a[:, :1] + a[:, 1:] - tf.reduce_mean(a[:, 1:], 1, keepdims=True)"),
    ("dqn_target", "r, d, q", "[a + b * max(c) for a, b, c in zip(r, d, q)]"),
    ("dqn_target", "r, d, q", "r + d * ops.max(q, axis=-1)"),
    ("double_target", "r, d, o, t", "r + d * np.take_along_axis(t, o.argmax(1)[:, None], 1)[:, 0]"),
    ("n_step", "r, d", "sum(x * d[0] ** i for i, x in enumerate(r)), np.prod(d)"),
    ("find", "nodes, mass", "np.cumsum(nodes[len(nodes) // 2 :]).searchsorted(mass)"),
    ("greedy_slots", "p, count", "sorted(range(len(p)), key=lambda slot: -p[slot])[:count]"),
    ("importance_weights", "p, beta", "(p.min() / p) ** beta"),
    ("noisy_kernel", "m, s, x, y", "m + s * (z := x[:, None] * y) / ops.sqrt(ops.abs(z))"),
    (
        "project",
        "p, returns, atoms",
        "np.transpose([(p * np.interp(returns, atoms, one)).sum(1) for one in np.eye(len(atoms))])",
    ),
]


def defined(name, source, decorator=check):
    names = {"np": np, "ops": ops, "K": ops, "tf": tf, "solution": decorator}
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


@pytest.mark.parametrize(("name", "arguments", "result"), OTHER_ANSWERS)
def test_a_right_answer_in_another_form_is_accepted(name, arguments, result, capsys):
    defined(name, f"@solution\ndef {name}({arguments}):\n    return {result}")
    assert f"{name}: right." in capsys.readouterr().out
