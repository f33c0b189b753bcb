"""A run folder as bytes, to send to a Ray worker and back."""

from pathlib import Path

from rainbow_keras.experiments.folder import RunFolder
from rainbow_keras.files import atomic, discard
from rainbow_keras.formats import archive

Files = dict[str, bytes]  # by their paths within a run folder


def pack(run: Path) -> Files:
    """A run's files, with only its latest checkpoint."""
    folder = RunFolder(run)
    # The hidden files are locks, and files that are still being written.
    paths = [path for path in run.glob("[!.]*") if path.is_file()]
    latest = archive.latest(folder.checkpoints)
    if latest is not None:
        paths.append(latest)
    # The summary marks a run as finished, so it must be the last file to be unpacked.
    paths.sort(key=lambda path: path == folder.summary)
    return {path.relative_to(run).as_posix(): path.read_bytes() for path in paths}


def unpack(files: Files, run: Path) -> None:
    """Writes what `pack` returned into a folder, and keeps one checkpoint from before it."""
    folder = RunFolder(run)
    folder.summary.unlink(missing_ok=True)
    earlier_checkpoints = archive.numbered(folder.checkpoints)
    for name, content in files.items():
        path = run / name
        if not path.resolve().is_relative_to(run.resolve()):
            raise ValueError(f"The cluster returned a file outside the run folder: {name}")
        with atomic(path) as partial:
            partial.write_bytes(content)
    for step in sorted(earlier_checkpoints)[:-1]:
        checkpoint = earlier_checkpoints[step]
        if checkpoint.relative_to(run).as_posix() not in files:
            discard(checkpoint)
