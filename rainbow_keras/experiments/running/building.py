"""The env and the agent that a recipe describes."""

import contextlib
from typing import Any

import gymnasium as gym

from rainbow_keras.agent import RainbowAgent
from rainbow_keras.envs.atari import FRAMES_PER_STEP, AtariEnvs
from rainbow_keras.envs.cartpole import CartPoleProcessor
from rainbow_keras.envs.game_wrapper import ArticleEnv
from rainbow_keras.envs.make import make_env
from rainbow_keras.envs.pendulum import PendulumProcessorForDQN
from rainbow_keras.envs.processors import DiscreteActionProcessor
from rainbow_keras.envs.spaces import single_space
from rainbow_keras.experiments.recipe import Recipe

_UNLIMITED_TEST_STEPS = 2_000


def new_env(recipe: Recipe, nb_envs: int = 1, filmed: bool = False) -> contextlib.closing[Any]:
    env: Any
    if recipe.emulator == "native":
        mode = "rgb_array" if filmed else None
        env = AtariEnvs(recipe.env, nb_envs, render_mode=mode, **recipe.game)
    elif recipe.emulator == "article":
        copies = [lambda: ArticleEnv(recipe.env, **recipe.game)] * nb_envs
        env = copies[0]() if nb_envs == 1 else gym.vector.SyncVectorEnv(copies)
    elif recipe.processor == "cartpole":
        counted = gym.wrappers.RecordEpisodeStatistics
        several = nb_envs > 1
        env = make_env(recipe.env, nb_envs, **({"wrappers": [counted]} if several else {}))
        env = env if several else counted(env)
    else:
        env = make_env(recipe.env, nb_envs)
    return contextlib.closing(env)


def new_agent(recipe: Recipe, env: Any) -> RainbowAgent:
    arguments = {"processor": _processor(recipe, env), "seed": recipe.seed, **recipe.settings}
    if recipe.for_env:
        return RainbowAgent.for_env(env, **arguments)
    if recipe.emulator is not None:  # the game decides these
        arguments["observation_space"] = single_space(env, "observation")
        arguments["nb_actions"] = single_space(env, "action").n
    agent = RainbowAgent(**arguments)
    agent.compile()
    return agent


def frames_per_step(recipe: Recipe, env: Any) -> float:
    """The emulator's frames in one step; 1 outside Atari."""
    if recipe.emulator is not None:
        return FRAMES_PER_STEP
    spec = env.unwrapped.get_attr("spec")[0] if hasattr(env, "num_envs") else env.spec
    skip = spec.kwargs.get("frameskip", 1)
    return skip if isinstance(skip, int) else (skip[0] + skip[1] - 1) / 2


def test_step_limit(recipe: Recipe, env: gym.Env) -> int | None:
    """In an env with no time limit, a greedy agent can go round in circles for ever."""
    if recipe.nb_max_episode_steps or recipe.emulator is not None:
        return recipe.nb_max_episode_steps or None
    assert env.spec is not None
    limited = env.spec.max_episode_steps or "max_num_frames_per_episode" in env.spec.kwargs
    return None if limited else _UNLIMITED_TEST_STEPS


def _processor(recipe: Recipe, env: Any) -> Any:
    if recipe.processor == "cartpole":
        return CartPoleProcessor()
    if recipe.processor is not None:
        image = recipe.processor == "pendulum-image"
        return PendulumProcessorForDQN(image, recipe.settings["input_shape"][0] if image else 84)
    actions = single_space(env, "action")
    if isinstance(actions, gym.spaces.Discrete):
        return None
    return DiscreteActionProcessor(actions, recipe.action_bins)
