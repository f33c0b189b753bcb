import errno
import json
import tracemalloc
import zipfile

import gymnasium as gym
import keras
import numpy as np
import pytest
from rl.callbacks import Callback
from rl.core import Processor
from toys import (
    FIXTURES,
    Counting,
    everything_in,
    one_step,
    play,
    run_python,
    same_weights,
    small_agent,
    start_python,
)

from rainbow_keras import (
    DiscreteActionProcessor,
    GreedyQPolicy,
    PendulumProcessorForDQN,
    PERProportionalMemory,
    RainbowAgent,
    ReplayMemory,
    Sampler,
)
from rainbow_keras.formats import archive
from rainbow_keras.memory.n_step import NStepWriter

pytestmark = pytest.mark.filterwarnings("ignore:No update ran")
ONE = np.ones((1, 3))


def contents(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewrite(path, change):
    members = contents(path)
    change(members)
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)


class SaveAfterEpisode(Callback):
    def __init__(self, number, path):
        self.number, self.path = number, path

    def on_episode_end(self, episode, logs):
        if episode == self.number:
            self.model.save(self.path)


RESUME = """
import sys, gymnasium
from rainbow_keras import RainbowAgent
agent = RainbowAgent.load(sys.argv[1])
env = gymnasium.make("CartPole-v1")
history = agent.fit(env, 300 - agent.step, verbose=0, nb_max_start_steps=3)
agent.save(sys.argv[1])
print(history.history["nb_steps"])
"""


def torso():
    keras.utils.set_random_seed(0)  # a lucky network would end too few episodes
    middle = [keras.layers.Dense(6), keras.layers.BatchNormalization(), keras.layers.Dropout(0.3)]
    return keras.Sequential([keras.Input((2, 4)), keras.layers.Flatten(), *middle])


@pytest.mark.parametrize(
    "settings",
    [
        lambda: {
            "enable_noisynet": True,
            "enable_c51": True,
            "scale_returns": True,
            "scale_observations": True,
            "memory_type": "per_proportional",
        },
        pytest.param(
            lambda: {"torso": torso(), "memory_type": "per_rankbase", "per_eviction": "lowest"},
            marks=pytest.mark.slow,
        ),
    ],
)
def test_a_run_resumed_in_a_new_process_equals_the_uninterrupted_run(tmp_path, settings):
    agent = small_agent(
        input_shape=(4,),
        nb_actions=2,
        window_length=2,
        memory_max_size=70,
        nb_steps_warmup=20,
        train_interval=3,
        target_model_update=35,
        multireward_steps=3,
        exploration_steps=250,
        per_enable_is=True,
        per_beta_steps=400,
        final_learning_rate=1e-4,
        learning_rate_steps=300,
        jit_compile=True,
        **settings(),
    )
    saver = SaveAfterEpisode(6, tmp_path / "resumed")
    env = gym.make("CartPole-v1")
    history = agent.fit(env, 300, callbacks=[saver], verbose=0, nb_max_start_steps=3).history
    output, _ = run_python("-c", RESUME, tmp_path / "resumed")
    resumed = RainbowAgent.load(tmp_path / "resumed")

    assert json.loads(output) == history["nb_steps"][7:] != []
    np.testing.assert_equal(resumed._learner.get_state(), agent._learner.get_state())
    assert resumed._trainer.get_state() == agent._trainer.get_state()
    assert (resumed.epsilon, resumed.beta) == (agent.epsilon, agent.beta)
    np.testing.assert_array_equal(resumed.memory.priorities, agent.memory.priorities)
    np.testing.assert_array_equal(*(everything_in(a.memory).windows for a in (agent, resumed)))


def test_without_its_memory_a_run_warms_up_again(tmp_path):
    agent = small_agent(nb_steps_warmup=20)
    agent.fit(Counting(), 30, verbose=0)
    agent.save(tmp_path / "with")
    agent.save(tmp_path / "without", include_memory=False)
    for loaded in (
        RainbowAgent.load(tmp_path / "with", include_memory=False),
        RainbowAgent.load(tmp_path / "without"),
    ):
        assert (len(loaded.memory), loaded.step) == (0, 30)
        loaded.fit(Counting(), 25, verbose=0)
        assert loaded.nb_updates == agent.nb_updates + 4


