"""A run folder. docs/experiments.md describes the format."""

import contextlib
import importlib.metadata
import json
import os
import platform
import shutil
from collections.abc import Iterator
from pathlib import Path

import filelock
import psutil

from rainbow_keras import __version__
from rainbow_keras.experiments.recipe import Recipe
from rainbow_keras.files import PathLike, atomic, discard, rescue_path
from rainbow_keras.formats import archive, episode_log, upgrade
from rainbow_keras.type_aliases import Json

FORMAT = "rainbow_keras run"
VERSION = 2
LOCK = ".lock"
_PACKAGES = ("tensorflow", "keras", "keras-rl2", "gymnasium", "ale-py", "numpy", "numba")


class RunFolder:
    """The paths of a run's files, and the reading and writing of its two JSON files."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        self.manifest = self.path / "run.json"
        self.episodes = self.path / "episodes.csv"
        self.intervals = episode_log.intervals_path(self.episodes)
        self.checkpoints = self.path / "checkpoints"
        self.plot = self.path / "reward.png"
        self.replay_plot = self.path / "replay.png"
        self.departures_plot = self.path / "departures.png"
        self.actor_log = self.path / "actors.csv"
        self.strength_log = self.path / "strength.csv"
        self.summary = self.path / "summary.json"
        self._replaced = self.path / ".replaced-checkpoints"

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other processes out. The system frees the lock even if this one is killed."""
        self.path.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.path / LOCK)
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise RuntimeError(
                f"Another process is writing to {self.path}. Wait for it, or choose another folder."
            ) from None
        try:
            yield
        finally:
            lock.release()

    def require_free(self, overwrite: bool) -> None:
        """Raises unless a new run may be written here."""
        if self.path.exists() and not self.path.is_dir():
            raise FileExistsError(f"{self.path} is a file. Choose a folder.")
        if self.manifest.exists():
            if not overwrite:
                raise FileExistsError(
                    f"{self.path} already holds a run. Go on with `rainbow-keras resume`, replace "
                    "it with --overwrite, or choose another folder."
                )
            self.read()  # raises if another program wrote it, and then it must not be replaced
        elif any(not entry.name.startswith(".") for entry in self.path.glob("*")):
            raise FileExistsError(f"{self.path} holds other files. Choose an empty or new folder.")

    @contextlib.contextmanager
    def undone_on_error(self) -> Iterator[None]:
        """After an error that comes before any new checkpoint, the folder is as it was.

        Episodes that replaced nothing stay, since they show what led up to the error.
        """
        files = (self.manifest, *self._results())
        before = {file: file.read_bytes() if file.exists() else None for file in files}
        shutil.rmtree(self._replaced, ignore_errors=True)  # left by a process that was killed
        steps_before = self.checkpoint_steps()
        was_empty = not steps_before and before[self.episodes] is None
        try:
            yield
        except Exception:
            has_first_episodes = was_empty and self.log_rows()
            if not has_first_episodes and not self._has_new_checkpoint(steps_before):
                for file, content in before.items():
                    _put_back(file, content)
                self._put_back_checkpoints(steps_before)
            raise
        finally:
            for file in self._replaced.glob("*.rainbow"):
                discard(file)
            shutil.rmtree(self._replaced, ignore_errors=True)

    def log_rows(self) -> list[episode_log.Row]:
        """The episodes, or the intervals of steps if no episode has ended."""
        return episode_log.read(self.episodes) or episode_log.read_intervals(self.episodes)

    def checkpoint_steps(self) -> set[int]:
        """The steps at which the checkpoints were saved."""
        return set(archive.numbered(self.checkpoints))

    def create(self, recipe: Recipe) -> None:
        """Clears what an earlier run wrote, and nothing else. Its checkpoints are set aside."""
        for file in self._results():
            file.unlink(missing_ok=True)
        if self.checkpoints.exists():
            self.checkpoints.rename(self._replaced)
        manifest: Json = {"format": FORMAT, "version": VERSION, "recipe": recipe.to_json()}
        manifest["machines"] = []
        write_json(self.manifest, manifest)

    def read(self) -> Json:
        """What run.json holds, in today's format."""
        if not self.manifest.is_file():
            raise FileNotFoundError(f"{self.path} is not a run folder: it has no run.json.")
        fix = (
            "Put back a copy of it. Without one, RainbowAgent.load still opens the files in "
            f"{self.checkpoints}."
        )
        manifest = read_json(self.manifest, fix)
        if manifest.get("format") != FORMAT:
            raise ValueError(f"{self.manifest} was not written by rainbow_keras.")
        for key, kind in {"version": int, "recipe": dict, "machines": list}.items():
            if not isinstance(manifest.get(key), kind):
                raise ValueError(f"{self.manifest} is damaged: {key!r} is missing or wrong.")
        if manifest["version"] > VERSION:
            raise ValueError(f"{self.path} is from a newer rainbow_keras. Upgrade to read it.")
        return upgrade.run_manifest(manifest)

    def recipe(self) -> Recipe:
        try:
            return Recipe(**self.read()["recipe"])
        except TypeError as error:
            raise ValueError(f"{self.manifest} is damaged: in its recipe, {error}.") from None

    def update(self, **entries: object) -> None:
        """Sets these entries of run.json."""
        write_json(self.manifest, {**self.read(), "version": VERSION, **entries})

    def note_machine(self, device: str = "CPU") -> None:
        """Adds this machine to those that run.json says have trained the run."""
        machines = self.read()["machines"]
        this_machine = describe_machine() | {"device": device}
        if this_machine not in machines:
            machines.append(this_machine)
        self.update(machines=machines)

    def read_summary(self) -> Json:
        """Empty until the run has reached its steps or episodes."""
        if not self.summary.exists():
            return {}
        fix = f"Delete it, and `rainbow-keras resume {self.path}` writes it again."
        return upgrade.run_summary(read_json(self.summary, fix))

    def is_finished(self, recipe: Recipe) -> bool:
        """Whether the run has reached any of the recipe's limits."""
        summary = self.read_summary()
        enough_episodes = 0 < recipe.episodes <= summary.get("episodes", 0)
        out_of_time = 0 < recipe.max_minutes <= summary.get("max_minutes", 0)
        is_pruned = bool(recipe.hurdles) and "pruned" in summary
        enough_steps = summary.get("steps", 0) >= recipe.steps
        return enough_steps or enough_episodes or out_of_time or is_pruned

    def _has_new_checkpoint(self, steps_before: set[int]) -> bool:
        steps_now = self.checkpoint_steps()
        if not steps_now:
            return False
        # Once the earlier checkpoints are set aside, any that is here is new, whatever its step.
        return self._replaced.exists() or steps_now != steps_before

    def _put_back_checkpoints(self, steps_before: set[int]) -> None:
        if self._replaced.exists():
            shutil.rmtree(self.checkpoints, ignore_errors=True)
            self._replaced.rename(self.checkpoints)
        elif not steps_before:
            shutil.rmtree(self.checkpoints, ignore_errors=True)

    def _results(self) -> list[Path]:
        logs = [self.episodes, rescue_path(self.episodes), self.strength_log]
        logs += [self.intervals, rescue_path(self.intervals)]
        return [
            self.summary,
            self.plot,
            self.replay_plot,
            self.departures_plot,
            self.actor_log,
            *logs,
        ]


def describe_machine() -> Json:
    """The hardware, the system and the versions of the packages."""
    versions = {"python": platform.python_version(), "rainbow_keras": __version__}
    for name in _PACKAGES:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions[name] = importlib.metadata.version(name)
    return {
        "cpu": _cpu_name(),
        "cores": nb_cores(),
        "ram_gb": round(psutil.virtual_memory().total / 1e9),
        "system": f"{platform.system()} {platform.machine()}",
        "versions": versions,
    }


def nb_cores() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def read_json(path: Path, fix: str) -> Json:
    """The object in a JSON file. `fix` tells the user what to do if the file is damaged."""
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is damaged or cut short ({error}). {fix}") from None
    if not isinstance(content, dict):
        raise ValueError(f"{path} was not written by rainbow_keras. {fix}")
    return content


def write_json(path: Path, data: Json) -> None:
    with atomic(path) as partial:
        partial.write_text(json.dumps(data, indent=2) + "\n", encoding="utf-8")


def _put_back(file: Path, content: bytes | None) -> None:
    if content is None:
        file.unlink(missing_ok=True)
    elif not file.exists() or file.read_bytes() != content:
        with atomic(file) as partial:
            partial.write_bytes(content)


def _cpu_name() -> str:
    with contextlib.suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()
