"""Refusing a memory that cannot fit, before it starts to fill."""

import os
from pathlib import Path

import psutil

RAM_SHARE = "RAINBOW_KERAS_RAM_SHARE"  # bytes; a sweep sets it for each of its jobs
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def available_bytes() -> int:
    """The RAM that this process may still take."""
    available = psutil.virtual_memory().available
    for limit in _limits_of_this_process():
        available = min(available, limit - psutil.Process().memory_info().rss)
    return max(0, int(available))


def should_compress(plain: int, compressed: int) -> bool:
    """Whether to compress the frames, given the memory's bytes without and with compression."""
    # Past half of the free RAM, too little is left for TensorFlow, the envs and other programs.
    is_ram_short = plain > available_bytes() / 2
    return is_ram_short and compressed < plain / 2


def require_room(capacity: int, needed: int, taken: int = 0) -> None:
    """Refuses a memory that needs more bytes than are available, and names a capacity that fits.

    Args:
        capacity: the memory's capacity.
        needed: the bytes that it takes when it is full.
        taken: those that it has taken already.
    """
    available = available_bytes() + taken
    if needed > available:
        fits = int(capacity * 0.8 * available / needed)  # the rest is for TensorFlow and the env
        other_fix = ", or run fewer --jobs" if RAM_SHARE in os.environ else ""
        raise MemoryError(
            f"A memory of {capacity:,} transitions needs {readable(needed)} when full, and "
            f"{readable(available)} of RAM is available. A capacity (memory_max_size) of "
            f"{fits:,} would fit{other_fix}."
        )


def readable(nb_bytes: float) -> str:
    """A size in MB or GB."""
    return f"{nb_bytes / 1e9:,.1f} GB" if nb_bytes >= 1e9 else f"{nb_bytes / 1e6:,.1f} MB"


def _limits_of_this_process() -> list[int]:
    """The bytes that its container allows, and those that a sweep allows each of its jobs."""
    limits = []
    for path in map(Path, _CONTAINER_LIMITS):
        text = path.read_text().strip() if path.is_file() else ""
        if text.isdigit():  # the file says "max" where there is no limit
            limits.append(int(text))
    if os.environ.get(RAM_SHARE):
        limits.append(int(os.environ[RAM_SHARE]))
    return limits
