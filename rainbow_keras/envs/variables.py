"""Environment variables that hold for a moment, and leave the process as it was."""

import contextlib
import os
from collections.abc import Iterator


@contextlib.contextmanager
def variables(changes: dict[str, str]) -> Iterator[None]:
    """Sets these environment variables for the length of a `with` block."""
    before = {name: os.environ[name] for name in changes if name in os.environ}
    os.environ.update(changes)
    try:
        yield
    finally:
        for name in changes:
            del os.environ[name]
        os.environ.update(before)
