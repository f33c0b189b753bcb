"""A run's final test, and random play's score to set beside it."""

import statistics
import warnings
from typing import Any

from rainbow_keras.acting.policies import EpsGreedyQPolicy
from rainbow_keras.agent import RainbowAgent
from rainbow_keras.callbacks.viewer import GIF_FRAMES
from rainbow_keras.envs.protocols import protocol_name
from rainbow_keras.experiments.recipe import Recipe
from rainbow_keras.experiments.references import TEST_SEED
from rainbow_keras.experiments.running.building import new_env
from rainbow_keras.files import PathLike

_RANDOM_SHARE, _MOST_RANDOM_STEPS = 0.05, 20_000  # of a run's steps


def score(
    agent: RainbowAgent,
    recipe: Recipe,
    own: dict[str, Any],
    episodes: int,
    seed: int,
    video: PathLike | None = None,
    visualize: bool = False,
    opponent: Any = None,
) -> dict[str, Any]:
    if not episodes:
        return {}
    if recipe.test_epsilon:
        agent.test_policy = EpsGreedyQPolicy(recipe.test_epsilon)
    if video is not None:
        with new_env(recipe, own, filmed=True) as env:
            agent.record(env, video, seed=seed, nb_max_steps=GIF_FRAMES)
    with new_env(recipe, own, filmed=visualize) as env:
        limit = recipe.nb_max_episode_steps or None
        options: Any = {"nb_max_episode_steps": limit, "seed": seed, "opponent": opponent}
        history = agent.test(env, episodes, visualize=visualize, verbose=0, **options)
    if history.interrupted:
        raise KeyboardInterrupt
    scores = history.history["episode_score"]
    test = {"mean": statistics.fmean(scores), "scores": scores, "seed": seed}
    test |= {"strength": history.strength} if agent.config.enable_self_play else {}
    test |= {"nb_cut": history.nb_cut} if history.nb_cut and not limit else {}
    test |= {"epsilon": recipe.test_epsilon} if recipe.test_epsilon else {}
    if recipe.emulator:
        name = protocol_name(recipe.game, recipe.test_epsilon, bool(limit))
        test |= {"protocol": name, "game": recipe.game}
    return test


def random_play(
    agent: RainbowAgent, recipe: Recipe, own: dict[str, Any], most_episodes: int
) -> dict[str, Any]:
    """On the first of the test's seeds. It costs little beside the run, however slow the env."""
    if not most_episodes or agent.config.enable_self_play:
        return {}
    steps_left, episodes = min(_RANDOM_SHARE * agent.step, _MOST_RANDOM_STEPS), []
    agent.test_policy = EpsGreedyQPolicy(1.0)
    options: Any = {"nb_max_episode_steps": recipe.nb_max_episode_steps or None, "verbose": 0}
    with new_env(recipe, own) as env, warnings.catch_warnings(action="ignore"):
        for seed in range(TEST_SEED, TEST_SEED + most_episodes):
            if (history := agent.test(env, 1, visualize=False, seed=seed, **options)).interrupted:
                raise KeyboardInterrupt
            episodes.append({name: values[0] for name, values in history.history.items()})
            if (steps_left := steps_left - episodes[-1]["nb_steps"]) <= 0:
                break
    means = {y: statistics.fmean(e[f"episode_{y}"] for e in episodes) for y in ("score", "reward")}
    return means | {"episodes": len(episodes)}
