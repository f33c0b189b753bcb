"""Processors for any env: one that numbers actions, and keras-rl's two."""

import math
from typing import Self

import gymnasium as gym
import numpy as np
from rl.core import Processor

from rainbow_keras.actions.dimensions import Dimensions
from rainbow_keras.checks import OneOf, Whole
from rainbow_keras.envs.discretize import discretize
from rainbow_keras.type_aliases import EnvAction, Json

NO_PROCESSOR = Processor()  # every hook returns what it gets
_MOST_ACTIONS = 10_000
_LEAST_VARIANCE = 1e-4


class DiscreteActionProcessor(Processor):
    """Numbers all the combinations of an action's dimensions, from 0.

    `nb_actions` says how many there are, and `actions` lists them. A mask may have an entry for
    each combination, or be given for each dimension.

    Args:
        action_space: a `Box`, `MultiDiscrete`, `MultiBinary` or `Discrete`, or a `Tuple` or `Dict`
            of those.
        bins: the most values that a dimension of a `Box` gets, evenly spaced from end to end. By
            default, floats get 5, and integers get every whole number, up to 101 of them.
        flat_mask: "dimensions" or "combinations". It says what a flat mask lists, where its length
            fits both, as for `MultiDiscrete([2, 2])`.

    Example:
        >>> processor = DiscreteActionProcessor(env.action_space, bins=3)
        >>> agent = RainbowAgent.for_env(env, processor=processor)
    """

    def __init__(
        self, action_space: gym.Space, bins: int | None = None, *, flat_mask: str | None = None
    ) -> None:
        if bins is not None:
            bins = Whole(2)("bins", bins)
        if flat_mask is not None:
            OneOf(("dimensions", "combinations"))("flat_mask", flat_mask)
        self.action_dimensions = discretize(action_space, bins)
        self.flat_mask = flat_mask
        if self.nb_actions > _MOST_ACTIONS:
            raise ValueError(
                f"{action_space} would become more actions than the limit of {_MOST_ACTIONS:,}. "
                "Leave this processor out: for_env then gives each dimension a branch of its own."
            )

    @property
    def nb_actions(self) -> int:
        """The number of combinations."""
        return math.prod(self.action_dimensions.sizes)

    @property
    def actions(self) -> np.ndarray | list[EnvAction]:
        """The env's action for each number: an array, or for a `Tuple` or `Dict`, a list."""
        actions = list(map(self.process_action, range(self.nb_actions)))
        return actions if "parts" in self.action_dimensions.layout else np.array(actions)

    def process_action(self, action: int) -> EnvAction:
        """The env's action for a number.

        Args:
            action: from 0 to `nb_actions - 1`.
        """
        dimensions = self.action_dimensions
        return dimensions.to_env(np.unravel_index(action, dimensions.sizes))  # type: ignore[arg-type]

    def get_config(self) -> Json:
        """What a checkpoint keeps of it."""
        return {"dimensions": self.action_dimensions.to_json(), "flat_mask": self.flat_mask}

    @classmethod
    def from_config(cls, config: Json) -> Self:
        """Rebuilds it.

        Args:
            config: what `get_config` returned.
        """
        processor = cls.__new__(cls)
        processor.action_dimensions = Dimensions.from_json(config["dimensions"])
        processor.flat_mask = config["flat_mask"]
        return processor


class MultiInputProcessor(Processor):
    """Splits observations for a model that has an input for each of their parts.

    Args:
        nb_inputs: the number of parts.
    """

    def __init__(self, nb_inputs: int) -> None:
        self.nb_inputs = Whole()("nb_inputs", nb_inputs)

    def process_state_batch(self, batch: np.ndarray | list[np.ndarray]) -> list[np.ndarray]:
        """One array for each of the model's inputs.

        Args:
            batch: one array, if all parts have one shape. Otherwise they are apart already.
        """
        parts = list(np.moveaxis(batch, 2, 0)) if isinstance(batch, np.ndarray) else batch
        if len(parts) != self.nb_inputs:
            raise ValueError(f"nb_inputs={self.nb_inputs}, but there are {len(parts)} parts.")
        return parts

    def get_config(self) -> Json:
        """What a checkpoint keeps of it."""
        return {"nb_inputs": self.nb_inputs}


class WhiteningNormalizerProcessor(Processor):
    """Standardises by every batch so far, in tests too. `scale_observations` is its successor."""

    def __init__(self) -> None:
        self._count = 0
        self._sums = np.zeros(2)  # of the values, and of their squares

    def process_state_batch(self, batch: np.ndarray) -> np.ndarray:
        """Adds a batch to the statistics, and standardises it.

        Args:
            batch: windows of observations.
        """
        if batch.any():  # the agent checks the shapes with a batch of zeros
            sums = np.stack([batch.sum(0, float), np.square(batch, dtype=float).sum(0)])
            self._sums = self._sums + sums if self._count else sums
            self._count += len(batch)
        mean, mean_square = self._sums / max(1, self._count)
        deviation = np.sqrt(np.maximum(mean_square - mean**2, _LEAST_VARIANCE))
        return ((batch - mean) / deviation).astype("float32")

    def get_config(self) -> Json:
        """What a checkpoint keeps of it."""
        return {"count": self._count, "sums": self._sums.tolist()}

    @classmethod
    def from_config(cls, config: Json) -> Self:
        """Rebuilds it.

        Args:
            config: what `get_config` returned.
        """
        processor = cls()
        processor._count = config["count"]
        processor._sums = np.array(config["sums"])
        return processor
