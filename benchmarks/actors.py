"""What actors are worth. Run `speed`, `solve` and `intake` with nothing else running.

speed: steps a second on a CartPole whose step waits 10 ms.
solve: seconds, start-up included, until the learner's weights score 475 on it.
acrobot: test scores with four actors.
ram: resident memory over 1,000,000 steps, with actors that outrun the learner.
intake: steps a second that a learner can take in, and the bytes that a step costs to send.
"""

import argparse
import csv
import pickle
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

import gymnasium as gym
import psutil
from resident import data_bytes
from rl.callbacks import Callback

from rainbow_keras import RainbowAgent, experiments
from rainbow_keras.acting.env_loop import EpisodeOptions
from rainbow_keras.apex.rollouts import RolloutWriter
from rainbow_keras.apex.worker import Job, RolloutWorker
from rainbow_keras.envs.processors import NO_PROCESSOR
from rainbow_keras.experiments.recipe import Recipe
from rainbow_keras.experiments.running.building import new_agent, new_env

SOLVED, TEST_EPISODES, TEST_INTERVAL = 475, 20, 1_000


class Slow(gym.Wrapper):
    def step(self, action: int) -> Any:
        time.sleep(0.01)
        return super().step(action)


class Every(Callback):
    """Keeps the step, the time and what `look` gives for the agent, at intervals."""

    def __init__(self, interval: int, look: Any = lambda agent: None) -> None:
        super().__init__()
        self.interval, self.look, self.began = interval, look, time.perf_counter()
        self.seen: list[tuple[int, float, Any]] = []

    def on_step_end(self, step: int, logs: Any = None) -> None:
        if (step + 1) % self.interval == 0:
            self.seen.append((step + 1, time.perf_counter() - self.began, self.look(self.model)))


def train(watcher: Callback, **changes: Any) -> tuple[dict[str, Any], list[dict[str, str]]]:
    with tempfile.TemporaryDirectory() as out:
        summary = experiments.train("rainbow", out, callbacks=[watcher], verbose=0, **changes)
        return summary, list(csv.DictReader(Path(out, "actors.csv").read_text().splitlines()))


def slow_cartpole(watcher: Callback, actors: int, steps: int, seed: int) -> None:
    make = lambda: Slow(gym.make("CartPole-v1"))  # noqa: E731
    train(watcher, env=make, actors=actors, steps=steps, seed=seed, test_episodes=0)


def speed(seeds: list[int]) -> None:
    """Over the second half of a run, by when all actors have started and the learner learns."""
    for actors, steps in ((1, 6_000), (8, 40_000)):
        slow_cartpole(watcher := Every(steps // 2), actors, steps, seeds[0])
        seconds = watcher.seen[1][1] - watcher.seen[0][1]
        print(f"{actors} actors: {steps / 2 / seconds:.1f} steps a second", flush=True)


def solve(seeds: list[int]) -> None:
    """The clock stands still during the tests, which play a CartPole that does not wait."""
    env = gym.make_vec("CartPole-v1", TEST_EPISODES, vectorization_mode="sync")

    def test(agent: RainbowAgent) -> float:
        began = time.perf_counter()
        history = agent.test(env, TEST_EPISODES, visualize=False, verbose=0, seed=1_000).history
        score = statistics.fmean(history["episode_score"])
        agent.stop_training = score >= SOLVED
        watcher.began += time.perf_counter() - began
        return score

    for seed in seeds:
        for actors in (1, 8):
            slow_cartpole(watcher := Every(TEST_INTERVAL, test), actors, 50_000, seed)
            (_, early, _), (step, seconds, score) = watcher.seen[0], watcher.seen[-1]
            times = f"{seconds:.0f} s; step {TEST_INTERVAL:,} after {early:.0f} s"
            print(f"seed {seed}, {actors} actors: {score} at step {step:,}, {times}", flush=True)


def acrobot(seeds: list[int]) -> None:
    for seed in seeds:
        summary, _ = train(Callback(), env="Acrobot-v1", actors=4, steps=150_000, seed=seed)
        print(f"seed {seed}: {summary['test']['mean']:.1f}", flush=True)


def ram(seeds: list[int]) -> None:
    def megabytes(agent: RainbowAgent) -> list[int]:
        others = sum(data_bytes(each.pid) for each in psutil.Process().children(recursive=True))
        return [data_bytes() // 10**6, others // 10**6]

    watcher, changes = Every(100_000, megabytes), {"steps": 1_000_000, "test_episodes": 0}
    _, readings = train(watcher, env="CartPole-v1", actors=2, seed=seeds[0], **changes)
    for step, _, (learner, others) in watcher.seen:
        print(f"step {step:,}: the learner {learner} MB, the actors and Ray {others} MB")
    waits = statistics.fmean(float(row["actors_wait"]) for row in readings)
    print(f"The actors waited {waits:.0%} of their time.")


def intake(seeds: list[int]) -> None:
    """One process plays each side in turn, so neither slows the other. Ray's part is left out."""
    for preset, changes, nb_steps in (
        ("rainbow", {"env": "CartPole-v1"}, 20_000),
        ("breakout-full", {}, 10_000),
        ("breakout-rainbow", {"memory_max_size": 50_000}, 3_000),
    ):
        recipe = Recipe.make(preset, changes | {"seed": seeds[0], "nb_steps_warmup": 0})
        print(preset, both_sides(recipe, nb_steps), flush=True)


def both_sides(recipe: Recipe, nb_steps: int) -> dict[str, int]:
    with new_env(recipe, {}) as env:
        trainer = new_agent(recipe, {}, env)._trainer
    open_env = lambda: new_env(recipe, {}, recipe.nb_envs)  # noqa: E731
    parts = trainer.config, trainer.actor.codec, NO_PROCESSOR, EpisodeOptions()
    worker = RolloutWorker(Job(open_env, lambda: None, *parts), recipe.seed)
    writer = RolloutWriter(trainer.writers.open)
    trainer.budget.extend(0, nb_steps, 0)
    trainer.expect_envs(16)
    rows = []
    while trainer.step < nb_steps:
        cpu_began = time.process_time()
        sent = pickle.dumps(worker.collect(0.1, None, False))
        playing, began = time.process_time() - cpu_began, time.perf_counter()
        rollout = pickle.loads(sent)
        if rollout.errors is not None:
            trainer.memory.expect(rollout.errors)
        writer.write(rollout)
        storing = time.perf_counter() - began
        for _ in rollout.episode_logs:
            trainer.count_step()
            trainer.learn_when_due()
        rows.append(
            (len(rollout.episode_logs), len(sent), playing, storing, time.perf_counter() - began)
        )
    worker.close()
    steps, size, *seconds = map(sum, zip(*rows[len(rows) // 4 :], strict=True))  # once compiled
    names = ("played per CPU second", "stored per second", "stored and learned per second")
    rates = {name: round(steps / each) for name, each in zip(names, seconds, strict=True)}
    return {"bytes a step": round(size / steps)} | rates


def main() -> None:
    parts = {part.__name__: part for part in (speed, solve, acrobot, ram, intake)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=parts)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    options = parser.parse_args()
    parts[options.part](options.seeds)


if __name__ == "__main__":
    main()
