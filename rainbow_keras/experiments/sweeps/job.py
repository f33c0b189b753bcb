"""One run of a sweep, in a process of its own: python -m <this module> FOLDER STEPS."""

import pickle
import sys

from rainbow_keras.experiments.running.runs import resume
from rainbow_keras.messages import in_one_line


def main() -> None:
    run = sys.argv[1]
    steps = int(sys.argv[2])
    # The user's own objects come down a pipe from the sweep's process, never from a file.
    own = pickle.loads(sys.stdin.buffer.read())
    resume(run, steps=steps, trust=True, **own)


if __name__ == "__main__":
    sys.exit(in_one_line(main))
