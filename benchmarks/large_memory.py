"""RAM for a million 84x84 transitions: in each memory, and while one is saved and loaded.

It needs Linux, and 8 GB of RAM and of disk.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable

import numpy as np

from rainbow_keras import RainbowAgent
from rainbow_keras.memory.n_step import NStepWriter
from rainbow_keras.transition import Transition

SIZE = 1_000_000
EPISODE = 500  # steps


def peak() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def fill(memory_type: str) -> RainbowAgent:
    agent = RainbowAgent(
        input_shape=(84, 84),
        enable_image_layer=True,
        nb_actions=4,
        window_length=4,
        memory_type=memory_type,
        memory_max_size=SIZE,
        compress_frames=False,
    )
    empty = peak()
    frame = np.ones((84, 84), np.uint8)
    for _ in range(SIZE // EPISODE):
        writer = NStepWriter(agent.memory, 4, 3, frame)
        for _ in range(EPISODE):
            writer.append(Transition(None, frame, 0, 0.0, 0.99))
        writer.close()
    print(
        f"{memory_type}: peak {peak() / 1e9:.2f} GB, {(peak() - empty) / SIZE:.0f} B a transition"
    )
    return agent


def save(path: str) -> None:
    agent = fill("per_proportional")
    start = time.perf_counter()
    agent.save(path)
    print(f"Saved in {time.perf_counter() - start:.0f} s: peak {peak() / 1e9:.2f} GB")


def load(path: str) -> None:
    start = time.perf_counter()
    size = len(RainbowAgent.load(path).memory)
    print(f"Loaded {size:,} in {time.perf_counter() - start:.0f} s: peak {peak() / 1e9:.2f} GB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--phase", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.phase:
        name, argument = options.phase
        functions: dict[str, Callable] = {"fill": fill, "save": save, "load": load}
        functions[name](argument)
    else:
        with tempfile.TemporaryDirectory() as folder:
            phases = [("fill", name) for name in ("replay", "per_greedy", "per_rankbase")]
            phases += [(name, f"{folder}/agent.rainbow") for name in ("save", "load")]
            for phase in phases:  # a process each, since a peak never goes down
                subprocess.run([sys.executable, __file__, "--phase", *phase], check=True)
