"""Saving and loading a whole agent."""

from typing import Self

from rainbow_keras.files import PathLike
from rainbow_keras.formats import archive, changing, checkpoint, descriptions, export, upgrade
from rainbow_keras.mixins.base import AgentBase
from rainbow_keras.settings import RULES, canonical
from rainbow_keras.type_aliases import Json, Setting, Settings, State

CustomObjects = dict[str, object] | None  # Keras's name for the user's own classes, by name


class FilesMixin(AgentBase):
    def save(
        self,
        path: PathLike,
        *,
        include_memory: bool = True,
        include_optimizer: bool = True,
        notes: Json | None = None,
    ) -> None:
        """Writes a checkpoint: all that training needs to go on.

        Args:
            path: the file. An earlier one stays until the new one is whole.
            include_memory: whether it holds the replay memory.
            include_optimizer: whether it holds the optimizer and its moments.
            notes: JSON values of your own.

        Example:
            >>> agent.save("cartpole.rainbow")
            >>> agent = RainbowAgent.load("cartpole.rainbow")
        """
        archive.write(path, self._checkpoint(include_memory, include_optimizer, notes))

    @classmethod
    def load(
        cls,
        path: PathLike,
        *,
        include_memory: bool = True,
        custom_objects: CustomObjects = None,
        **parts: Setting,
    ) -> Self:
        """Restores an agent from a checkpoint of any release. It runs no code from the file.

        Args:
            path: what `save` wrote.
            include_memory: whether to load the replay memory. Without it, training warms up again.
            custom_objects: your own Keras layers and functions, by name.
            **parts: Settings of your own classes, such as `processor=`, and settings to change.
        """
        agent = cls.__new__(cls)
        agent._restore(path, include_memory, custom_objects, parts)
        return agent

    @classmethod
    def from_config(cls, config: Json, **parts: Setting) -> Self:
        """A new, untrained agent with the settings of another, which may be of any release.

        Args:
            config: what the other agent's `get_config` returned.
            **parts: the objects that it was given, such as `processor=`, and settings to change.
        """
        agent = cls.__new__(cls)
        agent._build(**upgrade.settings(config) | parts)
        return agent

    def export(self, path: PathLike) -> None:
        """Writes a model from windows to Q-values, which runs without this package.

        Args:
            path: ends in `.keras` for Keras, or in `.tflite` for LiteRT.
        """
        export.export(self.model, self._trainer.actor.codec, path)

    def _checkpoint(
        self, include_memory: bool = True, include_optimizer: bool = True, notes: Json | None = None
    ) -> State:
        parts = self._parts()
        if not include_optimizer:
            del parts["optimizer"]
        return {
            "notes": notes or {},
            "settings": self.get_config(),
            "parts": descriptions.describe(parts),
            **checkpoint.take(self._trainer, include_memory, include_optimizer),
        }

    def _parts(self) -> Settings:
        """The objects that the settings do not describe."""
        names = ("processor", "policy", "test_policy", "memory", "optimizer")
        return {name: getattr(self, name) for name in names} | self._users_parts

    def _restore(
        self, path: PathLike, include_memory: bool, custom_objects: CustomObjects, given: Settings
    ) -> None:
        given = canonical(given, also=descriptions.PARTS)
        changes = {name: value for name, value in given.items() if name in RULES}
        given = {n: part for n, part in given.items() if n not in RULES and part is not None}
        with archive.read(path, skip=() if include_memory else ("memory",)) as state:
            changing.change(state, changes, given)
            parts = descriptions.rebuild(state["parts"], given, custom_objects)
            optimizer = parts.pop("optimizer", None)
            self._build(**state["settings"], **parts)
            checkpoint.restore(self._trainer, state, optimizer, "optimizer" in given)
        self._default_rate = None if "learning_rate" in changes else self.config.learning_rate
