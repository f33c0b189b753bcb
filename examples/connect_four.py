"""Train a Connect Four agent by self-play, and play against it in the terminal."""

import argparse
import functools
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from rainbow_keras import RainbowAgent, make_env
from rainbow_keras.callbacks import Checkpoints

ROWS, COLUMNS = 6, 7
# A player's stones are the bits of a number, column by column. A spare bit keeps columns apart.
HEIGHT = ROWS + 1
BITS = HEIGHT * np.arange(COLUMNS) + np.arange(ROWS)[::-1, None]  # each cell's, top row first


def has_four(stones: int) -> bool:
    for direction in (1, HEIGHT - 1, HEIGHT, HEIGHT + 1):
        pairs = stones & stones >> direction
        if pairs & pairs >> 2 * direction:
            return True
    return False


def free_cell(taken: int, column: int) -> int:
    """The bit where a stone would land, or 0 if the column is full."""
    bottom = 1 << HEIGHT * column
    return (taken + bottom) & ~taken & (bottom << ROWS) - bottom


class ConnectFour(gym.Env):
    """The observation holds the stones of whoever moves next, and then the other player's."""

    observation_space = gym.spaces.Box(0, 1, (ROWS, COLUMNS, 2), bool)
    action_space = gym.spaces.Discrete(COLUMNS)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        self.mine = self.theirs = self.player = 0
        return self.view()

    def step(self, column: int) -> tuple[np.ndarray, float, bool, bool, dict]:
        moved = self.mine | free_cell(self.mine | self.theirs, int(column))
        self.mine, self.theirs, self.player = self.theirs, moved, 1 - self.player
        board, info = self.view()
        has_won = has_four(moved)  # the reward is for the player who has just moved
        return board, float(has_won), has_won or not info["action_mask"].any(), False, info

    def view(self) -> tuple[np.ndarray, dict[str, Any]]:
        board = (np.array([self.mine, self.theirs]) >> BITS[..., None] & 1).astype(bool)
        return board, {"player": self.player, "action_mask": ~board[0].any(axis=1)}


gym.register("ConnectFour-v0", ConnectFour)  # type: ignore[arg-type]


@functools.lru_cache(maxsize=100_000)
def outlook(mine: int, theirs: int, column: int, depth: int) -> int:
    """1 if this move wins within `depth` moves, counting both players'; -1 if it loses; else 0."""
    mine |= free_cell(mine | theirs, column)
    if has_four(mine):
        return 1
    replies = [c for c in range(COLUMNS) if free_cell(mine | theirs, c)] if depth > 1 else []
    return -max((outlook(theirs, mine, reply, depth - 1) for reply in replies), default=0)


def look_ahead(depth: int, seed: int = 0) -> Any:
    """An opponent who picks at random among the moves with the best outlook."""
    rng = np.random.default_rng(seed)

    def move(board: np.ndarray, action_mask: np.ndarray) -> int:
        mine, theirs = (int((1 << BITS)[board[..., side]].sum()) for side in (0, 1))
        columns = np.flatnonzero(action_mask)
        values = np.array([outlook(mine, theirs, int(column), depth) for column in columns])
        return int(rng.choice(columns[values == values.max()]))

    return move


def show(board: np.ndarray) -> None:
    for row in board:
        print(*("X" if yours else "O" if its else "." for yours, its in row))
    print(*range(1, COLUMNS + 1))


def person(board: np.ndarray, action_mask: np.ndarray) -> int:
    show(board)
    legal = [str(column + 1) for column in np.flatnonzero(action_mask)]
    while (answer := input("You are X. Your column: ").strip()) not in legal:
        print(f"Choose one of {', '.join(legal)}.")
    return int(answer) - 1


def play(agent: RainbowAgent, person_starts: bool) -> None:
    env, yours = ConnectFour(), 0 if person_starts else 1
    (board, info), is_over = env.reset(), False
    while not is_over:
        mover = person if info["player"] == yours else agent.act
        board, has_won, is_over, _, info = env.step(mover(board, info["action_mask"]))
    show(board if info["player"] == yours else board[..., ::-1])
    print("A draw." if not has_won else "You win." if mover is person else "You lose.")


def train(folder: Path, nb_steps: int, seed: int) -> None:
    """Goes on from the folder's last checkpoint, if it has one."""
    envs, latest = make_env("ConnectFour-v0", 32), Checkpoints.latest(folder)
    if latest is None:
        agent = RainbowAgent.for_env(envs, enable_self_play=True, seed=seed)
    else:
        agent = RainbowAgent.load(latest)
    if agent.step < nb_steps:
        keeper = Checkpoints(folder, 100_000)
        if agent.fit(envs, nb_steps - agent.step, callbacks=[keeper]).interrupted:
            return
    for depth in (2, 4):
        test = agent.test(
            ConnectFour(), 400, visualize=False, verbose=0, opponent=look_ahead(depth)
        )
        points = (1 + np.mean(test.history["episode_score"])) / 2  # a draw counts half
        print(f"Against {depth} moves ahead: {points:.3f}. {test.strength}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["train", "play"])
    parser.add_argument("--folder", type=Path, default=Path("runs/connect_four"))
    parser.add_argument("--steps", type=int, default=3_000_000, help="in all")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--second", action="store_true", help="let the agent start")
    options = parser.parse_args()
    if options.what == "train":
        train(options.folder, options.steps, options.seed)
    elif (latest := Checkpoints.latest(options.folder)) is None:
        parser.error(f"{options.folder} holds no agent yet. Run `train` first")
    else:
        try:
            play(RainbowAgent.load(latest, include_memory=False), not options.second)
        except (EOFError, KeyboardInterrupt):
            print("\nGame over.")


if __name__ == "__main__":
    main()
