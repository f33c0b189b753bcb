"""Single updates, checked against arithmetic."""

import itertools

import keras
import numpy as np
import pytest
from toys import Counting, batch_of, same_weights, small_agent

from rainbow_keras import NoisyDense, RainbowAgent

ONE = np.ones((1, 1, 3), "float32")


def table_agent(online, target, **settings):
    """An agent whose Q-values are just the biases of its only layer."""
    layer = keras.layers.Dense(3, kernel_initializer="zeros")
    model = keras.Sequential([keras.Input((1, 3)), keras.layers.Flatten(), layer])
    agent = small_agent(keras.optimizers.SGD(1.0), model=model, **settings)
    agent.model.layers[-1].bias.assign(online)
    agent.target_model.layers[-1].bias.assign(target)
    return agent


def update(agent, action=0, reward=0.0, discount=0.0, weight=1.0, forbidden=(0, 0, 0), state=0):
    batch = batch_of(state * ONE, None, action, reward, discount, weight, np.array([forbidden]))
    return agent._learner.update(batch)


def biases(model):
    return model.layers[-1].bias.numpy()


@pytest.mark.parametrize(("double", "value"), [(True, 0.1), (False, 0.3)])
def test_double_dqn_lets_the_online_network_choose(double, value):
    agent = table_agent([0.3, 0.2, 0.1], [0.1, 0.2, 0.3], enable_double_dqn=double)
    np.testing.assert_allclose(update(agent, 1, discount=1).errors, [value - 0.2], atol=1e-6)


@pytest.mark.parametrize("double", [True, False])
def test_the_bootstrap_respects_the_mask(double):
    agent = table_agent([0, 1, 9], [0, 2, 50], enable_double_dqn=double)
    assert update(agent, discount=0.5, forbidden=(0, 0, 1)).errors == [1]


def test_only_the_taken_action_moves_and_by_the_huber_gradient():
    agent = table_agent([1, 2, 3], [0, 0, 0])
    assert update(agent, action=1, reward=100).metrics == [97.5, 3]
    np.testing.assert_allclose(biases(agent.model), [1, 3, 3])


def test_weights_scale_the_loss_not_the_target_or_the_priority():
    agent = table_agent([100, 60, 0], [0, 0, 0], delta_clip=None)
    assert update(agent, action=0, reward=100, weight=0.5).errors == [0]
    assert update(agent, action=1, reward=100, weight=0.5).errors == [40]
    np.testing.assert_allclose(biases(agent.model), [100, 80, 0])


def test_a_soft_target_update():
    agent = table_agent([10, 0, 0], [0, 0, 0], target_model_update=0.1)
    update(agent, reward=10)
    np.testing.assert_allclose(biases(agent.target_model), [1, 0, 0])


def test_the_c51_priority_is_the_kl_divergence():
    agent = small_agent(enable_c51=True, nb_atoms=5, v_min=-2, v_max=2)
    atoms, probabilities = agent.compute_distribution([np.zeros(3)])
    np.testing.assert_allclose(probabilities, 0.2)
    assert atoms.tolist() == [-2, -1, 0, 1, 2]
    errors = update(agent, reward=0.5, weight=0.1).errors
    np.testing.assert_allclose(errors, [np.log(0.5 / 0.2)], rtol=1e-5)


@pytest.mark.parametrize("jit_compile", [True, False])
def test_one_call_acts_first_and_equals_the_updates_one_by_one(jit_compile):
    together, single = (small_agent(jit_compile=jit_compile)._learner for _ in range(2))
    rng = np.random.default_rng(0)
    columns = [*rng.normal(size=(2, 12, 1, 3)), rng.integers(3, size=12), *rng.random((3, 12))]
    report = together.update(batch_of(*columns), nb_batches=3, act_on=ONE)
    np.testing.assert_allclose(report.q_values, single.online.q_values(ONE), atol=1e-6)
    parts = (batch_of(*(column[i : i + 4] for column in columns)) for i in (0, 4, 8))
    errors = np.concatenate([single.update(part).errors for part in parts])
    np.testing.assert_allclose(report.errors, errors, atol=1e-5)
    for ours, theirs in zip(
        together.online.model.weights, single.online.model.weights, strict=True
    ):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_noise_in_the_compiled_paths():
    frozen = keras.optimizers.SGD(0.0)
    agent = small_agent(frozen, enable_noisynet=True, enable_dueling_network=True, jit_compile=True)
    online, many = agent._learner.online, ONE.repeat(4_000, axis=0)
    assert [type(layer) for layer in agent.layers if layer.weights] == [NoisyDense] * 4

    first, second = (online.step(many, [], explore=True)[0] for _ in range(2))
    assert len(np.unique(first[:, 0])) > 3_900  # each env has its own
    assert abs(np.corrcoef(first[:, 0], second[:, 0])[0, 1]) < 0.1
    assert len({update(agent, state=1).errors[0] for _ in range(3)}) == 3
    np.testing.assert_array_equal(agent.compute_q_values(ONE[0]), agent.compute_q_values(ONE[0]))


