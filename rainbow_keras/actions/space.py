"""The action space: the agent's indices, the env's own actions, and masks."""

import dataclasses
import functools
import itertools
from dataclasses import dataclass
from typing import Self

import numpy as np

from rainbow_keras.actions import masks
from rainbow_keras.actions.dimensions import Dimensions
from rainbow_keras.checks import Whole
from rainbow_keras.type_aliases import Action, ActionMask, EnvAction, Label, Observation, State


@dataclass(frozen=True)
class ActionSpace:
    """What an agent chooses among, and what each choice means to the env.

    Q-values and masks are one flat row of `nb_actions` entries. The agent's action is an index
    into that row. With branches, the row holds the branches end to end, and an action is an array
    with an index into each.

    Args:
        nb_actions: the length of that row.
        branches: the size of each branch.
        combinations: the size of each dimension, if an index stands for one choice in each.
        dimensions: the env's own actions, once the agent has seen an env.
        processor_converts: whether a processor turns the indices into the env's actions. The
            `dimensions` then serve only to read masks.
        flat_mask: whether a flat mask is of "dimensions" or of "combinations", where its length
            fits both. None refuses such a mask.
        labels: what the processor turns each index into, if it says so.
    """

    nb_actions: int
    branches: tuple[int, ...] | None = None
    combinations: tuple[int, ...] | None = None
    dimensions: Dimensions | None = None
    processor_converts: bool = False
    flat_mask: str | None = "dimensions"
    labels: tuple[Label, ...] | None = None

    @property
    def sizes(self) -> tuple[int, ...]:
        """The number of choices in each dimension of an action."""
        return self.branches or self.combinations or (self.nb_actions,)

    @functools.cached_property
    def slices(self) -> list[slice]:
        """Where each branch lies in a row of Q-values. Without branches, there is one slice."""
        bounds = itertools.accumulate(self.branches or [self.nb_actions], initial=0)
        return [slice(start, stop) for start, stop in itertools.pairwise(bounds)]

    @functools.cached_property
    def _starts(self) -> np.ndarray:
        return np.array([branch.start for branch in self.slices])

    def join(self, choices: list[int]) -> Action:
        """The action that makes one choice in each of the `slices`."""
        return np.array(choices) if self.branches else choices[0]

    def one_hot(self, action: Action) -> np.ndarray:
        row = np.zeros(self.nb_actions, np.float32)
        row[self._starts + action] = 1
        return row

    def sample(self, rng: np.random.Generator, mask: ActionMask | None) -> Action:
        """A uniformly random legal action."""
        legal = np.ones(self.nb_actions, bool) if mask is None else mask
        return self.join([int(rng.choice(np.flatnonzero(legal[branch]))) for branch in self.slices])

    # From the agent's actions to the env's, and back

    def to_indices(self, action: Action) -> Action:
        """The action as users see it in `forward`: an index, or one for each dimension."""
        if self.combinations:
            return np.array(np.unravel_index(action, self.combinations))
        return action

    def from_indices(self, name: str, indices: object) -> Action:
        """The reverse of `to_indices`. It checks them, and `name` is for the error."""
        numbers = np.ravel(np.asarray(indices, object))
        if len(numbers) != len(self.sizes):
            raise ValueError(f"{name} needs a number for each of {self.sizes}; got {indices!r}.")
        pairs = zip(self.sizes, numbers, strict=True)
        return self._from_choices([Whole(0, size - 1)(name, number) for size, number in pairs])

    def to_env(self, action: Action) -> EnvAction:
        """What the env's `step` takes, or else what a processor's `process_action` does."""
        indices = self.to_indices(action)
        if self.dimensions is None or self.processor_converts:
            return indices
        if self.branches or self.combinations:
            return self.dimensions.to_env(indices)  # type: ignore[arg-type]
        return self.dimensions.values[0][action]

    def from_env(self, name: str, action: EnvAction) -> Action:
        """The reverse of `to_env`. In a `Box`, it takes the nearest value."""
        if self.labels is not None:
            if np.ndim(action) or action not in self.labels:
                raise ValueError(f"{name} is {action!r}, but the agent has {list(self.labels)}.")
            return self.labels.index(action)
        if self.dimensions is None or self.processor_converts:
            return self.from_indices(name, action)
        return self._from_choices(self.dimensions.from_env(name, action))

    def _from_choices(self, choices: list[int]) -> Action:
        if self.combinations:
            return int(np.ravel_multi_index(choices, self.combinations))
        return self.join(choices)

    # Masks

    def allows(self, mask: ActionMask | None, action: Action) -> bool:
        return mask is None or bool(mask[self._starts + action].all())

    def allows_nothing(self, mask: ActionMask | None) -> bool:
        """Whether some branch is left without a legal choice."""
        return mask is not None and not np.logical_or.reduceat(mask, self._starts).all()

    def read_mask(
        self, mask: masks.GivenMask, observation: Observation = None, has_ended: bool = False
    ) -> ActionMask | None:
        """The mask that was given, or else one within the observation, where PettingZoo has it."""
        if mask is None and isinstance(observation, dict):
            mask = observation.get("action_mask")
        if mask is None:
            return None
        legal = self._as_row(mask)
        if not has_ended and self.allows_nothing(legal):
            raise ValueError("action_mask allows no action, but the episode has not ended.")
        return legal

    def _as_row(self, mask: masks.GivenMask) -> ActionMask:
        sizes = self.dimensions.sizes if self.dimensions else self.sizes
        layout = self.dimensions.layout if self.dimensions else None
        is_combined = len(sizes) > 1 and not self.branches
        if masks.is_flat(mask) and len(mask) == self.nb_actions:
            fits_both = is_combined and sum(sizes) == self.nb_actions
            if not fits_both or self.flat_mask == "combinations":
                return masks.as_flags(mask)
            if self.flat_mask is None:
                raise ValueError(
                    f"An action_mask of {self.nb_actions} entries could be of the combinations, or "
                    f"of the dimensions {sizes} end to end. Give a tuple with a mask for each "
                    "dimension, or tell DiscreteActionProcessor which it is: "
                    "flat_mask='dimensions' or flat_mask='combinations'."
                )
        legal = masks.per_dimension(mask, sizes, layout)
        if legal is None:
            other = f", or a mask for each of the dimensions {sizes}" if len(sizes) > 1 else ""
            raise ValueError(
                f"action_mask must have one entry for each of the {self.nb_actions} actions"
                f"{other}; got {mask!r}."
            )
        return masks.of_combinations(legal, sizes) if is_combined else legal

    # Saving

    def get_state(self) -> State:
        """The env's own actions. The settings and the processor hold the rest."""
        if self.dimensions is None or self.processor_converts:
            return {"dimensions": None}
        return {"dimensions": self.dimensions.to_json()}

    def with_state(self, state: State) -> Self:
        if state["dimensions"] is None or self.processor_converts:
            return self
        return dataclasses.replace(self, dimensions=Dimensions.from_json(state["dimensions"]))
