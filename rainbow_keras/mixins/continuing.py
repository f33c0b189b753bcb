"""Deciding when `fit` and `test` treat a task as one that never ends."""

from rainbow_keras.acting.env_loop import EnvLoop, EpisodeOptions
from rainbow_keras.apex.loop import RemoteEnvs
from rainbow_keras.callbacks.best_agent import describe_env
from rainbow_keras.callbacks.continuing import LONG_EPISODE
from rainbow_keras.envs import spaces
from rainbow_keras.formats.episode_log import SCORED_STEPS
from rainbow_keras.mixins.base import AgentBase
from rainbow_keras.training import loop
from rainbow_keras.type_aliases import Json


class ContinuingMixin(AgentBase):
    # The kind of env that was last seen to play a long episode to no end. It spares later tests
    # from playing another, and is not saved.
    _continuing_env: Json | None = None

    def _may_be_continuing(
        self, env: spaces.Env | RemoteEnvs | None, options: EpisodeOptions
    ) -> bool:
        """Whether there is no sign yet that this task has episodes."""
        if env is None or self.config.enable_self_play:
            return False
        # Only the actors can see whether their envs have a time limit.
        has_time_limit = not isinstance(env, RemoteEnvs) and spaces.has_time_limit(env)
        if options.nb_max_episode_steps or has_time_limit:
            return False
        return self._trainer.nb_finished_episodes == 0

    def _note_fit(self, env: spaces.Env | None, options: EpisodeOptions, nb_steps: int) -> None:
        is_long = nb_steps >= LONG_EPISODE * getattr(env, "num_envs", 1)
        if env is not None and is_long and self._may_be_continuing(env, options):
            self._continuing_env = describe_env(env)

    def _limit_test(self, envs: EnvLoop, env: spaces.Env, options: EpisodeOptions) -> None:
        """Sets where to cut the episodes of a test that has no time limit."""
        envs.max_episode_steps = loop.default_episode_limit(self._trainer)
        if self._may_be_continuing(env, options):
            envs.scored_steps = SCORED_STEPS
            envs.is_continuing = self._continuing_env == describe_env(env)

    def _note_test(self, envs: EnvLoop, env: spaces.Env) -> None:
        if envs.is_continuing:
            self._continuing_env = describe_env(env)
        elif self._continuing_env is not None and self._continuing_env == describe_env(env):
            self._continuing_env = None
