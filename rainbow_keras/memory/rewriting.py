"""Learning from rewritten episodes, as well as from those that really happened."""

import copy
from collections.abc import Callable, Sequence

import numpy as np

from rainbow_keras.checks import Real
from rainbow_keras.episodes import Episode, EpisodeRewriter, Step, Writer


class RewritingWriter:
    """Passes each step on at once. When the episode ends, it stores the rewriters' versions too."""

    def __init__(
        self,
        writer: Writer,
        first: Step,
        rewriters: Sequence[EpisodeRewriter],
        write: Callable[[Episode], None],
    ) -> None:
        self._writer = writer
        self._rewriters = rewriters
        self._write = write
        self._episode = Episode(_copied(first))

    def append(self, step: Step) -> None:
        self._writer.append(step)
        self._episode.steps.append(_copied(step))

    def cut(self) -> None:
        self._writer.cut()

    def close(self) -> None:
        self._writer.close()
        steps = self._episode.steps
        if not steps:
            return
        if not steps[-1].is_last:  # the run or the user's loop has stopped here
            steps[-1] = steps[-1]._replace(truncated=True)
        for rewrite in self._rewriters:
            # Each rewriter gets a copy, so that it may change what it is given.
            given = Episode(_copied(self._episode.first), list(map(_copied, steps)))
            for episode in rewrite(given):
                self._write(self._checked(episode))

    def _checked(self, episode: Episode) -> Episode:
        """The episode with frames like the real ones, so that nothing bad reaches the memory."""
        example = self._episode.first.observation
        steps = []
        for step in (episode.first, *episode.steps):
            frame = np.asarray(step.observation, example.dtype)
            is_finite = frame.dtype.kind != "f" or np.isfinite(frame).all()
            if frame.shape != example.shape or not is_finite:
                raise ValueError(
                    f"A rewritten observation must be finite, and of shape {example.shape}; "
                    f"got {frame!r:.100}."
                )
            reward = Real()("A rewritten reward", step.reward)
            steps.append(step._replace(observation=frame, reward=reward))
        return Episode(steps[0], steps[1:])


def _copied(step: Step) -> Step:
    """An env may fill the same info anew at each step."""
    info = copy.deepcopy(dict(step.info or {}))
    return step._replace(observation=step.observation.copy(), info=info)
