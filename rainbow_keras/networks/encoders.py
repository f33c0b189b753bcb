"""From a window of observations to a flat vector of features."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import keras
import numpy as np
from keras import layers, ops

from rainbow_keras.networks import Tensor
from rainbow_keras.networks.background import BackgroundRemoval
from rainbow_keras.networks.impala import impala
from rainbow_keras.networks.normalization import RunningNormalization
from rainbow_keras.networks.standardization import Standardization
from rainbow_keras.observations import Field
from rainbow_keras.settings.groups import NetworkSettings

Initializers = Callable[[], keras.initializers.Initializer]  # a newly seeded one at each call
_MOTION_GAIN = 4.0  # a ball is a faint pixel or two, among large things that stand still


class Convolver(NamedTuple):
    """Makes plain convolutions from rows of (filters, kernel size, stride)."""

    initial: Initializers
    pad: bool

    def __call__(
        self, x: Tensor, rows: Sequence[Sequence[int]], same: bool = False, activation: str = "relu"
    ) -> Tensor:
        for filters, kernel, stride in rows:
            padding = "same" if same or min(x.shape[1:3]) < kernel else "valid"
            missing = [(0, -(side - kernel) % stride) for side in x.shape[1:3]]
            if self.pad and padding == "valid" and np.any(missing):  # or a stride stops short
                x = layers.ZeroPadding2D(missing)(x)
            options = {"activation": activation, "kernel_initializer": self.initial()}
            x = layers.Conv2D(filters, kernel, stride, padding, **options)(x)
        return x


_NATURE = [(32, 8, 4), (64, 4, 2), (64, 3, 1)]
_COMPACT = [(16, 6, 3), (32, 3, 2), (32, 3, 1)]
ENCODERS: dict[str, Callable[[Tensor, Convolver], Tensor]] = {
    # DQN's (Mnih et al., 2015), and the Rainbow article's, which pads it
    "nature": lambda image, convolve: convolve(image, _NATURE),
    "nature_same": lambda image, convolve: convolve(image, _NATURE, same=True),
    # van Hasselt et al., 2019
    "data_efficient": lambda image, convolve: convolve(image, [(32, 5, 5), (64, 5, 5)]),
    "small": lambda image, convolve: convolve(image, [(16, 8, 4), (32, 4, 2)]),
    # So few filters cannot spare any, and a leaky ReLU lets none die.
    "compact": lambda image, convolve: convolve(image, _COMPACT, activation="leaky_relu"),
    "impala": lambda image, convolve: impala(image, convolve.initial),
}


def input_for(field: Field, settings: NetworkSettings) -> Tensor:
    # Bytes that do not span 0 to 255 are numbers like any others.
    is_measured = field.kind is not None and settings.scale_observations
    is_pixels = field.image and field.dtype == "uint8" and not is_measured
    dtype = "int32" if field.categories else "uint8" if is_pixels else "float32"
    return keras.Input((settings.window_length, *field.shape), dtype=dtype, name=field.name)


def encode(
    window: Tensor, field: Field, settings: NetworkSettings, initial: Initializers
) -> Tensor:
    if field.categories:
        return layers.Flatten()(_one_hot(window, field))
    grid_encoder = settings.grid_encoder if field.looks_like_grid else None
    encoder = settings.image_encoder if field.image else grid_encoder
    in_unit_range = field.dtype == "bool" or field.unit_range or window.dtype == "uint8"
    is_scaled = settings.scale_observations and not in_unit_range
    sides = (1, 2) if field.channels_first else (0, 1)
    if is_removed := field.image and settings.remove_background:
        window, is_scaled = BackgroundRemoval(sides)(window), False
    if is_scaled and settings.robust_scaling:
        window = Standardization(() if encoder is None else sides)(window)
    if field.image and settings.frame_differences:
        x = _as_motion(window, field, 1.0 if is_removed else _MOTION_GAIN)
    elif field.image:
        x = _as_brightness(_as_channels(window, field), settings.invert_image)
    else:
        x = layers.Flatten()(window) if encoder is None else _as_channels(window, field)
    if is_scaled and not settings.robust_scaling:
        x = RunningNormalization(dtype="float32")(x)
    if encoder is None:
        return x
    convolve = Convolver(initial, settings.pad_images)
    x = ENCODERS[encoder](x, convolve) if isinstance(encoder, str) else convolve(x, encoder)
    return layers.Flatten()(x)


def _one_hot(window: Tensor, field: Field) -> Tensor:
    if field.ranges is None:
        return ops.one_hot(window - field.first_category, field.categories)
    owners = [entry for entry, (start, end) in enumerate(field.ranges) for _ in range(start, end)]
    labels = np.concatenate([np.arange(*each, dtype="int32") for each in field.ranges])
    entries = layers.Reshape((window.shape[1], len(field.ranges)))(window)
    return ops.cast(ops.equal(ops.take(entries, np.array(owners, "int32"), 2), labels), "float32")


def _as_channels(window: Tensor, field: Field) -> Tensor:
    """The window's frames become channels."""
    if len(field.shape) == 2:
        return layers.Permute((2, 3, 1))(window)
    x = layers.Permute((3, 4, 1, 2) if field.channels_first else (2, 3, 1, 4))(window)
    return layers.Reshape((*x.shape[1:3], x.shape[3] * x.shape[4]))(x)


def _as_motion(window: Tensor, field: Field, gain: float) -> Tensor:
    """What changed from each frame to the next, magnified, and then the newest frame."""
    frames = ops.cast(window, "int16") if window.dtype == "uint8" else window
    x = _as_channels(ops.concatenate([ops.diff(frames, axis=1), frames[:, -1:]], axis=1), field)
    unit, nb_colours = 1 / 255 if window.dtype == "uint8" else 1.0, x.shape[-1] // window.shape[1]
    scales = [gain * unit] * (x.shape[-1] - nb_colours) + [unit] * nb_colours
    return layers.Rescaling(scales, name=f"{field.name}_frame_differences")(x)


def _as_brightness(x: Tensor, invert: bool) -> Tensor:
    """Bytes become [0, 1]."""
    scale = 1 / 255 if x.dtype == "uint8" else 1.0
    if invert:
        return layers.Rescaling(-scale, offset=1.0)(x)
    return x if scale == 1 else layers.Rescaling(scale)(x)
