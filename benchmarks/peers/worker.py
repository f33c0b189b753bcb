"""What both sides share: the sizes of the work, and a process that times rounds on request."""

import contextlib
import json
import sys
import time
from collections.abc import Callable, Mapping

import numpy as np

Run = Callable[[int], object]  # does this many more steps or cycles

ATARI_WARMUP = 200  # steps
ATARI_CAPACITY = 20_000
CYCLE_BATCH = 64
STATE = np.ones((1, 4), np.float32)


def errors(count: int, size: int = CYCLE_BATCH) -> np.ndarray:
    """Stand-ins for TD errors, spread over several orders of magnitude as real ones are."""
    return np.random.default_rng(count).lognormal(-1, 1.5, (count, size))


def serve(works: Mapping[str, Callable[..., Run]]) -> None:
    """Sets up the work named in the arguments. Each input line is a count; each answer, seconds."""
    name, *arguments = sys.argv[1:]
    answers = sys.stdout
    with contextlib.redirect_stdout(sys.stderr):
        run = works[name](*map(json.loads, arguments))
        for line in sys.stdin:
            start = time.perf_counter()
            run(int(line))
            print(time.perf_counter() - start, file=answers, flush=True)
