"""Where a round of `atari-cpu` spends its CPU time. Run it idle.

TF_ENABLE_ONEDNN_OPTS=1 python benchmarks/atari_profile.py

The whole loop is timed first, and then each part alone.
"""

import time
from collections.abc import Callable
from functools import partial

import keras
import numpy as np
from atari_speed import timed_fit
from keras import ops

from rainbow_keras import AtariEnvs, RainbowAgent, experiments
from rainbow_keras.backend.compiled import Compiled, GradientTape
from rainbow_keras.networks import Tensor

PRESET = experiments.PRESETS["atari-cpu"]
REPEATS = 50


def cpu_ms(function: Callable[[], object]) -> float:
    function()
    start = time.process_time()
    for _ in range(REPEATS):
        function()
    return 1e3 * (time.process_time() - start) / REPEATS


def convolutions_ms(agent: RainbowAgent, windows: np.ndarray) -> float:
    """From the prepared pixels: two passes for the targets, and one with gradients."""
    flatten = next(layer for layer in agent.layers if isinstance(layer, keras.layers.Flatten))
    first = next(layer for layer in agent.layers if isinstance(layer, keras.layers.Conv2D))
    prepare = keras.Model(agent.model.input, first.input)
    pixels = [prepare(each).numpy() for each in windows]
    encoder = keras.Model(first.input, flatten.input)

    def passes(*batches: Tensor) -> Tensor:
        with GradientTape() as tape:
            loss = ops.mean(encoder(batches[0]))
        gradients = tape.gradient(loss, encoder.trainable_variables)
        return sum(ops.ravel(part)[0] for part in (*gradients, *map(encoder, batches[1:])))

    return cpu_ms(partial(Compiled(passes, agent._learner.online.jit_compile), pixels[0], *pixels))


def optimizer_ms(agent: RainbowAgent) -> float:
    variables = agent.model.trainable_variables
    optimizer = agent._learner.optimizer
    assert optimizer is not None, "compile the agent first"

    def descend() -> Tensor:
        optimizer.apply([1e-3 * variable for variable in variables], variables)
        return ops.zeros(())

    return cpu_ms(Compiled(descend, agent._learner.online.jit_compile))


def main() -> None:
    envs = AtariEnvs("breakout", PRESET.nb_envs, **PRESET.game)
    agent, clock, cpu = timed_fit(envs, PRESET.settings)
    learner, size, rng = agent._learner, agent.config.batch_size, np.random.default_rng(0)
    updates, batch = envs.num_envs / agent.train_interval, agent.memory.sample(size)
    update = updates * cpu_ms(lambda: learner.update(batch))
    convolutions = updates * convolutions_ms(agent, batch.windows)
    optimizer = updates * optimizer_ms(agent)
    parts = {
        "Emulation": cpu_ms(lambda: envs.step(rng.integers(4, size=envs.num_envs))),
        "Gathering the batches": updates * cpu_ms(lambda: agent.memory.sample(size)),
        "Convolutions": convolutions,
        "Pixels, dense layers and loss": update - convolutions - optimizer,
        "The optimizer": optimizer,
        "Acting": cpu_ms(lambda: learner.online.step(batch.states[: envs.num_envs], [], True)),
    }
    whole = 1e3 * cpu * envs.num_envs
    parts["Python, new games and the rest"] = whole - sum(parts.values())
    for name, ms in parts.items():
        print(f"{name:32} {ms:6.1f} ms {ms / whole:4.0%}")
    print(f"{1 / clock:,.0f} steps a second, on {cpu / clock:.2f} cores")


if __name__ == "__main__":
    main()
