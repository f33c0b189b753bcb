"""Saving and loading the online network's weights alone."""

from collections.abc import Iterator

from rainbow_keras import defaults
from rainbow_keras.files import PathLike
from rainbow_keras.formats import checkpoint, upgrade, weights
from rainbow_keras.mixins.base import AgentBase
from rainbow_keras.type_aliases import Settings

# What `for_env` reads from the env, and draws, and does not take from its defaults.
_OF_THE_TASK = ("nb_actions", "action_branches", "action_combinations", "enable_self_play", "seed")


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
        """The arguments with which earlier releases would have built this agent."""
        own = self._arguments()
        space = upgrade.earlier_fields(own["observation_space"])
        changes = self._for_env_changes or {}
        if self._for_env_changes is None:
            own |= {"policy": self.policy}
        else:  # the defaults follow from the observation's fields, which were read differently too
            own = {name: own[name] for name in _OF_THE_TASK} | defaults.fitted_to(space, changes)
        own["observation_space"] = space
        for network in upgrade.earlier_networks(own | changes, self._for_env_changes is not None):
            yield own | network | changes | {"processor": self.processor}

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
        was_training = self.training
        kept: Settings = {"memory": old.memory, "test_policy": self.test_policy}
        self._build(**arguments | kept)
        self.training = was_training
        self.model.set_weights(trial.model.get_weights())
        checkpoint.carry_over(old, self._trainer)
        return True
