"""The Nature network's update as a share of this machine's matrix-multiply peak. Run it idle."""

import math
import statistics
import timeit

import numpy as np

from rainbow_keras import RainbowAgent
from rainbow_keras.memory.replay import Batch
from rainbow_keras.transition import Transition

BATCH, SIDE = 32, 2_048
KERNELS = {"XLA": True, "No XLA": False}


def peak_flops() -> float:
    matrix = np.ones((SIDE, SIDE), np.float32)
    return 2 * SIDE**3 / min(timeit.repeat(lambda: matrix @ matrix, number=1, repeat=10))


def update_flops(agent: RainbowAgent) -> int:
    """Two forward passes, the kernels' gradients, and the inputs' for all but the first layer."""
    layers = [layer for layer in agent.layers if hasattr(layer, "kernel")]
    passes = [2 * math.prod(each.kernel.shape + each.output.shape[1:-1]) for each in layers]
    return BATCH * (4 * sum(passes) - passes[0])


def main() -> None:
    peak = peak_flops()
    print(f"Peak, from a float32 product of {SIDE}x{SIDE} matrices: {peak / 1e9:.0f} GFLOP/s")
    windows = np.random.default_rng(0).integers(256, size=(2, BATCH, 4, 84, 84), dtype=np.uint8)
    ones, slots = np.ones(BATCH, np.float32), np.arange(BATCH)
    batch = Batch(windows, Transition(None, None, slots % 4, ones, 0.99 * ones), ones, slots, slots)
    for name, jit_compile in KERNELS.items():
        agent = RainbowAgent(
            input_shape=(84, 84),
            nb_actions=4,
            window_length=4,
            enable_image_layer=True,
            image_encoder="nature",
            dense_units=512,
            learning_rate=1e-4,
            seed=0,
            jit_compile=jit_compile,
        )
        agent.compile()
        names = {"update": agent._learner.update, "batch": batch}
        times = timeit.repeat("update(batch)", number=1, repeat=60, globals=names)
        seconds, flops = statistics.median(times[10:]), update_flops(agent)
        print(
            f"{name}: {flops / 1e9:.2f} GFLOP in {1e3 * seconds:.1f} ms, "
            f"{flops / seconds / peak:.0%} of the peak"
        )


if __name__ == "__main__":
    main()
