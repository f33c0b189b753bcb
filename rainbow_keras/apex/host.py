"""The Ray actor around a `Collector`. It prepares its process before TensorFlow is imported."""

import contextlib
import os
import sys
from typing import Any

import cloudpickle

_ONE_CORE = dict.fromkeys(("TF_NUM_INTRAOP_THREADS", "OMP_NUM_THREADS"), "1")


class Host:
    def __init__(self, job: bytes, seed: int, folder: str, paths: list[str]) -> None:
        os.environ.update(_ONE_CORE | {"CUDA_VISIBLE_DEVICES": ""})  # a GPU is the learner's
        # Where this node has them, an env finds its modules and files as it would in the learner.
        sys.path += [path for path in paths if path not in sys.path]
        with contextlib.suppress(OSError):
            os.chdir(folder)
        self._job, self._seed = job, seed
        self._collector: Any = None

    def collect(self, epsilon: float, weights: Any) -> Any:
        if self._collector is None:  # not in the constructor, whose errors Ray reports as a death
            from rainbow_keras.apex.collector import Collector

            self._collector = Collector(cloudpickle.loads(self._job), self._seed)
        return self._collector.collect(epsilon, weights)

    def close(self) -> None:
        if self._collector is not None:
            self._collector.close()
