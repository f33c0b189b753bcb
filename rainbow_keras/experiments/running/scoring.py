"""A run's final test, and random play's score to set beside it."""

import statistics
import warnings

from rainbow_keras.acting.policies import EpsGreedyQPolicy
from rainbow_keras.agent import RainbowAgent
from rainbow_keras.callbacks.viewer import GIF_FRAMES
from rainbow_keras.envs.protocols import protocol_name
from rainbow_keras.experiments.recipe import Recipe
from rainbow_keras.experiments.references import TEST_SEED
from rainbow_keras.experiments.running import self_play
from rainbow_keras.experiments.running.building import new_env
from rainbow_keras.files import PathLike
from rainbow_keras.formats.episode_log import PER_STEPS
from rainbow_keras.type_aliases import Json, Settings

# Random play starts no new episode after this share of the run's steps, or after this many.
_RANDOM_SHARE = 0.05
_MOST_RANDOM_STEPS = 20_000


def score(
    agent: RainbowAgent,
    recipe: Recipe,
    own: Settings,
    episodes: int,
    seed: int,
    video: PathLike | None = None,
    visualize: bool = False,
    opponent: object = None,
) -> Json:
    """Plays test episodes, and returns what summary.json holds under "test"."""
    if not episodes:
        return {}
    if recipe.test_epsilon:
        agent.test_policy = EpsGreedyQPolicy(recipe.test_epsilon)
    if video is not None:
        with new_env(recipe, own, filmed=True) as env:
            agent.record(env, video, seed=seed, nb_max_steps=GIF_FRAMES)
    step_limit = recipe.nb_max_episode_steps or None
    with new_env(recipe, own, filmed=visualize) as env:
        history = agent.test(
            env,
            episodes,
            visualize=visualize,
            verbose=0,
            nb_max_episode_steps=step_limit,
            seed=seed,
            opponent=opponent,
        )
    if history.interrupted:
        raise KeyboardInterrupt
    scores = history.history["episode_score"]
    test: Json = {"mean": statistics.fmean(scores), "scores": scores, "seed": seed}
    test |= self_play.match_results(history)
    if history.is_continuing:
        test["unit"] = PER_STEPS
    elif history.nb_cut and step_limit is None:
        test["nb_cut"] = history.nb_cut
    if recipe.test_epsilon:
        test["epsilon"] = recipe.test_epsilon
    if recipe.emulator:
        test["protocol"] = protocol_name(recipe.game, recipe.test_epsilon, step_limit is not None)
        test["game"] = recipe.game
    return test


def random_play(agent: RainbowAgent, recipe: Recipe, own: Settings, most_episodes: int) -> Json:
    """The mean score and reward of random actions, on the first of the test's seeds.

    Its steps are limited, so that it takes little time beside the run, however slow the env is.
    """
    if not self_play.episodes_of_random_play(agent, most_episodes):
        return {}
    agent.test_policy = EpsGreedyQPolicy(1.0)
    steps_left = min(_RANDOM_SHARE * agent.step, _MOST_RANDOM_STEPS)
    step_limit = recipe.nb_max_episode_steps or None
    scores: list[float] = []
    rewards: list[float] = []
    is_continuing = True
    with new_env(recipe, own) as env, warnings.catch_warnings(action="ignore"):
        for seed in range(TEST_SEED, TEST_SEED + most_episodes):
            history = agent.test(
                env, 1, visualize=False, verbose=0, nb_max_episode_steps=step_limit, seed=seed
            )
            if history.interrupted:
                raise KeyboardInterrupt
            scores.append(history.history["episode_score"][0])
            rewards.append(history.history["episode_reward"][0])
            is_continuing = is_continuing and history.is_continuing
            steps_left -= history.history["nb_steps"][0]
            if steps_left <= 0:
                break
    result: Json = {
        "score": statistics.fmean(scores),
        "reward": statistics.fmean(rewards),
        "episodes": len(scores),
    }
    if is_continuing:
        result["unit"] = PER_STEPS
    return result
