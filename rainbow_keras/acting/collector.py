"""One step in every env. `fit`, `test` and Ape-X's actors all play this way."""

from collections.abc import Iterator

import numpy as np

from rainbow_keras.acting.actor import Actor
from rainbow_keras.acting.env_loop import EnvLoop
from rainbow_keras.episodes import Step
from rainbow_keras.observations import BadObservation


class Collector:
    """Joins an actor to its envs. A step has three parts, so that a learner can work in between."""

    def __init__(self, actor: Actor, envs: EnvLoop) -> None:
        self._actor = actor
        self.envs = envs
        actor.reset(envs.nb_envs)

    def step(self) -> Iterator[tuple[int, Step]]:
        """All three parts."""
        self.prepare()
        self.act()
        return self.observe()

    def prepare(self) -> np.ndarray | None:
        """Begins any new episodes. Returns the windows to decide on, if some env needs that."""
        for env_index, first in self.envs.begin_episodes():
            try:
                self._actor.begin(env_index, first)
            except BadObservation as error:
                raise self.envs.with_source(error, env_index) from None
        self._waiting = self.envs.begin_steps()
        return self._actor.windows_for(self._waiting)

    def act(self, q_values: np.ndarray | None = None) -> None:
        """Sends the actions. The actor asks its network, unless the Q-values are known already."""
        self.envs.step_async(self._actor.act(self._waiting, q_values))

    def observe(self) -> Iterator[tuple[int, Step]]:
        """Gives each env's step to the actor, and then to the caller, who must report it."""
        for env_index, step in self.envs.step_wait():
            try:
                self._actor.observe(env_index, step)
            except BadObservation as error:
                raise self.envs.with_source(error, env_index) from None
            if step.is_last:
                self._actor.end(env_index)
            yield env_index, step
