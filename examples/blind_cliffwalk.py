"""Blind Cliffwalk (Schaul et al., 2016): why priorities matter when rewards are rare.

Of n states in a row, each has a right action, and a wrong one that ends the episode. Only the last
right action pays. The memory holds every possible episode, so the one reward hides among
2^(n+1) - 2 transitions. A table learns from them, one at a time. This needs no TensorFlow.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from rainbow_keras.memory import (
    PERGreedyMemory,
    PERProportionalMemory,
    PERRankBaseMemory,
    ReplayMemory,
)

STEP_SIZE = 0.25
TOLERANCE = 1e-3  # of the mean squared error
MOST_UPDATES = 10**7

# An exponent of 1 is the paper's plain form: in proportion to the error, and to 1/rank.
MEMORIES: dict[str, Callable[[int], ReplayMemory]] = {
    "uniform": ReplayMemory,
    "greedy": PERGreedyMemory,
    "proportional": lambda size: PERProportionalMemory(size, alpha=1.0, enable_is=False),
    "rank": lambda size: PERRankBaseMemory(size, alpha=1.0, enable_is=False),
}


def transitions(n: int) -> list[tuple[int, int, float, int, float]]:
    """(state, action, reward, next state, discount) along all 2^n sequences of actions."""
    rows = []
    for state in range(n):
        right = state % 2  # the right action alternates, so that it cannot be guessed
        wrong = 1 - right
        if state == n - 1:
            right_move = (state, right, 1.0, 0, 0.0)
        else:
            right_move = (state, right, 0.0, state + 1, 1 - 1 / n)
        wrong_move = (state, wrong, 0.0, 0, 0.0)
        # Each sequence of the later actions repeats both moves.
        rows += [right_move, wrong_move] * 2 ** (n - 1 - state)
    return rows


def true_values(n: int) -> np.ndarray:
    """The Q-table: 0 for a wrong action, and the discounted reward for a right one."""
    states = np.arange(n)
    values = np.zeros((n, 2))
    values[states, states % 2] = (1 - 1 / n) ** (n - 1 - states)
    return values


def updates_needed(n: int, name: str, seed: int) -> int:
    """Updates until the table's mean squared error is within the tolerance."""
    rng = np.random.default_rng(seed)
    rows = transitions(n)
    rows = [rows[index] for index in rng.permutation(len(rows))]
    memory = MEMORIES[name](len(rows))
    memory.rng = rng
    for state, action, reward, next_state, discount in rows:
        memory.add([state], action, reward, [next_state], discount)

    # For one number at a time, lists are quicker than arrays.
    start = rng.normal(0, 0.1, (n, 2))
    q = start.tolist()
    truth = true_values(n).tolist()
    squared_error = np.sum((start - truth) ** 2)
    # Uniform draws ignore the errors, so many can be taken at once.
    batch_size = 1_000 if name == "uniform" else 1
    nb_updates = 0
    while nb_updates < MOST_UPDATES:
        batch = memory.sample(batch_size)
        td_errors = []
        for slot in batch.slots.tolist():
            state, action, reward, next_state, discount = rows[slot]
            td_error = reward + discount * max(q[next_state]) - q[state][action]
            td_errors.append(td_error)
            miss = q[state][action] - truth[state][action]
            change = STEP_SIZE * td_error
            q[state][action] += change
            squared_error += (miss + change) ** 2 - miss**2  # only this entry has changed
            nb_updates += 1
            if squared_error < TOLERANCE * start.size:
                return nb_updates
        memory.update(batch, td_errors)
    raise RuntimeError(f"{name} did not converge on {n} states in {MOST_UPDATES:,} updates.")


def draw(sizes: list[int], results: dict[str, np.ndarray], path: Path) -> None:
    figure = Figure(figsize=(7, 4.5), layout="constrained")
    axes = figure.subplots()
    x = [2 ** (n + 1) - 2 for n in sizes]
    for name, colour in zip(results, ("0.2", "#009E73", "#0072B2", "#D55E00"), strict=True):
        updates = results[name]
        axes.plot(x, np.median(updates, axis=1), "o-", color=colour, label=name)
        axes.fill_between(
            x, updates.min(axis=1), updates.max(axis=1), color=colour, alpha=0.15, lw=0
        )
    axes.set(xscale="log", yscale="log", ylabel="updates to convergence")
    axes.set_xticks(x, [f"{size:,}\nn = {n}" for size, n in zip(x, sizes, strict=True)])
    axes.tick_params(axis="x", which="minor", bottom=False)
    axes.set_xlabel("transitions in the memory")
    axes.set_title(f"Blind Cliffwalk: median and range of seeds 0 to {updates.shape[1] - 1}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend()
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[2, 4, 6, 8, 10], metavar="N")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--out", type=Path, default=Path("runs/blind_cliffwalk"))
    options = parser.parse_args()
    sizes = sorted(options.sizes)
    if sizes[0] < 2 or sizes[-1] > 16 or options.seeds < 1:
        parser.error("--sizes must be from 2 to 16, and --seeds at least 1")

    print(f"{'Median updates':<14}", *(f"{f'n = {n}':>9}" for n in sizes))
    results = {}
    for name in MEMORIES:
        runs = [[updates_needed(n, name, seed) for seed in range(options.seeds)] for n in sizes]
        results[name] = np.array(runs)
        print(f"{name:<14}", *(f"{median:>9,.0f}" for median in np.median(runs, axis=1)))
    options.out.mkdir(parents=True, exist_ok=True)
    draw(sizes, results, options.out / "cliffwalk.png")
    print(f"The plot is {options.out / 'cliffwalk.png'}")


if __name__ == "__main__":
    main()
