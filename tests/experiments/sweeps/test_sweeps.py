import contextlib
import importlib.util
import inspect
import json
import shutil
import threading
import zipfile
from types import SimpleNamespace

import pytest
from formula_pool import FormulaPool
from runs import QUICK, episodes
from toys import ROOT, run_python, same_weights

from rainbow_keras.experiments import load_agent, resume, sweep, train
from rainbow_keras.experiments.sweeps import grid, pool, ray_pool, run_folders
from rainbow_keras.experiments.sweeps.significance import p_values_against_best
from rainbow_keras.experiments.sweeps.workers import Result
from rainbow_keras.files import atomic
from rainbow_keras.formats import archive

COUNTING, CRASHES, RAISES = (f"troubled:{name}-v0" for name in ("Counting", "Crashes", "Raises"))


def quick(out, **arguments):
    return sweep(
        "dqn", out, **{"env": "CartPole-v1", "steps": 60, "verbose": 0} | QUICK | arguments
    )


def test_a_sweep_skips_what_is_finished_and_resumes_the_rest(tmp_path):
    out = tmp_path / "sweep"
    first, second = out / "gamma=0.5" / "seed-0", out / "gamma=0.5" / "seed-1"
    train("dqn", first, env="CartPole-v1", steps=60, gamma=0.5, verbose=0, **QUICK)
    train("dqn", second, env="CartPole-v1", steps=35, seed=1, gamma=0.5, verbose=0, **QUICK)
    written, early = (first / "summary.json").stat().st_mtime_ns, episodes(second)

    results = quick(out, seeds=2, vary={"gamma": [0.5]}, jobs=2)
    assert list(results.values()) == [None] * 2
    assert (first / "summary.json").stat().st_mtime_ns == written
    assert episodes(second)[: len(early)] == early
    assert "Training for 25 steps" in (second / "log.txt").read_text()
    assert [(a.step, a.config.seed) for a in map(load_agent, results)] == [(60, 0), (60, 1)]
    assert "0 1" in (out / "comparison.scores.csv").read_text()

    with pytest.raises(FileExistsError, match="batch_size=4, not 5"):
        quick(out, seeds=2, vary={"gamma": [0.5]}, batch_size=5)


@pytest.mark.slow
def test_failed_runs_are_reported_and_do_not_stop_the_rest(tmp_path):
    results = quick(tmp_path, seeds=1, vary={"env": [CRASHES, RAISES, COUNTING]}, jobs=2)
    assert list(results.values()) == ["its process ended with code -9", "the env broke", None]
    assert (tmp_path / "comparison.png").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"vary": {"gamma": [0.5, 7]}}, "gamma must be"),
        ({"vary": {"gamma": [0.5, 0.5]}}, "repeated"),
        ({"vary": {"gamma": 0.5}}, "list of values"),
        ({"vary": {"seed": [1, 2]}}, "--seeds"),
        ({"env": "Nothing-v1"}, "Cannot make the env"),
        ({"jobs": 0}, "jobs must be"),
    ],
)
def test_a_mistake_creates_nothing(tmp_path, arguments, message):
    with pytest.raises(ValueError, match=message):
        quick(tmp_path, **arguments)
    assert not list(tmp_path.iterdir())


@pytest.fixture
def verdict_of(tmp_path, monkeypatch, capsys):
    """The lines that a sweep ends with, if its scores come from a formula."""

    def run(score, **arguments):
        formula = contextlib.nullcontext(FormulaPool(score))
        monkeypatch.setattr(grid, "open_pool", lambda *_: formula)
        monkeypatch.setattr(grid, "plot", lambda *_: "the table")
        quick(tmp_path, verbose=1, **arguments)
        verdict = (tmp_path / "verdict.txt").read_text()
        assert capsys.readouterr().out.endswith(f"the table\n{verdict}")
        return verdict.splitlines()

    return run


@pytest.mark.parametrize("test_episodes", [0, 2])
def test_a_sweep_says_which_leads_are_more_than_luck(verdict_of, test_episodes):
    def score(recipe):
        return recipe.seed + {0.1: 0, 0.8: 20, 0.9: 21}[recipe.settings["gamma"]]

    near, far = verdict_of(score, vary={"gamma": [0.1, 0.9, 0.8]}, test_episodes=test_episodes)
    assert near.startswith("gamma=0.9 averages 23.0 and gamma=0.8 22.0. It may be no better")
    assert far.startswith("gamma=0.9 averages 23.0 and gamma=0.1 2.0. It is better")


