"""How a two-player agent does against an opponent: wins, draws and losses, on each side."""

from collections.abc import Mapping
from typing import Any

import numpy as np

SIDES = ("first", "second")
OUTCOMES = {"wins": 1, "draws": 0, "losses": -1}  # the sign of a game's score

Strength = dict[str, dict[str, int]]  # by side, and then by outcome


def tally(history: Mapping[str, Any]) -> Strength:
    signs, first = np.sign(history["episode_score"]), np.array(history.get("went_first", []), bool)
    return {
        side: {name: int(np.sum(signs[games] == sign)) for name, sign in OUTCOMES.items()}
        for side, games in zip(SIDES, (first, ~first), strict=True)
    }


def in_words(strength: Strength) -> str:
    return " ".join(
        f"Going {side}: {counts['wins']} won, {counts['draws']} drawn, {counts['losses']} lost."
        for side, counts in strength.items()
    )


def require_scores(agent: Any, advice: str) -> None:
    if getattr(agent, "enable_self_play", None):
        raise ValueError(f"Self-play has no training score: the agent is both sides. {advice}.")
