import json
from pathlib import Path

import pytest
from PIL import Image
from runs import QUICK_FLAGS, made_up_run
from toys import run_python

from rainbow_keras import cli, experiments
from rainbow_keras.experiments import PRESETS, load_agent
from rainbow_keras.experiments.presets.components import components
from rainbow_keras.experiments.sweeps import grid


def run(*arguments):
    try:
        return cli.main(list(map(str, arguments)))
    except SystemExit as stop:
        return stop.code


def test_list_and_help_load_nothing_heavy():
    output, imports = run_python("-X", "importtime", "-m", "rainbow_keras", "list")
    assert [line.split()[0] for line in output.splitlines()] == list(PRESETS)
    assert "settings: the Rainbow article's" in output
    assert "settings: ours" in output
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "numpy" in loaded
    assert not loaded & {"tensorflow", "keras", "matplotlib", "numba", "gymnasium", "ray"}


def test_list_says_which_components_each_preset_has(capsys):
    assert run("list") == 0
    lines = {line.split()[0]: line for line in capsys.readouterr().out.splitlines()}
    assert lines["rainbow"].endswith("lacks prioritized replay, noisy nets.")
    assert "Has DQN, dueling, multi-step; lacks" in lines["breakout-full"]
    assert "Has DQN; lacks" in lines["dqn"]
    assert "Has all seven" in lines["breakout-rainbow"]


def test_the_manuals_table_of_components_is_that_of_the_presets():
    page = (Path(__file__).parents[1] / "docs" / "experiments.md").read_text("utf-8")
    for name, preset in PRESETS.items():
        cells = ["yes" if is_on else "no" for is_on in components(preset).values()]
        assert f"| `{name}` | {' | '.join(cells[1:])} |" in page


def test_train_resume_evaluate_and_plot(tmp_path, capsys):
    config, out = tmp_path / "config.toml", tmp_path / "run"
    config.write_text('env = "CartPole-v1"\nsteps = 9\ngamma = 0.1\nmultireward_steps = 2\n')
    flags = ["--config", config, "--steps", 40, "--set", "gamma=0.5", "--set", "delta_clip=none"]
    assert run("train", "dqn", *flags, *QUICK_FLAGS, "--seed", 3, "--out", out) == 0
    assert run("resume", out, "--steps", "8e1") == 0
    agent = load_agent(out)
    settings = agent.config
    assert (agent.step, settings.seed, settings.gamma, settings.multireward_steps) == (
        80,
        3,
        0.5,
        2,
    )
    assert settings.delta_clip is None

    assert run("evaluate", out, "--episodes", 1, "--video", tmp_path / "play.gif") == 0
    assert run("plot", out, "--compare", out / "episodes.csv", "--out", tmp_path / "p.png") == 0
    assert "(the env's own, as a mean over reset seeds 1000 to 1000" in capsys.readouterr().out
    with Image.open(tmp_path / "play.gif") as film:
        assert film.n_frames > 1


def test_evaluate_prints_one_json_object_of_seeded_episodes(tmp_path, capfd):
    flags = ["--env=troubled:Chatty-v0", "--steps=30", *QUICK_FLAGS]
    assert run("train", "dqn", *flags, "--out", tmp_path) == 0
    capfd.readouterr()
    assert run("evaluate", tmp_path, "--episodes=3", "--seed=10", "--json") == 0
    assert json.loads(capfd.readouterr().out) == {
        "mean": pytest.approx(11),
        "scores": pytest.approx([10, 11, 12]),
        "seed": 10,
    }


@pytest.mark.slow
def test_the_command_finds_a_module_in_the_working_folder_on_trust(tmp_path):
    (tmp_path / "mine.py").write_text("import troubled")
    (tmp_path / "numpy.py").write_text("raise SystemExit('the sender ran code')")
    command = ["-m", "rainbow_keras"]
    flags = ["--env=mine:Chatty-v0", "--steps=30", *QUICK_FLAGS]
    run_python(*command, "train", "dqn", *flags, "--out=run", cwd=tmp_path)
    flags = ["--episodes=1", "--seed=10", "--json", "--trust"]
    output, _ = run_python(*command, "evaluate", "run", *flags, cwd=tmp_path)
    assert json.loads(output)["mean"] == pytest.approx(10)


