"""Today's equivalents of the env ids that old tutorials use and Gymnasium has dropped."""

import importlib
import re

import gymnasium as gym

from rainbow_keras.envs.protocols import STICKY
from rainbow_keras.type_aliases import Settings

_OLD_ATARI_ID = re.compile(
    r"(?P<game>[A-Za-z0-9]+?)(?P<ram>-ram)?(?P<variant>Deterministic|NoFrameskip|)-v(?P<version>[04])"
)
_FRAMESKIPS = {"Deterministic": 4, "NoFrameskip": 1, "": (2, 5)}  # by the id's variant


def resolve(env_id: str) -> tuple[str, Settings]:
    """Today's id, and the arguments that make it behave like the one asked for."""
    if env_id not in gym.registry:
        importlib.import_module("ale_py")  # registers the Atari games
    if env_id in gym.registry:
        return env_id, {}
    # This comes first because Blackjack-v0 is the card game, though Atari has a Blackjack too.
    newer_id = _newer_version(env_id)
    if newer_id is not None:
        return newer_id, {}
    return _todays_atari(env_id) or (env_id, {})


def _newer_version(env_id: str) -> str | None:
    """The id of the env's newest version, if that is newer and is not an Atari game."""
    name, _, version = env_id.rpartition("-v")
    specs = [spec for spec in gym.registry.values() if spec.id == f"{name}-v{spec.version}"]
    if not specs or not version.isdigit():
        return None
    newest = max(specs, key=lambda spec: spec.version or 0)
    is_atari = "ale_py" in str(newest.entry_point)
    if is_atari or int(version) >= (newest.version or 0):
        return None
    return newest.id


def _todays_atari(env_id: str) -> tuple[str, Settings] | None:
    """The -v5 id of a dropped Atari id, and the arguments that the dropped one stood for."""
    old = _OLD_ATARI_ID.fullmatch(env_id)
    if old is None:
        return None
    current_id = f"ALE/{old['game']}-v5"
    if current_id not in gym.registry:
        return None
    arguments: Settings = {
        "frameskip": _FRAMESKIPS[old["variant"]],
        "repeat_action_probability": STICKY if old["version"] == "0" else 0.0,
    }
    if old["game"] == "SpaceInvaders" and old["variant"] == "Deterministic":
        arguments["frameskip"] = 3  # a skip of 4 hides the lasers
    if old["ram"]:
        arguments["obs_type"] = "ram"
    return current_id, arguments
