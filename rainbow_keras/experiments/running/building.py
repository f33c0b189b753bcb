"""The env and the agent that a recipe describes.

`own` is always the user's env function, processor and torso, where the recipe has them.
"""

import contextlib
from functools import partial

import gymnasium as gym
import keras

from rainbow_keras.agent import RainbowAgent
from rainbow_keras.envs.adapters import as_env
from rainbow_keras.envs.atari import FRAMES_PER_STEP, AtariEnvs
from rainbow_keras.envs.cartpole import CartPoleProcessor
from rainbow_keras.envs.discretize import has_box
from rainbow_keras.envs.game_wrapper import ArticleEnv
from rainbow_keras.envs.make import (
    WrapperSpec,
    make_env,
    refuse_running_statistics,
    vector_of,
    wrapped,
)
from rainbow_keras.envs.pendulum import PendulumProcessorForDQN
from rainbow_keras.envs.processors import DiscreteActionProcessor
from rainbow_keras.envs.raw_reward import WithRawReward
from rainbow_keras.envs.spaces import Env, is_a, overrides, single_space, spec_of
from rainbow_keras.experiments.recipe import Recipe
from rainbow_keras.type_aliases import Settings


def new_env(
    recipe: Recipe, own: Settings, nb_envs: int = 1, filmed: bool = False
) -> contextlib.closing[Env]:
    """The recipe's env, for a `with` block that closes it. A `filmed` env renders its frames."""
    env: Env
    if recipe.emulator == "native":
        render_mode = "rgb_array" if filmed else None
        env = AtariEnvs(recipe.env, nb_envs, render_mode=render_mode, **recipe.game)
    elif recipe.emulator == "article":
        make = partial(ArticleEnv, recipe.env, **recipe.game)
        env = make() if nb_envs == 1 else gym.vector.SyncVectorEnv([make] * nb_envs)
    elif filmed:
        env = _rendering_env(recipe, own, nb_envs)
    else:
        env = _gymnasium_env(recipe, own, nb_envs)
    return contextlib.closing(env)


def _rendering_env(recipe: Recipe, own: Settings, nb_envs: int) -> Env:
    """Most envs draw only if they were made with a `render_mode`, and only one can tell."""
    env = _gymnasium_env(recipe, own, nb_envs)
    if "rgb_array" not in getattr(env, "metadata", {}).get("render_modes", ()):
        return env
    env.close()
    try:
        return _gymnasium_env(recipe, own, nb_envs, render_mode="rgb_array")
    except TypeError:  # this env draws, but takes no such argument
        return _gymnasium_env(recipe, own, nb_envs)


def _gymnasium_env(recipe: Recipe, own: Settings, nb_envs: int, **defaults: object) -> Env:
    wrappers: list[WrapperSpec] = []
    if recipe.wrappers:
        wrappers.append(partial(WithRawReward, wrappers=recipe.wrappers))
    if recipe.processor == "cartpole":
        wrappers.append("RecordEpisodeStatistics")  # tells the processor an episode's length
    mode = recipe.vectorization_mode if nb_envs > 1 else None
    if "env" not in own:
        arguments = defaults | recipe.env_arguments
        arguments.update(wrappers=wrappers, vectorization_mode=mode)
        return make_env(recipe.env, nb_envs, **arguments)

    def make() -> gym.Env:
        return wrapped(as_env(own["env"]()), wrappers)

    return make() if mode is None else vector_of(make, nb_envs, mode)


def agent_parts(own: Settings) -> Settings:
    """The user's processor and torso. A torso given as a function is built anew each time."""
    parts = {key: part for key, part in own.items() if key != "env"}
    if "torso" in parts and not isinstance(parts["torso"], keras.Model):
        parts["torso"] = parts["torso"]()
    return parts


def new_agent(recipe: Recipe, own: Settings, env: Env) -> RainbowAgent:
    """The recipe's agent, compiled and untrained."""
    refuse_running_statistics(env)
    if "torso" in own:  # its first weights come from Keras's global seed
        keras.utils.set_random_seed(recipe.seed % 2**32)
    arguments = {"seed": recipe.seed, **recipe.settings, **agent_parts(own)}
    if "processor" not in own:
        arguments["processor"] = _processor(recipe, env)
    action_space = single_space(env, "action")
    if recipe.for_env:
        if has_box(action_space) and not overrides(arguments["processor"], "process_action"):
            arguments["action_bins"] = recipe.action_bins
        return RainbowAgent.for_env(env, **arguments)
    if recipe.emulator is not None:  # these differ from game to game
        arguments["observation_space"] = single_space(env, "observation")
        arguments["nb_actions"] = action_space.n
    agent = RainbowAgent(**arguments)
    agent.compile()
    return agent


def frames_per_step(recipe: Recipe, env: Env) -> float:
    """The emulator's frames in one step; 1 outside Atari."""
    if recipe.emulator is not None:
        return FRAMES_PER_STEP
    frameskip = getattr(spec_of(env), "kwargs", {}).get("frameskip", 1)
    if isinstance(frameskip, int):
        return frameskip
    low, high = frameskip  # each step draws its skip from low to high - 1
    return (low + high - 1) / 2


def _processor(
    recipe: Recipe, env: Env
) -> CartPoleProcessor | PendulumProcessorForDQN | DiscreteActionProcessor | None:
    if recipe.processor == "cartpole":
        return CartPoleProcessor()
    if recipe.processor == "pendulum-image":
        image_size = recipe.settings["input_shape"][0]
        return PendulumProcessorForDQN(enable_image=True, image_size=image_size)
    if recipe.processor is not None:
        return PendulumProcessorForDQN()
    action_space = single_space(env, "action")
    if is_a(action_space, "Discrete") or (recipe.for_env and not recipe.combine_actions):
        return None
    return DiscreteActionProcessor(action_space, recipe.action_bins)
