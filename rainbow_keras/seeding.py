"""Independent random streams from one seed."""

import zlib

import numpy as np


def generator(seed: int | None, purpose: str) -> np.random.Generator:
    """The stream for one purpose. Drawing from it leaves the other purposes' streams alone."""
    # Python's own `hash` of a string differs from one process to the next.
    key = (zlib.crc32(purpose.encode()),)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


def draw_seed(rng: np.random.Generator) -> int:
    """A seed that Keras, Gymnasium and the Atari emulator accept, also with an index added."""
    return int(rng.integers(1, 2**30))
