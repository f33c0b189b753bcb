"""Runs with actors on a real Ray, each in a process of its own."""

import contextlib
import csv
import importlib.util
import json
import os
import runpy
import signal
import time
from pathlib import Path

import psutil
import pytest
from runs import QUICK, QUICK_FLAGS, episodes
from toys import CHILD_ENVIRONMENT, ROOT, run_python, start_python

from rainbow_keras.experiments import load_agent, train
from rainbow_keras.formats import archive

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("ray"), reason="needs the ray extra")
LOOPBACK = {"127.0.0.1", "::1", "::ffff:127.0.0.1"}


def until(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def alive(processes):
    found = []
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            found += [process] if process.status() != psutil.STATUS_ZOMBIE else []
    return found


def readings(run):
    path = run / "actors.csv"
    return list(csv.DictReader(path.read_text().splitlines())) if path.exists() else []


@contextlib.contextmanager
def training(run, *flags):
    """A run that has reached its first checkpoint, and the processes that it started."""
    command = ["-m", "rainbow_keras", "train", "dqn", "--env=CartPole-v1", "--steps=10000000"]
    command += ["--out", run, "--set=checkpoint_interval=500", *QUICK_FLAGS, *flags]
    with start_python(*command, start_new_session=True) as learner:
        try:
            until(lambda: archive.numbered(run / "checkpoints") or learner.poll() is not None)
            assert learner.poll() is None, learner.stderr.read()
            yield learner, lambda: alive(psutil.Process(learner.pid).children(recursive=True))
        finally:
            learner.kill()


@pytest.fixture
def killed_run(tmp_path, monkeypatch):
    """The standard error of a run in `tmp_path` that lost its actor, and then its learner."""
    # Two of Ray's helpers look for their lost cluster this long, and by default for a minute.
    monkeypatch.setitem(CHILD_ENVIRONMENT, "RAY_gcs_rpc_server_reconnect_timeout_s", "3")
    with training(tmp_path, "--actors=1") as (learner, family):
        (actor,) = [each for each in family() if each.name().startswith("ray::Host")]
        sockets = [socket for each in family() for socket in each.net_connections()]
        assert {a.ip for each in sockets for a in (each.laddr, each.raddr) if a} <= LOOPBACK
        actor.kill()
        until(lambda: any(row["replaced"] == "1" for row in readings(tmp_path)))
        started = family()
        learner.kill()
        until(lambda: not alive(started))
        return learner.stderr.read()


@pytest.mark.slow
def test_an_actor_is_replaced_and_none_outlives_the_learner(killed_run):
    assert "is replaced: its process was lost" in killed_run


@pytest.mark.slow
def test_a_killed_run_goes_on_with_other_actors(killed_run, tmp_path):
    steps = max(archive.numbered(tmp_path / "checkpoints")) + 1_000
    run_python("-m", "rainbow_keras", "resume", tmp_path, "--actors=2", f"--steps={steps}")
    assert load_agent(tmp_path).step == steps
    assert json.loads((tmp_path / "run.json").read_text())["recipe"]["actors"] == 2
    for logged in ([int(r["nb_steps"]) for r in readings(tmp_path)], episodes(tmp_path)):
        assert logged == sorted(set(logged))


@pytest.mark.slow
@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, -15)])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_saves_a_checkpoint_and_leaves_no_process(tmp_path, number, code, send):
    with training(tmp_path, "--actors=2") as (learner, family):
        started = family()
        send(learner.pid, number)
        assert learner.wait(120) == code
        until(lambda: not alive(started))
        step = max(archive.numbered(tmp_path / "checkpoints"))
        assert f"Interrupted at step {step:,}." in learner.stdout.read()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env", "error"), [("Raises", "error: the env broke"), ("Crashes", "third time in a row")]
)
def test_an_env_that_keeps_failing_stops_the_run(tmp_path, env, error):
    command = ["-m", "rainbow_keras", "train", "dqn", f"--env=troubled:{env}-v0", "--actors=1"]
    learner = start_python(*command, "--out", tmp_path)
    assert error in learner.communicate(timeout=300)[1].splitlines()[-1]
    assert learner.returncode == 1


@pytest.mark.slow
def test_actors_import_nothing_from_a_run_folder_that_we_stand_in(tmp_path):
    train("dqn", tmp_path, env="CartPole-v1", steps=60, verbose=0, **QUICK)
    (tmp_path / "numba.py").write_text("raise SystemExit('the sender ran code')")
    command = ["-P", "-m", "rainbow_keras", "resume", ".", "--actors=1", "--steps=200"]
    assert "is finished: 200 steps" in run_python(*command, cwd=tmp_path)[0]


