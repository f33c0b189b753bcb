"""Matching an agent's actions to those that an env and a processor offer."""

import dataclasses
import math

from rainbow_keras.actions import ActionSpace
from rainbow_keras.envs.discretize import discretize
from rainbow_keras.envs.spaces import Env, Space, is_a, overrides, single_space
from rainbow_keras.type_aliases import Settings

# Up to this many, each combination of choices gets a Q-value of its own. Unlike a sum over
# branches, that can say that one choice is good only together with another.
_MOST_COMBINATIONS = 64


def action_settings(env: Env, processor: object, bins: int | None) -> Settings:
    """The settings that describe the actions. It is empty if neither env nor processor tells."""
    if hasattr(processor, "nb_actions"):
        return {"nb_actions": int(processor.nb_actions)}
    space = single_space(env, "action")
    if space is None or overrides(processor, "process_action"):
        return {}
    sizes = discretize(space, bins).sizes
    if is_a(space, "Discrete"):
        return {"nb_actions": sizes[0]}
    if len(sizes) > 1 and math.prod(sizes) <= _MOST_COMBINATIONS:
        return {"nb_actions": math.prod(sizes), "action_combinations": sizes}
    return {"nb_actions": sum(sizes), "action_branches": sizes}


def with_processor(actions: ActionSpace, processor: object) -> ActionSpace:
    """The action space of an agent whose processor may turn indices into the env's actions."""
    if not overrides(processor, "process_action"):
        return actions
    return dataclasses.replace(
        actions,
        processor_converts=True,
        dimensions=getattr(processor, "action_dimensions", None),
        flat_mask=getattr(processor, "flat_mask", None),
        labels=getattr(processor, "action_labels", None),
    )


def with_env(actions: ActionSpace, env: Env, processor: object) -> ActionSpace:
    """The action space of an agent in this env. It refuses an env whose actions do not fit."""
    return with_space(actions, single_space(env, "action"), processor)


def with_space(actions: ActionSpace, space: Space, processor: object) -> ActionSpace:
    actions = ActionSpace(actions.nb_actions, actions.branches, actions.combinations)
    if hasattr(processor, "nb_actions"):
        _require_same(actions, (int(processor.nb_actions),), is_discrete=True)
    if space is None or overrides(processor, "process_action"):
        return with_processor(actions, processor)
    is_discrete = is_a(space, "Discrete")
    if not (is_discrete or actions.branches or actions.combinations):
        discretize(space)  # its own refusals say more
        raise ValueError(
            f"The agent chooses one numbered action, but the env's action space is {space}. Build "
            "it with RainbowAgent.for_env(env), or with "
            "processor=DiscreteActionProcessor(env.action_space) or one with process_action."
        )
    dimensions = discretize(space, actions.sizes)
    _require_same(actions, dimensions.sizes, is_discrete)
    return dataclasses.replace(actions, dimensions=dimensions)


def _require_same(actions: ActionSpace, offered: tuple[int, ...], is_discrete: bool) -> None:
    name = "action_branches" if actions.branches else "action_combinations"
    has_dimensions = bool(actions.branches or actions.combinations)
    if is_discrete and has_dimensions:
        raise ValueError(
            f"The agent has {name}={actions.sizes}, but the env and processor offer one numbered "
            f"action. Build it with nb_actions={offered[0]} alone."
        )
    if offered == actions.sizes:
        return
    if is_discrete:
        raise ValueError(
            f"The agent has nb_actions={actions.nb_actions}, but the env and processor offer "
            f"{offered[0]}. Build it with nb_actions={offered[0]}."
        )
    raise ValueError(
        f"The agent has {name}={actions.sizes}, but the env and processor offer {offered}. "
        f"Build it with {name}={offered}."
    )
