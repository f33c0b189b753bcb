"""One run of a sweep, in a process of its own: python -m <this module> FOLDER STEPS."""

import dataclasses
import pickle
import sys

import filelock

from rainbow_keras.experiments.folder import RunFolder
from rainbow_keras.experiments.running.runs import resume
from rainbow_keras.messages import in_one_line

_JOB_LOCK = ".job-lock"


def main() -> None:
    folder = RunFolder(sys.argv[1])
    steps = int(sys.argv[2])
    # The user's own objects come down a pipe from the sweep's process, never from a file.
    own = pickle.loads(sys.stdin.buffer.read())
    # A job outlives a sweep that was killed. If such a job still has this run, we wait for it.
    with filelock.FileLock(folder.path / _JOB_LOCK):
        recipe = dataclasses.replace(folder.recipe(), steps=steps)
        if not folder.is_finished(recipe):  # `resume` would take a pruned trial further
            resume(folder.path, steps=steps, trust=True, **own)


if __name__ == "__main__":
    sys.exit(in_one_line(main))
