"""The env and the agent that a recipe describes."""

import contextlib
from functools import partial
from typing import Any

import gymnasium as gym
import keras

from rainbow_keras.agent import RainbowAgent
from rainbow_keras.envs.adapters import as_env
from rainbow_keras.envs.atari import FRAMES_PER_STEP, AtariEnvs
from rainbow_keras.envs.cartpole import CartPoleProcessor
from rainbow_keras.envs.game_wrapper import ArticleEnv
from rainbow_keras.envs.make import make_env, refuse_running_statistics, vector_of, wrapped
from rainbow_keras.envs.pendulum import PendulumProcessorForDQN
from rainbow_keras.envs.processors import DiscreteActionProcessor
from rainbow_keras.envs.raw_reward import WithRawReward
from rainbow_keras.envs.spaces import is_a, overrides, single_space, spec_of
from rainbow_keras.experiments.recipe import Recipe

Own = dict[str, Any]  # the user's env function, processor and torso, where the recipe has them


def new_env(
    recipe: Recipe, own: Own, nb_envs: int = 1, filmed: bool = False
) -> contextlib.closing[Any]:
    env: Any
    if recipe.emulator == "native":
        mode = "rgb_array" if filmed else None
        env = AtariEnvs(recipe.env, nb_envs, render_mode=mode, **recipe.game)
    elif recipe.emulator == "article":
        copies = [lambda: ArticleEnv(recipe.env, **recipe.game)] * nb_envs
        env = copies[0]() if nb_envs == 1 else gym.vector.SyncVectorEnv(copies)
    else:
        env = _gymnasium_env(recipe, own, nb_envs)
        if filmed and "rgb_array" in getattr(env, "metadata", {}).get("render_modes", ()):
            env.close()  # some envs draw only if they were made to
            try:
                env = _gymnasium_env(recipe, own, nb_envs, render_mode="rgb_array")
            except TypeError:  # others draw, but take no such argument
                env = _gymnasium_env(recipe, own, nb_envs)
    return contextlib.closing(env)


def _gymnasium_env(recipe: Recipe, own: Own, nb_envs: int, **arguments: Any) -> Any:
    wrappers: list[Any] = [partial(WithRawReward, wrappers=recipe.wrappers)] * bool(recipe.wrappers)
    wrappers += ["RecordEpisodeStatistics"] if recipe.processor == "cartpole" else []
    mode = recipe.vectorization_mode if nb_envs > 1 else None
    if "env" in own:
        single = lambda: wrapped(as_env(own["env"]()), wrappers)  # noqa: E731
        return vector_of(single, nb_envs, mode) if mode else single()
    arguments |= recipe.env_arguments | {"wrappers": wrappers, "vectorization_mode": mode}
    return make_env(recipe.env, nb_envs, **arguments)


def agent_parts(own: Own) -> dict[str, Any]:
    """A torso may come as a function, which then builds a new one for each run."""
    parts = {key: part for key, part in own.items() if key != "env"}
    if "torso" in parts and not isinstance(parts["torso"], keras.Model):
        parts["torso"] = parts["torso"]()
    return parts


def new_agent(recipe: Recipe, own: Own, env: Any) -> RainbowAgent:
    refuse_running_statistics(env)
    if "torso" in own:
        keras.utils.set_random_seed(recipe.seed % 2**32)
    arguments = {"seed": recipe.seed, **recipe.settings, **agent_parts(own)}
    if "processor" not in own:
        arguments["processor"] = _processor(recipe, env)
    if recipe.for_env:
        if is_a(single_space(env, "action"), "Box") and not overrides(
            arguments["processor"], "process_action"
        ):
            arguments["action_bins"] = recipe.action_bins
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
    skip = getattr(spec_of(env), "kwargs", {}).get("frameskip", 1)
    return skip if isinstance(skip, int) else (skip[0] + skip[1] - 1) / 2


def _processor(recipe: Recipe, env: Any) -> Any:
    if recipe.processor == "cartpole":
        return CartPoleProcessor()
    if recipe.processor is not None:
        image = recipe.processor == "pendulum-image"
        return PendulumProcessorForDQN(image, recipe.settings["input_shape"][0] if image else 84)
    actions = single_space(env, "action")
    if is_a(actions, "Discrete") or (recipe.for_env and not recipe.combine_actions):
        return None
    return DiscreteActionProcessor(actions, recipe.action_bins)