def test_nested_env_arguments_are_set_and_varied_beside_those_of_the_file(tmp_path, monkeypatch):
    def sweep(preset, out, *, vary, seeds, jobs, ray, **changes):
        recipes.extend(grid._recipes(preset, tmp_path, 1, vary, changes).values())
        return {}

    recipes, config = [], tmp_path / "config.toml"
    monkeypatch.setattr(experiments, "sweep", sweep)
    config.write_text("[env_arguments.config]\nlanes = 2\nduration = 9\n")
    flags = ["--set=env_arguments.config.duration=4", "--vary=env_arguments.config.car.speed=1,2"]
    assert run("sweep", "dqn", "--env=A-v0", "--config", config, *flags, "--out=x") == 0
    assert [recipe.env_arguments for recipe in recipes] == [
        {"config": {"lanes": 2, "duration": 4, "car": {"speed": speed}}} for speed in (1, 2)
    ]


def test_vary_splits_at_commas_outside_brackets_and_a_failure_exits_non_zero(monkeypatch, capsys):
    def sweep(preset, out, **arguments):
        given.update(arguments)
        return {"a": None, "b": "it broke"}

    given = {}
    monkeypatch.setattr(experiments, "sweep", sweep)
    vary = [
        "--vary=hidden_layers=[8],[8,4]",
        "--vary=enable_c51=true,False",
        "--vary=env=A-v1,B/C-v5",
    ]
    assert run("sweep", "dqn", "--seeds=2", *vary, "--out=x") == 1
    assert given["vary"] == {
        "hidden_layers": [[8], [8, 4]],
        "enable_c51": [True, False],
        "env": ["A-v1", "B/C-v5"],
    }
    assert "1 of 2 runs failed: b" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("", "required"),
        ("trian", "invalid choice"),
        ("train dqn", "--out"),
        ("train pendulum-vectr --out new", "Did you mean 'pendulum-vector'?"),
        ("train dqn --out new", "--env CartPole-v1"),
        ("train dqn --env CartPol-v1 --out new", "CartPole"),
        ("train dqn --env nowhere:Maze-v0 --out new", "nowhere"),
        ("train pendulum-vector --env CartPole-v1 --out new", "use 'rainbow'"),
        ("train pendulum-vector --steps many --out new", "steps must be a whole number"),
        ("train pendulum-vector --seed -1 --out new", "at least 0"),
        ("train pendulum-vector --set gama=1 --out new", "Did you mean 'gamma'?"),
        ("train pendulum-vector --set gamma --out new", "KEY=VALUE"),
        ("train pendulum-vector --set gamma=0,9 --out new", "got '0,9'"),
        ("train pendulum-vector --config none.toml --out new", "no file at none.toml"),
        ("train pendulum-vector --config bad.toml --out new", "line 1"),
        ("train pendulum-vector --out bad.toml", "is a file"),
        ("train pendulum-vector --out run", "already holds a run"),
        ("train dqn --set env_arguments.a=1 --set env_arguments.a.b=2 --out new", "not a table"),
        ("resume new", "not a run folder"),
        ("evaluate run", "no checkpoint"),
        ("evaluate run --episodes 0", "at least 1"),
        ("sweep pendulum-vector --seeds 0 --out new", "at least 1"),
        ("plot new --out p.png", "no run folder"),
        ("plot run --out p.jpg", "'.png', '.svg'"),
        ("plot run --compare bad.toml --out p.png", "no rows of numbers"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(
    tmp_path, monkeypatch, capsys, command, message
):
    monkeypatch.chdir(tmp_path)
    made_up_run(tmp_path / "run", [1, 2])
    (tmp_path / "bad.toml").write_text("gamma: high\n")
    assert run(*command.split()) in (1, 2)
    output, errors = capsys.readouterr()
    assert (output, errors.count("\n")) == ("", 1)
    assert message in errors
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bad.toml", "run"]
