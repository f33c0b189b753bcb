"""The Rainbow article's three laws for turning a rank into a chance, and its `rank_sum`."""

import argparse
from pathlib import Path

import numpy as np

from rainbow_keras.figures import drawing
from rainbow_keras.memory import PERRankBaseMemory
from rainbow_keras.memory.rank import rank_sum

SIZE = 50  # transitions in the memory
NB_DRAWS = 100_000
ALPHA = 0.6
RANKS = np.arange(1, SIZE + 1)  # rank 1 has the largest error

# Each law's weight for each rank. The chances are the weights divided by their sum.
WEIGHTS = {
    "paper": RANKS**-ALPHA,
    "power": (SIZE + 1 - RANKS) ** ALPHA,
    "linear": 1 + (SIZE - RANKS) * ALPHA,
}


def shares_of_draws(law: str) -> np.ndarray:
    """How often a real memory draws each rank."""
    memory = PERRankBaseMemory(SIZE, ALPHA, law=law, seed=0)
    slots = np.array([memory.add([0.0], 0, 0.0, [0.0], 0.0) for _ in RANKS])
    memory.update(memory.batch_at(slots), errors=1 / RANKS)
    return np.bincount(memory.sample(NB_DRAWS).slots, minlength=SIZE) / NB_DRAWS


def draw(out: Path) -> None:
    with drawing(out, 10, 4, dpi=110) as picture:
        chances, sums = picture.figure.subplots(1, 2)
        for law, weights in WEIGHTS.items():
            (line,) = chances.plot(RANKS, weights / weights.sum(), label=f'law="{law}"')
            chances.plot(RANKS, shares_of_draws(law), ".", color=line.get_color())
        chances.set(xlabel="rank, where 1 is the largest error", ylabel="chance of being drawn")
        chances.set_title(f"The laws at alpha {ALPHA}. Dots are a memory's real draws.")
        chances.legend()

        for alpha, colour in zip((1.0, 0.5, 0.0), ("C3", "C4", "C7"), strict=True):
            sums.plot(RANKS, rank_sum(RANKS, alpha), colour, label=f"rank_sum(k, {alpha})")
            sums.plot(RANKS, np.cumsum(RANKS**alpha), f"{colour}.")
        sums.set(xlabel="k", ylabel="sum of the k smallest weights")
        sums.set_title("The linear law's sums. Dots are the power law's.")
        sums.legend()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/rank_laws.png"))
    out = parser.parse_args().out
    draw(out)
    print(f"The plot is {out}")
