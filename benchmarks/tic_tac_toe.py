"""Trains tic-tac-toe by self-play, and then tries every line of play against the agent."""

import argparse

import numpy as np

from rainbow_keras import RainbowAgent, make_env

LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]
Cells = frozenset[int]


def has_line(cells: Cells) -> bool:
    return any(cells.issuperset(line) for line in LINES)


def nb_lost_lines(agent: RainbowAgent, own: Cells, other: Cells, to_move: bool) -> int:
    """The ways in which the other player can win from here."""
    if has_line(own):
        return 0
    if has_line(other):
        return 1
    free = set(range(9)) - own - other
    if to_move and free:
        return nb_lost_lines(agent, own | {int(agent.act(view(own, other)))}, other, False)
    return sum(nb_lost_lines(agent, own, other | {cell}, True) for cell in free)


def view(own: Cells, other: Cells) -> dict[str, np.ndarray]:
    """As PettingZoo shows the board."""
    planes = np.array([[cell in own, cell in other] for cell in range(9)], np.int8)
    return {"observation": planes.reshape(3, 3, 2), "action_mask": 1 - planes.max(axis=1)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=200_000)
    parser.add_argument("--seeds", type=int, nargs="+", default=[10, 11, 12])
    options = parser.parse_args()
    for seed in options.seeds:
        game = make_env("pettingzoo:classic/tictactoe-v3")
        agent = RainbowAgent.for_env(game, seed=seed)
        agent.fit(game, options.steps, verbose=0)
        lost = [nb_lost_lines(agent, Cells(), Cells(), starts) for starts in (True, False)]
        print(f"Seed {seed}: {lost[0]} lines beat it going first, and {lost[1]} going second.")
        print(agent.test(game, 2_000, visualize=False, verbose=0, seed=1_000).strength, flush=True)


if __name__ == "__main__":
    main()
