"""Making an env from its id, including ids that old tutorials use and Gymnasium has dropped."""

import importlib
import re
import warnings
from typing import Any

import gymnasium as gym

from rainbow_keras.checks import Whole

# What the dropped Atari ids meant, as arguments of the -v5 env.
_ATARI_VARIANTS: dict[str, dict[str, Any]] = {
    "Deterministic": {"frameskip": 4},
    "NoFrameskip": {"frameskip": 1},
    "": {"frameskip": (2, 5)},
}
_announced: set[str] = set()


def make_env(env_id: str, nb_envs: int = 1, **kwargs: Any) -> Any:
    """`gymnasium.make`, or a vector env if `nb_envs` is above 1.

    An outdated id resolves to today's equivalent, with one warning. Atari ids need no import.
    """
    current, implied = resolve(env_id)
    if current != env_id and env_id not in _announced:
        _announced.add(env_id)
        arguments = "".join(f", {name}={value!r}" for name, value in implied.items())
        warnings.warn(f"{env_id} no longer exists; using {current}{arguments}.", stacklevel=2)
    kwargs = implied | kwargs
    try:
        if Whole()("nb_envs", nb_envs) == 1:
            return gym.make(current, **kwargs)
        same_step = {"autoreset_mode": gym.vector.AutoresetMode.SAME_STEP}
        return gym.make_vec(current, nb_envs, "sync", vector_kwargs=same_step, **kwargs)
    except gym.error.Error as error:
        raise ValueError(f"Cannot make the env {env_id!r}: {error}") from error


def resolve(env_id: str) -> tuple[str, dict[str, Any]]:
    """Today's id, and the arguments that make it behave like the one asked for."""
    if env_id not in gym.registry:
        importlib.import_module("ale_py")  # registers the Atari games
    if env_id in gym.registry:
        return env_id, {}
    old = re.fullmatch(r"([A-Za-z0-9]+?)(-ram)?(Deterministic|NoFrameskip|)-v([04])", env_id)
    if old and (current := f"ALE/{old[1]}-v5") in gym.registry:
        implied = {**_ATARI_VARIANTS[old[3]], "repeat_action_probability": 0.25 * (old[4] == "0")}
        if old[1] == "SpaceInvaders" and old[3] == "Deterministic":
            implied["frameskip"] = 3  # a skip of 4 hides the lasers
        return current, implied | ({"obs_type": "ram"} if old[2] else {})
    name, _, version = env_id.rpartition("-v")
    known = [s.version for s in gym.registry.values() if s.id == f"{name}-v{s.version}"]
    newest = max((v for v in known if v is not None), default=-1)
    if version.isdigit() and int(version) < newest:
        return f"{name}-v{newest}", {}
    return env_id, {}
