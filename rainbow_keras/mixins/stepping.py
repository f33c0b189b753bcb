"""Using an agent one step at a time, and giving it steps that were taken elsewhere."""

from collections.abc import Sequence

import numpy as np

from rainbow_keras.acting.validation import read_reward
from rainbow_keras.envs.adapters import copied
from rainbow_keras.mixins.base import AgentBase
from rainbow_keras.training import logged
from rainbow_keras.type_aliases import Action, ActionMask, EnvAction, Observation


class SteppingMixin(AgentBase):
    def act(
        self, observation: Observation, action_mask: object = None, *, reward: float | None = None
    ) -> EnvAction:
        """From the env's observation to the action that `test` would send. It never learns.

        Args:
            observation: as the env gave it.
            action_mask: true for each legal action, if not all are.
            reward: the one that came with the observation. Only a recurrent agent needs it.

        Example:
            >>> agent.reset_states()  # at the start of each episode
            >>> observation, info = env.reset()
            >>> observation, reward, terminated, truncated, info = env.step(agent.act(observation))
        """
        processor = self._processor
        actions = self._trainer.actions
        self._eval_reward = None if reward is None else processor.process_reward(reward)
        mask = actions.read_mask(action_mask, observation)
        action = self._respond(processor.process_observation(copied(observation)), mask)
        return processor.process_action(actions.to_env(action))

    def forward(self, observation: Observation, action_mask: object = None) -> Action:
        """Chooses an action, as in keras-rl. It learns only while `training` is true.

        Args:
            observation: as the processor gave it.
            action_mask: true for each legal action, if not all are.

        Returns:
            The action's index, or an array with an index for each of its dimensions.
        """
        actions = self._trainer.actions
        mask = actions.read_mask(action_mask, observation)
        if not self._learns_by_hand():
            return actions.to_indices(self._respond(observation, mask))
        self._learner.require_compiled()
        return actions.to_indices(self._manual_loop.forward(observation, mask))

    def backward(self, reward: float, terminal: bool) -> list[float]:
        """Takes the result of the last `forward`, and returns a value for each of `metrics_names`.

        Args:
            reward: as the processor gave it.
            terminal: whether the episode terminated. A time limit is no termination.
        """
        if not self._learns_by_hand():
            self._eval_reward = reward
            return [np.nan] * len(self.metrics_names)
        self._manual_loop.backward(reward, terminal)
        self._step_is_counted = True
        return self._metrics()

    def reset_states(self) -> None:
        """Ends the episode that `forward` or `act` was in."""
        self._manual_loop.reset()
        self._eval_actor = None

    def add_episode(
        self,
        observations: Sequence[Observation],
        actions: Sequence[EnvAction],
        rewards: Sequence[float],
        terminated: bool = True,
        action_masks: Sequence[object] | None = None,
        players: Sequence[object] | None = None,
    ) -> None:
        """Stores a logged episode in the replay memory. A bad episode adds nothing.

        Args:
            observations: the env's own, with one more than there are actions.
            actions: the env's own, as `act` returns them. If a processor converts the actions,
                they are the indices that it is given.
            rewards: the env's own.
            terminated: False if the episode was only cut, as by a time limit.
            action_masks: one for each observation.
            players: in self-play, who moves at each observation.
        """
        columns = (observations, actions, rewards, terminated, action_masks, players)
        episode = logged.read_episode(self._trainer, *columns)
        logged.add_episode(self._trainer, self._processor, episode)

    def _learns_by_hand(self) -> bool:
        """A callback that calls `forward` in the middle of `fit` must not disturb the run."""
        return self.training and self._run_rng is None

    def _respond(self, observation: Observation, mask: ActionMask | None) -> Action:
        self._eval_actor = self._eval_actor or self._new_eval_actor()
        reward = self._eval_reward
        self._eval_reward = None
        if reward is not None:
            reward = read_reward(reward, self.step, "your loop", self.config.clip_rewards)
        with self._mode(False, self._eval_rng):
            return self._eval_actor.respond(observation, mask, reward)
