"""Changing a run that is under way, and taking weights from another."""

import itertools

import h5py
import keras
import numpy as np
import pytest
from toys import FIXTURES, Counting, everything_in, same_weights, small_agent

from rainbow_keras import BoltzmannQPolicy, RainbowAgent

ONE = np.ones((1, 3))
LEARNING = {"nb_steps_warmup": 10, "memory_max_size": 30, "memory_type": "per_proportional"}


@pytest.fixture
def saved(tmp_path):
    def save(*optimizer, **settings):
        agent = small_agent(*optimizer, **LEARNING | settings)
        agent.fit(Counting([99]), 45, verbose=0)
        agent.save(tmp_path / "agent")
        return agent, tmp_path / "agent"

    return save


def moments(agent):
    return [v.numpy() for v in agent.optimizer.variables if v.name != "learning_rate"]


@pytest.mark.parametrize(
    "schedule",
    [{}, {"final_learning_rate": 1e-5}, {"final_learning_rate": 1e-5, "learning_rate_steps": None}],
)
def test_a_new_rate_holds_and_the_optimizers_state_stays(saved, schedule):
    agent, path = saved(**schedule)
    changed = RainbowAgent.load(path, learning_rate=1e-4)
    given = RainbowAgent.load(path, optimizer=keras.optimizers.Adam(1e-6))
    assert (changed.changes, given.changes) == ([{"step": 45, "learning_rate": 1e-4}], [])
    for each, rate in [(changed, 1e-4), (given, 1e-6)]:
        np.testing.assert_equal(moments(each), moments(agent))
        each.fit(Counting(), 1, verbose=0)
        assert each.learning_rate == rate
        assert float(each.optimizer.learning_rate) == pytest.approx(rate, rel=1e-3)


def test_a_released_checkpoint_can_be_changed():
    agent = RainbowAgent.load(FIXTURES / "v1" / "for_env.rainbow", final_learning_rate=None)
    assert int(agent.optimizer.iterations) == agent.nb_updates > 0
    assert float(agent.optimizer.learning_rate) == pytest.approx(agent.config.learning_rate)


def test_another_kind_of_optimizer_starts_afresh_and_says_so(saved):
    with pytest.warns(UserWarning, match="starts afresh"):
        agent = RainbowAgent.load(saved()[1], optimizer=keras.optimizers.SGD(0.5))
    assert (int(agent.optimizer.iterations), agent.learning_rate) == (0, 0.5)


@pytest.mark.parametrize(
    ("memory", "first"),
    [({"memory_max_size": 10}, 36), ({"memory_max_size": 99, "memory_type": "td_error"}, 16)],
)
def test_another_memory_keeps_the_newest_transitions(saved, memory, first):
    agent = RainbowAgent.load(saved()[1], **memory)
    assert everything_in(agent.memory).rewards.tolist() == list(range(first, 46))
    agent.fit(Counting(), 3, verbose=0)
    expected = [*range(first, 46), 1, 2, 3][-memory["memory_max_size"] :]
    assert everything_in(agent.memory).rewards.tolist() == expected


def test_exploration_the_discount_and_the_support_change(saved):
    before, path = saved(enable_c51=True, v_min=-50, v_max=50)
    agent = RainbowAgent.load(path, exploration_steps=0, final_epsilon=0.25, gamma=0.5, v_max=90)
    assert (agent.epsilon, agent.compute_distribution(ONE)[0][-1]) == (0.25, 90)
    np.testing.assert_allclose(agent.compute_q_values(ONE), before.compute_q_values(ONE), atol=2)
    agent.fit(Counting(), 1, verbose=0)
    assert everything_in(agent.memory).discounts.tolist() == [0.5] * 30


@pytest.mark.parametrize("nb_steps", [1, 3])
def test_stored_transitions_become_those_of_the_new_gamma(nb_steps, tmp_path):
    old, new = (small_agent(gamma=gamma, multireward_steps=nb_steps) for gamma in (1, 0.5))
    for agent, terminated in itertools.product((old, new), (True, False)):
        agent.add_episode(np.eye(6, 3), [0] * 5, [1, 2, 3, 4, 5], terminated)
    old.save(tmp_path / "agent")
    changed = RainbowAgent.load(tmp_path / "agent", gamma=0.5)
    np.testing.assert_equal(*(everything_in(a.memory).transitions for a in (changed, new)))


