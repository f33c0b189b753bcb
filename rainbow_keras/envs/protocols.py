"""The rules under which Atari is played. Scores under different rules cannot be compared."""

import re
from collections.abc import Mapping
from typing import Any

STICKY = 0.25
# Dopamine's, and Gymnasium's for its -v5 ids, with the no-op starts of its AtariPreprocessing.
STANDARD = {"sticky_actions": STICKY, "fire_after_life_loss": False, "max_idle_steps": None}
STANDARD_EPSILON = 0.001
# Without sticky actions, a nearly greedy agent would play the same few games again and again.
DETERMINISTIC_EPSILON = 0.01


def stickiness(game: str) -> float:
    """What an id means, as in Gymnasium: only those that end in -v4 repeat no actions."""
    return 0.0 if game.endswith("-v4") else STICKY


def usual_id(game: str) -> str:
    """BreakoutDeterministic-v4 and breakout are both ALE/Breakout-v5."""
    name = re.sub(r"^ALE/|(Deterministic|NoFrameskip)?-v\d+$", "", game)
    return f"ALE/{''.join(word[:1].upper() + word[1:] for word in name.split('_'))}-v5"


def protocol_name(switches: Mapping[str, Any], epsilon: float, is_cut: bool) -> str:
    """`is_cut` says that the test put a limit of its own on a game's steps."""
    if not is_cut and STANDARD.items() <= switches.items() and epsilon == STANDARD_EPSILON:
        return "standard"
    if is_cut or switches["sticky_actions"] or epsilon != DETERMINISTIC_EPSILON:
        return "custom"
    return "Breakout article's" if switches["fire_after_life_loss"] else "deterministic"
