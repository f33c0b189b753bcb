"""Saving the agent at intervals, and keeping the last few checkpoints."""

import warnings
from pathlib import Path

from rl.callbacks import Callback

from rainbow_keras.checks import Whole
from rainbow_keras.files import PathLike, discard
from rainbow_keras.formats import archive
from rainbow_keras.type_aliases import Logs


class Checkpoints(Callback):
    """Saves the agent at intervals, and when `fit` ends or is interrupted.

    Resuming is exact only from the end of an episode, so a save waits for one. It waits for one
    more interval at most.

    Args:
        folder: where the files go. Each is named for its step.
        interval: the number of steps between two saves.
        keep: how many of the newest files stay. Older ones are deleted.
        include_memory: whether to save the replay memory too.

    Example:
        agent.fit(env, 100_000, callbacks=[Checkpoints("checkpoints", interval=10_000)])
        agent = RainbowAgent.load(Checkpoints.latest("checkpoints"))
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
        """The newest undamaged checkpoint in a folder, or None if there are no checkpoints.

        Args:
            folder: the folder that this callback saved to.
        """
        return archive.latest(folder)

    def on_train_begin(self, logs: Logs | None = None) -> None:
        self._saved_step = self.model.step
        self._folder.mkdir(parents=True, exist_ok=True)
        found = archive.numbered(self._folder)
        ahead = [path for step, path in found.items() if step > self.model.step]
        # The highest steps are kept, so another run's later files would push out this run's.
        if any(archive.is_whole(path) for path in ahead):
            raise FileExistsError(
                f"{self.latest(self._folder)} is ahead of this agent, at step {self.model.step:,}. "
                "Go on from it with RainbowAgent.load(), or choose another folder."
            )
        self._damaged = ahead

    def on_episode_end(self, episode: int, logs: Logs | None = None) -> None:
        if self._nb_intervals_since_save() >= 1:
            self._save()

    def on_step_begin(self, step: int, logs: Logs | None = None) -> None:
        if self._nb_intervals_since_save() >= 2:
            self._save()

    def on_train_end(self, logs: Logs | None = None) -> None:
        assert logs is not None
        # After an error the weights may be ruined, and must not push out a good checkpoint.
        if not logs["did_fail"] and self.model.step > self._saved_step:
            self._save()

    def _nb_intervals_since_save(self) -> int:
        """How many multiples of the interval the step has passed since the last save."""
        return self.model.step // self._interval - self._saved_step // self._interval

    def _save(self) -> None:
        self._set_damaged_files_aside()
        path = archive.numbered_path(self._folder, self.model.step)
        self.model.save(path, include_memory=self._include_memory)
        self._saved_step = self.model.step
        self._delete_old_files()

    def _set_damaged_files_aside(self) -> None:
        """Under their own names, they would count as the newest checkpoints."""
        for path in list(self._damaged):
            try:
                path.replace(path.with_suffix(".damaged"))
                self._damaged.remove(path)
            except PermissionError:
                warnings.warn(f"Cannot rename the damaged {path}, which is in use.", stacklevel=2)

    def _delete_old_files(self) -> None:
        found = archive.numbered(self._folder)
        oldest_first = [found[step] for step in sorted(found) if found[step] not in self._damaged]
        for path in oldest_first[: -self._keep]:
            discard(path)
