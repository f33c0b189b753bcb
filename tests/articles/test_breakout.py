import numpy as np
import pytest
from toys import ROOT

from rainbow_keras import AtariEnvs
from rainbow_keras.articles import Agent, GameWrapper, ReplayBuffer, build_q_network
from rainbow_keras.articles.frames import FrameConverter
from rainbow_keras.experiments import PRESETS

SHIPPED = ROOT / "examples" / "pretrained" / "breakout"
HUMAN = 30.5


def new_agent(nb_actions):
    main, target = (build_q_network(nb_actions, 1e-4, input_shape=(84, 84)) for _ in range(2))
    buffer = ReplayBuffer(size=100, batch_size=4, input_shape=(84, 84))
    return Agent(main, target, buffer, nb_actions, input_shape=(84, 84)), main


@pytest.mark.parametrize(
    "name", ["breakout", pytest.param("breakout-full", marks=pytest.mark.slow)]
)
def test_a_shipped_agent_beats_a_human_through_the_articles_calls(monkeypatch, name):
    monkeypatch.setattr("rainbow_keras.callbacks.viewer._has_display", lambda: False)
    game = GameWrapper("BreakoutDeterministic-v4", 20)
    assert game.env.unwrapped.get_action_meanings()[1] == "FIRE"
    agent, _ = new_agent(game.env.action_space.n)
    agent.load(f"{SHIPPED.with_name(name)}/")
    game.reset(evaluation=True, seed=0)
    score, game_over, life_lost = 0, False, True
    with pytest.warns(UserWarning, match="there is no display"):
        while not game_over and score <= HUMAN:
            action = 1 if life_lost else agent.get_action(0, game.state, evaluation=True)
            _, reward, game_over, life_lost = game.step(action, render_mode="human")
            score += reward
    assert score > HUMAN


def test_a_new_agent_acts_by_its_network_and_refuses_runs_of_other_envs():
    agent, network = new_agent(6)
    state = np.random.default_rng(0).integers(256, size=(84, 84, 4), dtype=np.uint8)
    best = np.argmax(network(np.moveaxis(state, -1, 0)[None]))
    assert agent.get_action(0, state, evaluation=True) == best
    assert {agent.get_action(0, state) for _ in range(200)} == set(range(6))  # epsilon is 1
    assert agent.rainbow.learning_rate == 1e-4
    with pytest.raises(ValueError, match="with 4 actions, but this game has 6"):
        agent.load(SHIPPED)
    with pytest.raises(ValueError, match="Load an Atari preset"):
        agent.load(ROOT / "tests" / "fixtures" / "v1" / "run")


@pytest.mark.slow
def test_a_new_agent_trains_its_network_on_the_wrapper(monkeypatch):
    monkeypatch.setitem(PRESETS["breakout-article"].settings, "nb_steps_warmup", 8)
    agent, network = new_agent(4)
    before = network.get_weights()[0]
    agent.rainbow.fit(GameWrapper(), 20, verbose=0)
    assert len(agent.rainbow.memory) == 20
    assert not np.array_equal(network.get_weights()[0], before)


def test_the_state_is_shown_to_a_loaded_agent_as_its_own_env_would():
    switches = {"frame_size": [70, 54], "crop": [12, 64, 3, 51]}
    game, native = GameWrapper(), AtariEnvs(noop_max=0, **switches)
    game.reset(), native.reset(seed=0)
    game.step(0)
    expected = native.step(np.array([0]))[0][0].astype(int)
    seen = FrameConverter(**switches)(game.state[..., -1])
    assert expected.mean() > 10 and np.abs(seen - expected).mean() < 2


def test_render_modes(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setattr("rainbow_keras.callbacks.viewer._has_display", lambda: True)
    game = GameWrapper()
    game.reset()
    assert game.step(1, render_mode="rgb_array")[4].shape == (210, 160, 3)
    assert len(game.step(1)) == len(game.step(1, render_mode="human")) == 4
    import pygame

    shown = pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1)
    pygame.display.quit()
    assert np.array_equal(shown, game.render())
    with pytest.raises(ValueError, match="render_mode"):
        game.step(1, render_mode="window")
