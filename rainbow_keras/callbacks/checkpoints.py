"""Saving the agent at intervals, and keeping the last few."""

from pathlib import Path
from typing import Any

from rl.callbacks import Callback

from rainbow_keras.checks import Whole
from rainbow_keras.files import PathLike, discard
from rainbow_keras.formats import archive


class Checkpoints(Callback):
    """Saves to `folder` about every `interval` steps, and when `fit` ends or is interrupted.

    A save waits for an episode's end, where resuming is exact, but for one more interval at most.
    The newest `keep` files stay.
    """

    def __init__(
        self,
        folder: PathLike,
        interval: int = 50_000,
        *,
        keep: int = 2,
        include_memory: bool = True,
    ) -> None:
        super().__init__()
        self._folder = Path(folder)
        self._interval = Whole()("interval", interval)
        self._keep = Whole()("keep", keep)
        self._include_memory = include_memory

    @staticmethod
    def latest(folder: PathLike) -> Path | None:
        """The newest whole checkpoint in a folder, for `RainbowAgent.load`."""
        return archive.latest(folder)

    def on_train_begin(self, logs: Any = None) -> None:
        self._saved_step = self.model.step
        self._folder.mkdir(parents=True, exist_ok=True)
        # Rotation would delete this run's checkpoints in favour of the other run's.
        found = archive.numbered(self._folder).items()
        self._damaged = [path for step, path in found if step > self.model.step]
        if any(map(archive.is_whole, self._damaged)):
            raise FileExistsError(
                f"{self.latest(self._folder)} is ahead of this agent, at step {self.model.step:,}. "
                "Go on from it with RainbowAgent.load(), or choose another folder."
            )

    def on_episode_end(self, episode: int, logs: Any = None) -> None:
        if self.model.step // self._interval > self._saved_step // self._interval:
            self._save()

    def on_step_begin(self, step: int, logs: Any = None) -> None:
        if self.model.step // self._interval > self._saved_step // self._interval + 1:
            self._save()

    def on_train_end(self, logs: Any = None) -> None:
        # After an error the weights may be ruined, and must not push out a good checkpoint.
        if not logs["did_fail"] and self.model.step > self._saved_step:
            self._save()

    def _save(self) -> None:
        while self._damaged:  # set aside, or they would count as the newest
            damaged = self._damaged.pop()
            damaged.replace(damaged.with_suffix(".damaged"))
        path = archive.numbered_path(self._folder, self.model.step)
        self.model.save(path, include_memory=self._include_memory)
        self._saved_step = self.model.step
        for _, old in sorted(archive.numbered(self._folder).items())[: -self._keep]:
            discard(old)
