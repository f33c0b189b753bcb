"""Writing files so that a crash never leaves half of one.

Windows refuses to replace, rename or delete a file that another program has open. That must
neither end a run nor lose what the run wanted to write.
"""

import contextlib
import errno
import io
import os
import shutil
import warnings
from collections.abc import Iterator
from pathlib import Path

import psutil

PathLike = str | os.PathLike[str]
_PARTIAL = ".rainbow-partial-"  # in the name of an unfinished file, before its writer's process id


class FileLocked(PermissionError):
    """A file could not be replaced, and the new one is at its `rescue_path`."""


class InMemoryFile(io.BytesIO):
    """A file in RAM for Keras to save to. Keras chooses the format by `str(file)`.

    HDF5 crashes the whole process if a write to disk fails, so it never gets to see the disk.
    """

    def __init__(self, name: str) -> None:
        super().__init__()
        self._name = name

    def __str__(self) -> str:
        return self._name


@contextlib.contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yields a path to write to, which replaces `path` only once it is whole and on disk.

    If `path` is open in another program, the new file goes to its `rescue_path` with a warning.
    """
    target = Path(path)
    if target.is_dir():
        raise IsADirectoryError(f"{target} is a folder. Give the name of a file.")
    target.parent.mkdir(parents=True, exist_ok=True)
    remove_abandoned(target.parent)
    partial = _partial_path(target)
    try:
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        _replace(partial, target)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise OSError(error.errno, f"The disk is full, so {target} was not written") from error
        raise
    finally:
        with contextlib.suppress(PermissionError):  # `remove_abandoned` will get it later.
            partial.unlink(missing_ok=True)


def rescue_path(path: PathLike) -> Path:
    """Where a file goes while its own name is locked: best.rescued.rainbow for best.rainbow."""
    return Path(path).with_suffix(f".rescued{Path(path).suffix}")


def remove_abandoned(folder: Path) -> None:
    """Removes what killed writers left behind, which can be gigabytes."""
    for leftover in folder.glob(f".*{_PARTIAL}*"):
        name_end = leftover.name.rpartition(_PARTIAL)[2]
        process_id = name_end.partition(".")[0]
        if process_id.isdigit() and not psutil.pid_exists(int(process_id)):
            with contextlib.suppress(PermissionError):
                leftover.unlink(missing_ok=True)


def discard(path: Path) -> None:
    """Deletes a large file, or warns and leaves it whole if another program has it open.

    It is emptied first, because Google Drive keeps deleted files in a trash that uses up space.
    """
    try:
        # Windows may let an open file be emptied, but never renamed, so renaming comes first.
        hidden = path.replace(_partial_path(path))
        is_only_name = not hidden.is_symlink() and hidden.stat().st_nlink == 1
        if is_only_name:
            os.truncate(hidden, 0)
        hidden.unlink()
    except PermissionError:
        warnings.warn(f"Cannot delete {path}, which may be open elsewhere.", stacklevel=2)


def discard_if_there(path: Path) -> None:
    if path.exists():
        discard(path)


@contextlib.contextmanager
def warning_if_locked() -> Iterator[None]:
    """Around `atomic` for a CSV that nobody appends to, whose rescued copy is then enough."""
    try:
        yield
    except FileLocked as error:
        warnings.warn(str(error), stacklevel=3)


def _partial_path(path: Path) -> Path:
    return path.with_name(f".{path.name}{_PARTIAL}{os.getpid()}")


def _replace(partial: Path, target: Path) -> None:
    try:
        partial.replace(target)
    except PermissionError as error:
        rescue = rescue_path(target)
        # This copies, since the file that is open may be the new one, in a virus scanner.
        shutil.copyfile(partial, rescue)
        message = f"Cannot replace {target}, which may be open elsewhere. The new file is {rescue}."
        if target.suffix == ".csv":
            # A logger goes on appending to its file, so it must learn that the file is out of date.
            raise FileLocked(message) from error
        warnings.warn(message, stacklevel=2)
