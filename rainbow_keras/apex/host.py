"""The Ray actor around a `RolloutWorker`. It prepares its process before TensorFlow is imported."""

import contextlib
import os
import sys
from typing import TYPE_CHECKING, Any

import cloudpickle

from rainbow_keras.apex.connection import USERS_HOME

if TYPE_CHECKING:
    from rainbow_keras.apex.worker import RolloutWorker

# The environment variables that limit the threads of TensorFlow and NumPy.
THREAD_LIMITS = ("TF_NUM_INTRAOP_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")


def prepare_worker(working_folder: str, module_paths: list[str]) -> None:
    """Gives a Ray worker one core, and the caller's home folder, modules and working folder."""
    os.environ.update(dict.fromkeys(THREAD_LIMITS, "1"))
    home = os.environ.get(USERS_HOME)
    if home:
        os.environ.update(HOME=home, USERPROFILE=home)
    sys.path += [path for path in module_paths if path not in sys.path]
    with contextlib.suppress(OSError):  # another machine may not have that folder
        os.chdir(working_folder)


class Host:
    """Lives in an actor's process, and passes the learner's requests on to its `RolloutWorker`.

    Args:
        job: what the actor is to play, pickled, because unpickling it imports TensorFlow.
        seed: the actor's own seed.
        folder: the learner's working folder.
        paths: the learner's `sys.path`.
    """

    def __init__(self, job: bytes, seed: int, folder: str, paths: list[str]) -> None:
        prepare_worker(folder, paths)
        os.environ["CUDA_VISIBLE_DEVICES"] = ""  # a GPU is left to the learner
        self._job = job
        self._seed = seed
        self._worker: RolloutWorker | None = None

    def collect(self, *request: Any) -> object:
        """Takes the arguments of `RolloutWorker.collect`, and returns its result."""
        # Ray reports an error in a constructor as the actor's death, so the env is made here.
        if self._worker is None:
            from rainbow_keras.apex.worker import RolloutWorker

            self._worker = RolloutWorker(cloudpickle.loads(self._job), self._seed)
        return self._worker.collect(*request)

    def close(self) -> None:
        """Closes the actor's envs."""
        if self._worker is not None:
            self._worker.close()
