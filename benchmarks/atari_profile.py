"""Where a round of `atari-cpu` spends its time. Run it with nothing else running.

Each part is timed alone, in CPU milliseconds, and then the whole loop by the clock.
"""

import argparse
import json
import time
from collections.abc import Callable

import numpy as np

from rainbow_keras import AtariEnvs, RainbowAgent, experiments

PRESET = experiments.PRESETS["atari-cpu"]
WARM_UP, ROUNDS = 6_400, 200


def cpu_ms(function: Callable[[], object], count: int = 60) -> float:
    function()
    start = time.process_time()
    for _ in range(count):
        function()
    return 1e3 * (time.process_time() - start) / count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("changes", nargs="?", type=json.loads, default={}, help="settings, as JSON")
    settings = PRESET.settings | {"nb_steps_warmup": WARM_UP} | parser.parse_args().changes
    envs = AtariEnvs(PRESET.env, PRESET.nb_envs, **PRESET.game)
    space = envs.single_observation_space
    agent = RainbowAgent(observation_space=space, nb_actions=4, seed=0, **settings)
    agent.compile()
    agent.fit(envs, WARM_UP + 10 * envs.num_envs, verbose=0)

    clock, cpu = time.perf_counter(), time.process_time()
    agent.fit(envs, ROUNDS * envs.num_envs, verbose=0)
    clock, cpu = time.perf_counter() - clock, time.process_time() - cpu

    learner, size, rng = agent._learner, settings["batch_size"], np.random.default_rng(0)
    updates, batch = envs.num_envs / settings["train_interval"], agent.memory.sample(size)
    windows = batch.windows[0, : envs.num_envs]
    parts = {
        "emulation": cpu_ms(lambda: envs.step(rng.integers(4, size=envs.num_envs))),
        "gathering batches": updates * cpu_ms(lambda: agent.memory.sample(size)),
        "updates": updates * cpu_ms(lambda: learner.update(batch)),
        "acting": cpu_ms(lambda: learner.online.q_values(windows, explore=True)),
    }
    parts["Python, and the rest"] = 1e3 * cpu / ROUNDS - sum(parts.values())
    for name, ms in parts.items():
        print(f"{name:22} {ms:6.1f} ms")
    print(f"{ROUNDS * envs.num_envs / clock:,.0f} steps a second on {cpu / clock:.2f} cores")


if __name__ == "__main__":
    main()
