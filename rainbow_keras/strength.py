"""How a two-player agent does against an opponent: wins, draws and losses, on each side."""

from collections.abc import Mapping

import numpy as np

SIDES = ("first", "second")
OUTCOMES = {"wins": 1, "draws": 0, "losses": -1}  # the sign of a game's score
CUT = "cut"  # a game that a step limit ended has no outcome

Strength = dict[str, dict[str, int]]  # by side, and then by outcome


def tally(history: Mapping[str, list]) -> Strength:
    """Counts a test's games. A side on which a step limit ended some also has "cut"."""
    signs = np.sign(history["episode_score"])
    went_first = np.array(history.get("went_first", []), bool)
    was_cut = np.array(history.get("was_cut", []), bool)
    strength = {}
    for side, games in zip(SIDES, (went_first, ~went_first), strict=True):
        finished = signs[games & ~was_cut]
        strength[side] = {name: int(np.sum(finished == sign)) for name, sign in OUTCOMES.items()}
        if was_cut[games].any():
            strength[side][CUT] = int(was_cut[games].sum())
    return strength


def in_words(strength: Strength) -> str:
    sentences = []
    for side, counts in strength.items():
        outcomes = f"{counts['wins']} won, {counts['draws']} drawn, {counts['losses']} lost"
        cut = f", {counts[CUT]} cut" if CUT in counts else ""
        sentences.append(f"Going {side}: {outcomes}{cut}.")
    return " ".join(sentences)


def require_scores(agent: object, advice: str) -> None:
    if getattr(agent, "enable_self_play", None):
        raise ValueError(f"Self-play has no training score: the agent is both sides. {advice}.")
