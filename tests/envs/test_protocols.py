import pytest

from rainbow_keras.envs.protocols import protocol_name, usual_id
from rainbow_keras.experiments.recipe import Recipe


@pytest.mark.parametrize(
    ("preset", "changes", "sticky", "epsilon", "name"),
    [
        ("atari-cpu", {}, 0.25, 0.001, "standard"),
        ("atari-cpu", {"env": "ms_pacman"}, 0.25, 0.001, "standard"),
        ("atari-cpu", {"env": "PongNoFrameskip-v4"}, 0, 0.01, "deterministic"),
        ("atari-cpu", {"fire_after_life_loss": True}, 0.25, 0.001, "custom"),
        ("atari-cpu", {"test_epsilon": 0.05}, 0.25, 0.05, "custom"),
        ("breakout-full", {}, 0, 0.01, "Breakout article's"),
        ("breakout-full", {"env": "ALE/Breakout-v5"}, 0.25, 0.001, "standard"),
        ("breakout-article", {"env": "ALE/Pong-v5"}, 0.25, 0.001, "standard"),
    ],
)
def test_the_id_decides_the_protocol(preset, changes, sticky, epsilon, name):
    recipe = Recipe.make(preset, changes)
    assert (recipe.game["sticky_actions"], recipe.test_epsilon) == (sticky, epsilon)
    assert protocol_name(recipe.game, epsilon, is_cut=False) == name
    assert protocol_name(recipe.game, epsilon, is_cut=True) == "custom"


@pytest.mark.parametrize("game", ["ms_pacman", "MsPacmanDeterministic-v4", "ALE/MsPacman-v5"])
def test_a_game_has_one_usual_id(game):
    assert usual_id(game) == "ALE/MsPacman-v5"
