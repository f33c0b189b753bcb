import contextlib
import functools
import importlib.util
import json
import shutil
from types import SimpleNamespace

import pytest
from runs import QUICK, episodes
from toys import run_python, same_weights

from rainbow_keras.experiments import load_agent, resume, sweep, train
from rainbow_keras.experiments.sweeps import pool, ray_pool, run_folders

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
        return functools.partial(self.run, self, arguments)


@pytest.mark.filterwarnings("ignore:No update ran")
def test_on_ray_a_run_asks_for_its_ram_comes_back_and_is_not_retried(tmp_path, monkeypatch):
    def run(task, arguments):
        tasks.append(task)
        if getattr(task, "memory", 0) == node["memory"]:
            raise RayError("The node ran low on memory.\nPages of advice")
        return task.function(*arguments)

    def finish(workers, run, steps):
        resume(run, steps=steps, verbose=0)
        return run, None

    tasks, node = [], {"CPU": 1, "memory": 10**9}
    ray = SimpleNamespace(
        remote=lambda **options: lambda function: Task(function=function, run=run, **options),
        get=lambda promise: promise(),
        wait=lambda promises: (promises[:1], promises[1:]),
        nodes=lambda: [{"Resources": node}, {"Resources": {"memory": 10**12}}],
        exceptions=SimpleNamespace(RayError=RayError),
    )
    monkeypatch.setattr(run_folders, "require_ray", lambda: None)
    monkeypatch.setattr(pool, "connected", lambda *_: contextlib.nullcontext(ray))
    monkeypatch.setattr(ray_pool, "prepare_worker", lambda *_: None)
    monkeypatch.setattr(ray_pool.Workers, "finish", finish)
    sizes = {"memory_max_size": [10**6, 5 * 10**6]}
    results = quick(tmp_path, seeds=1, vary=sizes, ray="local")
    assert list(results.values()) == [None, "The node ran low on memory."]
    assert {task.max_retries for task in tasks} == {0}
    memory = load_agent(next(iter(results)), include_memory=True).memory
    asked = [task.memory for task in tasks if hasattr(task, "memory")]
    assert asked == [memory.nbytes + 2 * ray_pool.ACTOR_BYTES, node["memory"]]
