"""Turning observations into frames: the compact, checked arrays that windows and replay hold.

An array observation is one field. A `Dict` or `Tuple` has a field per leaf, and its frame is a
NumPy record, so everything downstream handles a single array either way.
"""

import dataclasses
import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

Path = tuple[str | int, ...]

_SMALLEST_IMAGE = 16  # pixels a side; the image encoders' strides skip too much of a smaller one
_SMALLEST_PLANE = 32  # the same, for one that is not bytes from 0 to 255
_SMALLEST_GRID = 5  # cells a side


class BadObservation(ValueError):
    """An observation that cannot be stored."""


def name_of(path: Path) -> str:
    return ".".join(map(str, path)).replace("/", ".") or "observation"


@dataclass(frozen=True)
class Field:
    """One array within an observation."""

    path: Path
    shape: tuple[int, ...]
    dtype: str | None = None  # None until the first observation shows it
    categories: int = 0  # above 0, the values are labels and the network sees them one-hot
    first_category: int = 0
    image: bool = False
    unit_range: bool = False  # an image that replay holds as bytes and the network sees in [0, 1]
    kind: str | None = None  # "table", "grid" or "image", where the shape alone would mislead
    ranges: Any = None  # each entry's first label and its end, if they differ

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Field":
        return cls(**{**data, "path": tuple(data["path"]), "shape": tuple(data["shape"])})

    def to_json(self) -> dict[str, Any]:
        told = {k: v for k, v in dataclasses.asdict(self).items() if v is not None or k == "dtype"}
        return {**told, "path": list(self.path), "shape": list(self.shape)}

    @property
    def name(self) -> str:
        return name_of(self.path)

    @property
    def channels_first(self) -> bool:
        return len(self.shape) == 3 and self.shape[0] < min(self.shape[1:])

    @property
    def looks_like_image(self) -> bool:
        by_shape = len(self.shape) in (2, 3) and self._side >= _SMALLEST_IMAGE
        return self.kind == "image" if self.kind else by_shape

    @property
    def looks_like_grid(self) -> bool:
        """It needs channels, because a small array with two axes is often a table."""
        by_shape = len(self.shape) == 3 and _SMALLEST_GRID <= self._side < _SMALLEST_IMAGE
        return self.kind == "grid" if self.kind else by_shape

    def within(self, low: float, high: float) -> "Field":
        """This field, given its bounds. Not all that is as large as an image is one."""
        is_bytes = (self.dtype, low, high) == ("uint8", 0, 255)
        if not self.looks_like_image or is_bytes:
            return self
        if self._side < _SMALLEST_PLANE or (len(self.shape) == 2 and (low < 0 or high > 255)):
            return dataclasses.replace(self, kind="grid" if len(self.shape) == 3 else "table")
        return dataclasses.replace(self, kind="image") if self.dtype == "uint8" else self

    @property
    def _side(self) -> int:
        sides = self.shape[1:] if self.channels_first else self.shape[:2]
        return 0 if self.categories else min(sides)

    @functools.cached_property
    def stored_dtype(self) -> np.dtype:
        return np.dtype("uint8" if self.unit_range else self.dtype or "float32")

    @functools.cached_property
    def _label_ranges(self) -> np.ndarray:
        shared = [self.first_category, self.first_category + self.categories]
        return np.transpose(self.ranges or shared)

    def settled(self, observation: Any, keep_floats: bool) -> "Field":
        """This field with its dtype chosen from a first observation."""
        if self.dtype is not None:
            return self
        value = self._pick(observation)
        # Integer arrays become floats: hand-written envs often reset to integer zeros.
        exact = value.dtype in (np.uint8, np.bool_) or (value.dtype.kind in "iu" and not value.ndim)
        fits_bytes = value.dtype == np.uint8 or (not keep_floats and _in_unit_range(value))
        return dataclasses.replace(
            self,
            dtype=value.dtype.name if exact else "float32",
            unit_range=self.unit_range and fits_bytes,
        )

    def encode(self, observation: Any) -> np.ndarray:
        is_as_stored = type(observation) is np.ndarray and observation.dtype == self.stored_dtype
        value = observation if is_as_stored and not self.path else self._pick(observation)
        if value.shape != self.shape:
            raise BadObservation(
                f"{self._label} has shape {value.shape}, but the agent was built for {self.shape}. "
                "input_shape is the shape of one processed observation, without window_length"
            )
        if self.unit_range and value.dtype != np.uint8:
            return self._quantise(value)
        if value.dtype == self.stored_dtype:
            frame = value.copy()
        else:
            with np.errstate(over="ignore", invalid="ignore"):
                frame = value.astype(self.stored_dtype)
        if frame.dtype.kind == "f":
            self._require_finite(frame)
        elif frame.dtype != value.dtype and not np.array_equal(frame, value):
            raise BadObservation(
                f"{self._label} has values that its dtype, {frame.dtype}, cannot hold. "
                "Return floats from the first observation on, or correct observation_space"
            )
        if self.categories:
            starts, ends = self._label_ranges
            if (frame.ravel() < starts).any() or (frame.ravel() >= ends).any():
                raise BadObservation(f"{self._label} is {frame}, outside observation_space")
        return frame

    def _quantise(self, value: np.ndarray) -> np.ndarray:
        if not _in_unit_range(value):
            self._require_finite(value)
            raise BadObservation(
                f"{self._label} has values outside [0, 1], the range of a float image that is "
                "stored at one byte a pixel. Scale it, or pass observation_space= to keep floats"
            )
        return np.rint(value * 255.0).astype(np.uint8)

    def _require_finite(self, value: np.ndarray) -> None:
        if np.count_nonzero(np.isfinite(value)) < value.size:  # twice as fast as all()
            first, *others = np.argwhere(~np.isfinite(value)).tolist()
            entry = f"its entry {first} is" if first else "it is"
            more = f", and {len(others)} more are NaN or infinite" if others else ""
            raise BadObservation(f"{self._label} is not finite: {entry} {value[*first]}{more}")

    def _pick(self, observation: Any) -> np.ndarray:
        try:
            for key in self.path:
                observation = observation[key]
            value = np.asarray(observation)
        except (LookupError, TypeError, ValueError) as error:
            raise BadObservation(f"{self._label} is missing, or is not one array") from error
        if value.dtype.kind not in "biuf":
            raise BadObservation(
                f"{self._label} is a {type(observation).__name__}, not an array of numbers. "
                "RainbowAgent.for_env(env) handles Dict and Tuple observations"
            )
        return value

    @property
    def _label(self) -> str:
        return f"the observation's {self.name!r}" if self.path else "the observation"


