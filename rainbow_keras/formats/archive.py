"""The checkpoint file: a zip of one JSON manifest and `.npy` arrays. docs/checkpoints.md has more.

A state is a tree of JSON values, arrays, and iterators of arrays. Iterators are written and read
one array at a time, so a large memory never exists twice.
"""

import contextlib
import json
import re
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from rainbow_keras.files import PathLike, atomic
from rainbow_keras.formats import upgrade
from rainbow_keras.type_aliases import Json, State

FORMAT = "rainbow_keras checkpoint"
VERSION = 4
_MANIFEST = "manifest.json"


class Damaged(ValueError):
    """The file began as a checkpoint, but cannot be read to its end."""

    def __init__(self, path: PathLike) -> None:
        super().__init__(f"{path} is truncated or damaged. Copy it again, or use an earlier one.")


def write(path: PathLike, state: State) -> None:
    with atomic(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        manifest = {"format": FORMAT, "version": VERSION, "state": _pack(state, archive)}
        archive.writestr(_MANIFEST, json.dumps(manifest, indent=1))


@contextlib.contextmanager
def read(path: PathLike, skip: tuple[str, ...] = ()) -> Iterator[State]:
    """Yields the state, less the top-level keys in `skip`. Use its iterators before leaving."""
    if not Path(path).is_file():
        raise FileNotFoundError(f"There is no checkpoint file at {path}.")
    if not zipfile.is_zipfile(path):
        with open(path, "rb") as file:
            first_bytes = file.read(2)
        if first_bytes in (b"PK", b""):  # Every zip file starts with PK, so this one was cut short.
            raise Damaged(path)
        raise _not_a_checkpoint(path)
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = _read_manifest(archive, path)
            kept = {key: part for key, part in manifest["state"].items() if key not in skip}
            yield upgrade.checkpoint(_unpack(kept, archive), manifest["version"])
    except (zipfile.BadZipFile, EOFError) as error:
        raise Damaged(path) from error
    except KeyError as error:
        raise ValueError(f"{path} is damaged: its manifest lacks {error}.") from error


def numbered_path(folder: PathLike, step: int) -> Path:
    return Path(folder, f"step-{step:09d}.rainbow")


def numbered(folder: PathLike) -> dict[int, Path]:
    """The checkpoints in a folder, by step."""
    found = {}
    for path in Path(folder).glob("*"):
        match = re.fullmatch(r"step-(\d+)\.rainbow", path.name)
        if match:
            found[int(match[1])] = path
    return found


def is_whole(path: PathLike) -> bool:
    """Whether the file is a zip in which every checksum is right."""
    with contextlib.suppress(zipfile.BadZipFile, EOFError), zipfile.ZipFile(path) as archive:
        return archive.testzip() is None
    return False


def latest(folder: PathLike) -> Path | None:
    """The newest checkpoint that is whole. If all are damaged, reading the newest will say so."""
    found = numbered(folder)
    if not found:
        return None
    newest = found[max(found)]
    if len(found) == 1:
        return newest  # With no other to choose, checking it would only take time.
    for step in sorted(found, reverse=True):
        path = found[step]
        if is_whole(path):
            if path != newest:
                warnings.warn(f"{newest} is damaged, so {path.name} is used instead.", stacklevel=3)
            return path
    return newest


def _read_manifest(archive: zipfile.ZipFile, path: PathLike) -> Json:
    try:
        manifest = json.loads(archive.read(_MANIFEST))
    except (KeyError, ValueError) as error:
        raise _not_a_checkpoint(path) from error
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise _not_a_checkpoint(path)
    if manifest["version"] > VERSION:
        raise ValueError(
            f"{path} has format version {manifest['version']}, from a newer rainbow_keras; this "
            f"one reads up to version {VERSION}. Upgrade rainbow_keras."
        )
    return manifest


def _pack(value: object, archive: zipfile.ZipFile) -> object:
    """Writes the arrays to the zip, and returns the value with their names in their place."""
    if isinstance(value, np.ndarray | np.generic):
        return {"$array": _write_array(np.asarray(value), archive)}
    if isinstance(value, Iterator):
        return {"$stream": [_write_array(block, archive) for block in value]}
    if isinstance(value, dict):
        return {key: _pack(part, archive) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_pack(part, archive) for part in value]
    return value


def _unpack(value: object, archive: zipfile.ZipFile) -> Any:
    """The reverse of `_pack`."""
    if isinstance(value, list):
        return [_unpack(part, archive) for part in value]
    if not isinstance(value, dict):
        return value
    if "$array" in value:
        return _read_array(value["$array"], archive)
    if "$stream" in value:
        return (_read_array(name, archive) for name in value["$stream"])
    return {key: _unpack(part, archive) for key, part in value.items()}


def _write_array(array: np.ndarray, archive: zipfile.ZipFile) -> str:
    name = f"arrays/{len(archive.filelist)}.npy"
    with archive.open(name, "w", force_zip64=True) as member:
        np.lib.format.write_array(member, array, allow_pickle=False)
    return name


def _read_array(name: str, archive: zipfile.ZipFile) -> np.ndarray:
    try:
        with archive.open(name) as member:
            return np.lib.format.read_array(member, allow_pickle=False)
    except (KeyError, ValueError) as error:
        raise zipfile.BadZipFile(name) from error


def _not_a_checkpoint(path: PathLike) -> ValueError:
    return ValueError(
        f"{path} is not a rainbow_keras checkpoint. RainbowAgent.load() reads what agent.save() "
        "wrote; for a weights file, use agent.load_weights()."
    )
