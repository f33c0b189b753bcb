"""From a window of observations to a flat vector of features."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import keras
import numpy as np
from keras import layers, ops

from rainbow_keras.networks import Tensor
from rainbow_keras.networks.augmentation import RandomShift
from rainbow_keras.networks.background import BackgroundRemoval
from rainbow_keras.networks.impala import NewInitializer, impala
from rainbow_keras.networks.normalization import RunningNormalization
from rainbow_keras.networks.standardization import Standardization
from rainbow_keras.observations import Field
from rainbow_keras.settings.groups import NetworkSettings

# Frame differences are multiplied by this, as a moving ball may be only a faint pixel or two.
_DIFFERENCE_GAIN = 4.0


class ConvStack(NamedTuple):
    """Applies convolutions one after the other.

    Args:
        new_initializer: gives each convolution the initializer of its kernel.
        pad: whether to add zeros where a stride would leave the last rows or columns unread.
    """

    new_initializer: NewInitializer
    pad: bool

    def __call__(
        self, x: Tensor, rows: Sequence[Sequence[int]], same: bool = False, activation: str = "relu"
    ) -> Tensor:
        """Each row is (filters, kernel size, stride). `same` asks for Keras's "same" padding."""
        for filters, kernel_size, stride in rows:
            sides = x.shape[1:3]
            padding = "same" if same or min(sides) < kernel_size else "valid"
            missing = [(kernel_size - side) % stride for side in sides]  # for one more stride
            if self.pad and padding == "valid" and any(missing):
                x = layers.ZeroPadding2D([(0, count) for count in missing])(x)
            convolution = layers.Conv2D(
                filters,
                kernel_size,
                stride,
                padding,
                activation=activation,
                kernel_initializer=self.new_initializer(),
            )
            x = convolution(x)
        return x


_NATURE = [(32, 8, 4), (64, 4, 2), (64, 3, 1)]
_COMPACT = [(16, 6, 3), (32, 3, 2), (32, 3, 1)]
ENCODERS: dict[str, Callable[[Tensor, ConvStack], Tensor]] = {
    # DQN's (Mnih et al., 2015), and the Rainbow article's, which pads it
    "nature": lambda image, convolve: convolve(image, _NATURE),
    "nature_same": lambda image, convolve: convolve(image, _NATURE, same=True),
    # van Hasselt et al., 2019
    "data_efficient": lambda image, convolve: convolve(image, [(32, 5, 5), (64, 5, 5)]),
    "small": lambda image, convolve: convolve(image, [(16, 8, 4), (32, 4, 2)]),
    # A ReLU that is always off stops learning, and a leaky one does not. Here each filter counts.
    "compact": lambda image, convolve: convolve(image, _COMPACT, activation="leaky_relu"),
    "impala": lambda image, convolve: impala(image, convolve.new_initializer),
}


def input_for(field: Field, settings: NetworkSettings) -> Tensor:
    """The network's input for a window of one field."""
    # A field with a `kind` may hold bytes that do not span 0 to 255. Where observations are
    # standardised, those are treated like any other numbers.
    is_standardized = field.kind is not None and settings.scale_observations
    if field.categories:
        dtype = "int32"
    elif field.image and field.dtype == "uint8" and not is_standardized:
        dtype = "uint8"
    else:
        dtype = "float32"
    return keras.Input((settings.window_length, *field.shape), dtype=dtype, name=field.name)


def encode(
    window: Tensor, field: Field, settings: NetworkSettings, new_initializer: NewInitializer
) -> Tensor:
    """The features of one field, from (batch, window_length, *frame) to (batch, features)."""
    if field.categories:
        return layers.Flatten()(_one_hot(window, field))
    if field.image:
        encoder = settings.image_encoder
    elif field.looks_like_grid and settings.grid_encoder is not None:
        encoder = settings.grid_encoder
    else:
        return _preprocess(window, field, settings, for_convolutions=False)

    x = _preprocess(window, field, settings, for_convolutions=True)
    if field.image and settings.random_shift:
        x = RandomShift(settings.random_shift)(x)
    convolve = ConvStack(new_initializer, settings.pad_images)
    x = ENCODERS[encoder](x, convolve) if isinstance(encoder, str) else convolve(x, encoder)
    return layers.Flatten()(x)


