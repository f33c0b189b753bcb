"""The Ray actor around a `Collector`. It prepares its process before TensorFlow is imported."""

import contextlib
import os
import sys
from typing import Any

import cloudpickle

from rainbow_keras.apex.connection import USERS_HOME

THREAD_LIMITS = ("TF_NUM_INTRAOP_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")


def settle_in(folder: str, paths: list[str]) -> None:
    """Gives a Ray worker one core and, where its node has them, the caller's modules and files."""
    os.environ.update(dict.fromkeys(THREAD_LIMITS, "1"))
    if home := os.environ.get(USERS_HOME):
        os.environ.update(HOME=home, USERPROFILE=home)
    sys.path += [path for path in paths if path not in sys.path]
    with contextlib.suppress(OSError):
        os.chdir(folder)


class Host:
    def __init__(self, job: bytes, seed: int, folder: str, paths: list[str]) -> None:
        settle_in(folder, paths)
        os.environ["CUDA_VISIBLE_DEVICES"] = ""  # a GPU is the learner's
        self._job, self._seed = job, seed
        self._collector: Any = None

    def collect(self, *order: Any) -> Any:
        if self._collector is None:  # not in the constructor, whose errors Ray reports as a death
            from rainbow_keras.apex.worker import Collector

            self._collector = Collector(cloudpickle.loads(self._job), self._seed)
        return self._collector.collect(*order)

    def close(self) -> None:
        if self._collector is not None:
            self._collector.close()
