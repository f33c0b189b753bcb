"""Turning observations into frames: the compact, checked arrays that windows and replay hold.

An array observation is one field. A `Dict` or `Tuple` has a field per leaf, and its frame is a
NumPy record. So the memory and the actor handle a single array either way.
"""

import dataclasses
import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from rainbow_keras.type_aliases import Frame, Json, Observation

Path: TypeAlias = tuple[str | int, ...]  # the keys and indices that lead to a part
# A batch of observations: one array, or one for each part of a `Tuple` or a `Dict`.
Arrays: TypeAlias = np.ndarray | list[np.ndarray] | dict[str, np.ndarray]

# The shortest side, in pixels or cells, of what counts as an image or a grid.
_SMALLEST_IMAGE = 16  # the image encoders' strides would skip too much of a smaller one
_SMALLEST_NON_BYTE_IMAGE = 32  # for one that is not bytes from 0 to 255
_SMALLEST_GRID = 5


class BadObservation(ValueError):
    """An observation that cannot be stored."""


def name_of(path: Path) -> str:
    """A part's name, such as "arm.angles". Keras allows no slash in the name of an input."""
    name = ".".join(map(str, path)).replace("/", ".")
    return name or "observation"


@dataclass(frozen=True)
class Field:
    """One array within an observation.

    Attributes:
        path: where it lies in a `Dict` or a `Tuple`. It is empty if it is the whole observation.
        shape: its shape.
        dtype: its dtype, or None until the first observation shows that.
        categories: if above 0, its values are that many labels, which the network sees one-hot.
        first_category: the lowest label.
        image: whether it goes through the image encoder.
        unit_range: whether it is an image that replay holds as bytes, and that the network sees
            in the range from 0 to 1.
        kind: "table", "grid" or "image", where the shape alone would mislead.
        ranges: for each entry, its lowest label and one more than its highest, if the entries
            differ in these.
    """

    path: Path
    shape: tuple[int, ...]
    dtype: str | None = None
    categories: int = 0
    first_category: int = 0
    image: bool = False
    unit_range: bool = False
    kind: str | None = None
    ranges: list[list[int]] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "path", tuple(map(_plain_key, self.path)))

    @classmethod
    def from_json(cls, data: Json) -> "Field":
        return cls(**{**data, "shape": tuple(data["shape"])})

    def to_json(self) -> Json:
        data = dataclasses.asdict(self)
        data["path"] = list(self.path)
        data["shape"] = list(self.shape)
        for optional in ("kind", "ranges"):
            if data[optional] is None:
                del data[optional]
        return data

    @property
    def name(self) -> str:
        return name_of(self.path)

    @property
    def channels_first(self) -> bool:
        return len(self.shape) == 3 and self.shape[0] < min(self.shape[1:])

    @property
    def looks_like_image(self) -> bool:
        if self.kind:
            return self.kind == "image"
        return len(self.shape) in (2, 3) and self._shortest_side >= _SMALLEST_IMAGE

    @property
    def looks_like_grid(self) -> bool:
        if self.kind:
            return self.kind == "grid"
        # A grid needs an axis of channels, because a small array with two axes is often a table.
        return len(self.shape) == 3 and _SMALLEST_GRID <= self._shortest_side < _SMALLEST_IMAGE

    def within(self, low: float, high: float) -> "Field":
        """This field with the `kind` that its bounds show. Not every large array is an image."""
        is_bytes = self.dtype == "uint8" and low == 0 and high == 255
        if not self.looks_like_image or is_bytes:
            return self
        has_channels = len(self.shape) == 3
        is_small = self._shortest_side < _SMALLEST_NON_BYTE_IMAGE
        if has_channels and is_small:
            return dataclasses.replace(self, kind="grid")
        if not has_channels and (is_small or low < 0 or high > 255):
            return dataclasses.replace(self, kind="table")
        if self.dtype == "uint8":
            return dataclasses.replace(self, kind="image")
        return self

    @property
    def _shortest_side(self) -> int:
        """The smaller of its height and width. Labels form no picture, so for them it is 0."""
        if self.categories:
            return 0
        return min(self.shape[1:] if self.channels_first else self.shape[:2])

    @functools.cached_property
    def stored_dtype(self) -> np.dtype:
        if self.unit_range:
            return np.dtype("uint8")
        return np.dtype(self.dtype or "float32")

    @functools.cached_property
    def _label_ranges(self) -> np.ndarray:
        """The starts and the stops of the labels, for all entries alike or for each."""
        shared_range = [self.first_category, self.first_category + self.categories]
        return np.transpose(self.ranges or shared_range)

    def settled(self, observation: Observation, keep_floats: bool) -> "Field":
        """This field with its dtype chosen from a first observation.

        With `keep_floats`, a float image is not stored as bytes.
        """
        if self.dtype is not None:
            return self
        value = self._pick(observation)
        # Arrays of wider integers become floats: hand-written envs often reset to integer zeros.
        is_integer_scalar = value.dtype.kind in "iu" and value.ndim == 0
        keeps_dtype = value.dtype in (np.uint8, np.bool_) or is_integer_scalar
        fits_bytes = value.dtype == np.uint8 or (not keep_floats and _in_unit_range(value))
        return dataclasses.replace(
            self,
            dtype=value.dtype.name if keeps_dtype else "float32",
            unit_range=self.unit_range and fits_bytes,
        )

    def encode(self, observation: Observation) -> np.ndarray:
        """This field's part of the observation, checked, as a new array of the stored dtype."""
        is_as_stored = type(observation) is np.ndarray and observation.dtype == self.stored_dtype
        value = observation if is_as_stored and not self.path else self._pick(observation)
        if value.shape != self.shape:
            raise BadObservation(
                f"{self._description} has shape {value.shape}, but the agent was built for "
                f"{self.shape}. input_shape is the shape of one processed observation, without "
                "window_length"
            )
        if self.unit_range and value.dtype != np.uint8:
            return self._quantise(value)
        if value.dtype == self.stored_dtype:
            frame = value.copy()
        else:
            # Values that do not survive the cast are refused below, so NumPy need not warn.
            with np.errstate(over="ignore", invalid="ignore"):
                frame = value.astype(self.stored_dtype)
        if frame.dtype.kind == "f":
            self._require_finite(frame)
        elif frame.dtype != value.dtype and not np.array_equal(frame, value):
            raise BadObservation(
                f"{self._description} has values that its dtype, {frame.dtype}, cannot hold. "
                "Return floats from the first observation on, or correct observation_space"
            )
        if self.categories:
            self._require_known_labels(frame)
        return frame

    def _require_known_labels(self, frame: np.ndarray) -> None:
        starts, stops = self._label_ranges
        labels = frame.ravel()
        if (labels < starts).any() or (labels >= stops).any():
            raise BadObservation(f"{self._description} is {frame}, outside observation_space")

    def _quantise(self, value: np.ndarray) -> np.ndarray:
        """Turns an image from 0 to 1 into bytes."""
        if not _in_unit_range(value):
            self._require_finite(value)
            raise BadObservation(
                f"{self._description} has values outside [0, 1], the range of a float image that "
                "is stored at one byte a pixel. Scale it, or pass observation_space= to keep floats"
            )
        return np.rint(value * 255.0).astype(np.uint8)

    def _require_finite(self, value: np.ndarray) -> None:
        if np.count_nonzero(np.isfinite(value)) == value.size:  # twice as fast as all()
            return
        first, *others = np.argwhere(~np.isfinite(value)).tolist()
        entry = f"its entry {first} is" if first else "it is"
        more = f", and {len(others)} more are NaN or infinite" if others else ""
        raise BadObservation(f"{self._description} is not finite: {entry} {value[*first]}{more}")

    def _pick(self, observation: Observation) -> np.ndarray:
        """This field's part of the observation, as an array of numbers."""
        try:
            for key in self.path:
                observation = observation[key]
            value = np.asarray(observation)
        except (LookupError, TypeError, ValueError) as error:
            raise BadObservation(f"{self._description} is missing, or is not one array") from error
        if value.dtype.kind not in "biuf":
            raise BadObservation(
                f"{self._description} is a {type(observation).__name__}, not an array of numbers. "
                "RainbowAgent.for_env(env) handles Dict and Tuple observations"
            )
        return value

    @property
    def _description(self) -> str:
        """What a message calls this field."""
        return f"the observation's {self.name!r}" if self.path else "the observation"