def _preprocess(
    window: Tensor, field: Field, settings: NetworkSettings, for_convolutions: bool
) -> Tensor:
    """Scales a window, and lays it out flat or as (height, width, channels)."""
    spatial_axes = (1, 2) if field.channels_first else (0, 1)  # of one frame
    removes_background = field.image and settings.remove_background
    is_in_unit_range = field.dtype == "bool" or field.unit_range or window.dtype == "uint8"
    is_standardized = settings.scale_observations and not (is_in_unit_range or removes_background)

    if removes_background:
        window = BackgroundRemoval(spatial_axes)(window)
    if is_standardized and settings.robust_scaling:
        window = Standardization(spatial_axes if for_convolutions else ())(window)

    if field.image and settings.frame_differences:
        gain = 1.0 if removes_background else _DIFFERENCE_GAIN
        x = _frame_differences(window, field, gain)
    elif field.image:
        x = _rescale_pixels(_frames_as_channels(window, field), settings.invert_image)
    elif for_convolutions:
        x = _frames_as_channels(window, field)
    else:
        x = layers.Flatten()(window)

    if is_standardized and not settings.robust_scaling:
        x = RunningNormalization(dtype="float32")(x)
    return x


def _one_hot(window: Tensor, field: Field) -> Tensor:
    if field.ranges is None:
        return ops.one_hot(window - field.first_category, field.categories)
    # The entries have ranges of their own. There is an output for each label of each entry, and it
    # is 1 where that entry holds that label.
    entry_of_output = []
    label_of_output = []
    for entry, (start, stop) in enumerate(field.ranges):
        for label in range(start, stop):
            entry_of_output.append(entry)
            label_of_output.append(label)
    entries = layers.Reshape((window.shape[1], len(field.ranges)))(window)
    held_labels = ops.take(entries, np.array(entry_of_output, "int32"), axis=2)
    return ops.cast(ops.equal(held_labels, np.array(label_of_output, "int32")), "float32")


def _frames_as_channels(window: Tensor, field: Field) -> Tensor:
    """From (batch, window_length, *frame) to (batch, height, width, window_length * channels)."""
    if len(field.shape) == 2:
        return layers.Permute((2, 3, 1))(window)
    x = layers.Permute((3, 4, 1, 2) if field.channels_first else (2, 3, 1, 4))(window)
    _, height, width, window_length, nb_channels = x.shape
    return layers.Reshape((height, width, window_length * nb_channels))(x)


def _frame_differences(window: Tensor, field: Field, gain: float) -> Tensor:
    """As channels: the change from each frame to the next times `gain`, then the newest frame."""
    window_length = window.shape[1]
    scale = 1.0
    if window.dtype == "uint8":
        window = ops.cast(window, "int16")  # a difference of bytes may be negative
        scale = 1 / 255
    frames = ops.concatenate([ops.diff(window, axis=1), window[:, -1:]], axis=1)
    x = _frames_as_channels(frames, field)
    channels_per_frame = x.shape[-1] // window_length
    scale_by_frame = [gain * scale] * (window_length - 1) + [scale]
    scale_by_channel = np.repeat(scale_by_frame, channels_per_frame).tolist()
    # TensorFlow refuses other characters in the name of a layer that runs. None lets Keras name it.
    is_valid_name = re.fullmatch(r"[A-Za-z0-9.][A-Za-z0-9_.-]*", field.name)
    name = f"{field.name}_frame_differences" if is_valid_name else None
    return layers.Rescaling(scale_by_channel, name=name)(x)


def _rescale_pixels(x: Tensor, invert: bool) -> Tensor:
    """Brings bytes into the range from 0 to 1. With `invert`, white becomes 0 and black 1."""
    scale = 1 / 255 if x.dtype == "uint8" else 1.0
    if invert:
        return layers.Rescaling(-scale, offset=1.0)(x)
    return x if scale == 1 else layers.Rescaling(scale)(x)