def test_a_verdict_compares_only_finished_runs_of_one_env(verdict_of):
    def score(recipe):
        is_failing = recipe.env == "Acrobot-v1" and recipe.settings["gamma"] == 0.9
        return 1 / (not is_failing)

    vary = {"env": ["CartPole-v1", "Acrobot-v1"], "gamma": [0.5, 0.9]}
    (line,) = verdict_of(score, vary=vary, seeds=2)
    assert "Acrobot" not in line and line.endswith("It is no better.")


def test_the_best_of_several_variants_is_seldom_called_better_by_luck():
    assert p_values_against_best([[1, 2, 3], [4, 5, 6]]) == pytest.approx([2 / 20, 1], abs=0.007)
    # Of the 90 ways to deal six scores into three pairs, 6 keep the lowest and highest pair.
    chances = p_values_against_best([[1, 2], [5, 6], [3, 4]])
    assert chances[0] == pytest.approx(6 / 90, abs=0.007)


ON_RAY = """
import json, os, subprocess, sys, psutil
from runs import QUICK_FLAGS
from rainbow_keras.apex.connection import connected

with connected("local", 2) as ray:
    command = [sys.executable, "-m", "rainbow_keras", "sweep", "dqn", "--out", sys.argv[1]]
    command += ["--seeds=1", "--steps=60", "--vary=env=CartPole-v1,troubled:Raises-v0"]
    command += ["--ray", ray.get_runtime_context().gcs_address, *QUICK_FLAGS]
    # The instance's own environment keeps the client on loopback, and leads to its access token.
    (server,) = [c for c in psutil.Process().children() if c.name() == "gcs_server"]
    sweep = subprocess.run(command, env=server.environ(), capture_output=True, text=True)
    children = psutil.Process().children(recursive=True)
    alive = [child for child in children if child.status() != psutil.STATUS_ZOMBIE]
    sockets = [socket for child in alive for socket in child.net_connections()]
    homes = {child.environ().get("HOME") for child in alive} - {None}
    print(json.dumps({
        "output": sweep.stdout + sweep.stderr,
        "addresses": sorted({a.ip for c in sockets for a in (c.laddr, c.raddr) if a}),
        "bootstrapped": [os.path.exists(f"{home}/ray_bootstrap_config.yaml") for home in homes],
    }))
"""


@pytest.mark.skipif(not importlib.util.find_spec("ray"), reason="needs the ray extra")
@pytest.mark.slow
def test_ray_resumes_a_run_brings_it_back_and_stays_on_loopback(tmp_path):
    run, clone = tmp_path / "sweep" / "env=CartPole-v1" / "seed-0", tmp_path / "clone"
    train("dqn", run, env="CartPole-v1", steps=35, verbose=0, **QUICK)
    shutil.copytree(run, clone)
    report = json.loads(run_python("-c", ON_RAY, tmp_path / "sweep")[0])
    assert "FAILED: the env broke" in report["output"]
    assert "1 of 2 runs failed" in report["output"]
    assert report["addresses"]
    assert set(report["addresses"]) <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert report["bootstrapped"] == [True]  # which is what turns cloud detection off
    assert str(run) not in (run / "log.txt").read_text()  # it ran in a folder of its own

    resume(clone, steps=60, verbose=0)
    assert episodes(run) == episodes(clone)
    assert same_weights(load_agent(run).model, load_agent(clone).model)


KILLED = """
import os, sys
from runs import QUICK
from rainbow_keras.experiments import sweep

os.environ["HOME"] = sys.argv[1]
options = {"env": "troubled:KillsItsWorker-v0", "seeds": 1, "jobs": 1, "ray": "local"}
sweep("dqn", "sweep", **options, **QUICK)
"""


@pytest.mark.slow
@pytest.mark.skipif(not importlib.util.find_spec("ray"), reason="needs the ray extra")
def test_a_lost_worker_is_reported_and_its_env_had_the_users_home(tmp_path):
    assert "FAILED: The worker died" in run_python("-c", KILLED, tmp_path, cwd=tmp_path)[0]
    assert (tmp_path / "kills").read_text() == "x"


class RayError(Exception):
    pass


class Task(SimpleNamespace):
    """Runs in this process, when its answer is read."""

    def options(self, **options):
        return Task(**vars(self) | options)

    def remote(self, *arguments):
        self.started.append(self)
        if inspect.isgeneratorfunction(self.function):
            return self._stream(*arguments)
        return self.function(*arguments)

    def _stream(self, *arguments):
        if self.memory == NODE["memory"]:
            raise RayError("The node ran low on memory.\nPages of advice")
        yield from self.function(*arguments)


NODE = {"CPU": 1, "memory": 10**9}


