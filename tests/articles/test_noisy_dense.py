import keras
import numpy as np
import pytest
from toys import Counting, small_agent

from rainbow_keras import RainbowAgent
from rainbow_keras.articles import NoisyDense

ONES = np.ones((1, 4), np.float32)


@pytest.mark.parametrize(("sigma_init", "sigma"), [(0.02, 0.02), (None, 0.25)])
def test_the_articles_arguments_reach_the_weights(sigma_init, sigma):
    penalty = keras.regularizers.L2(0.5)
    layer = NoisyDense(3, sigma_init, kernel_initializer="ones", kernel_regularizer=penalty)
    twin = NoisyDense.from_config(layer.get_config())
    for each in (layer, twin):
        assert np.array(each(ONES)).tolist() == [[4, 4, 4]]
        assert np.array(each.kernel_sigma) == pytest.approx(sigma)
        assert float(sum(each.losses)) == 6
        assert not np.array_equal(each(ONES, training=True), each(ONES, training=True))


def test_an_agent_learns_its_noise_and_a_checkpoint_keeps_it(tmp_path):
    window = keras.Input((1, 3))
    q_values = NoisyDense(3, sigma_init=0.02, activation="linear")(keras.layers.Flatten()(window))
    agent = small_agent(model=keras.Model(window, q_values), nb_steps_warmup=10)
    agent.fit(Counting(), 30, verbose=0)
    agent.save(tmp_path / "agent")
    sigmas = [
        a.layers[-1].kernel_sigma.numpy() for a in (agent, RainbowAgent.load(tmp_path / "agent"))
    ]
    assert np.array_equal(*sigmas) and not np.allclose(sigmas[0], 0.02)


def test_noise_is_held_from_one_sample_to_the_next_and_can_be_removed(tmp_path):
    layer = NoisyDense(3, sigma_init=1.0, kernel_initializer="ones")
    with pytest.raises(ValueError, match="no weights yet"):
        layer.sample_noise()
    model = keras.Sequential([keras.Input((4,)), layer])

    def predict():
        return model.predict_on_batch(ONES).tolist()

    assert predict() == [[4, 4, 4]]
    layer.sample_noise()
    first = predict()
    assert first == predict() != [[4, 4, 4]]
    np.testing.assert_allclose(model(ONES, training=True), first, rtol=1e-5)
    layer.sample_noise()
    assert predict() != first
    model.save(tmp_path / "model.keras")
    assert len(model.get_weights()) == 4
    assert np.array(keras.saving.load_model(tmp_path / "model.keras")(ONES)).tolist() == [[4, 4, 4]]
    layer.remove_noise()
    assert predict() == np.array(model(ONES, training=True)).tolist() == [[4, 4, 4]]
