"""Many decisions a step: ordering several products, beside a tuned base-stock policy."""

import argparse
import statistics
from collections.abc import Callable
from pathlib import Path

import gymnasium as gym
import numpy as np
from matplotlib.figure import Figure

from rainbow_keras import RainbowAgent, experiments

DAYS = 50
LEAD_TIME = 2  # days from an order to its arrival
MOST_ORDERED = 5  # of one product in a day
HOLDING_COST = 1.0  # of keeping one item for a night
LOST_SALE_COST = 4.0  # of turning one customer away
TUNING_SEEDS = range(200)
TEST_SEEDS = range(1_000, 1_100)

Policy = Callable[[np.ndarray], np.ndarray]


class Inventory(gym.Env):
    """A row of the observation is a product: its stock, and then the orders on their way."""

    def __init__(self, nb_products: int = 6, lorry_cost: float = 0.0) -> None:
        self.demands = np.linspace(1.5, 3.0, nb_products)  # each product's daily mean
        self.lorry_cost = lorry_cost  # of a day on which anything is ordered
        self.observation_space = gym.spaces.Box(0, np.inf, (nb_products, LEAD_TIME))
        self.action_space = gym.spaces.MultiDiscrete([MOST_ORDERED + 1] * nb_products)

    def reset(
        self, *, seed: int | None = None, options: dict | None = None
    ) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self.day = 0
        self.goods = np.full((len(self.demands), LEAD_TIME), 2, np.float32)
        return self.goods, {}

    def step(self, orders: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict]:
        stock = self.goods[:, 0]
        demand = self.np_random.poisson(self.demands)
        unsold = np.maximum(stock - demand, 0)
        lost_sales = np.maximum(demand - stock, 0)
        self.costs = HOLDING_COST * unsold + LOST_SALE_COST * lost_sales
        cost = self.costs.sum()
        if orders.any():
            cost += self.lorry_cost

        # Every order comes a day nearer, and the nearest joins what was not sold.
        self.goods = np.column_stack([self.goods[:, 1:], orders]).astype(np.float32)
        self.goods[:, 0] += unsold
        self.day += 1
        # The shop goes on after the last day, so that is a truncation.
        return self.goods, -float(cost), False, self.day == DAYS, {}


gym.register("Inventory-v0", f"{__name__}:Inventory")


def base_stock(levels: int | np.ndarray) -> Policy:
    """Orders what is missing from a level, counting the goods that are on their way."""

    def order(goods: np.ndarray) -> np.ndarray:
        missing = levels - goods.sum(axis=1)
        return np.clip(missing, 0, MOST_ORDERED).astype(int)

    return order


def costs_of(policy: Policy, env: Inventory, seeds: range) -> tuple[float, np.ndarray]:
    """An episode's mean cost, and each product's part of it."""
    total = 0.0
    by_product = np.zeros(len(env.demands))
    for seed in seeds:
        goods, _ = env.reset(seed=seed)
        for _ in range(DAYS):
            goods, reward, *_ = env.step(policy(goods))
            total -= reward
            by_product += env.costs
    return total / len(seeds), by_product / len(seeds)


def tuned_base_stock(env: Inventory) -> Policy:
    """Tries the levels 0 to 14, and gives each product its cheapest."""
    costs_by_level = []
    for level in range(15):
        _, by_product = costs_of(base_stock(level), env, TUNING_SEEDS)
        costs_by_level.append(by_product)
    return base_stock(np.argmin(costs_by_level, axis=0))


def plot(log: dict[str, list[float]], costs: dict[str, float], title: str, path: Path) -> None:
    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots()
    axes.plot(log["nb_steps"], np.negative(log["episode_score"]), alpha=0.4, label="training")
    for (name, cost), colour in zip(costs.items(), ("C0", "k"), strict=True):
        axes.axhline(cost, color=colour, linestyle="--", label=f"{name}, tested: {cost:,.0f}")
    ylabel = f"cost of {DAYS} days (the env's score, negated)"
    axes.set(title=title, xlabel="step", ylabel=ylabel, yscale="log")
    axes.legend()
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--products", type=int, default=6)
    parser.add_argument("--lorry-cost", type=float, default=0.0)
    parser.add_argument("--steps", type=int, default=150_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("runs/inventory.png"),
        help="the plot; the run folder has the same name, without the ending",
    )
    options = experiments.parse_script_arguments(parser)  # adds --compare and --overwrite
    folder = options.out.with_suffix("")

    shop = {"nb_products": options.products, "lorry_cost": options.lorry_cost}
    env = Inventory(**shop)
    agent = RainbowAgent.for_env(env, seed=options.seed)  # a branch of the head for each product
    with experiments.record_run(
        agent,
        folder,
        "rainbow",
        env="examples.inventory:Inventory-v0",
        env_arguments=shop,
        steps=options.steps,
        overwrite=options.overwrite,
    ) as run:
        history = agent.fit(env, options.steps, callbacks=run.callbacks)

    test = agent.test(env, len(TEST_SEEDS), visualize=False, verbose=0, seed=TEST_SEEDS[0])
    run.save_test(test, seed=TEST_SEEDS[0])
    ours = -statistics.fmean(test.history["episode_score"])
    rival, _ = costs_of(tuned_base_stock(env), env, TEST_SEEDS)
    print(f"Cost: {ours:.1f}, against base-stock's {rival:.1f} ({ours / rival - 1:+.1%}).")

    title = f"{options.products} products, seed {options.seed}"
    plot(history.history, {"the agent": ours, "base-stock": rival}, title, options.out)
    curves = folder / "reward.png"
    experiments.plot(folder, curves, **options.plotting)
    print(f"The plot is {options.out}. The env's score is minus the cost; see {curves}")
    print(f"To score it again, from the checkout's top: rainbow-keras evaluate {folder} --trust")


if __name__ == "__main__":
    main()
