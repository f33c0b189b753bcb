import json
import re
import runpy
import sys
import types

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image
from toys import ROOT, run_python

from rainbow_keras import RainbowAgent, cli
from rainbow_keras.defaults import RAINBOW
from rainbow_keras.experiments import evaluate, example_path, record_run, resume, train

# An example registers its env each time that it is run.
pytestmark = pytest.mark.filterwarnings("ignore:.*Overriding environment")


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
    curve = ROOT / "examples" / "results" / "pendulum_image"
    command = (script, "--steps", steps, "--seed", 1, "--out", tmp_path, "--compare", curve)
    output, errors = run_python(*command)
    assert [
        line for line in errors.splitlines() if "oneDNN" not in line and "absl" not in line
    ] == []
    assert "'enable_double_dqn': True" in output
    score = float(re.search(r"Test score: (\S+) \(the env's own", output)[1])
    reward = float(re.search(r"the article's reward.* (\S+)\n", output)[1])
    assert -2_000 < score < -143
    assert reward == pytest.approx(200 + score / 11, abs=0.1)
    assert len((tmp_path / "episodes.csv").read_text().splitlines()) == 1 + steps // 200
    assert (tmp_path / "agent.weights.h5").stat().st_size > 1_000
    with Image.open(tmp_path / "reward.png") as plot, Image.open(tmp_path / "agent.gif") as film:
        assert (plot.format, film.is_animated) == ("PNG", True)

    tested = json.loads((tmp_path / "summary.json").read_text())["test"]
    assert tested["mean"] == pytest.approx(score, abs=0.05)
    assert evaluate(tmp_path, episodes=1)["scores"] == pytest.approx(tested["scores"][:1], rel=0.01)
    assert cli.main(["plot", str(tmp_path), "--out", str(tmp_path / "again.png")]) == 0


def run_here(monkeypatch, name, *arguments):
    """Runs an example in this process, where TensorFlow is loaded already."""
    monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")


STARTING_AFRESH = ["pendulum_vector", "pendulum_image", "cartpole_keras_rl", "slow_simulator"]
WITH_A_PLOT_AS_OUT = ["inventory", "memory"]
GOING_ON = ["cartpole_per", "td_error_memory", "breakout_train", "connect_four"]


@pytest.mark.parametrize("name", STARTING_AFRESH + WITH_A_PLOT_AS_OUT)
def test_an_example_leaves_an_earlier_result_alone(name, tmp_path, monkeypatch, capsys):
    earlier = tmp_path / "earlier.png"
    earlier.write_text("kept")
    with pytest.raises(SystemExit):
        run_here(monkeypatch, name, "--out", earlier if name in WITH_A_PLOT_AS_OUT else tmp_path)
    assert "--overwrite" in capsys.readouterr().err.splitlines()[-1]
    assert [file.read_text() for file in tmp_path.iterdir()] == ["kept"]


@pytest.mark.parametrize("name", STARTING_AFRESH + WITH_A_PLOT_AS_OUT + GOING_ON)
def test_an_example_reads_the_curve_to_compare_before_it_trains(
    name, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    command = ["train"] if name == "connect_four" else []
    with pytest.raises(SystemExit):
        run_here(monkeypatch, name, *command, "--compare", "missing.csv")
    message = capsys.readouterr().err.splitlines()[-1]
    assert "missing.csv" in message and "unrecognized" not in message
    assert not list(tmp_path.iterdir())


@pytest.mark.filterwarnings("ignore:No update ran")
def test_an_example_with_its_own_env_prints_a_command_that_scores_it(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(RAINBOW, "jit_compile", False)
    monkeypatch.setattr(sys, "path", list(sys.path))  # --trust adds the working folder
    monkeypatch.chdir(ROOT)
    monkeypatch.setattr(sys, "argv", ["", "--products=2", "--steps=50", f"--out={tmp_path}/a.png"])
    main = example("inventory")["main"]
    main.__globals__.update(TUNING_SEEDS=range(1), TEST_SEEDS=range(1_000, 1_002))
    main()
    command = capsys.readouterr().out.rpartition("rainbow-keras ")[2].split()
    assert cli.main([*command, "--episodes=2", "--json"]) == 0
    tested = json.loads((tmp_path / "a" / "summary.json").read_text())["test"]
    assert json.loads(capsys.readouterr().out)["scores"] == tested["scores"][:2]


@pytest.mark.filterwarnings("ignore:No update ran")
def test_a_recorded_run_is_replaced_only_when_asked_and_resumes_as_the_same_agent(tmp_path):
    def record(seed, **options):
        agent = RainbowAgent(input_shape=[4], nb_actions=2, gamma=0.5, jit_compile=False, seed=seed)
        agent.compile()
        with record_run(
            agent, tmp_path, env="CartPole-v1", steps=99, test_episodes=1, **options
        ) as run:
            agent.fit(gym.make("CartPole-v1"), 60, callbacks=run.callbacks, verbose=0)

    def recipe():
        return json.loads((tmp_path / "run.json").read_text())["recipe"]

    record(seed=1)
    with pytest.raises(FileExistsError):
        record(seed=2)
    assert (recipe()["seed"], recipe()["steps"], recipe()["settings"]["gamma"]) == (1, 60, 0.5)
    record(seed=2, overwrite=True)
    assert resume(tmp_path, steps=80, verbose=0)["steps"] == 80
    assert (recipe()["seed"], recipe()["settings"]["gamma"]) == (2, 0.5)


def test_the_image_example_turns_onednn_on_before_tensorflow_loads():
    stop_at_tensorflow = f"""
import os, runpy, sys
os.environ.pop("TF_ENABLE_ONEDNN_OPTS", None)
def report(event, arguments):
    if event == "import" and arguments[0] in ("keras", "tensorflow"):
        print(os.environ["TF_ENABLE_ONEDNN_OPTS"], flush=True)
        os._exit(0)
sys.addaudithook(report)
runpy.run_path({str(ROOT / "examples" / "pendulum_image.py")!r})
"""
    assert run_python("-c", stop_at_tensorflow)[0] == "1\n"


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
    assert evaluate(tmp_path) == json.loads((tmp_path / "summary.json").read_text())["test"]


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


def example(name):
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))


