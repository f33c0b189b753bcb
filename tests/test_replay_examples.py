"""The replay chapter, Blind Cliffwalk and the re-run of the Rainbow article, by their numbers."""

import runpy
from types import SimpleNamespace

import numpy as np
import pytest
from toys import ROOT, run_python


def load(path):
    return SimpleNamespace(**runpy.run_path(str(ROOT / path)))


def test_the_exercises_match_the_chapter_and_their_simulations():
    script, rng = load("examples/why_replay_exercises.py"), np.random.default_rng(1)
    answers = script.review_score(rng) | script.worth_of_a_batch(rng)
    answers |= script.replays_under_dqn(seed=1, capacity=2_000)
    formula, _ = answers.pop("the same by the formula for long runs")
    assert formula == pytest.approx(1.68, abs=0.005)
    assert answers["the 4s first"][0] == pytest.approx(3.0051, abs=5e-5)
    assert answers["4 and 3 in turn"][0] == pytest.approx(3.4737, abs=5e-5)
    assert answers["32 in a row"][0] == pytest.approx(2.36, abs=0.005)
    assert answers["replays"][0] == 8
    computed, simulated = zip(*answers.values(), strict=True)
    np.testing.assert_allclose(simulated, computed, rtol=0.1)


def test_in_the_corridor_random_samples_reach_the_best_line_and_the_latest_do_not():
    script = load("examples/why_replay.py")
    assert script.best_error() == pytest.approx(0.456, abs=5e-4)
    steps = np.abs(np.diff(script.walk(50_000, np.random.default_rng(0))))
    np.testing.assert_allclose(steps, 0.03)

    there_and_back = np.tile(np.r_[script.GRID, script.GRID[::-1]], 5)
    latest = script.learn(there_and_back, script.ReplayMemory(3_010, sampler=script.Latest()))
    shuffled = script.learn(there_and_back, script.ReplayMemory(3_010, seed=0))
    assert shuffled[-600:].mean() == pytest.approx(0.456, abs=0.03)
    assert latest[-600:].mean() > 1.5 * 0.456


def test_the_cliffwalks_memory_has_every_episode_and_its_true_values_are_a_fixed_point():
    script = load("examples/blind_cliffwalk.py")
    rows, truth = script.transitions(5), script.true_values(5)
    assert (len(rows), sum(row[2] for row in rows)) == (2**6 - 2, 1)
    for state, action, reward, next_state, discount in rows:
        assert truth[state, action] == pytest.approx(reward + discount * truth[next_state].max())


def test_every_prioritized_rule_crosses_the_cliffwalk_sooner_than_uniform():
    script = load("examples/blind_cliffwalk.py")
    medians = {
        name: np.median([script.updates_needed(8, name, seed) for seed in range(3)])
        for name in script.MEMORIES
    }
    assert medians.pop("uniform") > 3 * max(medians.values())


def test_the_re_run_stores_what_the_article_stores():
    script = load("benchmarks/article_as_printed.py")
    agent = script.Agent(seed=0)
    agent.begin_episode()
    for time in range(1, 6):
        agent.see(np.full(3, time))
        agent.action = 10 * time
        agent.rewards.append(1.0)
    states, actions, next_states = agent.rows[:5, [0, 3, 5]].T.tolist()
    assert (states, next_states) == ([0, 0, 0, 1, 2], [1, 2, 3, 4, 5])
    assert actions[3:] == [30, 40]  # the right ones are 10 and 20


def test_the_re_runs_gradient_agrees_with_finite_differences():
    rng = np.random.default_rng(0)
    network = load("benchmarks/article_as_printed.py").Network(rng)
    states, weights = rng.normal(size=(4, 3)), rng.normal(size=(4, 5))
    before = np.sum(network(states) * weights)
    gradient = network.gradient(weights)
    change = 1e-4 * rng.normal(size=len(gradient))
    network.flat += change
    assert np.sum(network(states) * weights) - before == pytest.approx(gradient @ change, rel=0.02)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "arguments", "plot"),
    [
        ("examples/cartpole_per.py", ["--episodes", 5, "--final-epsilon", 0.5], "comparison.png"),
        ("examples/td_error_memory.py", ["--steps", 200], "comparison.png"),
        ("benchmarks/article_as_printed.py", ["--steps", 400], "comparison.png"),
    ],
)
def test_the_comparison_scripts_draw_their_plots(tmp_path, script, arguments, plot):
    run_python(ROOT / script, *arguments, "--seeds", 1, "--out", tmp_path)
    assert (tmp_path / plot).read_bytes().startswith(b"\x89PNG")


def test_uneven_replay_teaches_the_values_that_theory_gives():
    predicted, learned = zip(*load("examples/uneven_replay.py").experiment().values(), strict=True)
    assert predicted == pytest.approx([-0.8, 0, -0.667, -0.8], abs=1e-3)
    np.testing.assert_allclose(learned, predicted, atol=0.01)


def test_the_rank_laws_figure_draws_the_chances_that_the_memory_has(tmp_path):
    script = load("examples/rank_laws.py")
    for law, weights in script.WEIGHTS.items():
        np.testing.assert_allclose(script.shares_of_draws(law), weights / weights.sum(), atol=1e-4)
    script.draw(tmp_path / "laws.png")
    assert (tmp_path / "laws.png").stat().st_size > 1_000
