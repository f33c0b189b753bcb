import json
import re

import pytest
from PIL import Image
from toys import ROOT, run_python

from rainbow_keras import cli
from rainbow_keras.experiments import evaluate, example_path, train


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "least"),
    [("pendulum_vector", -200), ("pendulum_image", -200), ("cartpole_keras_rl", 475)],
)
def test_a_full_run_learns(tmp_path, name, least):
    output, _ = run_python(ROOT / "examples" / f"{name}.py", "--out", tmp_path)
    assert float(re.search(r"Test score: (\S+)", output)[1]) >= least


@pytest.mark.parametrize(
    ("name", "steps"),
    [("pendulum_vector", 400), pytest.param("pendulum_image", 1_600, marks=pytest.mark.slow)],
)
def test_a_short_pendulum_run_writes_everything_quietly(tmp_path, name, steps):
    script = ROOT / "examples" / f"{name}.py"
    output, errors = run_python(script, "--steps", steps, "--seed", 1, "--out", tmp_path)
    assert errors == ""
    assert "'enable_double_dqn': True" in output
    assert -2_000 < float(re.search(r"Test score: (\S+)", output)[1]) < -143
    assert len((tmp_path / "episodes.csv").read_text().splitlines()) == 1 + steps // 200
    assert (tmp_path / "agent.weights.h5").stat().st_size > 1_000
    with Image.open(tmp_path / "reward.png") as plot, Image.open(tmp_path / "agent.gif") as film:
        assert (plot.format, film.is_animated) == ("PNG", True)


@pytest.mark.slow
def test_the_articles_page_shows_a_new_plot_beside_the_committed_one(tmp_path):
    command = (ROOT / "examples" / "all_articles.py", "--quick", "--only", "why_replay")
    assert "The plot is" in run_python(*command, "--out", tmp_path)[0]
    folder = tmp_path / "quick"
    sources = re.findall(r'<img src="(.*?)"', (folder / "index.html").read_text())
    new, committed = ((folder / source).read_bytes() for source in sources)
    assert new != committed == (ROOT / "docs" / "figures" / "corridor.png").read_bytes()
    assert new.startswith(b"\x89PNG")
    assert "The plot is" not in run_python(*command, "--out", tmp_path)[0]


@pytest.mark.slow
def test_a_short_keras_rl_run_writes_its_log(tmp_path):
    run_python(ROOT / "examples" / "cartpole_keras_rl.py", "--steps", 1_100, "--out", tmp_path)
    assert json.loads((tmp_path / "log.json").read_text())["mae"][-1] > 0
    assert (tmp_path / "weights.h5f").exists()


@pytest.mark.filterwarnings("ignore:No update ran")
def test_the_breakout_scripts_train_go_on_and_play(tmp_path):
    def run(name, *arguments):
        return run_python(ROOT / "examples" / f"breakout_{name}.py", *arguments)[0]

    train(
        "breakout-cpu", tmp_path, steps=32, nb_envs=1, test_episodes=1, max_idle_steps=30, verbose=0
    )
    assert "Going on" in run("train", "--steps", 200, "--out", tmp_path)
    assert json.loads((tmp_path / "summary.json").read_text())["steps"] == 200
    assert "fire_after_life_loss': True" in run(
        "play", tmp_path, "--games", 1, "--gif", tmp_path / "a.gif"
    )
    with Image.open(tmp_path / "breakout.png") as plot, Image.open(tmp_path / "a.gif") as film:
        assert (plot.format, film.size) == ("PNG", (160, 210))


@pytest.mark.parametrize("name", ["breakout", "breakout-full"])
def test_a_shipped_agent_is_small(name):
    assert sum(file.stat().st_size for file in example_path(f"pretrained/{name}").rglob("*")) < 5e6


@pytest.mark.slow
def test_the_shipped_breakout_agent_beats_the_human_score():
    run = example_path("pretrained/breakout")
    test = evaluate(run, episodes=8)
    assert test["mean"] > 30.5
    assert len(set(test["scores"])) > 4  # greedy play has only four different games


@pytest.mark.slow
def test_the_shipped_agent_that_sees_the_bricks_clears_many(tmp_path):
    run = example_path("pretrained/breakout-full")
    assert evaluate(run, episodes=2, video=tmp_path / "game.gif")["mean"] > 100
    with Image.open(tmp_path / "game.gif") as film:
        assert film.n_frames > 1_100  # a tunnel takes about 1,000 steps to dig


def test_an_atari_run_can_be_scored_with_sticky_actions(capsys):
    run = str(example_path("pretrained/breakout"))
    assert cli.main(["evaluate", run, "--episodes=1", "--sticky-actions=1", "--json"]) == 0
    test = json.loads(capsys.readouterr().out)
    assert test["game"]["sticky_actions"] == 1
    assert (test["epsilon"], test["protocol"]) == (0.01, "custom")
    assert test["scores"] == [0]  # every frame repeats the first no-op, so the ball is never served


def test_sticky_actions_are_refused_outside_atari():
    with pytest.raises(ValueError, match="Only the Atari presets"):
        evaluate(example_path("results/pendulum_vector/seed-0"), sticky_actions=0.25)
