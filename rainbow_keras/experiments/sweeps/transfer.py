"""A run folder as bytes, to send to a Ray worker and back."""

from pathlib import Path

from rainbow_keras.experiments.folder import LOCK, RunFolder
from rainbow_keras.files import atomic
from rainbow_keras.formats import archive

Files = dict[str, bytes]  # by their paths within a run folder


def pack(run: Path) -> Files:
    """A run's files, with only its latest checkpoint."""
    folder = RunFolder(run)
    paths = [path for path in run.iterdir() if path.is_file() and path.name != LOCK]
    latest = archive.latest(folder.checkpoints)
    if latest is not None:
        paths.append(latest)
    # The summary marks a run as finished, so it must be the last file to be unpacked.
    paths.sort(key=lambda path: path == folder.summary)
    return {path.relative_to(run).as_posix(): path.read_bytes() for path in paths}


def unpack(files: Files, run: Path) -> None:
    """Writes what `pack` returned into a folder."""
    RunFolder(run).summary.unlink(missing_ok=True)
    for name, content in files.items():
        path = run / name
        if not path.resolve().is_relative_to(run.resolve()):
            raise ValueError(f"The cluster returned a file outside the run folder: {name}")
        with atomic(path) as partial:
            partial.write_bytes(content)