@pytest.fixture
def ray(monkeypatch):
    """A stand-in for Ray, which keeps the tasks that were `started`."""

    def remote(**options):
        return lambda function: Task(function=function, started=module.started, **options)

    module = SimpleNamespace(
        started=[],
        remote=remote,
        get=lambda value: value,
        wait=lambda streams: (streams[:1], streams[1:]),
        cancel=lambda stream: stream.close(),
        nodes=lambda: [{"Resources": NODE}, {"Resources": {"memory": 10**12}}],
        exceptions=SimpleNamespace(RayError=RayError),
    )
    monkeypatch.setattr(run_folders, "require_ray", lambda: None)
    monkeypatch.setattr(pool, "connected", lambda *_: contextlib.nullcontext(module))
    monkeypatch.setattr(ray_pool, "prepare_worker", lambda *_: None)
    return module


@pytest.mark.filterwarnings("ignore:No update ran")
def test_on_ray_a_run_asks_for_its_ram_comes_back_and_is_not_retried(tmp_path, monkeypatch, ray):
    def finish(workers, run, steps):
        resume(run, steps=steps, verbose=0)
        return Result(run, None)

    monkeypatch.setattr(ray_pool.Workers, "finish", finish)
    sizes = {"memory_max_size": [10**6, 5 * 10**6]}
    results = quick(tmp_path, seeds=1, vary=sizes, ray="local")
    assert list(results.values()) == [None, "The node ran low on memory."]
    assert {task.max_retries for task in ray.started} == {0}
    memory = load_agent(next(iter(results)), include_memory=True).memory
    asked = [task.memory for task in ray.started if hasattr(task, "memory")]
    assert asked == [memory.nbytes + 2 * ray_pool.ACTOR_BYTES, NODE["memory"]]


def test_a_sweep_that_is_stopped_on_ray_keeps_its_last_checkpoints(tmp_path, monkeypatch, ray):
    def finish(workers, run, steps):
        for step in (10, 20, 30):
            (run / "episodes.csv").write_text(f"up to {step}")
            with atomic(archive.numbered_path(run / "checkpoints", step)) as partial:
                zipfile.ZipFile(partial, "w").close()
            assert wants_more.acquire(timeout=60)
        return Result(run, "stopped")

    def wait(streams):
        checkpoints = archive.numbered(folder / "checkpoints")
        if 30 in checkpoints:
            raise KeyboardInterrupt
        if checkpoints:
            wants_more.release()
        return streams, []

    folder = tmp_path / "dqn" / "seed-0"
    wants_more = threading.Semaphore(0)
    ray.wait = wait
    monkeypatch.setattr(ray_pool, "_POLL_SECONDS", 0.01)
    monkeypatch.setattr(ray_pool, "_measure_ram_in_worker", lambda *_: 1)
    monkeypatch.setattr(ray_pool.Workers, "finish", finish)
    monkeypatch.setattr(ray_pool.Workers, "stop", lambda _: wants_more.release())
    with pytest.raises(KeyboardInterrupt):
        quick(tmp_path, seeds=1, ray="local")
    assert sorted(archive.numbered(folder / "checkpoints")) == [20, 30]
    assert (folder / "episodes.csv").read_text() == "up to 30"


STREAMING = """
import os, sys, time
from pathlib import Path
from rainbow_keras.experiments.recipe import Recipe
from rainbow_keras.experiments.sweeps import pool, ray_pool

Progress = ray_pool._Progress
folder = sys.argv[1]

def train(caller, files, steps):
    "Stands in for training. The steps say how it goes."
    yield Progress({"log.txt": b"halfway"})
    if steps == 2:
        while not Path(folder, "2", "log.txt").exists():
            time.sleep(0.01)
        os._exit(1)
    time.sleep(600 if steps == 3 else 0)
    yield Progress({"log.txt": b"done"}, has_ended=True)

ray_pool._train_in_worker = train
ray_pool.RayPool._ram_to_ask = lambda *_: 1_000
with pool.open_pool("local", 2, 3, {}) as on_ray:
    for steps in (3, 1, 2):
        on_ray.start(Path(folder, str(steps)), Recipe("dqn", "", steps, {}, True))
    for run, failure in sorted(on_ray.next_result() for _ in range(2)):
        print((run / "log.txt").read_text(), failure)
"""


@pytest.mark.skipif(not importlib.util.find_spec("ray"), reason="needs the ray extra")
@pytest.mark.slow
def test_a_real_ray_brings_back_progress_even_from_a_worker_that_is_then_lost(tmp_path):
    output, _ = run_python("-c", STREAMING, tmp_path, cwd=ROOT)
    assert "done None\nhalfway The worker died" in output
