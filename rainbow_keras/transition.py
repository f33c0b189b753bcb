"""A transition: the one record that goes from an actor, through the memory, to the learner.

To carry something more, add a field. Writers, memories, checkpoints, Ape-X's parcels and the
learner's batches all go by this class, and name none of its other fields.
"""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np

# How a field is stored. Its value is a number or an array of one shape, or None, which counts as 0.
Int = Annotated[Any, np.int32]
Float = Annotated[Any, np.float32]
Flag = Annotated[Any, np.bool_]


class Transition(NamedTuple):
    """One step or several. In a batch, each field holds a row per transition.

    A state is a window of frames, which a memory keeps as the frames' ids. An actor gives only the
    newest frame, as `next_state`, since its writer has the earlier ones.
    """

    state: Int
    next_state: Int
    action: Int
    reward: Float
    discount: Float  # what the next state's value counts for: gamma^steps, or 0 at a terminal
    illegal_actions: Flag = None  # the actions that a mask ruled out
    next_illegal_actions: Flag = None
    step_rewards: Float = None  # of several steps, before discounting, so that gamma can change
    # For a recurrent agent, which stores sequences
    recurrent_state: Float = (
        None  # the state, and the last action and reward, before the first step
    )
    loss_mask: Flag = None  # whether a step is learned from: it is neither burn-in nor padding
    return_mask: Flag = None  # whether the n-step returns of earlier steps may run on through it


DTYPES = {name: hint.__metadata__[0] for name, hint in Transition.__annotations__.items()}
STATES = ("state", "next_state")
FOR_THE_MEMORY = ("step_rewards",)  # the learner has no use for these
_OF_THE_LAST_STEP = [i for i, name in enumerate(Transition._fields) if name.startswith("next_")]
_REWARD, _DISCOUNT, _EACH = map(Transition._fields.index, ("reward", "discount", "step_rewards"))


def stacked(transitions: Sequence[Transition]) -> Transition:
    """Transitions as one batch."""

    def column(values: tuple[Any, ...]) -> np.ndarray | None:
        blank = next((np.zeros_like(value) for value in values if value is not None), None)
        return None if blank is None else np.array([blank if v is None else v for v in values])

    return Transition(*map(column, zip(*transitions, strict=True)))


def joined(steps: Sequence[Transition], most_steps: int) -> Transition:
    """Consecutive steps as one. Fields named next_… are the last step's, and others the first's."""
    fields, reward, discount = list(steps[0]), 0.0, 1.0
    for step in steps:
        reward += discount * step.reward
        discount *= step.discount
    fields[_REWARD], fields[_DISCOUNT] = reward, discount
    if most_steps > 1:
        fields[_EACH] = [step.reward for step in steps] + [np.nan] * (most_steps - len(steps))
    for place in _OF_THE_LAST_STEP:
        fields[place] = step[place]
    return Transition._make(fields)
