"""Saving and loading the online network's weights alone."""

from collections.abc import Iterator

from rainbow_keras import defaults
from rainbow_keras.envs.action_spaces import with_space
from rainbow_keras.envs.discretize import discretize
from rainbow_keras.envs.fields import fields_of
from rainbow_keras.files import PathLike
from rainbow_keras.formats import checkpoint, upgrade, weights
from rainbow_keras.mixins.base import AgentBase
from rainbow_keras.type_aliases import Settings

# What `for_env` reads from the env, and draws, and does not take from its defaults.
_OF_THE_ACTIONS = ("nb_actions", "action_branches", "action_combinations")
_OF_THE_TASK = (*_OF_THE_ACTIONS, "enable_self_play", "seed", "processor")


class WeightsMixin(AgentBase):
    def save_weights(self, filepath: PathLike, overwrite: bool = False) -> None:
        """Saves the online network's weights.

        Args:
            filepath: any name.
            overwrite: whether to replace an existing file.
        """
        weights.save(self.model, self._arguments(), filepath, overwrite)

    def load_weights(self, filepath: PathLike, *, partial: bool = False) -> list[str]:
        """Loads weights into both networks.

        Given weights that an earlier release saved from an agent of the same arguments, the agent
        takes on that release's network.

        Args:
            filepath: a weights file, or a checkpoint.
            partial: whether to load just the layers whose name and shape fit.

        Returns:
            The names of the layers that stay as they were.
        """
        unchanged: list[str] = []
        if partial:
            unchanged = weights.load_what_fits(self.model, self._arguments(), filepath)
        else:
            try:
                weights.load(self.model, self._arguments(), filepath)
            except weights.Misfit:
                if not any(self._rebuild_for(each, filepath) for each in self._earlier_arguments()):
                    raise
        self._learner.sync_target()
        return unchanged

    def _arguments(self) -> Settings:
        return self.get_config() | self._users_parts

    def _earlier_arguments(self) -> Iterator[Settings]:
        """The arguments with which earlier releases would have built this agent, newest first."""
        own = self._arguments() | {"processor": self.processor}
        space = own["observation_space"]
        older_space = upgrade.earlier_fields(space)
        call = self._for_env_call
        if call is None:
            own |= {"policy": self.policy, "observation_space": older_space}
            yield from (own | network for network in upgrade.earlier_networks(own, False))
            return

        task = {name: own[name] for name in _OF_THE_TASK}
        actions = self._trainer.actions
        has_dimensions = actions.branches or actions.combinations
        if has_dimensions and not call.changes.keys() & set(_OF_THE_ACTIONS):
            sizes = discretize(call.action_space, call.action_bins or upgrade.EARLIER_BINS).sizes
            task |= upgrade.earlier_actions(sizes)
        in_0_3 = task | defaults.fitted_to(fields_of(space), task | call.changes)
        in_0_3["observation_space"] = space
        yield in_0_3 | upgrade.defaults_of_0_3(in_0_3 | call.changes) | call.changes

        # The defaults follow from the observation's fields, which were read differently too.
        older = task | defaults.fitted_to(fields_of(older_space), call.changes)
        older["observation_space"] = older_space
        for network in upgrade.earlier_networks(older | call.changes, True):
            yield older | network | call.changes

    def _rebuild_for(self, arguments: Settings, path: PathLike) -> bool:
        """If the weights fit these arguments, it takes them on. The memory and counters stay."""
        trial = type(self).__new__(type(self))
        # The trial must not take over objects that belong to this agent.
        without_ours: Settings = {"policy": None, "test_policy": None, "memory": None}
        try:
            trial._build(**arguments | without_ours)
            weights.load(trial.model, trial._arguments(), path)
        except ValueError:
            return False
        old = self._trainer
        if len(old.memory) and trial.config.actions != self.config.actions:
            return False  # the stored actions would mean other things
        was_training = self.training
        kept: Settings = {"memory": old.memory, "test_policy": self.test_policy}
        self._build(**arguments | kept)
        self.training = was_training
        self.model.set_weights(trial.model.get_weights())
        checkpoint.carry_over(old, self._trainer)
        if self._for_env_call is None:
            self._trainer.actions = old.actions
        else:
            space = self._for_env_call.action_space
            self._trainer.actions = with_space(self.config.actions, space, self.processor)
        return True
