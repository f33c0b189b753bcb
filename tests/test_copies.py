import copy
import pickle

import keras
import numpy as np
import pytest
from toys import Counting, same_weights, small_agent

from rainbow_keras import EpsGreedyQPolicy, RainbowAgent
from rainbow_keras.backend import compiled

ONE = np.ones((1, 3))


class MyPolicy(EpsGreedyQPolicy):
    pass


class MyLayer(keras.layers.Dense):
    pass


@pytest.mark.parametrize("make", [copy.deepcopy, lambda agent: pickle.loads(pickle.dumps(agent))])
def test_a_copy_is_independent_and_learns_alike(make):
    torso = keras.Sequential([keras.Input((1, 3)), MyLayer(4)])
    agent = small_agent(nb_steps_warmup=10, policy=MyPolicy(0.5), torso=torso)
    agent.fit(Counting(), 20, verbose=0)
    twin, before = make(agent), agent.compute_q_values(ONE)
    agent.fit(Counting(), 20, verbose=0)
    np.testing.assert_array_equal(twin.compute_q_values(ONE), before)
    twin.fit(Counting(), 20, verbose=0)
    assert same_weights(twin.model, agent.model)
    assert twin.policy.agent is twin


def test_agents_of_one_shape_share_their_programs_but_not_their_weights():
    def trained(**changes):
        agent = small_agent(**{"nb_steps_warmup": 10, "jit_compile": True} | changes)
        agent.fit(Counting(), 30, verbose=0)
        return agent.model.get_weights(), len(compiled._first_traces)

    _, nb_programs = trained()
    weights, nb_later = trained(seed=1)
    assert nb_later == nb_programs
    for changes, found in [({}, weights), ({"delta_clip": 0.011}, None)]:
        found = found or trained(seed=1, **changes)[0]
        for ours, alone in zip(
            found, trained(seed=1, jit_compile=False, **changes)[0], strict=True
        ):
            np.testing.assert_allclose(ours, alone, atol=1e-4)
    assert len(compiled._first_traces) == nb_programs + 1


@pytest.mark.parametrize("compiles_again", [True, False])
def test_a_frozen_layer_stays_frozen_through_a_checkpoint(compiles_again, tmp_path):
    agent = small_agent(nb_steps_warmup=0)
    agent.model.get_layer("action_hidden").trainable = False
    if compiles_again:
        agent.compile()
    agent.fit(Counting(), 12, verbose=0)
    agent.save(tmp_path / "agent")
    loaded = RainbowAgent.load(tmp_path / "agent")
    assert int(loaded.optimizer.iterations) == agent.nb_updates > 0
    loaded.fit(Counting(), 5, verbose=0)
    for name, is_frozen in [("action_hidden", True), ("action_output", False)]:
        assert same_weights(*(each.model.get_layer(name) for each in (agent, loaded))) == is_frozen
