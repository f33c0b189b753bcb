"""Train a Connect Four agent by self-play, and play against it in the terminal."""

import argparse
import functools
from collections.abc import Callable
from pathlib import Path

import gymnasium as gym
import numpy as np

from rainbow_keras import RainbowAgent, experiments, make_env
from rainbow_keras.callbacks import Checkpoints

ROWS = 6
COLUMNS = 7
NB_ENVS = 32

# A player's stones are the bits of one number, which makes looking ahead quick. The bits run up
# each column in turn. A spare bit on top of each column keeps a line from running into the next.
HEIGHT = ROWS + 1
BIT_OF_CELL = HEIGHT * np.arange(COLUMNS) + np.arange(ROWS)[::-1, None]  # the top row comes first

Player = Callable[[np.ndarray, np.ndarray], int]  # from the board and the legal moves to a column


def has_four(stones: int) -> bool:
    # These shifts reach a stone's neighbour: above, down the diagonal, beside, and up the diagonal.
    for shift in (1, HEIGHT - 1, HEIGHT, HEIGHT + 1):
        pairs = stones & (stones >> shift)
        if pairs & (pairs >> (2 * shift)):
            return True
    return False


def free_cell(taken: int, column: int) -> int:
    """The bit where a stone would land, or 0 if the column is full."""
    bottom = 1 << (HEIGHT * column)
    whole_column = (bottom << ROWS) - bottom
    # Adding the bottom bit carries through the column's stones, up to the first free cell.
    return (taken + bottom) & whole_column


def as_grid(stones: int) -> np.ndarray:
    return ((stones >> BIT_OF_CELL) & 1).astype(bool)


def as_bits(grid: np.ndarray) -> int:
    return int((1 << BIT_OF_CELL[grid]).sum())


class ConnectFour(gym.Env):
    """The observation holds the stones of whoever moves next, and then the other player's."""

    observation_space = gym.spaces.Box(0, 1, (ROWS, COLUMNS, 2), bool)
    action_space = gym.spaces.Discrete(COLUMNS)

    def reset(
        self, *, seed: int | None = None, options: dict | None = None
    ) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self.mine = 0
        self.theirs = 0
        self.player = 0
        return self.observe()

    def step(self, column: int) -> tuple[np.ndarray, float, bool, bool, dict]:
        stones = self.mine | free_cell(self.mine | self.theirs, int(column))
        has_won = has_four(stones)  # the reward is for the player who has just moved

        # The turn passes, so "mine" now means the other player's.
        self.mine = self.theirs
        self.theirs = stones
        self.player = 1 - self.player
        board, info = self.observe()
        is_full = not info["action_mask"].any()
        return board, float(has_won), has_won or is_full, False, info

    def observe(self) -> tuple[np.ndarray, dict]:
        board = np.stack([as_grid(self.mine), as_grid(self.theirs)], axis=-1)
        has_room = ~board[0].any(axis=1)
        return board, {"player": self.player, "action_mask": has_room}


gym.register("ConnectFour-v0", ConnectFour)  # type: ignore[arg-type]


@functools.lru_cache(maxsize=100_000)
def negamax(mine: int, theirs: int, column: int, depth: int) -> int:
    """1 if this move wins within `depth` moves, counting both players'; -1 if it loses; else 0."""
    mine |= free_cell(mine | theirs, column)
    if has_four(mine):
        return 1
    if depth <= 1:
        return 0
    replies = [reply for reply in range(COLUMNS) if free_cell(mine | theirs, reply)]
    their_values = [negamax(theirs, mine, reply, depth - 1) for reply in replies]
    return -max(their_values, default=0)


def look_ahead(depth: int, seed: int = 0) -> Player:
    """An opponent who looks `depth` moves ahead, and picks at random among the best."""
    rng = np.random.default_rng(seed)

    def move(board: np.ndarray, action_mask: np.ndarray) -> int:
        mine = as_bits(board[..., 0])
        theirs = as_bits(board[..., 1])
        columns = np.flatnonzero(action_mask)
        values = np.array([negamax(mine, theirs, int(column), depth) for column in columns])
        return int(rng.choice(columns[values == values.max()]))

    return move