def test_without_its_optimizer_a_checkpoint_keeps_the_networks(tmp_path):
    agent = small_agent(nb_steps_warmup=0)
    agent.fit(Counting(), 12, verbose=0)
    agent.save(tmp_path / "small", include_optimizer=False)
    loaded = RainbowAgent.load(tmp_path / "small")
    assert (loaded.compiled, loaded.step) == (False, 12)
    assert same_weights(loaded.model, agent.model)


def test_a_loaded_agent_acts_as_in_test_with_no_env_or_optimizer(tmp_path):
    class Actions(Callback):
        def on_action_begin(self, action, logs):
            tested.append(action)

    processor, env, tested = PendulumProcessorForDQN(), gym.make("Pendulum-v1"), []
    settings = {"window_length": 3, "action_interval": 2, "enable_noisynet": True, "seed": 3}
    agent = RainbowAgent(input_shape=(3,), nb_actions=5, processor=processor, **settings)
    play(agent, env, 2, seed=5, callbacks=[Actions()])
    agent.save(tmp_path / "agent")

    loaded, live = RainbowAgent.load(tmp_path / "agent"), []
    for seed in (5, 6):
        loaded.reset_states()
        observation, _ = env.reset(seed=seed)
        for _ in range(200):
            live.append(loaded.act(observation))
            observation, *_ = env.step(live[-1])
    assert live == tested
    assert len(set(map(tuple, live))) > 1
    assert (len(loaded.memory), loaded.step, loaded.compiled) == (0, 0, False)


def test_built_in_processors_come_back(tmp_path):
    pendulum = PendulumProcessorForDQN(True, 40)
    pendulum.mode = "test"
    for processor in (pendulum, DiscreteActionProcessor(gym.spaces.Box(-1, 3, (1,)), 3)):
        small_agent(processor=processor).save(tmp_path / "agent")
        restored = RainbowAgent.load(tmp_path / "agent").processor
        assert (type(restored), restored.get_config()) == (type(processor), processor.get_config())


class MyProcessor(Processor):
    pass


class MyPolicy(GreedyQPolicy):
    pass


class MySampler(Sampler):
    pass


class MyLayer(keras.layers.Dense):
    pass


def model_with(layer):
    return keras.Sequential(
        [keras.Input((1, 3)), keras.layers.Flatten(), layer, keras.layers.Dense(3)]
    )


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("processor", MyProcessor),
        ("policy", MyPolicy),
        ("memory", lambda: ReplayMemory(50, sampler=MySampler())),
        ("model", lambda: model_with(keras.layers.Lambda(lambda x: 2 * x))),
        ("torso", lambda: model_with(MyLayer(4))),
    ],
)
def test_a_users_own_part_is_asked_for_by_name(tmp_path, name, make):
    agent = small_agent(**{name: make()})
    agent.fit(Counting(), 7, verbose=0)
    agent.save(tmp_path / "agent")
    assert b"__lambda__" not in contents(tmp_path / "agent")["manifest.json"]
    with pytest.raises(ValueError, match=f"{name}="):
        RainbowAgent.load(tmp_path / "agent")
    loaded = RainbowAgent.load(tmp_path / "agent", **{name: make()})
    assert same_weights(loaded.model, agent.model)
    assert len(loaded.memory) == 7


def test_custom_objects_rebuild_a_users_layer(tmp_path):
    agent = small_agent(model=model_with(MyLayer(4)), enable_dueling_network=True)
    agent.save(tmp_path / "agent")
    loaded = RainbowAgent.load(tmp_path / "agent", custom_objects={"MyLayer": MyLayer})
    np.testing.assert_array_equal(loaded.compute_q_values(ONE), agent.compute_q_values(ONE))


