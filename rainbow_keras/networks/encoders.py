"""From a window of observations to a flat vector of features."""

from collections.abc import Callable, Sequence

import keras
from keras import layers, ops

from rainbow_keras.networks import Tensor
from rainbow_keras.networks.normalization import RunningNormalization
from rainbow_keras.observations import Field
from rainbow_keras.settings.groups import NetworkSettings

Initializers = Callable[[], keras.initializers.Initializer]  # a newly seeded one at each call
_MOTION_GAIN = 4.0  # a ball is a faint pixel or two, among large things that stand still

_NATURE = [(32, 8, 4), (64, 4, 2), (64, 3, 1)]  # each is (filters, kernel size, stride)
ENCODERS: dict[str, Callable[[Tensor, Initializers], Tensor]] = {
    # DQN's (Mnih et al., 2015), and the Rainbow article's, which pads it
    "nature": lambda image, initial: convolutions(image, _NATURE, initial),
    "nature_same": lambda image, initial: convolutions(image, _NATURE, initial, padded=True),
    # van Hasselt et al., 2019
    "data_efficient": lambda image, initial: convolutions(image, [(32, 5, 5), (64, 5, 5)], initial),
    "small": lambda image, initial: convolutions(image, [(16, 8, 4), (32, 4, 2)], initial),
}


def convolutions(
    x: Tensor, rows: Sequence[Sequence[int]], initial: Initializers, padded: bool = False
) -> Tensor:
    for filters, kernel, stride in rows:
        padding = "same" if padded or min(x.shape[1:3]) < kernel else "valid"
        x = layers.Conv2D(
            filters, kernel, stride, padding, activation="relu", kernel_initializer=initial()
        )(x)
    return x


def input_for(field: Field, window_length: int) -> Tensor:
    is_bytes = field.image and field.dtype == "uint8"
    dtype = "int32" if field.categories else "uint8" if is_bytes else "float32"
    return keras.Input((window_length, *field.shape), dtype=dtype, name=field.name)


def encode(
    window: Tensor, field: Field, settings: NetworkSettings, initial: Initializers
) -> Tensor:
    if field.categories:
        return layers.Flatten()(ops.one_hot(window - field.first_category, field.categories))
    grid_encoder = settings.grid_encoder if field.looks_like_grid else None
    encoder = settings.image_encoder if field.image else grid_encoder
    if field.image and settings.frame_differences:
        x = _as_motion(window, field)
    elif field.image:
        x = _as_brightness(_as_channels(window, field), field, settings.invert_image)
    else:
        x = layers.Flatten()(window) if encoder is None else _as_channels(window, field)
    in_unit_range = field.dtype == "bool" or field.unit_range or window.dtype == "uint8"
    if settings.scale_observations and not in_unit_range:
        x = RunningNormalization(dtype="float32")(x)
    if encoder is None:
        return x
    if isinstance(encoder, str):
        return layers.Flatten()(ENCODERS[encoder](x, initial))
    return layers.Flatten()(convolutions(x, encoder, initial))


def _as_channels(window: Tensor, field: Field) -> Tensor:
    """The window's frames become channels."""
    if len(field.shape) == 2:
        return layers.Permute((2, 3, 1))(window)
    x = layers.Permute((3, 4, 1, 2) if field.channels_first else (2, 3, 1, 4))(window)
    return layers.Reshape((*x.shape[1:3], x.shape[3] * x.shape[4]))(x)


def _as_motion(window: Tensor, field: Field) -> Tensor:
    """What changed from each frame to the next, magnified, and then the newest frame."""
    frames = ops.cast(window, "int16") if field.dtype == "uint8" else window
    x = _as_channels(ops.concatenate([ops.diff(frames, axis=1), frames[:, -1:]], axis=1), field)
    unit, nb_colours = 1 / 255 if field.dtype == "uint8" else 1.0, x.shape[-1] // window.shape[1]
    scales = [_MOTION_GAIN * unit] * (x.shape[-1] - nb_colours) + [unit] * nb_colours
    return layers.Rescaling(scales, name=f"{field.name}_frame_differences")(x)


def _as_brightness(x: Tensor, field: Field, invert: bool) -> Tensor:
    """Bytes become [0, 1]."""
    scale = 1 / 255 if field.dtype == "uint8" else 1.0
    if invert:
        return layers.Rescaling(-scale, offset=1.0)(x)
    return x if scale == 1 else layers.Rescaling(scale)(x)
