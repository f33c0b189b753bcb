"""When does an agent no longer need its guide? It is let go for a trial, and the scores tell.

A poor guide is then dropped at once, and a good one holds the agent to the end.
"""

from collections.abc import Sequence

import numpy as np

_FEWEST_EPISODES = 3  # in a trial
_RECENT_EPISODES = 8
# These two are shares of the `fit`.
_FIRST_PAUSE = 0.05  # after a failed trial; each further one is twice as long
_LAST_TRIAL = 0.6
_LAST_STRENGTH = 0.1


class Trials:
    """The agent stays free for as long as its recent scores keep up with the `guide_scores`."""

    def __init__(self, guide_scores: Sequence[float]) -> None:
        self.guide_scores = list(guide_scores)
        self._scores: list[float] = []  # of the present trial
        self._next_trial = 0.0
        self._pause = _FIRST_PAUSE

    def strength(self, progress: float) -> float:
        """The weight of the guide's margins, at this share of the `fit`."""
        # A task that never ends has no scores, so there the agent is simply let go late.
        start = self._next_trial if self.guide_scores else _LAST_TRIAL
        return 0.0 if progress >= start else _LAST_STRENGTH**progress

    def add_score(self, score: float, progress: float) -> None:
        """Takes the score of one of the agent's episodes."""
        if progress < self._next_trial or not self.guide_scores:
            return
        self._scores.append(score)
        if len(self._scores) < _FEWEST_EPISODES or self._keeps_up():
            return
        self._scores = []
        self._next_trial = progress + self._pause
        self._pause *= 2
        if self._next_trial > _LAST_TRIAL:
            self._next_trial = np.inf

    def _keeps_up(self) -> bool:
        median = np.median(self.guide_scores)
        spread = np.median(np.abs(np.subtract(self.guide_scores, median)))
        return bool(np.mean(self._scores[-_RECENT_EPISODES:]) >= median - spread)
