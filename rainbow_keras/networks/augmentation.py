"""Random shifts of the images that an update sees, as in DrQ (Kostrikov et al., 2021).

With few steps, the same images are replayed many times, and a network would learn them by heart.
"""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

import keras
from keras import ops

from rainbow_keras.backend.compiled import gather_by_row
from rainbow_keras.networks import Tensor, register
from rainbow_keras.type_aliases import Json

_is_on: ContextVar[bool] = ContextVar("augmentation", default=False)


@contextlib.contextmanager
def augmentation() -> Iterator[None]:
    """Within this context, images are shifted.

    Keras's `training` flag would not do, since it is off for the passes that make the targets.
    """
    token = _is_on.set(True)
    try:
        yield
    finally:
        _is_on.reset(token)


@register
class RandomShift(keras.layers.Layer):
    """Moves each of (batch, height, width, channels) by whole pixels, and repeats its edge.

    Args:
        max_shift: the most pixels that an image moves, along each axis and in either direction.
        **kwargs: those of any Keras layer.
    """

    def __init__(self, max_shift: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.max_shift = max_shift
        self.seed_generator = keras.random.SeedGenerator(0)  # the learner seeds it anew

    def call(self, images: Tensor) -> Tensor:
        if not _is_on.get():
            return images
        shape = (2, ops.shape(images)[0], 1)
        shifts = keras.random.randint(
            shape, -self.max_shift, self.max_shift + 1, seed=self.seed_generator
        )
        images = _shifted(images, shifts[0], axis=1)
        return _shifted(images, shifts[1], axis=2)

    def in_plain_layers(self, images: Tensor) -> Tensor:
        """An export only acts, so it shifts nothing."""
        return images

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        return input_shape

    def get_config(self) -> Json:
        return super().get_config() | {"max_shift": self.max_shift}


def _shifted(images: Tensor, shifts: Tensor, axis: int) -> Tensor:
    size = images.shape[axis]
    sources = ops.clip(ops.arange(size) + shifts, 0, size - 1)
    return gather_by_row(images, sources, axis)
