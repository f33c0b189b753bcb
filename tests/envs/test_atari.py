"""Atari, on the real emulator."""

import functools

import numpy as np
import psutil
import pytest
from ale_py.vector_env import AtariVectorEnv
from PIL import Image
from toys import everything_in, play, small_agent

from rainbow_keras import AtariEnvs, GameWrapper, RainbowAgent, make_env, process_frame
from rainbow_keras.experiments import PRESETS
from rainbow_keras.settings import Config

pytestmark = pytest.mark.filterwarnings("ignore:No update ran", "ignore:.*no longer exists")
NOOP, FIRE = 0, 1


class Always:
    def __init__(self, action):
        self.action = action

    def select_action(self, q_values):
        return self.action


def atari_agent(shape=(84, 84), **changes):
    usual = {"window_length": 4, "clip_rewards": True, "terminal_on_life_loss": True}
    own = {"input_shape": shape, "nb_actions": 4, "dense_units": 1, "memory_max_size": 2_000}
    return small_agent(**usual | own | changes)


def test_process_frame_keeps_the_playfield_in_grey_by_nearest_neighbour():
    screen = np.zeros((210, 160, 3), np.uint8)
    screen[:34] = screen[194:] = 255
    screen[34, 0], screen[34 + 80, 80] = (255, 0, 0), (0, 255, 0)
    frame = process_frame(screen)
    assert (frame.shape, frame.dtype) == ((84, 84, 1), np.uint8)
    assert (frame[0, 0, 0], frame[42, 42, 0], np.count_nonzero(frame)) == (76, 150, 2)


def test_the_game_wrapper_is_the_old_deterministic_env_with_a_two_frame_maximum():
    game = GameWrapper("BreakoutDeterministic-v4", history_length=3)
    plain = make_env("BreakoutDeterministic-v4")
    game.reset(seed=0)
    plain.reset(seed=0)
    assert game.state.shape == (84, 84, 3)
    frames, losses, pooled, over = [], 0, 0, False
    rng = np.random.default_rng(0)
    while not over:
        action = rng.integers(4)
        frame, reward, over, life_lost = game.step(action)
        screen, *expected, _, info = plain.step(action)
        frames.append(frame)
        losses += life_lost
        pooled += (frame > process_frame(screen)).any()
        assert [reward, over] == expected
        assert (life_lost, losses) == (game.life_lost, 5 - info["lives"])
        assert over or (frame >= process_frame(screen)).all()
    assert pooled > 0
    np.testing.assert_array_equal(game.state, np.concatenate(frames[-3:], axis=2))


def test_evaluation_starts_with_real_no_ops_and_the_state_follows_them():
    game, lengths = GameWrapper("ALE/Pong-v5", no_op_steps=3), set()
    for seed in [0] + [None] * 30:
        state = game.reset(evaluation=True, seed=seed)
        lengths.add(game.env.unwrapped.ale.getEpisodeFrameNumber())
        assert (state >= process_frame(game.render())).all()
    assert lengths == {0, 4, 8, 12}
    breakout = GameWrapper(no_op_steps=60)
    np.testing.assert_array_equal(
        breakout.reset(evaluation=True, seed=1), breakout.reset()
    )  # no ball


def test_a_time_out_is_no_lost_life():
    game = GameWrapper()
    game.env._max_idle_steps = 3
    game.reset()
    assert [game.step(NOOP)[2:] for _ in range(3)] == [
        (False, False),
        (False, False),
        (True, False),
    ]


@pytest.mark.parametrize("make", [GameWrapper, functools.partial(AtariEnvs, max_idle_steps=2_000)])
def test_fire_after_a_lost_life_is_a_switch_and_a_no_op_agent_still_ends(make):
    agent = atari_agent(test_policy=Always(NOOP), action_interval=500)
    assert play(agent, make(), seed=0)["nb_episode_steps"] == [2_000]
    assert play(agent, make(fire_after_life_loss=True), seed=0)["nb_episode_steps"][0] < 500


@pytest.mark.parametrize("make", [GameWrapper, AtariEnvs])
def test_a_lost_life_ends_the_bootstrap_but_not_the_game(make):
    agent = atari_agent()
    lengths = agent.fit(make(), 450, verbose=0).history["nb_episode_steps"]
    first_game = everything_in(agent.memory).discounts[: lengths[0]]
    assert (np.count_nonzero(first_game == 0), first_game[-1]) == (5, 0)


def test_rewards_are_clipped_for_learning_and_logged_raw():
    agent = atari_agent(nb_actions=6, policy=Always(FIRE), action_interval=100)
    history = agent.fit(AtariEnvs("space_invaders"), 1_000, verbose=0).history
    assert history["episode_score"][0] >= 5 * history["episode_reward"][0] > 0