def test_connect_four_has_its_rules_and_its_opponent_wins_or_blocks():
    game = example("connect_four")
    env, opponent = game["ConnectFour"](), game["look_ahead"](2)

    def after(columns):
        env.reset()
        *earlier, last = (env.step(int(column)) for column in columns)
        assert not any(step[2] for step in earlier)
        return last

    for columns in ("0101010", "0011223", "01122323353", "65544343313"):
        assert after(columns)[1:3] == (1, True)
    assert after("000000")[4]["action_mask"].tolist() == [False] + [True] * 6
    for columns, move in (("06162", 3), ("061606", 6), ("051525", 3)):
        board, *_, info = after(columns)
        assert {opponent(board, info["action_mask"]) for _ in range(9)} == {move}


def test_the_inventorys_day_is_a_worked_example():
    shop = example("inventory")
    env = shop["Inventory"](2, lorry_cost=10)
    env.reset()
    env.np_random = types.SimpleNamespace(poisson=lambda means: np.array([1, 5]))
    goods, reward, *_ = env.step(np.array([4, 0]))
    assert (goods.tolist(), reward) == ([[3, 4], [2, 0]], -(1 + 3 * 4 + 10))
    assert shop["base_stock"](np.array([8, 9]))(goods).tolist() == [1, 5]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "words"), [("inventory", "base-stock's"), ("memory", "With recurrence")]
)
def test_a_short_run_plots_its_rivals(tmp_path, name, words):
    arguments = ("--steps", 2_200, "--out", tmp_path / "plot.png")
    assert words in run_python(ROOT / "examples" / f"{name}.py", *arguments)[0]
    assert (tmp_path / "plot.png").stat().st_size > 1_000


@pytest.mark.slow
def test_connect_four_trains_and_plays_a_person(tmp_path):
    script = (ROOT / "examples" / "connect_four.py", "--folder", tmp_path)
    assert "4 moves ahead" in run_python(*script, "train", "--steps", 2_200)[0]
    (moves := tmp_path / "moves").write_text("x\n" + "1\n2\n3\n4\n5\n6\n7\n" * 7)
    with moves.open() as typed:
        output, _ = run_python(*script, "play", stdin=typed)
    assert "Choose one of" in output and re.search(r"(You (win|lose)|A draw)\.$", output)


@pytest.mark.slow
def test_the_maintenance_example_beats_its_log_and_estimates_the_truth(tmp_path):
    output, _ = run_python(ROOT / "examples" / "maintenance.py", "--out", tmp_path)
    low, high = map(float, re.search(r"between (\S+) and (\S+)\.\n", output).groups())
    assert "Verdict:   better" in output
    assert low < float(re.search(r"The truth: (\S+)", output)[1]) < high


@pytest.mark.slow
def test_only_deep_exploration_finds_deep_seas_reward(tmp_path):
    script = ROOT / "examples" / "compare_exploration.py"
    output, _ = run_python(script, "--out", tmp_path / "plot.png")
    assert re.findall(r"^(.+): 0\.99", output, re.MULTILINE) == ["deep exploration"]
