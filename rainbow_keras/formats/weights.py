"""Weights files: Keras's `.weights.h5` under any name, with a header added.

Each function takes the agent's `arguments`: its settings, and any model or torso of the user's.
"""

import dataclasses
import itertools
import json
import re
import shutil
import tempfile
import warnings
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

import h5py
import keras
import numpy as np

from rainbow_keras.files import InMemoryFile, PathLike, atomic
from rainbow_keras.formats import archive, upgrade
from rainbow_keras.settings import RULES
from rainbow_keras.type_aliases import Settings

VERSION = 2
_HEADER_ATTRIBUTE = "rainbow_keras"
_SUFFIX = ".weights.h5"  # Keras accepts no other.
_OUTPUT_SETTINGS = {"v_min", "v_max", "dueling_type"}  # They say what the output layers mean.

_SavedLayer: TypeAlias = tuple[str, list[np.ndarray]]  # its name and its weights


class Misfit(ValueError):
    """The file holds weights, but not this model's."""


@dataclasses.dataclass
class _SavedWeights:
    """What a file says about its weights. A file that Keras wrote has no shapes or settings."""

    shapes: list[list[int]] | None
    settings: Settings
    is_keras_2: bool = False
    # Only a checkpoint has these two. Keras itself reads the values from an HDF5 file.
    values: list[np.ndarray] | None = None
    layer_sizes: list[tuple[str, int]] | None = None


def save(model: keras.Model, arguments: Settings, path: PathLike, overwrite: bool) -> None:
    if not overwrite and Path(path).exists():
        raise FileExistsError(f"{path} exists. Pass overwrite=True to replace it.")
    header = {
        "version": VERSION,
        "shapes": _shapes(model.weights),
        "settings": _recorded_settings(arguments),
    }
    contents = InMemoryFile(f"model{_SUFFIX}")
    model.save_weights(contents)
    with h5py.File(contents, "r+") as file:
        file.attrs[_HEADER_ATTRIBUTE] = json.dumps(header)
    with atomic(path) as partial:
        partial.write_bytes(contents.getvalue())


def load(model: keras.Model, arguments: Settings, path: PathLike) -> None:
    """Loads all of the weights or none, from a weights file or a checkpoint."""
    saved = _read(Path(path))
    misfit = f"{path} holds the weights of another architecture."
    advice = "Build the agent with the settings that saved them, or pass partial=True."
    own_shapes = _shapes(model.weights)
    if saved.shapes is not None and saved.shapes != own_shapes:
        raise Misfit(
            f"{misfit} Their shapes are {saved.shapes}, and this model's are {own_shapes}. {advice}"
        )
    differing = _differing_settings(saved, arguments)
    if differing:
        listed = ", ".join(f"{name}={value!r}" for name, value in differing.items())
        raise Misfit(f"{path} was trained with {listed}, so its Q-values would change. {advice}")
    if saved.values is not None:
        model.set_weights(saved.values)
        return

    before = model.get_weights()
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        # Keras tells a file's format by its name, so it gets a copy under the right one.
        name = "copy.h5" if saved.is_keras_2 else f"copy{_SUFFIX}"
        copy = shutil.copy(path, Path(folder, name))
        try:
            model.load_weights(copy)
        except (ValueError, OSError, KeyError) as error:
            model.set_weights(before)
            raise Misfit(f"{misfit} {advice}") from error


def load_what_fits(model: keras.Model, arguments: Settings, path: PathLike) -> list[str]:
    """Loads the layers that match by name and shape, and returns the names of the others."""
    saved = _read(Path(path))
    if saved.values is None:
        saved_layers = _read_hdf5_layers(path)
    else:
        saved_layers = _split_into_layers(saved.values, saved.layer_sizes or layer_sizes(model))
    saved_keys = _layer_keys([name for name, _ in saved_layers])
    saved_values = dict(zip(saved_keys, [values for _, values in saved_layers], strict=True))
    outputs_differ = not _OUTPUT_SETTINGS.isdisjoint(_differing_settings(saved, arguments))

    layers = _layers_with_weights(model)
    keys = _layer_keys([layer.name for layer in layers])
    not_loaded = []
    for key, layer in zip(keys, layers, strict=True):
        stem, _ = key
        values = saved_values.get(key, [])
        means_the_same = not (outputs_differ and stem.endswith("_output"))
        if means_the_same and _shapes(values) == _shapes(layer.weights):
            layer.set_weights(values)
        else:
            not_loaded.append(layer.name)
    if len(not_loaded) == len(layers):
        raise Misfit(f"No layer in {path} has the name and the shape of one of this model's.")
    return not_loaded


