"""Time per training step with the Rainbow article's vector settings, against the usual Keras loop.

The usual loop calls `predict` to act, three times more to make targets, and then `train_on_batch`.
It gets a plain list for a memory, so its time is Keras's alone. Run this on an idle machine.
"""

import statistics
import time
from collections.abc import Callable

import numpy as np

from rainbow_keras import PendulumProcessorForDQN, RainbowAgent, make_env
from rainbow_keras.experiments import PRESETS

SETTINGS = PRESETS["pendulum-vector"].settings
REPEATS = 5


def new_agent() -> RainbowAgent:
    return RainbowAgent(**SETTINGS, processor=PendulumProcessorForDQN(), seed=0)


def usual_loop() -> Callable[[int], None]:
    agent = new_agent()
    env = make_env("Pendulum-v1")
    rng = np.random.default_rng(0)
    model = agent.model
    target = agent.target_model
    processor = agent.processor
    model.compile("adam", "huber")
    rows = np.arange(SETTINGS["batch_size"])
    memory = []

    def run(nb_steps: int) -> None:
        observation, _ = env.reset(seed=0)
        for _ in range(nb_steps):
            action = model.predict(observation[None, None], verbose=0).argmax()
            after, reward, *_ = env.step(processor.process_action(action))
            memory.append(([observation], action, processor.process_reward(reward), [after]))
            observation = after

            batch = [memory[i] for i in rng.integers(len(memory), size=len(rows))]
            states, actions, rewards, next_states = map(np.array, zip(*batch, strict=True))
            targets = model.predict(states, len(rows), verbose=0)
            best = model.predict(next_states, len(rows), verbose=0).argmax(axis=1)
            next_q = target.predict(next_states, len(rows), verbose=0)[rows, best]
            targets[rows, actions] = rewards + SETTINGS["gamma"] * next_q
            model.train_on_batch(states, targets)

    return run


def ours(nb_envs: int) -> Callable[[int], None]:
    agent = new_agent()
    env = make_env("Pendulum-v1", nb_envs)
    agent.compile("adam")
    return lambda nb_steps: agent.fit(env, nb_steps, verbose=0)


def main() -> None:
    loops = {
        "predict and train_on_batch": (usual_loop(), 15),
        "ours, 1 env": (ours(1), 3_000),
        "ours, 16 envs": (ours(16), 9_600),
    }
    times: dict[str, list[float]] = {name: [] for name in loops}
    for _ in range(1 + REPEATS):  # in turn, so that all three meet the same conditions
        for name, (run, nb_steps) in loops.items():
            start = time.perf_counter()
            run(nb_steps)
            times[name].append(1e3 * (time.perf_counter() - start) / nb_steps)
    baseline = statistics.median(times["predict and train_on_batch"][1:])
    for name, (_, *timed) in times.items():  # the first round warms up and compiles
        median = statistics.median(timed)
        spread = f"{min(timed):.3f} to {max(timed):.3f}"
        print(f"{name}: {median:.3f} ms a step ({spread}), {baseline / median:.0f} times as fast")


if __name__ == "__main__":
    main()
