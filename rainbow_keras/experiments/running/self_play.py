"""How a run differs if its agent plays itself: tests along the way stand in for its scores."""

from collections.abc import Callable

import keras

from rainbow_keras.agent import RainbowAgent
from rainbow_keras.callbacks.strength_log import NB_TESTS, StrengthLog
from rainbow_keras.envs.spaces import Env
from rainbow_keras.experiments.folder import RunFolder
from rainbow_keras.experiments.recipe import Recipe
from rainbow_keras.type_aliases import Json


def strength_logs(
    agent: RainbowAgent, folder: RunFolder, recipe: Recipe, open_test_env: Callable[[], Env | None]
) -> list[StrengthLog]:
    """The callback that tests a self-play agent as it trains, or none for another agent."""
    if not agent.config.enable_self_play:
        return []
    test_env = open_test_env()
    if test_env is None:
        raise ValueError("A self-play run plots its tests. Pass a second game as test_env=.")
    return [StrengthLog(test_env, folder.strength_log, max(1, recipe.steps // NB_TESTS))]


def match_results(history: keras.callbacks.History) -> Json:
    """What a test adds to a run's summary, if it was a match."""
    return {"strength": history.strength} if hasattr(history, "strength") else {}


def episodes_of_random_play(agent: RainbowAgent, most_episodes: int) -> int:
    """A match is against random moves already, so it needs no other baseline."""
    return 0 if agent.config.enable_self_play else most_episodes
