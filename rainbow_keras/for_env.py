"""The arguments of `for_env`'s agent: what it reads from an env, and the defaults for that."""

from rainbow_keras.checks import Whole
from rainbow_keras.defaults import PARTS, fitted_to
from rainbow_keras.envs import spaces
from rainbow_keras.envs.action_spaces import action_settings
from rainbow_keras.envs.discretize import has_box
from rainbow_keras.envs.fields import fields_of, observed_fields
from rainbow_keras.envs.goals import goal_functions, has_goals
from rainbow_keras.observations import Field
from rainbow_keras.settings import Config, require_effect
from rainbow_keras.type_aliases import Settings


def settings_for(env: spaces.Env, changes: Settings, bins: int | None) -> Settings:
    """All the arguments of `for_env`'s agent."""
    of_env = _read_observations(env, changes) | _read_actions(env, changes, bins)
    if (getattr(env, "metadata", None) or {}).get(spaces.TWO_PLAYERS):
        of_env["enable_self_play"] = True
    if _suits_hindsight(env, fields_of(of_env.get("observation_space")), changes):
        of_env["enable_hindsight"] = True
        if changes.get("enable_hindsight") is None:
            print("A goal env: hindsight replay is on. enable_hindsight=False turns it off.")
    # None is the default of each argument that the env decides.
    given = of_env | {k: v for k, v in changes.items() if v is not None or k not in of_env}
    settings = fitted_to(fields_of(of_env.get("observation_space")), given) | given
    config = Config.from_settings({k: v for k, v in settings.items() if k not in PARTS})
    require_effect(changes, settings | vars(config))
    return settings


def _suits_hindsight(env: spaces.Env, fields: list[Field], changes: Settings) -> bool:
    """A processor or a held action would change what the env's `compute_reward` expects."""
    hooks = ("process_observation", "process_reward", "process_step")
    is_processed = any(spaces.overrides(changes.get("processor"), hook) for hook in hooks)
    if is_processed or changes.get("action_interval", 1) != 1:
        return False
    return has_goals(fields) and goal_functions(env) is not None


def _read_observations(env: spaces.Env, changes: Settings) -> Settings:
    if changes.get("input_shape") is not None or changes.get("observation_space") is not None:
        return {}
    leave_out = Config(nb_actions=1, leave_out=changes.get("leave_out", ())).leave_out
    fields = observed_fields(env, changes.get("processor"), leave_out)
    return {"observation_space": [field.to_json() for field in fields]}


def _read_actions(env: spaces.Env, changes: Settings, bins: int | None) -> Settings:
    processor = changes.get("processor")
    names = ("nb_actions", "action_branches", "action_combinations")
    are_given = any(changes.get(name) is not None for name in names)
    if bins is not None:
        bins = Whole(2)("action_bins", bins)
        is_converted = spaces.overrides(processor, "process_action")
        if are_given or is_converted or not has_box(spaces.single_space(env, "action")):
            raise ValueError("action_bins is for Box actions that no processor numbers. Drop it.")
    if are_given:
        return {}
    settings = action_settings(env, processor, bins)
    if not settings:
        raise ValueError("Pass nb_actions=: neither the env nor the processor states it.")
    return settings
