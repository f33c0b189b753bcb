"""A decision: one action, held for `action_interval` steps, which replay stores as one step."""

from dataclasses import dataclass

import numpy as np

from rainbow_keras.episodes import Step
from rainbow_keras.settings.groups import ActingSettings
from rainbow_keras.type_aliases import Action, Frame


@dataclass(slots=True)
class Decision:
    action: Action
    recurrent_state: np.ndarray | None = None  # from which the network chose the action
    nb_steps: int = 0
    result: Step | None = None  # the steps so far as one, with their rewards summed

    def add(self, step: Step, frame: Frame, settings: ActingSettings) -> Step | None:
        """Takes the next step and its frame. Returns the result, if the decision is now over."""
        actions = settings.actions
        mask = step.action_mask
        # With no legal action, nothing can follow, even if the env says that it was only cut.
        is_terminal = step.terminated or (step.truncated and actions.allows_nothing(mask))
        discount = 0.0 if is_terminal else step.discount
        reward = step.reward if self.result is None else self.result.reward + step.reward
        self.nb_steps += 1
        self.result = Step(
            frame,
            reward,
            step.terminated,
            step.truncated,
            step.info,
            discount,
            mask,
            self.action,
            step.guide_action,
            self.recurrent_state,
        )
        is_over = self.nb_steps == settings.action_interval or step.is_last or not discount
        return self.result if is_over or not actions.allows(mask, self.action) else None
