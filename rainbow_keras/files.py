"""Writing files so that a crash never leaves half of one."""

import contextlib
import errno
import os
from collections.abc import Iterator
from pathlib import Path

import psutil

PathLike = str | os.PathLike[str]
_PARTIAL = ".rainbow-partial-"  # in the name of an unfinished file, before its writer's process id


@contextlib.contextmanager
def atomic(path: PathLike, suffix: str = "") -> Iterator[Path]:
    """Yields a path to write to, which replaces `path` only once it is whole and on disk.

    `suffix` ends the name that is yielded, for writers that tell the format by it.
    """
    target = Path(path)
    if target.is_dir():
        raise IsADirectoryError(f"{target} is a folder. Give the name of a file.")
    target.parent.mkdir(parents=True, exist_ok=True)
    remove_abandoned(target.parent)
    partial = target.with_name(f".{target.name}{_PARTIAL}{os.getpid()}{suffix}")
    try:
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(target)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise OSError(error.errno, f"The disk is full, so {target} was not written") from error
        raise
    finally:
        partial.unlink(missing_ok=True)


def remove_abandoned(folder: Path) -> None:
    """Removes what killed writers left behind, which can be gigabytes."""
    for leftover in folder.glob(f".*{_PARTIAL}*"):
        name_end = leftover.name.rpartition(_PARTIAL)[2]
        process_id = name_end.partition(".")[0]
        if process_id.isdigit() and not psutil.pid_exists(int(process_id)):
            leftover.unlink(missing_ok=True)


def discard(path: Path) -> None:
    """Deletes a large file.

    It is emptied first, because Google Drive keeps deleted files in a trash that uses up space.
    """
    is_only_name = not path.is_symlink() and path.stat().st_nlink == 1
    if is_only_name:
        os.truncate(path, 0)
    path.unlink()
