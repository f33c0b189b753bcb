"""Giving hindsight replay the functions of the env that the agent learns in."""

from rainbow_keras.envs import spaces
from rainbow_keras.envs.goals import goal_functions, has_goals
from rainbow_keras.mixins.base import AgentBase
from rainbow_keras.training.hindsight import Hindsight


class GoalsMixin(AgentBase):
    def _use_goals_of(self, env: spaces.Env) -> None:
        """A checkpoint holds no code, so each `fit` takes them from its env."""
        if not self.config.enable_hindsight:
            return
        functions = goal_functions(env)
        if functions is None or not has_goals(self._fields):
            raise ValueError(
                "enable_hindsight needs a goal env: one with a compute_reward method, whose "
                "observation is a Dict with achieved_goal and desired_goal. The agent must see "
                "both as they are."
            )
        memory = self.memory
        hindsight = Hindsight(functions, self.config, lambda: memory.nb_added)
        self._trainer.writers.rewriters = (*self._users_parts["episode_rewriters"], hindsight)