def layer_sizes(model: keras.Model) -> list[tuple[str, int]]:
    """Each layer's name and number of weights, in the order of the model's weights."""
    return [(layer.name, len(layer.weights)) for layer in _layers_with_weights(model)]


def _layers_with_weights(model: keras.Model) -> list[keras.layers.Layer]:
    """A nested model is replaced by its own layers."""
    layers = []
    for layer in model.layers:
        if isinstance(layer, keras.Model):
            layers += _layers_with_weights(layer)
        elif layer.weights:
            layers.append(layer)
    return layers


def _layer_keys(names: list[str]) -> list[tuple[str, int]]:
    """Turns names such as dense_7 and dense_9 into ("dense", 0) and ("dense", 1).

    Keras numbers unnamed layers across the whole process, so two equal models differ in them.
    """
    stems = [re.sub(r"_\d+$", "", name) for name in names]
    return [(stem, stems[:index].count(stem)) for index, stem in enumerate(stems)]


def _split_into_layers(values: list[np.ndarray], sizes: list[tuple[str, int]]) -> list[_SavedLayer]:
    remaining = iter(values)
    return [(name, list(itertools.islice(remaining, count))) for name, count in sizes]


def _read_hdf5_layers(path: PathLike) -> list[_SavedLayer]:
    """Keras keeps a layer's weights in a group such as layers/dense_2/vars."""
    layers = {}

    def visit(location: str, group: h5py.Group) -> None:
        if not location.endswith("/vars") or location.startswith("optimizer") or len(group) == 0:
            return
        name = group.attrs.get("name", location.split("/")[-2])
        values = [group[str(index)][()] for index in range(len(group))]
        # Leading zeros make dense_2 sort before dense_10.
        sort_key = re.sub(r"\d+", lambda number: number[0].zfill(9), location)
        layers[sort_key] = (name, values)

    with h5py.File(path, "r") as file:
        file.visititems(visit)
    return [layers[sort_key] for sort_key in sorted(layers)]


def _read(path: Path) -> _SavedWeights:
    if not path.exists() and Path(f"{path}.index").exists():
        raise ValueError(
            f"{path} is a TensorFlow checkpoint, which Keras 3 cannot read. Under the old Keras, "
            "save model.get_weights() with numpy.savez; here, give them to model.set_weights()."
        )
    if not path.is_file():
        raise FileNotFoundError(f"There is no weights file at {path}.")
    if not h5py.is_hdf5(path) and zipfile.is_zipfile(path):
        return _read_checkpoint(path)
    return _read_hdf5_header(path)


def _read_hdf5_header(path: Path) -> _SavedWeights:
    try:
        with h5py.File(path, "r") as file:
            header = json.loads(file.attrs.get(_HEADER_ATTRIBUTE, "{}"))
            is_keras_2 = "layer_names" in file.attrs or "model_weights" in file
    except OSError as error:
        raise ValueError(f"{path} is damaged, or is not a weights file or checkpoint.") from error
    if header:
        if header["version"] > VERSION:
            raise ValueError(f"{path} was written by a newer rainbow_keras. Upgrade to read it.")
        header = upgrade.weights_header(header)
    return _SavedWeights(header.get("shapes"), header.get("settings", {}), is_keras_2)


def _read_checkpoint(path: Path) -> _SavedWeights:
    with archive.read(path, skip=("memory",)) as state:
        values = state["learner"]["online"]
        settings = _recorded_settings(state["settings"] | state["parts"])
    return _SavedWeights(_shapes(values), settings, values=values, layer_sizes=state["layers"])


def _recorded_settings(arguments: Settings) -> Settings:
    """The settings in use that change what weights mean but not their shapes, such as `v_max`."""
    recorded = {}
    for name in sorted(RULES.keys() & arguments.keys()):
        if RULES[name].in_weights and not RULES[name].unmet(arguments):
            recorded[name] = arguments[name]
    return recorded


def _differing_settings(saved: _SavedWeights, arguments: Settings) -> Settings:
    """The file's value of each recorded setting for which the agent has another."""
    own = _recorded_settings(arguments)
    return {name: value for name, value in saved.settings.items() if own.get(name, value) != value}


def _shapes(weights: Sequence[np.ndarray | keras.Variable]) -> list[list[int]]:
    return [list(weight.shape) for weight in weights]