class Codec:
    """The fields of an observation. With no fields given, the first observation decides them."""

    def __init__(self, fields: Sequence[Field], keep_floats: bool = False) -> None:
        self.fields = tuple(fields)
        self.keep_floats = keep_floats
        self.is_settled = bool(fields) and all(field.dtype for field in fields)
        self.is_record = bool(fields) and bool(fields[0].path)
        self._record = np.dtype([(f.name, f.stored_dtype, f.shape) for f in fields])

    def settled(self, observation: Any) -> "Codec":
        if self.is_settled:
            return self
        fields = self.fields or fields_like(observation)
        return Codec([f.settled(observation, self.keep_floats) for f in fields], self.keep_floats)

    def zeros(self, *leading: int) -> np.ndarray:
        if self.is_record:
            return np.zeros(leading, self._record)
        return np.zeros((*leading, *self.fields[0].shape), self.fields[0].stored_dtype)

    def encode(self, observation: Any) -> np.ndarray:
        """A new frame, which shares no memory with the observation."""
        if self.is_record:
            return np.array(tuple(f.encode(observation) for f in self.fields), self._record)
        return self.fields[0].encode(observation)

    def unpack(self, frames: np.ndarray) -> Any:
        """Frames as one array, or as a list (for a `Tuple`) or dict with an array per field."""
        if not self.is_record:
            return frames
        arrays = {field.name: np.ascontiguousarray(frames[field.name]) for field in self.fields}
        return list(arrays.values()) if isinstance(self.fields[0].path[0], int) else arrays


def make_codec(
    fields: list[Field], input_shape: tuple[int, ...] | None, images: bool, keep_floats: bool
) -> Codec:
    if input_shape is not None:
        fields = fields or [Field((), input_shape)]
        if [field.shape for field in fields] != [input_shape]:
            raise ValueError(
                f"input_shape={input_shape} contradicts observation_space. Give only one."
            )
    if images:
        if not any(field.looks_like_image for field in fields):  # the user knows better
            fields = [dataclasses.replace(f, kind="image") if f.kind else f for f in fields]
        fields = [_as_image(field) for field in fields]
        if not any(field.image for field in fields):
            raise ValueError(
                "enable_image_layer needs an input_shape of (height, width) or (height, width, "
                f"channels); got {[field.shape for field in fields] or None}."
            )
    return Codec(fields, keep_floats)


def _as_image(field: Field) -> Field:
    alone = not field.path and len(field.shape) in (2, 3) and not field.categories
    if not (alone or field.looks_like_image):
        return field
    return dataclasses.replace(field, image=True, unit_range=alone and field.dtype is None)


def fields_like(observation: Any) -> list[Field]:
    """The fields of an example observation, with their dtypes left open."""
    return [Field(path, np.shape(leaf)) for path, leaf in _leaves(observation, ())]


def _leaves(value: Any, path: Path) -> Iterator[tuple[Path, Any]]:
    if isinstance(value, Mapping):
        for key in sorted(value):
            yield from _leaves(value[key], (*path, key))
    elif isinstance(value, tuple | list) and len({np.shape(part) for part in value}) > 1:
        for index, part in enumerate(value):
            yield from _leaves(part, (*path, index))
    else:
        yield path, value


def _in_unit_range(value: np.ndarray) -> bool:
    return bool(value.min() >= 0 and value.max() <= 1)
