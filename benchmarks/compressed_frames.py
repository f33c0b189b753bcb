"""What compressing Breakout's 84x84 frames saves in RAM and on disk, and costs in speed.

The frames are those of random play. It needs Linux.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
from resident import data_bytes

from rainbow_keras import AtariEnvs, PERProportionalMemory, RainbowAgent
from rainbow_keras.experiments import PRESETS
from rainbow_keras.formats import archive
from rainbow_keras.memory.n_step import NStepWriter
from rainbow_keras.transition import Transition
from rainbow_keras.type_aliases import Settings

NB_ENVS = 8
ROUNDS = 7
STEPS = 800


def size(capacity: int) -> None:
    games = AtariEnvs("breakout", NB_ENVS)
    memory = PERProportionalMemory(capacity)
    memory.compress_frames = True
    frames, _ = games.reset(seed=0)
    rng = np.random.default_rng(0)
    before = data_bytes()
    writers = [NStepWriter(memory, 4, 3, frame) for frame in frames]
    while len(memory) < capacity:
        frames, _, terminated, truncated, _ = games.step(rng.integers(4, size=NB_ENVS))
        for writer, frame in zip(writers, frames, strict=True):
            writer.append(Transition(None, frame, 0, 0.0, 0.99))
        over = terminated | truncated
        if over.any():
            frames = games.reset(options={"reset_mask": over})[0]
            for index in np.flatnonzero(over):
                writers[index].close()
                writers[index] = NStepWriter(memory, 4, 3, frames[index])
    resident = data_bytes() - before
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "memory")
        archive.write(path, memory.get_state())
        saved = path.stat().st_size
    print(f"Bytes a transition: {resident / capacity:.0f} resident, {saved / capacity:.0f} saved")


def speed() -> None:
    settings: Settings = dict(PRESETS["breakout-rainbow"].settings)
    settings |= {"nb_steps_warmup": 2_000, "seed": 0}
    settings |= {"input_shape": (84, 84), "nb_actions": 4}
    games = AtariEnvs("breakout", NB_ENVS)
    agents = [RainbowAgent(**settings, compress_frames=on) for on in (False, True)]
    for agent in agents:
        agent.compile()
        agent.fit(games, 2_200, verbose=0)

    def seconds(agent: RainbowAgent) -> float:
        start = time.perf_counter()
        agent.fit(games, STEPS, verbose=0)
        return time.perf_counter() - start

    ratios = [seconds(agents[0]) / seconds(agents[1]) for _ in range(ROUNDS)]
    spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
    print(f"breakout-rainbow, compressed: {statistics.median(ratios):.2f} ({spread}) times as fast")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["size", "speed"])
    parser.add_argument("--capacity", type=int, default=1_000_000)
    options = parser.parse_args()
    if options.measure == "size":
        size(options.capacity)
    else:
        speed()
