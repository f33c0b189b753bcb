import keras
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict
from keras import layers
from toys import Counting, Sampled, batch_of, same_weights, small_agent

from rainbow_keras import NoisyDense, RainbowAgent

ONE = np.ones((1, 3), "float32")
HEADS = {"enable_dueling_network": True, "enable_noisynet": True, "enable_c51": True}


def sequential(*middle, shape=(1, 3)):
    return keras.Sequential([keras.Input(shape), layers.Flatten(), *middle])


class Subclassed(keras.Model):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.dense = layers.Dense(3)

    def build(self, shape):
        self.dense.build((None, shape[-1]))

    def call(self, window):
        return self.dense(window[:, -1])


@pytest.mark.parametrize(
    "make",
    [
        lambda: sequential(
            layers.Lambda(lambda x: x / 2), layers.Dense(3), layers.Activation("linear")
        ),
        lambda: keras.Sequential([layers.Flatten(), layers.Dense(3)]),
        lambda: keras.Sequential([keras.Input((1, 3)), sequential(layers.Dense(3))]),
        lambda: keras.Sequential([keras.Input((1, 3)), layers.LSTM(3)]),
        Subclassed,
    ],
)
@pytest.mark.parametrize("role", ["model", "torso"])
def test_models_of_every_make_train_with_a_separate_target(make, role):
    own = make()
    agent = small_agent(nb_steps_warmup=0, **{role: own})
    before, target = own.get_weights(), agent.target_model.get_weights()
    agent.fit(Counting(), 15, verbose=0)
    assert not np.array_equal(before[0], own.get_weights()[0])
    np.testing.assert_equal(target, agent.target_model.get_weights())


def test_a_torso_gets_all_three_heads():
    agent = small_agent(torso=sequential(layers.Dense(5)), nb_steps_warmup=0, v_max=50, **HEADS)
    agent.fit(Counting(), 12, verbose=0)
    atoms, probabilities = agent.compute_distribution(ONE)
    np.testing.assert_allclose(probabilities @ atoms, agent.compute_q_values(ONE), atol=1e-4)
    assert sum(isinstance(layer, NoisyDense) for layer in agent.layers) == 4


@pytest.mark.parametrize("role", ["model", "torso"])
def test_dropout_and_batch_norm_are_on_only_in_the_update(role):
    norm = layers.BatchNormalization(momentum=0.5)
    agent = small_agent(
        keras.optimizers.SGD(0.0),
        nb_steps_warmup=20,
        target_model_update=40,
        jit_compile=True,
        **{role: sequential(norm, layers.Dropout(0.5), layers.Dense(3))},
    )
    with pytest.warns(UserWarning, match="No update ran"):
        agent.fit(Counting(), 20, verbose=0)
    assert not norm.moving_mean.numpy().any()  # acting left the statistics alone
    explored = agent._learner.online.step(ONE[None].repeat(9, axis=0), [], explore=True)[0]
    np.testing.assert_allclose(explored, [agent.compute_q_values(ONE)] * 9, atol=1e-6)

    states = np.concatenate([np.arange(48).reshape(16, 1, 3), np.full((16, 1, 3), 999)]).astype("f")
    batch = batch_of(states[:16], states[16:], weights=0)
    first, second = (agent._learner.update(batch).errors for _ in range(2))
    assert not np.allclose(first, second)  # a new dropout mask
    np.testing.assert_allclose(norm.moving_mean, 0.75 * states[:16, 0].mean(axis=0))
    agent.fit(Counting(), 20, verbose=0)
    assert same_weights(agent.model, agent.target_model)  # the statistics are copied too


def test_a_users_noisy_layer_explores_while_its_dropout_rests():
    agent = small_agent(model=sequential(layers.Dropout(0.9), NoisyDense(3, sigma=0.01, seed=0)))
    explored = agent._learner.online.step(ONE[None].repeat(50, axis=0), [], explore=True)[0]
    assert 0 < np.abs(explored - agent.compute_q_values(ONE)).max() < 0.1


def test_regularisers_count():
    dense = layers.Dense(3, kernel_initializer="ones", kernel_regularizer=keras.regularizers.L2(2))
    learner = small_agent(model=sequential(dense))._learner
    report = learner.update(batch_of(0 * ONE[None]))
    assert report.metrics[0] == 18


def test_inputs_are_matched_to_dict_keys_by_name():
    space = Dict(a=Box(0, 1, (2,)), b=Box(0, 1, (2,)))
    a, b = keras.Input((1, 2), name="a"), keras.Input((1, 2), name="b")
    model = keras.Model([b, a], layers.Flatten()(a - 10 * b))
    agent = RainbowAgent.for_env(Sampled(space), model=model, scale_returns=False)
    assert agent.compute_q_values([{"a": [1, 1], "b": [0, 1]}]).tolist() == [1, -9]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"model": sequential(layers.Dense(3), shape=(3,))}, r"\(3,\).*window_length=1.*\(1, 3\)"),
        ({"torso": sequential(), "window_length": 4}, r"\(1, 3\).*window_length=4.*\(4, 3\)"),
        ({"model": sequential(layers.Dense(2))}, r"\(2,\).*\(3,\).*window_length"),
        (
            {"model": keras.Sequential([keras.Input((1, 3)), layers.Dense(3)])},
            r"\(1, 3\).*\(3,\).*window_length",
        ),
        ({"model": sequential(layers.Dense(3)), "enable_c51": True}, "torso="),
        ({"model": Subclassed(), "enable_dueling_network": True}, "torso="),
        (
            {
                "model": sequential(keras.Sequential([layers.Dense(3)])),
                "enable_dueling_network": True,
            },
            "torso=",
        ),
        ({"model": sequential(), "torso": sequential()}, "not both"),
    ],
)
def test_a_model_that_does_not_fit_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        small_agent(**arguments)


@pytest.mark.parametrize(
    ("encoder", "features"), [("nature", 7 * 7 * 64), ("nature_same", 11 * 11 * 64)]
)
def test_the_nature_encoders(encoder, features):
    agent = small_agent(input_shape=(84, 84), enable_image_layer=True, image_encoder=encoder)
    assert agent.model.get_layer("action_hidden").kernel.shape[0] == features
