"""Weights files: Keras's `.weights.h5` under any name, with a header added.

Each function takes the agent's `arguments`: its settings, and any model or torso of the user's.
"""

import itertools
import json
import re
import shutil
import tempfile
import warnings
import zipfile
from pathlib import Path
from typing import Any

import h5py
import keras
import numpy as np

from rainbow_keras.files import PathLike, atomic
from rainbow_keras.formats import archive, upgrade
from rainbow_keras.settings import RULES

VERSION = 2
_ATTRIBUTE = "rainbow_keras"
_SUFFIX = ".weights.h5"  # Keras accepts no other


class Misfit(ValueError):
    """The file holds weights, but not this model's."""


def save(model: keras.Model, arguments: dict[str, Any], path: PathLike, overwrite: bool) -> None:
    if not overwrite and Path(path).exists():
        raise FileExistsError(f"{path} exists. Pass overwrite=True to replace it.")
    with atomic(path, _SUFFIX) as partial:
        model.save_weights(partial)
        header = {"version": VERSION, "shapes": _shapes(model.weights)}
        header["settings"] = _meaning(arguments)
        with h5py.File(partial, "r+") as file:
            file.attrs[_ATTRIBUTE] = json.dumps(header)


def load(model: keras.Model, arguments: dict[str, Any], path: PathLike) -> None:
    """Loads all of the weights or none, from a weights file or a checkpoint."""
    header = _read_header(Path(path))
    misfit = f"{path} holds the weights of another architecture."
    advice = "Build the agent with the settings that saved them, or pass partial=True."
    own, saved = _shapes(model.weights), header.get("shapes")
    if saved not in (None, own):
        raise Misfit(f"{misfit} Their shapes are {saved}, and this model's are {own}. {advice}")
    if other := _differing(header, arguments):
        listed = ", ".join(f"{name}={value!r}" for name, value in other.items())
        raise Misfit(f"{path} was trained with {listed}, so its Q-values would change. {advice}")
    if "values" in header:
        model.set_weights(header["values"])
        return
    before = model.get_weights()
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        try:
            name = "copy.h5" if header.get("is_keras_2") else f"copy{_SUFFIX}"
            model.load_weights(shutil.copy(path, Path(folder, name)))
        except (ValueError, OSError, KeyError) as error:
            model.set_weights(before)
            raise Misfit(f"{misfit} {advice}") from error


def load_what_fits(model: keras.Model, arguments: dict[str, Any], path: PathLike) -> list[str]:
    """Matches the layers by name, and returns the names of the model's that stay as they were."""
    header = _read_header(Path(path))
    if "values" in header:
        sizes = header["layers"] or layer_sizes(model)
        values = iter(header["values"])
        saved = [(name, list(itertools.islice(values, count))) for name, count in sizes]
    else:
        saved = _read_layers(path)
    found = dict(zip(_keys([name for name, _ in saved]), (v for _, v in saved), strict=True))
    if _differing(header, arguments).keys() & {"v_min", "v_max", "dueling_type"}:
        found = {key: values for key, values in found.items() if not key[0].endswith("_output")}
    own, left = _layers(model), []
    for key, layer in zip(_keys([layer.name for layer in own]), own, strict=True):
        if _shapes(found.get(key, [])) == _shapes(layer.weights):
            layer.set_weights(found[key])
        else:
            left.append(layer.name)
    if len(left) == len(own):
        raise Misfit(f"No layer in {path} has the name and the shape of one of this model's.")
    return left


def layer_sizes(model: keras.Model) -> list[tuple[str, int]]:
    """Which layer each of the model's weights belongs to: names and counts, in order."""
    return [(layer.name, len(layer.weights)) for layer in _layers(model)]


def _layers(model: keras.Model) -> list[keras.layers.Layer]:
    nested = (_layers(x) if isinstance(x, keras.Model) else [x] for x in model.layers if x.weights)
    return list(itertools.chain.from_iterable(nested))


def _keys(names: list[str]) -> list[tuple[str, int]]:
    """Keras numbers unnamed layers across the process, so dense_7 counts as the nth dense."""
    stems = [re.sub(r"_\d+$", "", name) for name in names]
    return [(stem, stems[:index].count(stem)) for index, stem in enumerate(stems)]


def _read_layers(path: PathLike) -> list[tuple[str, list[np.ndarray]]]:
    found = {}

    def note(place: str, group: Any) -> None:
        if place.endswith("/vars") and len(group) and not place.startswith("optimizer"):
            values = [group[str(index)][()] for index in range(len(group))]
            order = re.sub(r"\d+", lambda number: number[0].zfill(9), place)
            found[order] = group.attrs.get("name", place.split("/")[-2]), values

    with h5py.File(path, "r") as file:
        file.visititems(note)
    return [found[order] for order in sorted(found)]


def _read_header(path: Path) -> dict:
    if not path.exists() and Path(f"{path}.index").exists():
        raise ValueError(
            f"{path} is a TensorFlow checkpoint, which Keras 3 cannot read. Under the old Keras, "
            "save model.get_weights() with numpy.savez; here, give them to model.set_weights()."
        )
    if not path.is_file():
        raise FileNotFoundError(f"There is no weights file at {path}.")
    if not h5py.is_hdf5(path) and zipfile.is_zipfile(path):
        return _read_checkpoint(path)
    try:
        with h5py.File(path, "r") as file:
            header = json.loads(file.attrs.get(_ATTRIBUTE, "{}"))
            header = upgrade.weights_header(header) if header else {}
            header["is_keras_2"] = "layer_names" in file.attrs or "model_weights" in file
    except OSError as error:
        raise ValueError(f"{path} is damaged, or is not a weights file or checkpoint.") from error
    if header.get("version", VERSION) > VERSION:
        raise ValueError(f"{path} was written by a newer rainbow_keras. Upgrade to read it.")
    return header


def _read_checkpoint(path: Path) -> dict:
    with archive.read(path, skip=("memory",)) as state:
        values, settings = state["learner"]["online"], _meaning(state["settings"] | state["parts"])
    header = {"values": values, "shapes": _shapes(values), "layers": state["layers"]}
    return header | {"settings": settings}


def _meaning(arguments: dict[str, Any]) -> dict[str, Any]:
    """The settings that give weights their meaning, without being among them."""
    recorded = (name for name in RULES.keys() & arguments.keys() if RULES[name].in_weights)
    return {name: arguments[name] for name in sorted(recorded) if not RULES[name].unmet(arguments)}


def _differing(header: dict[str, Any], arguments: dict[str, Any]) -> dict[str, Any]:
    own, saved = _meaning(arguments), header.get("settings", {})
    return {name: value for name, value in saved.items() if own.get(name, value) != value}


def _shapes(weights: list[Any]) -> list[list[int]]:
    return [list(weight.shape) for weight in weights]