def test_damaged_foreign_and_newer_files_get_plain_messages(tmp_path):
    path, agent = tmp_path / "agent", small_agent()
    with pytest.raises(FileNotFoundError, match="no checkpoint"):
        RainbowAgent.load(path)
    agent.fit(Counting(), 20, verbose=0)
    agent.save(path)
    whole = path.read_bytes()
    frames = whole.rindex(b"\x93NUMPY") + 100
    flipped = whole[:frames] + b"\xff" + whole[frames + 1 :]
    for data in (b"", whole[:99], whole[: len(whole) // 2], whole[:-9], flipped):
        path.write_bytes(data)
        with pytest.raises(ValueError, match="truncated or damaged"):
            RainbowAgent.load(path)

    agent.save_weights(tmp_path / "weights")
    agent.export(tmp_path / "model.keras")
    for name in ("weights", "model.keras"):
        with pytest.raises(ValueError, match="not a rainbow_keras checkpoint"):
            RainbowAgent.load(tmp_path / name)

    def newer(members):
        members["manifest.json"] = json.dumps(json.loads(members["manifest.json"]) | {"version": 9})

    path.write_bytes(whole)
    rewrite(path, newer)
    with pytest.raises(ValueError, match=r"version 9.*Upgrade"):
        RainbowAgent.load(path)


def test_an_array_of_pickled_objects_is_refused(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([{}]), allow_pickle=True)
    archive.write(tmp_path / "file", {"array": np.zeros(1)})
    pickled = {"arrays/0.npy": (tmp_path / "objects.npy").read_bytes()}
    rewrite(tmp_path / "file", lambda members: members.update(pickled))
    with pytest.raises(ValueError, match="damaged"), archive.read(tmp_path / "file"):
        pass


def test_a_full_disk_leaves_the_previous_checkpoint(tmp_path, monkeypatch):
    agent = small_agent()
    agent.save(tmp_path / "agent")
    agent.fit(Counting(), 5, verbose=0)

    def full(file, *arguments, **options):
        file.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(np.lib.format, "write_array", full)
    with pytest.raises(OSError, match="disk is full"):
        agent.save(tmp_path / "agent")
    assert RainbowAgent.load(tmp_path / "agent").step == 0
    assert [path.name for path in tmp_path.iterdir()] == ["agent"]


STALLS_WHILE_SAVING = """
import sys, time, numpy
from toys import small_agent


def blocks():
    yield numpy.zeros(1_000_000)
    print("saving", flush=True)
    time.sleep(600)

agent = small_agent()
agent.save(sys.argv[1])
agent.step = 9
agent.memory.sampler.get_state = lambda: {"stall": blocks()}
agent.save(sys.argv[1])
"""


def test_a_process_killed_during_a_save_leaves_the_previous_checkpoint(tmp_path):
    with start_python("-c", STALLS_WHILE_SAVING, tmp_path / "agent") as child:
        try:
            assert child.stdout.readline() == "saving\n"
        finally:
            child.kill()
    assert len(list(tmp_path.iterdir())) == 2
    agent = RainbowAgent.load(tmp_path / "agent")
    assert agent.step == 0
    agent.save(tmp_path / "agent")
    assert len(list(tmp_path.iterdir())) == 1  # the half-written file is cleared away


def test_a_memory_streams_to_and_from_disk(tmp_path):
    memory, size = ReplayMemory(3_000), 3_000 * 100_000
    writer = NStepWriter(memory, 1, 1, np.zeros(100_000, np.uint8))
    for step in range(3_000):
        writer.append(one_step(0, 0, np.full(100_000, step % 251, np.uint8)))
    tracemalloc.start()
    try:
        archive.write(tmp_path / "memory", memory.get_state())
        assert tracemalloc.get_traced_memory()[1] < 0.25 * size
        with archive.read(tmp_path / "memory") as state:
            memory.set_state(state)
        assert tracemalloc.get_traced_memory()[1] < 1.25 * size
    finally:
        tracemalloc.stop()
    batch = memory.sample(50)
    assert (batch.next_states[:, 0, -1] == (batch.serials - 1) % 251).all()


@pytest.mark.parametrize("name", ["rainbow", "own_model"])
def test_version_1_checkpoints_open_whole_and_go_on(name):
    expected = json.loads((FIXTURES / "v1" / "expected.json").read_text())[name]
    agent = RainbowAgent.load(FIXTURES / "v1" / f"{name}.rainbow")
    np.testing.assert_allclose(agent.compute_q_values(ONE), expected["q_values"], atol=1e-5)
    np.testing.assert_allclose(
        agent.target_model(ONE[None])[0], expected["target_q_values"], atol=1e-5
    )
    assert agent.memory.priorities.tolist() == expected["priorities"]
    assert everything_in(agent.memory).windows.tolist() == expected["windows"]
    assert (agent.step, int(agent.optimizer.iterations)) == (40, expected["updates"])
    agent.fit(Counting(), 5, verbose=0)
    assert agent.nb_updates == expected["updates"] + 5


def test_a_memorys_subclass_is_asked_for(tmp_path):
    class Mine(PERProportionalMemory):
        pass

    small_agent(memory=Mine(50)).save(tmp_path / "agent")
    with pytest.raises(ValueError, match=r"your own Mine.*memory="):
        RainbowAgent.load(tmp_path / "agent")
    assert type(RainbowAgent.load(tmp_path / "agent", memory=Mine(50)).memory) is Mine