class Codec:
    """Turns observations into frames, and batches of frames into arrays for a model.

    Args:
        fields: the parts of an observation. If there are none, the first observation decides them.
        keep_floats: whether float images stay floats, rather than being stored as bytes.

    Attributes:
        is_settled: whether every field's shape and dtype are known.
        is_record: whether an observation has parts, so that its frame is a NumPy record.
    """

    def __init__(self, fields: Sequence[Field], keep_floats: bool = False) -> None:
        _require_distinct_names(fields)
        self.fields = tuple(fields)
        self.keep_floats = keep_floats
        self.is_settled = bool(fields) and all(field.dtype for field in fields)
        self.is_record = bool(fields) and bool(fields[0].path)
        self._record_dtype = np.dtype(
            [(field.name, field.stored_dtype, field.shape) for field in fields]
        )

    def settled(self, observation: Observation) -> "Codec":
        """This codec, with whatever it left open taken from a first observation."""
        if self.is_settled:
            return self
        fields = self.fields or fields_like(observation)
        settled_fields = [field.settled(observation, self.keep_floats) for field in fields]
        return Codec(settled_fields, self.keep_floats)

    def zeros(self, *leading: int) -> np.ndarray:
        """Blank frames, in an array whose first axes have the sizes `leading`."""
        if self.is_record:
            return np.zeros(leading, self._record_dtype)
        field = self.fields[0]
        return np.zeros((*leading, *field.shape), field.stored_dtype)

    def encode(self, observation: Observation) -> Frame:
        """A new frame, which shares no memory with the observation."""
        if self.is_record:
            parts = tuple(field.encode(observation) for field in self.fields)
            return np.array(parts, self._record_dtype)
        return self.fields[0].encode(observation)

    def unpack(self, frames: np.ndarray) -> Arrays:
        """Frames as one array, or as a list (for a `Tuple`) or dict with an array per field."""
        if not self.is_record:
            return frames
        arrays = {field.name: np.ascontiguousarray(frames[field.name]) for field in self.fields}
        is_tuple = isinstance(self.fields[0].path[0], int)
        return list(arrays.values()) if is_tuple else arrays


