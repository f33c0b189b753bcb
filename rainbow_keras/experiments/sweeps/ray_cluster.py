"""Finishing runs on Ray. A run folder travels there and back as a zip, so no disk is shared."""

import contextlib
import io
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cloudpickle

from rainbow_keras.apex.connection import LOCAL, connected
from rainbow_keras.experiments.folder import LOCK, RunFolder, nb_cores
from rainbow_keras.experiments.sweeps.workers import Result, Workers
from rainbow_keras.files import atomic
from rainbow_keras.formats import archive


def finish_on_ray(
    runs: dict[Path, int], address: str, nb_jobs: int | None, own: dict[str, Any]
) -> Iterator[Result]:
    """Each run asks for one CPU. `address` is a cluster's, or "local" for a private instance."""
    with connected(address, nb_jobs) as ray, contextlib.ExitStack() as locks:
        task = ray.remote(num_cpus=1)(_finish_remotely)
        sharing = min(nb_jobs or nb_cores(), len(runs)) if address == LOCAL else 1
        pending, objects = {}, cloudpickle.dumps(own)
        for run, steps in runs.items():
            try:
                locks.enter_context(RunFolder(run).locked())
            except RuntimeError as error:
                yield run, str(error)
            else:
                pending[task.remote(_pack(run), steps, objects, sharing)] = run
        while pending:
            (done,), _ = ray.wait(list(pending))
            run = pending.pop(done)
            try:
                packed, failure = ray.get(done)
            except ray.exceptions.RayError as error:
                yield run, str(error).strip().splitlines()[-1]
            else:
                _unpack(packed, run)
                yield run, failure


def _finish_remotely(
    packed: bytes, steps: int, own: bytes, nb_jobs: int
) -> tuple[bytes, str | None]:
    with tempfile.TemporaryDirectory() as name:
        _unpack(packed, Path(name))
        _, failure = Workers(1, nb_jobs, own).finish(Path(name), steps)
        return _pack(Path(name)), failure


def _pack(run: Path) -> bytes:
    latest = archive.latest(RunFolder(run).checkpoints)
    files = [path for path in run.iterdir() if path.is_file() and path.name != LOCK]
    files += [latest] if latest else []
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as zipped:
        # The summary goes last, because it marks a run as finished.
        for path in sorted(files, key=lambda path: path == RunFolder(run).summary):
            zipped.write(path, path.relative_to(run))
    return buffer.getvalue()


def _unpack(packed: bytes, run: Path) -> None:
    RunFolder(run).summary.unlink(missing_ok=True)
    with zipfile.ZipFile(io.BytesIO(packed)) as zipped:
        for name in zipped.namelist():
            if not (run / name).resolve().is_relative_to(run.resolve()):
                raise ValueError(f"The cluster returned a file outside the run folder: {name}")
            with atomic(run / name) as partial:
                partial.write_bytes(zipped.read(name))
