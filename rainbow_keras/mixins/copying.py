"""`copy.deepcopy(agent)`, which goes through a checkpoint and adds what that lacks."""

import tempfile
from pathlib import Path

from rainbow_keras.formats import archive
from rainbow_keras.mixins.files import FilesMixin
from rainbow_keras.type_aliases import State

# A copy is not inside `fit`, and its arguments may hold models that cannot be copied again.
_NOT_COPIED = {"_training_env", "_for_env_call"}


class CopyingMixin(FilesMixin):
    def __getstate__(self) -> State:
        state = self._checkpoint()
        # The copy goes on with the episodes under way, where `load` would end them.
        (state["memory"] or {}).pop("open_episodes", None)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "agent")
            archive.write(path, state)
            saved = path.read_bytes()

        parts = self._parts() | {"memory": getattr(self.memory, "own", self.memory)}
        undescribed = [name for name, part in state["parts"].items() if part["config"] is None]
        attributes = vars(self).keys() - self._built_attributes - _NOT_COPIED
        return {
            "checkpoint": saved,
            "parts": {name: parts[name] for name in undescribed},
            "classes": {type(x).__name__: type(x) for x in self._learner.online.all_layers},
            "attributes": {name: vars(self)[name] for name in attributes},
            "training": self.training,
            "open_episodes": self._trainer.writers.get_state(),
            "actor": self._trainer.actor.get_state(),
            "manual_loop": self._manual_loop.get_state(),
            "step_is_counted": self._step_is_counted,
            "eval_actor": self._eval_actor and self._eval_actor.get_state(),
            "eval_reward": self._eval_reward,
            "eval_rng": self._eval_rng,
        }

    def __setstate__(self, state: State) -> None:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "agent")
            path.write_bytes(state["checkpoint"])
            self._restore(path, True, state["classes"], state["parts"])
        self.__dict__.update(state["attributes"])
        self.training = state["training"]

        writers = list(map(self._trainer.writers.reopen, state["open_episodes"]))
        self._trainer.actor.set_state(state["actor"], writers)
        self._manual_loop.set_state(state["manual_loop"])
        self._step_is_counted = state["step_is_counted"]
        self._eval_reward = state["eval_reward"]
        self._eval_rng = state["eval_rng"]
        if state["eval_actor"]:
            self._eval_actor = self._new_eval_actor()
            self._eval_actor.set_state(state["eval_actor"])
