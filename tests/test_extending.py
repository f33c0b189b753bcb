"""A loss term and a rewriter of episodes are each one new file."""

import contextlib
import re
import runpy

import gymnasium as gym
import keras
import numpy as np
import pytest
from pretend_ray import PretendRay
from toys import ROOT, Counting, batch_of, everything_in, small_agent

from rainbow_keras import RainbowAgent
from rainbow_keras.apex.loop import RemoteEnvs

QUICK = {"nb_steps_warmup": 0, "batch_size": 4, "jit_compile": False, "seed": 0}
ONE = np.ones((1, 1, 3), "float32")


def from_the_docs(name, folder):
    """The function that docs/extending.md puts into a file of this name."""
    page = (ROOT / "docs" / "extending.md").read_text("utf-8")
    (source,) = re.findall(rf"```python\n# {name}\.py\n(.*?)```", page, re.S)
    (folder / f"{name}.py").write_text(source, "utf-8")
    return runpy.run_path(str(folder / f"{name}.py"))[name]


def test_the_docs_term_adds_its_value_to_the_loss_but_not_to_the_priorities(tmp_path):
    term = from_the_docs("conservative", tmp_path)
    frozen = keras.optimizers.SGD
    plain, extended = (small_agent(frozen(0.0), loss_terms=terms) for terms in ([], [term]))
    batch = batch_of(ONE, actions=1, rewards=1, weights=0.5)
    without, with_term = (agent._learner.update(batch) for agent in (plain, extended))
    q_values = plain.compute_q_values(ONE[0])
    expected = 0.1 * (np.log(np.exp(q_values).sum()) - q_values[1])
    assert with_term.metrics[0] - without.metrics[0] == pytest.approx(0.5 * expected, rel=1e-4)
    assert with_term.errors == without.errors


@pytest.mark.parametrize("changes", [{}, {"enable_recurrence": True, "recurrent_units": 4}])
def test_the_docs_term_keeps_an_agent_to_the_logged_action(changes, tmp_path):
    term = from_the_docs("conservative", tmp_path)
    agent = small_agent(loss_terms=[term], batch_size=2, learning_rate=0.03, **changes)
    for _ in range(2):
        agent.add_episode(np.ones((2, 3)), [2], [-1.0])
    agent.fit(None, 60, verbose=0)
    assert agent.act(np.ones(3)) == 2

    agent.save(tmp_path / "agent")
    with pytest.raises(ValueError, match=r"your own conservative.*loss_terms="):
        RainbowAgent.load(tmp_path / "agent")
    assert RainbowAgent.load(tmp_path / "agent", loss_terms=[term]).act(np.ones(3)) == 2


def test_a_term_may_make_any_number_of_noisy_passes():
    def spread(inputs, q_values, targets):
        passes = [inputs.online.q_values(inputs.batch.state)[:, 0] for _ in range(8)]
        return 1e6 * keras.ops.min(
            keras.ops.abs(keras.ops.diff(keras.ops.stack(passes), axis=0)), 0
        )

    agent = small_agent(enable_noisynet=True, loss_terms=[spread])
    assert agent._learner.update(batch_of(ONE)).metrics[0] > 100  # no two passes were alike


def test_a_term_of_the_wrong_shape_is_refused():
    agent = small_agent(loss_terms=[lambda inputs, q_values, targets: q_values[:, :1]])
    with pytest.raises(ValueError, match="one number for each row"):
        agent._learner.update(batch_of(ONE.repeat(2, axis=0)))


def test_the_docs_rewriter_stores_the_mirror_image_of_each_episode(tmp_path):
    env = gym.make("CartPole-v1")
    rewriters = [from_the_docs("mirrored", tmp_path)]
    agent = RainbowAgent.for_env(env, episode_rewriters=rewriters, multireward_steps=1, **QUICK)
    length = agent.fit(env, 70, verbose=0).history["nb_episode_steps"][0]
    batch = everything_in(agent.memory)
    real, mirror = slice(length), slice(length, 2 * length)
    assert len(agent.memory) == 140
    np.testing.assert_array_equal(batch.states[mirror], -batch.states[real])
    np.testing.assert_array_equal(batch.actions[mirror], 1 - batch.actions[real])
    np.testing.assert_array_equal(batch.discounts[mirror], batch.discounts[real])


class Telling(Counting):
    def info(self):
        return {"time": self.time}


@pytest.mark.filterwarnings("ignore:No update ran")
@pytest.mark.parametrize("source", ["env", "actors", "log", "hand"])
def test_every_source_gives_a_rewriter_the_same_record(source, monkeypatch):
    monkeypatch.setattr("os.environ", {})
    episodes = []
    agent = small_agent(episode_rewriters=[lambda episode: episodes.append(episode) or []])
    observations = [[1, 1, time] for time in range(3)]
    if source == "env":
        agent.fit(Telling([2], terminates=True), 2, verbose=0)
    elif source == "actors":
        envs = RemoteEnvs(PretendRay(), 1, lambda: contextlib.closing(Telling([2], True)))
        agent.fit(envs, 2, verbose=0)
    elif source == "log":
        agent.add_episode(observations, [0, 0], [1, 2])
    else:
        agent.training = True
        for time in range(2):
            agent.forward(observations[time])
            agent.backward(time + 1, terminal=time == 1)
    first, steps = episodes[0].first, episodes[0].steps
    assert [first.observation.tolist(), steps[0].observation.tolist()] == observations[:2]
    assert [(step.reward, step.terminated) for step in steps] == [(1, False), (2, True)]
    if source in ("env", "actors"):
        assert [step.info for step in steps] == [{"time": 1}, {"time": 2}]
