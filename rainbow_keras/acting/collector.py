"""One round of play: a step in every env. `fit`, `test` and Ape-X's actors all play this way."""

from collections.abc import Iterator

import numpy as np

from rainbow_keras.acting.actor import Actor
from rainbow_keras.acting.env_loop import EnvLoop, Step
from rainbow_keras.observations import BadObservation


class Play:
    """A round is `look`, `act` and `observe`. They are apart so that a learner can work between."""

    def __init__(self, actor: Actor, envs: EnvLoop) -> None:
        self._actor, self.envs = actor, envs
        actor.reset(envs.lanes.size)

    def round(self) -> Iterator[Step]:
        self.look()
        self.act()
        return self.observe()

    def look(self) -> np.ndarray | None:
        """Begins any new episodes. Returns the windows to decide on, if some env needs that."""
        for lane, observation, mask in self.envs.starts():
            try:
                self._actor.begin(lane, observation, mask)
            except BadObservation as error:
                raise self.envs.with_source(error, lane) from None
        self._waiting = self.envs.waiting()
        return self._actor.windows_for(self._waiting)

    def act(self, q_values: np.ndarray | None = None) -> None:
        """Sends the actions. The actor asks its network, unless the Q-values are known already."""
        self.envs.send(self._actor.act(self._waiting, q_values))

    def observe(self) -> Iterator[Step]:
        """Gives each env's answer to the actor, and then to the caller, who reports it."""
        for step in self.envs.receive():
            try:
                self._actor.observe(
                    step.lane,
                    step.reward,
                    step.observation,
                    step.mask,
                    step.terminal,
                    step.turn_passes,
                )
            except BadObservation as error:
                raise self.envs.with_source(error, step.lane) from None
            if step.last:
                self._actor.end(step.lane)
            yield step
