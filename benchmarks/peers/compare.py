"""Times us and each peer in turn, on equal work. Run it on an idle machine.

Every contender is a process that stays up between rounds. Training runs once per thread count and,
on Linux, once pinned to a single core. Each side is judged at its best, with and without pinning.
A ratio is taken within each round, and then summarised.
"""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from statistics import median

HERE = Path(__file__).parent
THREAD_LIMITS = ("TF_NUM_INTRAOP_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS")

# The work, its peer, its arguments, and the steps in a round for us and for the peer.
# Rounds are short, so that both sides of one meet the same load on a shared machine.
TRAINING: dict[str, tuple[str, str, list[object], int, int]] = {
    "vector": ("The article's vector settings, 1 env", "SB3", ["vector", 1, "SB3"], 2_000, 600),
    "vector16": ("The same, 16 envs", "SB3", ["vector", 16, "SB3"], 6_400, 800),
    "sbx": ("Those settings, layers of 64 and 64, 1 env", "SBX", ["vector", 1, "SBX"], 2_000, 600),
    "sbx16": ("The same, 16 envs", "SBX", ["vector", 16, "SBX"], 6_400, 3_200),
    "rainbow": ("Full Rainbow on CartPole, 1 env", "Tianshou", ["rainbow"], 600, 120),
    "breakout": ("Breakout, the Nature network", "SB3", ["breakout"], 240, 160),
}
MEMORIES = ("PERProportionalMemory", "PERGreedyMemory", "PERRankBaseMemory")
CYCLES = 3_000


class Contender:
    def __init__(
        self,
        python: str,
        script: str,
        work: Sequence[object],
        count: int,
        threads: int = 1,
        pinned: bool = False,
    ) -> None:
        self.count = count
        self.pinned = pinned
        self.setting = f"{threads}, pinned" if pinned else str(threads)
        self.seconds: list[float] = []  # per step or cycle, for each round
        command = [python, str(HERE / script), str(work[0]), *map(json.dumps, work[1:])]
        self._process = subprocess.Popen(
            command,
            env=os.environ | dict.fromkeys(THREAD_LIMITS, str(threads)),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        if pinned:
            os.sched_setaffinity(self._process.pid, {max(os.sched_getaffinity(0))})

    def time_round(self) -> float:
        assert self._process.stdin is not None and self._process.stdout is not None
        print(self.count, file=self._process.stdin, flush=True)
        answer = self._process.stdout.readline()
        if not answer:
            raise SystemExit(f"{self._process.args!r} failed; its error is above.")
        return float(answer) / self.count

    def close(self) -> None:
        self._process.communicate()


def race(contenders: Sequence[Contender], nb_rounds: int) -> None:
    for contender in contenders:  # waits until all are set up and warm
        contender.time_round()
    for _ in range(nb_rounds):
        for contender in contenders:
            contender.seconds.append(contender.time_round())
    for contender in contenders:
        contender.close()


def ratio(slow: Contender, fast: Contender) -> str:
    ratios = [a / b for a, b in zip(slow.seconds, fast.seconds, strict=True)]
    return f"{median(ratios):.2f} times ({min(ratios):.2f} to {max(ratios):.2f})"


def fastest(side: Sequence[Contender]) -> Contender:
    return min(side, key=lambda each: median(each.seconds))


def compare_training(name: str, peers: str, threads: Sequence[int], nb_rounds: int) -> None:
    title, peer, work, our_steps, their_steps = TRAINING[name]
    settings = [(nb_threads, False) for nb_threads in threads]
    if hasattr(os, "sched_setaffinity"):
        settings.append((1, True))  # one thread, pinned
    ours = [Contender(sys.executable, "ours.py", work, our_steps, *each) for each in settings]
    sides = {"ours": ours}
    sides[peer] = [Contender(peers, "theirs.py", work, their_steps, *each) for each in settings]
    race([each for group in zip(*sides.values(), strict=True) for each in group], nb_rounds)
    pair = (sides[peer], ours)
    print(f"{title}: {ratio(*map(fastest, pair))} as fast as {peer}")
    unpinned = (fastest([each for each in side if not each.pinned]) for side in pair)
    print(f"  with neither side pinned: {ratio(*unpinned)}")
    for label, side in sides.items():
        rates = (f"{1 / median(each.seconds):,.0f} with {each.setting}" for each in side)
        print(f"  {label}, steps a second by threads: {'; '.join(rates)}", flush=True)


def compare_memories(peers: str, nb_rounds: int) -> None:
    large, small = (
        {k: Contender(sys.executable, "ours.py", ["cycle", k, size], CYCLES) for k in MEMORIES}
        for size in (10**6, 10**4)
    )
    cpprb = Contender(peers, "theirs.py", ["cycle", 10**6], CYCLES)
    race([cpprb, *large.values(), *small.values()], nb_rounds)
    proportional = large[MEMORIES[0]]
    print(
        f"Add, sample 64 and update, at 10^6 items: {ratio(cpprb, proportional)} as fast as cpprb"
    )
    print(f"  cpprb: {1e6 * median(cpprb.seconds):.0f} µs")
    for kind, own in large.items():
        print(
            f"  {kind}: {1e6 * median(own.seconds):.0f} µs; {ratio(own, proportional)} "
            f"proportional's cost, and {ratio(own, small[kind])} its own at 10^4"
        )


def main() -> None:
    names = [*TRAINING, "memories"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", default=".venv-peers/bin/python", help="the peers' Python")
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--rounds", type=int, default=21)
    options = parser.parse_args()
    if not Path(options.peers).exists():
        parser.error(
            f"{options.peers} is missing. {HERE / 'requirements.txt'} says how to make it."
        )
    for name in options.only:
        if name in TRAINING:
            compare_training(name, options.peers, options.threads, options.rounds)
        else:
            compare_memories(options.peers, options.rounds)


if __name__ == "__main__":
    main()