def test_a_change_that_stored_transitions_cannot_follow_needs_a_new_memory(saved):
    for path, change in [
        (saved()[1], {"clip_rewards": True}),
        (FIXTURES / "v2" / "for_env.rainbow", {"gamma": 0.5}),
    ]:
        with pytest.raises(ValueError, match="include_memory=False"):
            RainbowAgent.load(path, **change)
        assert (
            change.items()
            < RainbowAgent.load(path, include_memory=False, **change).changes[0].items()
        )


@pytest.mark.parametrize("change", [{"invert_image": True}, {"dueling_type": "naive"}])
def test_a_setting_that_would_read_the_weights_differently_is_refused(change, tmp_path):
    network = {"input_shape": (8, 8), "enable_image_layer": True, "enable_dueling_network": True}
    small_agent(**network).save(tmp_path / "agent")
    small_agent(**network).save_weights(tmp_path / "weights")
    with pytest.raises(ValueError, match="shapes the network"):
        RainbowAgent.load(tmp_path / "agent", **change)
    for name in ("agent", "weights"):
        with pytest.raises(ValueError, match=f"trained with {next(iter(change))}="):
            small_agent(**network, **change).load_weights(tmp_path / name)


def test_what_cannot_change_is_refused_by_name(saved):
    _, path = saved(policy=BoltzmannQPolicy())
    for name, value in {
        "dense_units": 9,
        "enable_c51": True,
        "seed": 1,
        "final_epsilon": 0,
    }.items():
        with pytest.raises(ValueError, match=f"^{name} cannot be changed"):
            RainbowAgent.load(path, **{name: value})
    assert RainbowAgent.load(path, dense_units=8).changes == []


def test_the_rate_that_is_really_used_is_the_one_reported():
    assert small_agent(keras.optimizers.Adam(1e-6)).learning_rate == 1e-6
    with pytest.warns(UserWarning, match="learning_rate setting is unused"):
        assert small_agent("adam", learning_rate=0.5).learning_rate == 1e-3


@pytest.mark.parametrize("name", ["agent", "weights"])
def test_weights_load_whole_or_by_layer_and_never_onto_another_support(saved, name, tmp_path):
    network = {"enable_c51": True, "enable_dueling_network": True, "hidden_layers": [5], "seed": 1}
    source, _ = saved(**network | {"seed": 0})
    source.save_weights(tmp_path / "weights")
    twin = small_agent(**network)
    assert twin.load_weights(tmp_path / name) == []
    assert same_weights(twin.target_model, source.model)

    for change, left in [
        ({"nb_actions": 4}, ["advantage_output"]),
        ({"hidden_layers": [5, 5]}, ["shared_1"]),
        ({"v_max": 99}, ["advantage_output", "value_output"]),
    ]:
        other = small_agent(**network | change)
        with pytest.raises(ValueError, match="partial=True"):
            other.load_weights(tmp_path / name)
        assert sorted(other.load_weights(tmp_path / name, partial=True)) == left
        for layer in ("shared_0", "value_hidden"):
            assert same_weights(other.target_model.get_layer(layer), source.model.get_layer(layer))


def test_keras_2s_weights_load(tmp_path):
    kernel, bias = np.arange(9, dtype="f").reshape(3, 3), np.float32([1, 2, 3])
    with h5py.File(tmp_path / "old.h5f", "w") as file:
        file.attrs.update(layer_names=[b"dense"], keras_version=b"2.4.0", backend=b"tensorflow")
        file["dense/dense/kernel:0"], file["dense/dense/bias:0"] = kernel, bias
        file["dense"].attrs["weight_names"] = [b"dense/kernel:0", b"dense/bias:0"]
    layers = [keras.Input((1, 3)), keras.layers.Flatten(), keras.layers.Dense(3)]
    agent = small_agent(model=keras.Sequential(layers))
    agent.load_weights(tmp_path / "old.h5f")
    assert agent.compute_q_values(ONE).tolist() == [10, 14, 18]


@pytest.mark.filterwarnings("error:The optimizer has a rate")
def test_a_loaded_agent_takes_a_new_optimizer_quietly_unless_a_rate_was_asked_for(tmp_path):
    small_agent(learning_rate=0.5).save(tmp_path / "agent")
    RainbowAgent.load(tmp_path / "agent").compile("sgd")
    with pytest.warns(UserWarning, match="setting is unused"):
        RainbowAgent.load(tmp_path / "agent", learning_rate=0.2).compile("sgd")
