"""A transition: what the replay memory stores, and what the loss learns from.

To carry something more, add a field. Memories, checkpoints and the learner's batches all go by this
class, and name none of its other fields.
"""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np

# How a field is stored. Its value is a number or an array of one shape, or None, which counts as 0.
# Inside the loss, it is a tensor.
Int = Annotated[Any, np.int32]
Float = Annotated[Any, np.float32]
Flag = Annotated[Any, np.bool_]


class Transition(NamedTuple):
    """One step or several. In a batch, each field holds a row per transition.

    A state is a window of frames, which a memory keeps as the frames' ids. A writer is given only
    the newest frame, as `next_state`, since it has the earlier ones.
    """

    state: Int
    next_state: Int
    action: Int
    reward: Float
    discount: Float  # what the next state's value counts for: gamma^steps, or 0 at a terminal
    illegal_actions: Flag = None  # those that a mask ruled out
    next_illegal_actions: Flag = None
    guide_actions: Flag = None  # true for what a guide would have done
    step_rewards: Float = None  # of several steps, before discounting, so that gamma can change
    # A recurrent agent stores sequences, which also have these fields.
    recurrent_state: Float = None  # before the first step
    loss_mask: Flag = None  # whether a step is learned from: it is neither burn-in nor padding
    return_mask: Flag = None  # whether the n-step returns of earlier steps may run on through it


DTYPES = {name: hint.__metadata__[0] for name, hint in Transition.__annotations__.items()}
STATES = ("state", "next_state")
FOR_THE_MEMORY = ("step_rewards",)  # the learner has no use for these

# `joined` runs at every step, and setting fields by their place is far quicker than by their name.
_REWARD = Transition._fields.index("reward")
_DISCOUNT = Transition._fields.index("discount")
_STEP_REWARDS = Transition._fields.index("step_rewards")
_OF_THE_LAST_STEP = [i for i, name in enumerate(Transition._fields) if name.startswith("next_")]


def stacked(transitions: Sequence[Transition]) -> Transition:
    """Transitions as one batch."""
    return Transition(*map(_column, zip(*transitions, strict=True)))


def joined(steps: Sequence[Transition], most_steps: int) -> Transition:
    """Consecutive steps as one. Fields named next_… are the last step's, and others the first's."""
    reward = 0.0
    discount = 1.0
    for step in steps:
        reward += discount * step.reward
        discount *= step.discount

    fields = list(steps[0])
    fields[_REWARD] = reward
    fields[_DISCOUNT] = discount
    if most_steps > 1:
        padding = [np.nan] * (most_steps - len(steps))
        fields[_STEP_REWARDS] = [step.reward for step in steps] + padding
    for place in _OF_THE_LAST_STEP:
        fields[place] = steps[-1][place]
    return Transition._make(fields)


def fields_besides_states(transition: Transition) -> dict[str, object]:
    return {name: value for name, value in transition._asdict().items() if name not in STATES}


def _column(values: Sequence[object]) -> np.ndarray | None:
    """None among other values becomes zeros."""
    example = next((value for value in values if value is not None), None)
    if example is None:
        return None
    zeros = np.zeros_like(example)
    return np.array([zeros if value is None else value for value in values])
