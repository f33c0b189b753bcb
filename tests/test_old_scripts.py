"""What other people's keras-rl scripts use, beyond the usual."""

import keras
import numpy as np
import pytest
from gymnasium.spaces import Box, Tuple
from rl.core import Processor
from rl.memory import SequentialMemory
from toys import Counting, Sampled, small_agent

import rainbow_keras as rk

pytestmark = pytest.mark.filterwarnings("ignore:No update ran")


def trained(model, env, **arguments):
    memory = SequentialMemory(99, window_length=2)
    agent = rk.DQNAgent(
        model, nb_actions=2, memory=memory, nb_steps_warmup=5, batch_size=2, **arguments
    )
    agent.compile("adam")
    agent.fit(env, 12, verbose=0)
    assert agent.nb_updates
    return agent


class BySample(Processor):
    def process_state_batch(self, batch):
        return [np.array([[frame[i] for frame in state] for state in batch]) for i in range(2)]


class ByPart(Processor):
    def process_state_batch(self, batch):
        return [batch[0], batch[1]]


@pytest.mark.parametrize(
    ("processor", "width"),
    [
        (BySample(), 3),
        (ByPart(), 3),
        (rk.MultiInputProcessor(2), 3),
        (rk.MultiInputProcessor(2), 2),
    ],
)
def test_a_processor_for_list_observations_gets_the_layout_it_was_written_for(processor, width):
    inputs = [keras.Input((2, 2)), keras.Input((2, width))]
    joined = keras.layers.Concatenate()([keras.layers.Flatten()(x) for x in inputs])
    model, space = keras.Model(inputs, keras.layers.Dense(2)(joined)), [Box(0, 1, (2,))]
    env = Sampled(Tuple([*space, Box(0, 1, (width,))]))
    agent = trained(model, env, processor=processor, jit_compile=False)
    window = [env.observation_space.sample() for _ in range(2)]
    expected = model([np.array([[frame[i] for frame in window]]) for i in range(2)])
    np.testing.assert_allclose(
        agent.compute_batch_q_values([window] * 3), [*expected] * 3, atol=1e-5
    )


def test_whitening_standardises_and_is_kept_in_a_checkpoint(tmp_path):
    processor = rk.WhiteningNormalizerProcessor()
    agent = small_agent(processor=processor)
    batch = np.float32([[[1, 10, 5]], [[3, 30, 5]]])
    assert processor.process_state_batch(batch).tolist() == [[[-1, -1, 0]], [[1, 1, 0]]]
    agent.save(tmp_path / "agent")
    assert rk.RainbowAgent.load(tmp_path / "agent").processor.get_config() == processor.get_config()


@pytest.mark.parametrize(
    ("policy", "share"),
    [(rk.MaxBoltzmannQPolicy(eps=0.4), 0.1), (rk.SoftmaxPolicy(), 0.25)],
)
def test_the_other_policies_pick_the_worse_action_as_often_as_they_should(policy, share):
    small_agent(policy=policy)
    picks = [policy.select_action(q_values=np.log([3, 1])) for _ in range(5_000)]
    assert np.mean(picks) == pytest.approx(share, abs=0.02)


def test_gumbel_noise_fades_with_the_counts_which_a_checkpoint_keeps(tmp_path):
    agent = small_agent(policy=rk.BoltzmannGumbelQPolicy())
    picks = [agent.policy.select_action(np.float32([0, 0.3, 0])) for _ in range(2_000)]
    assert picks[:50].count(1) < 40 and picks[-500:].count(1) > 450
    agent.save(tmp_path / "agent")
    counts = rk.RainbowAgent.load(tmp_path / "agent").policy.action_counts
    assert counts.tolist() == (1 + np.bincount(picks)).tolist()


def test_a_render_that_prints_is_called(capsys):
    class Prints(Counting):
        def render(self, mode):
            print(mode, self.time)

    small_agent().test(Prints([2]), verbose=0)
    assert capsys.readouterr().out == "human 1\nhuman 2\n"


def test_a_scalar_that_starts_as_an_integer_in_a_float_space():
    class Warming(Counting):
        observation_space = Box(0, 99, ())

        def observe(self):
            return 20 + self.time / 2 if self.time else 20

    agent = small_agent(input_shape=())
    agent.fit(Warming(), 1, verbose=0)
    assert agent.memory.sample(1).windows.ravel().tolist() == [20, 20.5]


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ((None, False, False, {}), "step 1, the env gave a reward of None"),
        ((1, False, False, None), "step 1, the env's info is None"),
        ((1, False), "step must return"),
    ],
)
def test_a_wrong_step_result_is_named(result, message):
    env = Counting()
    env.step = lambda action: (np.ones(3), *result)
    with pytest.raises(TypeError, match=message):
        small_agent().fit(env, 1, verbose=0)
