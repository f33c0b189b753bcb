"""Processors for any env: one that numbers actions, and keras-rl's two."""

import itertools
import math
from typing import Any

import numpy as np
from rl.core import Processor

from rainbow_keras.checks import Whole
from rainbow_keras.envs.env_actions import BINS, values_per_dimension

NO_PROCESSOR = Processor()  # every hook returns what it gets
_MAX_ACTIONS = 10_000


class DiscreteActionProcessor(Processor):
    """Numbers from 0 the actions of a `Box`, `MultiDiscrete`, `MultiBinary` or `Discrete` space.

    A `Box` gets `bins` evenly spaced values per dimension, ends included. The agent chooses among
    all combinations; `nb_actions` says how many there are, and `actions` lists them.
    """

    def __init__(self, action_space: Any, bins: int = BINS) -> None:
        axes = values_per_dimension(action_space, Whole(2)("bins", bins))
        count = math.prod(map(len, axes))
        if count > _MAX_ACTIONS:
            raise ValueError(
                f"{action_space} would become {count:,} actions, and the limit is "
                f"{_MAX_ACTIONS:,}. Leave this processor out: for_env then gives each dimension a "
                "branch of its own."
            )
        combinations = np.array(list(itertools.product(*axes)), action_space.dtype)
        self.actions = combinations.reshape(count, *action_space.shape)

    @property
    def nb_actions(self) -> int:
        return len(self.actions)

    def process_action(self, action: int) -> np.ndarray:
        return self.actions[action].copy()

    def get_config(self) -> dict[str, Any]:
        return {"actions": self.actions.tolist(), "dtype": self.actions.dtype.name}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "DiscreteActionProcessor":
        processor = cls.__new__(cls)
        processor.actions = np.array(config["actions"], config["dtype"])
        return processor


class MultiInputProcessor(Processor):
    """For observations of `nb_inputs` parts, and a model with an input for each."""

    def __init__(self, nb_inputs: int) -> None:
        self.nb_inputs = Whole()("nb_inputs", nb_inputs)

    def process_state_batch(self, batch: Any) -> Any:
        # Parts of one shape arrive as one array; others are apart already.
        parts = list(np.moveaxis(batch, 2, 0)) if isinstance(batch, np.ndarray) else batch
        if len(parts) != self.nb_inputs:
            raise ValueError(f"nb_inputs={self.nb_inputs}, but there are {len(parts)} parts.")
        return parts

    def get_config(self) -> dict[str, Any]:
        return {"nb_inputs": self.nb_inputs}


class WhiteningNormalizerProcessor(Processor):
    """Standardises by every batch so far, in tests too. `scale_observations` is its successor."""

    def __init__(self) -> None:
        self._count, self._sums = 0, np.zeros(2)  # of the values, and of their squares

    def process_state_batch(self, batch: np.ndarray) -> np.ndarray:
        if batch.any():  # the agent checks the shapes with a batch of zeros
            sums = np.stack([batch.sum(0, float), np.square(batch, dtype=float).sum(0)])
            self._sums = self._sums + sums if self._count else sums
            self._count += len(batch)
        mean, mean_square = self._sums / max(1, self._count)
        return ((batch - mean) / np.sqrt(np.maximum(mean_square - mean**2, 1e-4))).astype("float32")

    def get_config(self) -> dict[str, Any]:
        return {"count": self._count, "sums": self._sums.tolist()}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "WhiteningNormalizerProcessor":
        processor = cls()
        processor._count, processor._sums = config["count"], np.array(config["sums"])
        return processor
