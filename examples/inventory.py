"""Many decisions a step: ordering several products, beside a tuned base-stock policy."""

import argparse
import statistics
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from matplotlib.figure import Figure

from rainbow_keras import RainbowAgent

DAYS, LEAD_TIME, MOST_ORDERED = 50, 2, 5
HOLDING_COST, LOST_SALE_COST = 1.0, 4.0  # of one item: for a night, and for a customer turned away
TUNING_SEEDS, TEST_SEEDS = range(200), range(1_000, 1_100)

Policy = Callable[[np.ndarray], np.ndarray]


class Inventory(gym.Env):
    """A row of the observation is a product: its stock, and then the orders on their way."""

    def __init__(self, nb_products: int = 6, lorry_cost: float = 0.0) -> None:
        self.demands = np.linspace(1.5, 3.0, nb_products)  # each product's daily mean
        self.lorry_cost = lorry_cost  # of a day on which anything is ordered
        self.observation_space = gym.spaces.Box(0, np.inf, (nb_products, LEAD_TIME))
        self.action_space = gym.spaces.MultiDiscrete([MOST_ORDERED + 1] * nb_products)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self.day, self.goods = 0, np.full((len(self.demands), LEAD_TIME), 2, np.float32)
        return self.goods, {}

    def step(self, orders: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict]:
        left = self.goods[:, 0] - self.np_random.poisson(self.demands)
        self.costs = HOLDING_COST * np.maximum(left, 0) + LOST_SALE_COST * np.maximum(-left, 0)
        self.goods = np.column_stack([self.goods[:, 1:], orders]).astype(np.float32)
        self.goods[:, 0] += np.maximum(left, 0)
        self.day += 1
        cost = self.costs.sum() + self.lorry_cost * orders.any()
        # The shop goes on after the last day, so that is a truncation.
        return self.goods, -float(cost), False, self.day == DAYS, {}


def base_stock(levels: Any) -> Policy:
    """Orders what is missing from a level, counting the goods that are on their way."""
    return lambda goods: np.clip(levels - goods.sum(axis=1), 0, MOST_ORDERED).astype(int)


def costs_of(policy: Policy, env: Inventory, seeds: range) -> tuple[float, np.ndarray]:
    """An episode's mean cost, and each product's part of it."""
    total, by_product = 0.0, np.zeros(len(env.demands))
    for seed in seeds:
        goods, _ = env.reset(seed=seed)
        for _ in range(DAYS):
            goods, reward, *_ = env.step(policy(goods))
            total, by_product = total - reward, by_product + env.costs
    return total / len(seeds), by_product / len(seeds)


def tuned_base_stock(env: Inventory) -> Policy:
    by_level = [costs_of(base_stock(level), env, TUNING_SEEDS)[1] for level in range(15)]
    return base_stock(np.argmin(by_level, axis=0))


def plot(log: dict[str, list[float]], costs: dict[str, float], title: str, path: Path) -> None:
    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots()
    axes.plot(log["nb_steps"], np.negative(log["episode_score"]), alpha=0.4, label="training")
    for (name, cost), colour in zip(costs.items(), ("C0", "k"), strict=True):
        axes.axhline(cost, color=colour, linestyle="--", label=f"{name}, tested: {cost:,.0f}")
    axes.set(title=title, xlabel="step", ylabel=f"cost of {DAYS} days", yscale="log")
    axes.legend()
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--products", type=int, default=6)
    parser.add_argument("--lorry-cost", type=float, default=0.0)
    parser.add_argument("--steps", type=int, default=150_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path("runs/inventory.png"))
    options = parser.parse_args()

    env = Inventory(options.products, options.lorry_cost)
    agent = RainbowAgent.for_env(env, seed=options.seed)  # a branch of the head for each product
    log = agent.fit(env, options.steps).history

    test = agent.test(env, len(TEST_SEEDS), visualize=False, verbose=0, seed=TEST_SEEDS[0])
    ours = -statistics.fmean(test.history["episode_score"])
    rival, _ = costs_of(tuned_base_stock(env), env, TEST_SEEDS)
    title = f"{options.products} products, seed {options.seed}"
    plot(log, {"the agent": ours, "base-stock": rival}, title, options.out)
    print(f"Cost: {ours:.1f}, against base-stock's {rival:.1f} ({ours / rival - 1:+.1%}).")
    print(f"The plot is {options.out}")


if __name__ == "__main__":
    main()