WITH_A_MOCK_INIT = """
import json, os
from unittest import mock
from rainbow_keras.apex import connection
from rainbow_keras.envs.variables import variables

os.environ["RAY_OVERRIDE_RESOURCES"] = '{"TPU": 4}'
with variables({"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}):
    import ray
from ray._private import accelerators
from ray._private.resource_and_label_spec import ResourceAndLabelSpec

# The machine seems to have four of every accelerator, and its metadata server is a mock.
ask_metadata = accelerators.tpu._get_tpu_metadata = mock.Mock(return_value=None)
probe = mock.Mock(return_value=4)
for manager in accelerators.get_all_accelerator_managers():
    manager.get_current_node_num_accelerators = probe
accelerators.get_accelerator_manager_for_resource("GPU")  # Ray chooses the maker of GPUs once
probe.reset_mock()

def init(address, num_cpus, num_gpus=None, resources=None, **others):
    "Only works out the node's resources, as a real start does."
    spec = ResourceAndLabelSpec(num_cpus, num_gpus, resources=resources).resolve(True, "127.0.0.1")
    kinds = accelerators.get_all_accelerator_resource_names() | {"CPU"}
    print(json.dumps({
        "resources": {kind: n for kind, n in spec.to_resource_dict().items() if kind in kinds},
        "probes": probe.call_count,
        "metadata_requests": ask_metadata.call_count,
    }))

with mock.patch.object(ray, "init", init), connection.connected("local", 3):
    pass
"""


def test_a_private_ray_probes_for_no_accelerator_and_asks_no_metadata_server():
    report = json.loads(run_python("-c", WITH_A_MOCK_INIT, cwd=ROOT)[0])
    assert report == {"resources": {"CPU": 3}, "probes": 0, "metadata_requests": 0}


TWICE = """
import json, os, psutil
from pathlib import Path
from rainbow_keras.apex.connection import connected
from rainbow_keras.apex.host import Host

class Looking(Host):
    def look(self):
        return [str(Path.home()), os.getcwd(), os.environ["TF_NUM_INTRAOP_THREADS"]]

for number in (1, 2):
    with connected("local", 1) as ray:
        host = ray.remote(Looking).remote(b"", 0, os.getcwd(), [])
        seen = ray.get(host.look.remote())
        family = [p for p in psutil.Process().children(True) if p.status() != "zombie"]
        sockets = [socket for each in family for socket in each.net_connections()]
        (server,) = [each for each in family if each.name() == "gcs_server"]
        print(json.dumps({
            "actor": seen,
            "through_uv": ray._private.ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV,
            "knows_its_cloud": Path(server.environ()["HOME"], "ray_bootstrap_config.yaml").exists(),
            "addresses": [a.ip for each in sockets for a in (each.laddr, each.raddr) if a],
        }))
"""


def test_each_private_ray_stays_here_and_its_actors_have_the_users_home(tmp_path):
    first, second = map(json.loads, run_python("-c", TWICE, cwd=tmp_path)[0].splitlines())
    for report in (first, second):
        assert report["actor"] == [str(Path.home()), str(tmp_path), "1"]
        assert report["knows_its_cloud"] and not report["through_uv"]
        assert set() < set(report["addresses"]) <= LOOPBACK


ON_TWO_NODES = """
import sys, tempfile
from runs import QUICK
from rainbow_keras.apex.connection import private_environment, private_options
from rainbow_keras.envs.variables import variables

# Both nodes are confined as a private Ray is, by the same variables and options.
with tempfile.TemporaryDirectory() as home, variables(private_environment(home)):
    import ray
    from ray.cluster_utils import Cluster
    from rl.callbacks import Callback
    from rainbow_keras.experiments import train

    class Nodes(Callback):
        def on_train_end(self, logs):
            actors = ray._private.state.actors().values()
            print(len({each["Address"]["NodeID"] for each in actors}), "nodes")

    cluster = Cluster(True, head_node_args=private_options(ray, 1))
    cluster.add_node(**private_options(ray, 1))
    settings = QUICK | {"env": "CartPole-v1", "steps": 8_000, "memory_type": "per_proportional"}
    train("dqn", sys.argv[1], actors=2, ray=cluster.address, callbacks=[Nodes()], **settings)
    cluster.shutdown()
"""


@pytest.mark.slow
def test_actors_spread_over_two_nodes(tmp_path):
    assert "2 nodes" in run_python("-c", ON_TWO_NODES, tmp_path)[0]
    assert load_agent(tmp_path).step == 8_000
    assert readings(tmp_path)[-1]["replaced"] == "0"


@pytest.mark.slow
def test_the_example_learns(tmp_path):
    run_python(ROOT / "examples" / "slow_simulator.py", "--out", tmp_path)
    assert json.loads((tmp_path / "summary.json").read_text())["test"]["mean"] > 475


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"ray": "local"}, "Also give --actors"),
        ({"actors": -1}, "actors must be"),
        ({"actors": 1_000}, "actors at most"),
    ],
)
def test_a_mistake_starts_nothing(tmp_path, monkeypatch, arguments, message):
    monkeypatch.setattr("rainbow_keras.memory.ram.available_bytes", lambda: 8e9)
    with pytest.raises((ValueError, MemoryError), match=message):
        train("dqn", tmp_path, env="CartPole-v1", **arguments)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_the_learner_rewrites_the_episodes_of_a_goal_envs_actors(tmp_path):
    def bits():
        return runpy.run_path(str(ROOT / "examples" / "rare_rewards.py"))["BitFlipping"](4)

    train("rainbow", tmp_path, env=bits, steps=600, actors=1, test_episodes=1, verbose=0)
    agent = load_agent(tmp_path, include_memory=True)
    assert agent.enable_hindsight
    assert len(agent.memory) > 1.5 * agent.step
