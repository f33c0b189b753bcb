"""The replay chapter's three exercises, each computed and then simulated."""

import numpy as np

from rainbow_keras.memory import ReplayMemory

Answers = dict[str, tuple[float, float]]  # computed, and simulated


def review_score(rng: np.random.Generator) -> Answers:
    """A score starts at 3.5 and moves a tenth of the way to each review: fifty 4s and fifty 3s."""

    def final(reviews: np.ndarray) -> np.ndarray:
        score = np.full(reviews.shape[1:], 3.5)
        for review in reviews:
            score += 0.1 * (review - score)
        return score

    weights = 0.1 * 0.9 ** np.arange(100)[::-1]  # what is left of each review at the end
    in_blocks = np.repeat([4.0, 3.0], 50)
    in_turn = np.tile([4.0, 3.0], 50)
    copies = np.tile(in_blocks[:, None], 1_000)  # a column for each of 1,000 shuffles
    shuffled = final(rng.permuted(copies, axis=0))
    spread = 0.5 * np.sqrt(100 * weights.var(ddof=1))  # of a weighted sum, without replacement
    return {
        "the 4s first": (3.5 + weights @ (in_blocks - 3.5), float(final(in_blocks))),
        "4 and 3 in turn": (3.5 + weights @ (in_turn - 3.5), float(final(in_turn))),
        "shuffled: the mean": (3.5, shuffled.mean()),
        "shuffled: the standard deviation": (spread, shuffled.std()),
    }


def worth_of_a_batch(rng: np.random.Generator, correlation: float = 0.9) -> Answers:
    """How many independent samples would give a mean as steady, if neighbours correlate?"""
    stream = rng.normal(size=1_000_000)
    for i in range(1, len(stream)):
        stream[i] = correlation * stream[i - 1] + (1 - correlation**2) ** 0.5 * stream[i]

    def in_a_row(count: int) -> tuple[float, float]:
        """The mean of n independent samples has a variance of 1/n, so n is 1 / variance."""
        gaps = np.abs(np.subtract.outer(np.arange(count), np.arange(count)))
        means = stream[: len(stream) // count * count].reshape(-1, count).mean(axis=1)
        return 1 / np.mean(correlation**gaps), 1 / means.var()

    per_sample = (1 - correlation) / (1 + correlation)  # holds for long runs only
    needed = round(32 / per_sample)
    computed, simulated = in_a_row(32)
    random_means = rng.choice(stream, (20_000, 32)).mean(axis=1)
    return {
        "32 in a row": (computed, simulated),
        "the same by the formula for long runs": (32 * per_sample, simulated),
        f"{needed} in a row, which that formula values at 32": in_a_row(needed),
        "32 at random from a million": (32, 1 / random_means.var()),
    }


def replays_under_dqn(seed: int, capacity: int = 10_000) -> Answers:
    """DQN draws 32 transitions every 4 steps. The capacity cancels, so a small memory will do."""
    memory = ReplayMemory(capacity, seed=seed)
    updates = 0
    before = 0.0

    def replays_so_far() -> float:
        counts = memory.usage().evicted_replays  # counts[k] transitions left after k replays
        return float(counts @ np.arange(len(counts)))

    # The first `capacity` steps fill the memory. The transitions of the next `capacity` steps live
    # their whole lives in a full memory, and they are counted as the last steps push them out.
    for step in range(3 * capacity):
        if step == 2 * capacity:
            updates = 0
            before = replays_so_far()
        memory.add([0.0], 0, 0.0, [0.0], 0.0)
        if step >= capacity and step % 4 == 0:
            memory.sample(32)
            updates += 1
    return {
        "updates in its lifetime, per million of capacity": (1e6 / 4, updates * 1e6 / capacity),
        "replays": (32 / 4, (replays_so_far() - before) / capacity),
        "mean age when drawn, as a share of the capacity": (
            0.5,
            memory.usage().mean_age / capacity,
        ),
    }


if __name__ == "__main__":
    generator = np.random.default_rng(0)
    exercises = {
        "The final review score": review_score(generator),
        "The worth of a batch, in independent samples": worth_of_a_batch(generator),
        "One transition under DQN's settings": replays_under_dqn(seed=0),
    }
    for title, answers in exercises.items():
        print(f"{title:<54}{'computed':>12}{'simulated':>12}")
        for name, (computed, simulated) in answers.items():
            print(f"  {name:<52}{computed:>12,.6g}{simulated:>12,.6g}")
