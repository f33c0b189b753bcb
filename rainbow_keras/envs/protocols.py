"""The rules under which Atari is played. Scores under different rules cannot be compared."""

import re
from collections.abc import Mapping

STICKY = 0.25  # the chance that a frame repeats the last action
# The standard protocol is that of Dopamine, and of Gymnasium's -v5 ids with AtariPreprocessing.
STANDARD = {"sticky_actions": STICKY, "fire_after_life_loss": False, "max_idle_steps": None}
STANDARD_EPSILON = 0.001
# Without sticky actions, a nearly greedy agent would play the same few games again and again.
DETERMINISTIC_EPSILON = 0.01


def stickiness(game: str) -> float:
    """The chance of a repeated action that an id implies. As in Gymnasium, -v4 ids have none."""
    return 0.0 if game.endswith("-v4") else STICKY


def usual_id(game: str) -> str:
    """BreakoutDeterministic-v4 and breakout are both ALE/Breakout-v5."""
    name = re.sub(r"^ALE/|(Deterministic|NoFrameskip)?-v\d+$", "", game)
    camel_case = "".join(word[:1].upper() + word[1:] for word in name.split("_"))
    return f"ALE/{camel_case}-v5"


def protocol_name(switches: Mapping[str, object], epsilon: float, is_cut: bool) -> str:
    """The name of a test's rules. `is_cut` says that it put its own limit on a game's steps."""
    if is_cut:
        return "custom"
    if STANDARD.items() <= switches.items() and epsilon == STANDARD_EPSILON:
        return "standard"
    if switches["sticky_actions"] or epsilon != DETERMINISTIC_EPSILON:
        return "custom"
    return "Breakout article's" if switches["fire_after_life_loss"] else "deterministic"