def test_the_two_networks_draw_different_noise_and_sigma_learns():
    agent = small_agent(enable_noisynet=True)
    assert same_weights(agent.model, agent.target_model)
    assert not np.allclose(agent.model(ONE, training=True), agent.target_model(ONE, training=True))
    sigmas = [weight for weight in agent.model.weights if "sigma" in weight.name]
    before = [sigma.numpy() for sigma in sigmas]
    update(agent, reward=5, state=1)
    assert [np.array_equal(*pair) for pair in zip(sigmas, before, strict=True)] == [False] * 4


@pytest.mark.parametrize(
    ("double", "dueling", "noisy", "c51"), list(itertools.product([False, True], repeat=4))
)
def test_every_combination_of_heads_moves_towards_its_target(double, dueling, noisy, c51):
    agent = small_agent(
        keras.optimizers.Adam(0.03),
        enable_double_dqn=double,
        enable_dueling_network=dueling,
        enable_noisynet=noisy,
        enable_c51=c51,
    )
    for _ in range(200):
        update(agent, action=2, reward=3, state=1)
    assert np.array(agent.model(ONE))[0, 2] == pytest.approx(3, abs=0.4)
    lambdas = [layer.name for layer in agent.layers if isinstance(layer, keras.layers.Lambda)]
    assert ("dueling" in lambdas) == dueling


def test_a_scaled_loss_gives_the_same_update():
    agent = table_agent([1, 2, 3], [0, 0, 0])
    agent.compile(keras.optimizers.LossScaleOptimizer(keras.optimizers.SGD(1.0)))
    assert update(agent, action=1, reward=100).metrics == [97.5, 3]
    np.testing.assert_allclose(biases(agent.model), [1, 3, 3])


def test_float16_layers_get_loss_scaling_that_survives_a_checkpoint(tmp_path):
    layers = [keras.Input((1, 3)), keras.layers.Dense(4, dtype="mixed_float16")]
    agent = small_agent(torso=keras.Sequential(layers), nb_steps_warmup=0)
    agent.fit(Counting(), 20, verbose=0)
    agent.save(tmp_path / "agent")
    loaded = RainbowAgent.load(tmp_path / "agent", learning_rate=0.5)
    assert isinstance(loaded.optimizer, keras.optimizers.LossScaleOptimizer)
    assert loaded.learning_rate == 0.5
    assert int(loaded.optimizer.iterations) == int(agent.optimizer.iterations) > 0


def test_averaged_weights_are_said_to_have_no_effect():
    with pytest.warns(UserWarning, match="use_ema has no effect"):
        small_agent(keras.optimizers.Adam(use_ema=True))


def test_a_layer_that_xla_cannot_run_is_found_however_deep():
    moving = keras.Sequential([keras.layers.RandomTranslation(0.1, 0.1)])
    torso = keras.Sequential([keras.Input((1, 3)), keras.layers.Reshape((1, 3, 1)), moving])
    agent = small_agent(torso=torso, jit_compile=None, nb_steps_warmup=0)
    agent.fit(Counting(), 12, verbose=0)
    assert agent.nb_updates
    recurrent = keras.layers.LSTM(2)
    recurrent.supports_jit = False  # as Keras sets it on a GPU
    torso = keras.Sequential([keras.Input((1, 3)), recurrent])
    assert not small_agent(torso=torso, jit_compile=None)._learner.online.jit_compile