def test_replay_rebuilds_the_windows_that_the_actor_saw():
    agent, seen = atari_agent(shape=(42, 42), multireward_steps=3, memory_max_size=900), set()
    step = agent._learner.online.step

    def spy(windows, states, explore):
        seen.update(window.tobytes() for window in windows)
        return step(windows, states, explore)

    agent._learner.online.step = spy
    history = agent.fit(AtariEnvs(nb_envs=3, frame_size=(42, 42)), 1_200, verbose=0).history
    batch = everything_in(agent.memory)
    assert len(history["nb_steps"]) >= 3
    assert (batch.states[:, 0].max(axis=(1, 2)) == 0).any()  # some are padded
    assert {state.tobytes() for state in batch.states} <= seen
    unseen = sum(state.tobytes() not in seen for state in batch.next_states)
    assert unseen <= 3 * (len(history["nb_steps"]) + 3)  # nobody acts on a game's last window


def test_the_windows_are_the_native_envs_own_stacks():
    agent = atari_agent()
    agent.fit(AtariEnvs(noop_max=0, sticky_actions=0), 100, verbose=0)
    batch = everything_in(agent.memory)
    native = AtariVectorEnv("breakout", 1, noop_max=0, use_fire_reset=False)
    stack, _ = native.reset(seed=0)
    for state, action in zip(batch.states, batch.actions, strict=True):
        np.testing.assert_array_equal(state, stack[0])
        stack, *_ = native.step(np.array([action]))


@pytest.mark.parametrize(
    ("game", "switch", "varies"),
    [
        ("ALE/Pong-v5", {}, True),
        ("ALE/Pong-v5", {"sticky_actions": 0}, False),
        ("PongNoFrameskip-v4", {}, False),
        ("PongNoFrameskip-v4", {"noop_max": 30}, True),
    ],
)
def test_only_no_ops_and_sticky_actions_make_games_differ(game, switch, varies):
    env = AtariEnvs(game, 4, **{"noop_max": 0} | switch)
    env.reset(seed=0)
    for step in range(40):
        frames, *_ = env.step(np.full(4, 2 + step % 2))
    assert (len({frame.tobytes() for frame in frames}) > 1) == varies


def test_learning_overlaps_emulation():
    class Watched(AtariEnvs):
        def send(self, actions):
            self.before = agent.nb_updates
            super().send(actions)

        def recv(self):
            overlapped.append(agent.nb_updates - self.before)
            return super().recv()

    env, overlapped = Watched(nb_envs=4, frame_size=(20, 20)), []
    quick = {"nb_steps_warmup": 8, "batch_size": 4, "train_interval": 1, "jit_compile": False}
    agent = RainbowAgent.for_env(env, enable_noisynet=False, enable_c51=False, **quick)
    agent.fit(env, 24, verbose=0)
    assert overlapped[-1] == 4  # all of a round's updates: with images, none waits for acting


def test_the_film_shows_the_game_that_the_agent_plays(tmp_path):
    env = AtariEnvs(frame_size=(210, 160), sticky_actions=0.25, render_mode="rgb_array")
    env.reset()
    for action in np.random.default_rng(0).integers(4, size=60):
        frames, *_ = env.step(np.array([action]))
        np.testing.assert_array_equal(frames[0] > 0, env.render()[0].any(axis=2))
    small = AtariEnvs(crop=(10, 30, 0, 40), fire_after_life_loss=True, render_mode="rgb_array")
    with Image.open(
        atari_agent((20, 40)).record(small, tmp_path / "a.gif", nb_max_steps=9)
    ) as film:
        assert (film.size, film.n_frames > 5) == ((160, 210), True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"game": "ALE/Brekout-v5"}, "Did you mean 'breakout'"),
        ({"game": "CartPole-v1"}, "not an Atari game"),
        ({"crop": (0, 99, 0, 84)}, r"within \(84, 84\)"),
        ({"sticky_actions": 2}, r"\[0, 1\]"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        AtariEnvs(**arguments)


def test_data_efficient_rainbow_starts_with_less_noise_than_the_paper():
    presets = (PRESETS[name].settings for name in ("breakout-100k", "breakout-rainbow"))
    assert [Config(nb_actions=4, **settings).noisy_sigma for settings in presets] == [0.1, 0.5]


def test_the_emulators_take_only_the_processs_share_of_the_cores(monkeypatch):
    def threads():
        return {thread.id for thread in psutil.Process().threads()}

    monkeypatch.setenv("TF_NUM_INTRAOP_THREADS", "1")
    before = threads()
    env = AtariEnvs(nb_envs=4)
    env.reset()
    assert len(threads() - before) == 1
