"""Schedules that fit the run."""

import keras
import numpy as np
import pytest
from rl.callbacks import Callback
from toys import Counting, same_weights, small_agent

from rainbow_keras import RainbowAgent
from rainbow_keras.callbacks import StopAfterEpisodes
from rainbow_keras.schedules import Budget, Cosine, TwoPhaseDecay

FITTED = {
    "learning_rate": 1.0e-2,
    "final_learning_rate": 0.0,
    "final_epsilon": 0.01,
    "memory_type": "per_proportional",
    "per_enable_is": True,
    "nb_steps_warmup": 20,
    **dict.fromkeys(("learning_rate_steps", "exploration_steps", "per_beta_steps")),
}


class Watch(Callback):
    def on_train_begin(self, logs=None):
        self.seen = {}

    def on_step_begin(self, step, logs=None):
        agent = self.model
        self.seen[agent.step] = agent.epsilon, agent.beta

    def on_step_end(self, step, logs=None):
        self.seen[self.model.step - 1] += (float(self.model.optimizer.learning_rate),)


@pytest.mark.parametrize("length", [40, 200])
def test_a_run_of_any_length_goes_through_the_whole_schedule(length):
    agent, watch = small_agent(**FITTED), Watch()
    agent.fit(Counting(), 20 + length, callbacks=[watch], verbose=0)
    np.testing.assert_allclose(watch.seen[20], [1, 0.4, 0.01], rtol=1e-5)
    np.testing.assert_allclose(watch.seen[20 + length // 2], [0.046, 0.7, 0.005], rtol=1e-5)
    assert (agent.epsilon, agent.beta) == (0.01, 1)
    assert float(agent.optimizer.learning_rate) < 1e-4


def test_a_length_or_an_optimizer_that_the_user_chose_stands():
    agent = small_agent(keras.optimizers.SGD(0.125), **FITTED | {"exploration_steps": 1_000})
    agent.fit(Counting(), 100, verbose=0)
    assert agent.epsilon == pytest.approx(1 - 0.099)
    assert float(agent.optimizer.learning_rate) == 0.125


def test_a_stopped_run_goes_on_as_if_it_had_not_stopped(tmp_path):
    scaled = {"scale_returns": True, "scale_observations": True, "enable_c51": True}
    settings = FITTED | scaled | {"max_random_steps": 9, "target_model_update": 10}
    whole, stopped, env = small_agent(**settings), small_agent(**settings), Counting()
    whole.fit(Counting(), 100, verbose=0)
    stopped.fit(env, 100, callbacks=[StopAfterEpisodes(9)], verbose=0)
    stopped.save(tmp_path / "agent")
    resumed = RainbowAgent.load(tmp_path / "agent")
    resumed.fit(env, 30, verbose=0)
    resumed.fit(env, 25, verbose=0)
    assert same_weights(resumed.model, whole.model)


def test_a_further_fit_starts_again_and_explores_by_its_share_of_the_steps():
    agent, watch = small_agent(**FITTED), Watch()
    agent.fit(Counting(), 80, verbose=0)
    agent.fit(Counting(), 20, callbacks=[watch], verbose=0)
    np.testing.assert_allclose(watch.seen[80], [0.1 + 0.9 / 4, 0.4, 0.01], rtol=1e-5)
    assert agent.epsilon == 0.01


def test_loops_by_hand_get_budgets_that_double():
    budget, ends = Budget(), set()
    for step in range(0, 500_000, 1_000):
        budget.extend_if_used_up(step, 0)
        ends.add(budget.end)
    assert ends == {100_000, 200_000, 400_000, 800_000}


def test_a_keras_callback_takes_the_learning_rate_over():
    fitted = {"final_learning_rate": 1e-5, "learning_rate_steps": None}
    agent = small_agent(nb_steps_warmup=0, **fitted)
    agent.fit(
        Counting(), 40, verbose=0, callbacks=[keras.callbacks.LearningRateScheduler(lambda _: 0.0)]
    )
    assert agent.nb_updates and same_weights(agent.model, small_agent().model)


def test_new_rewards_start_the_schedules_again_for_the_rest_of_the_run():
    budget = Budget(0, 1_000)
    budget.restart(100)
    assert budget == Budget(0, 1_000)
    budget.restart(800)
    assert (Cosine(1, 0)(800, budget), Cosine(1, 0)(1_000, budget)) == (1, 0)
    assert TwoPhaseDecay(1, 0.01)(800, budget) == pytest.approx(0.1 + 0.9 * 0.2)
