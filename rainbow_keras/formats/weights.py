"""Weights files: Keras's `.weights.h5` under any name, with a version and the shapes added."""

import contextlib
import json
import shutil
import tempfile
import warnings
from pathlib import Path

import h5py
import keras

from rainbow_keras.files import PathLike, atomic

VERSION = 1
_ATTRIBUTE = "rainbow_keras"
_SUFFIX = ".weights.h5"  # Keras accepts no other


class Misfit(ValueError):
    """The file holds weights, but not this model's."""


def save(model: keras.Model, path: PathLike, overwrite: bool) -> None:
    if not overwrite and Path(path).exists():
        raise FileExistsError(f"{path} exists. Pass overwrite=True to replace it.")
    with atomic(path, _SUFFIX) as partial:
        model.save_weights(partial)
        with h5py.File(partial, "r+") as file:
            file.attrs[_ATTRIBUTE] = json.dumps({"version": VERSION, "shapes": _shapes(model)})


def load(model: keras.Model, path: PathLike) -> None:
    """Loads all of the weights or none."""
    misfit = f"{path} holds the weights of another architecture."
    advice = "Build the agent with the settings and the model that saved them."
    saved_shapes = _read_header(Path(path)).get("shapes", _shapes(model))
    if saved_shapes != _shapes(model):
        raise Misfit(
            f"{misfit} Their shapes are {saved_shapes}, and this model's are {_shapes(model)}. "
            f"{advice}"
        )
    before = model.get_weights()
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        try:
            model.load_weights(shutil.copy(path, Path(folder, f"copy{_SUFFIX}")))
        except (ValueError, OSError, KeyError) as error:
            model.set_weights(before)
            raise Misfit(f"{misfit} {advice}") from error


def fit(model: keras.Model, path: PathLike) -> bool:
    """Loads the weights if they are this model's."""
    with contextlib.suppress(Misfit):
        load(model, path)
        return True
    return False


def _read_header(path: Path) -> dict:
    if not path.exists() and Path(f"{path}.index").exists():
        raise ValueError(
            f"{path} is a TensorFlow checkpoint, which Keras 3 cannot read. Under the old Keras, "
            "save model.get_weights() with numpy.savez; here, give them to model.set_weights()."
        )
    if not path.is_file():
        raise FileNotFoundError(f"There is no weights file at {path}.")
    try:
        with h5py.File(path, "r") as file:
            header = json.loads(file.attrs.get(_ATTRIBUTE, "{}"))
    except OSError as error:
        raise ValueError(
            f"{path} is damaged, or is not a weights file. If agent.save() wrote it, "
            "open it with RainbowAgent.load()."
        ) from error
    if header.get("version", VERSION) > VERSION:
        raise ValueError(f"{path} was written by a newer rainbow_keras. Upgrade to read it.")
    return header


def _shapes(model: keras.Model) -> list[list[int]]:
    return [list(weight.shape) for weight in model.weights]