def make_codec(
    fields: list[Field], input_shape: tuple[int, ...] | None, images: bool, keep_floats: bool
) -> Codec:
    """The codec that an agent's arguments describe.

    Args:
        fields: those of `observation_space`, or none.
        input_shape: the setting of that name.
        images: the setting `enable_image_layer`.
        keep_floats: as for `Codec`.
    """
    if input_shape is not None:
        fields = fields or [Field((), input_shape)]
        if [field.shape for field in fields] != [input_shape]:
            raise ValueError(
                f"input_shape={input_shape} contradicts observation_space. Give only one."
            )
    if images:
        fields = _with_images_marked(fields)
    return Codec(fields, keep_floats)


def _with_images_marked(fields: list[Field]) -> list[Field]:
    if not any(field.looks_like_image for field in fields):
        # The user says that there is an image, so it is what we took for a grid or a table.
        fields = [dataclasses.replace(f, kind="image") if f.kind else f for f in fields]
    fields = [_marked_if_image(field) for field in fields]
    if not any(field.image for field in fields):
        raise ValueError(
            "enable_image_layer needs an input_shape of (height, width) or (height, width, "
            f"channels); got {[field.shape for field in fields] or None}."
        )
    return fields


def _marked_if_image(field: Field) -> Field:
    # A whole observation with two or three axes must be the image, however small it is.
    if not field.path and len(field.shape) in (2, 3) and not field.categories:
        return dataclasses.replace(field, image=True, unit_range=field.dtype is None)
    if field.looks_like_image:
        return dataclasses.replace(field, image=True, unit_range=False)
    return field


def fields_like(observation: Observation) -> list[Field]:
    """The fields of an example observation, with their dtypes left open."""
    return [Field(path, np.shape(leaf)) for path, leaf in _leaves(observation, ())]


def _leaves(value: Observation, path: Path) -> Iterator[tuple[Path, Observation]]:
    """Each array within the value, with its path. A list of parts of one shape is one array."""
    if isinstance(value, Mapping):
        # Numbers and strings cannot be compared with each other, so the numbers go first.
        for key in sorted(value, key=lambda key: (isinstance(key, str), key)):
            yield from _leaves(value[key], (*path, key))
    elif isinstance(value, tuple | list) and len({np.shape(part) for part in value}) > 1:
        for index, part in enumerate(value):
            yield from _leaves(part, (*path, index))
    else:
        yield path, value


def _plain_key(key: object) -> object:
    """A key in a form that is the same after a round trip through JSON."""
    if isinstance(key, np.generic):
        return key.item()
    if isinstance(key, tuple | list):
        return tuple(map(_plain_key, key))
    return key


def _require_distinct_names(fields: Sequence[Field]) -> None:
    """Refuses keys such as "a.b" beside a nested "a" and "b", which name the same input."""

    def as_lookup(path: Path) -> str:
        return "observation" + "".join(f"[{key!r}]" for key in path)

    path_by_name: dict[str, Path] = {}
    for field in fields:
        if field.name in path_by_name:
            raise ValueError(
                f"{as_lookup(path_by_name[field.name])} and {as_lookup(field.path)} would both be "
                f"the network's input {field.name!r}, since nested keys are joined by dots and a "
                "slash counts as a dot. Rename one of these keys, in the env or in a wrapper."
            )
        path_by_name[field.name] = field.path


def _in_unit_range(value: np.ndarray) -> bool:
    return bool(value.min() >= 0 and value.max() <= 1)