def show(board: np.ndarray) -> None:
    marks = np.full((ROWS, COLUMNS), ".")
    marks[board[..., 0]] = "X"
    marks[board[..., 1]] = "O"
    for row in marks:
        print(*row)
    print(*range(1, COLUMNS + 1))


def person(board: np.ndarray, action_mask: np.ndarray) -> int:
    show(board)
    legal = [str(column + 1) for column in np.flatnonzero(action_mask)]
    while True:
        answer = input("You are X. Your column: ").strip()
        if answer in legal:
            return int(answer) - 1
        print(f"Choose one of {', '.join(legal)}.")


def play(agent: RainbowAgent, person_starts: bool) -> None:
    env = ConnectFour()
    you = 0 if person_starts else 1
    board, info = env.reset()
    is_over = False
    while not is_over:
        mover = person if info["player"] == you else agent.act
        board, has_won, is_over, _, info = env.step(mover(board, info["action_mask"]))

    if info["player"] != you:
        board = board[..., ::-1]  # `show` takes your stones first
    show(board)
    if not has_won:
        print("A draw.")
    elif mover is person:
        print("You win.")
    else:
        print("You lose.")


def latest_checkpoint(folder: Path) -> Path | None:
    # Before version 0.4, the checkpoints lay in the folder itself.
    return Checkpoints.latest(folder / "checkpoints") or Checkpoints.latest(folder)


def train(options: argparse.Namespace) -> None:
    """Goes on from the folder's last checkpoint, if it has one."""
    folder = options.folder
    envs = make_env("ConnectFour-v0", NB_ENVS)
    latest = latest_checkpoint(folder)
    if latest is None:
        agent = RainbowAgent.for_env(envs, enable_self_play=True, seed=options.seed)
    else:
        agent = RainbowAgent.load(latest)

    if agent.step < options.steps:
        with experiments.record_run(
            agent,
            folder,
            "rainbow",
            env="examples.connect_four:ConnectFour-v0",
            enable_self_play=True,
            nb_envs=NB_ENVS,
            steps=options.steps,
            checkpoint_interval=100_000,
            test_env=ConnectFour(),
            resume=latest is not None,
        ) as run:
            history = agent.fit(envs, options.steps - agent.step, callbacks=run.callbacks)
        if history.interrupted:
            return

    for depth in (2, 4):
        opponent = look_ahead(depth)
        test = agent.test(ConnectFour(), 400, visualize=False, verbose=0, opponent=opponent)
        # The env's score is 1 for a win, 0 for a draw and -1 for a loss.
        points = (1 + np.mean(test.history["episode_score"])) / 2
        print(f"Against {depth} moves ahead: {points:.3f}, with a draw as half. {test.strength}")

    if (folder / "run.json").exists():
        plot = folder / "comparison.png"
        experiments.plot(folder, plot, **options.plotting)
        print(f"The plot of its tests against random moves is {plot}")
        print(f"To score it, from the checkout's top: rainbow-keras evaluate {folder} --trust")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["train", "play"])
    parser.add_argument("--folder", type=Path, default=Path("runs/connect_four"))
    parser.add_argument("--steps", type=int, default=3_000_000, help="in all")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--second", action="store_true", help="let the agent start")
    options = experiments.parse_script_arguments(parser, x="step", resumes=True)  # adds --compare
    if options.what == "train":
        train(options)
        return

    latest = latest_checkpoint(options.folder)
    if latest is None:
        parser.error(f"{options.folder} holds no agent yet. Run `train` first")
    try:
        play(RainbowAgent.load(latest, include_memory=False), not options.second)
    except (EOFError, KeyboardInterrupt):
        print("\nGame over.")


if __name__ == "__main__":
    main()
