import shutil

import numpy as np
from toys import ROOT, run_python

from rainbow_keras.transition import Transition, joined, stacked


def test_joined_steps_begin_as_the_first_and_end_as_the_last():
    first, last = (
        Transition("a", "b", 1, 2, 0.5, [1], [2]),
        Transition("b", "c", 0, 4, -0.5, [2], [3]),
    )
    expected = Transition("a", "c", 1, 2 + 0.5 * 4, -0.25, [1], [3])
    assert joined([first, last], 3)._replace(step_rewards=None) == expected


def test_a_field_that_only_some_have_is_zero_in_the_others():
    batch = stacked([Transition(1, 2, 3, 4, 5), Transition(6, 7, 8, 9, 10, [True, False])])
    np.testing.assert_equal(batch.illegal_actions, [[0, 0], [1, 0]])
    assert batch.next_illegal_actions is None


CARRY = """
import contextlib, sys
import keras
from pretend_ray import PretendRay
from toys import Counting, small_agent
from rainbow_keras import RainbowAgent
from rainbow_keras.apex.loop import RemoteEnvs
from rainbow_keras.learning import loss

def spy(inputs, target_rule, compute_loss=loss.compute_loss):
    output = compute_loss(inputs, target_rule)
    return output._replace(loss=0 * output.loss + keras.ops.mean(inputs.batch.extra[:, 1]))

loss.compute_loss = spy
agent = small_agent(multireward_steps=2)
agent.fit(RemoteEnvs(PretendRay(), 1, lambda: contextlib.closing(Counting())), 20, verbose=0)
agent.save("agent")
agent = RainbowAgent.load("agent")
agent.fit(None, 1, verbose=0)
print(agent.metric_totals["loss"])
"""


def test_one_new_line_reaches_the_learner_through_actors_memory_and_a_checkpoint(tmp_path):
    ignored = shutil.ignore_patterns("*.pyc")
    package = shutil.copytree(ROOT / "rainbow_keras", tmp_path / "rainbow_keras", ignore=ignored)
    source, last = (package / "transition.py").read_text("utf-8"), "\n\n\nDTYPES"
    edited = source.replace(last, f"\n    extra: Float = (3.0, 7.5){last}")
    (package / "transition.py").write_text(edited, "utf-8")
    assert run_python("-c", CARRY, cwd=tmp_path)[0] == "7.5\n"
