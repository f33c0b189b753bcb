"""The file with the best agent so far, which only a better agent may replace."""

import contextlib
import math
from pathlib import Path
from typing import Protocol

from rainbow_keras.envs.spaces import Env, spec_of
from rainbow_keras.files import PathLike, rescue_path
from rainbow_keras.formats import archive
from rainbow_keras.type_aliases import Json, Settings

# Arguments of an env or of a test that leave the meaning of a score as it is.
_IRRELEVANT = {
    "render_mode",
    "num_envs",
    "vectorization_mode",
    "nb_episodes",
    "seed",
    "verbose",
    "visualize",
    "callbacks",
}


class SavedAgent(Protocol):
    """What the file needs of an agent."""

    @property
    def step(self) -> int: ...

    def get_config(self) -> Settings: ...

    def save(self, path: PathLike, *, include_memory: bool, notes: Json) -> None: ...


class BestAgentFile:
    """A checkpoint whose notes hold its mean score, and what that was scored on.

    Args:
        path: the checkpoint's file, which need not exist yet.
        env: the env that the agents are tested on.
        test_arguments: the arguments of those tests.
    """

    def __init__(self, path: PathLike, env: Env, test_arguments: Settings) -> None:
        self.path = Path(path)
        self._task = describe_env(env) | _describe_arguments(test_arguments)
        self.is_continuing = True  # until a test shows that the task has episodes

    def score(self, agent: SavedAgent) -> float:
        """The score to beat. Raises FileExistsError if the file has none that is comparable."""
        paths = (self.path, rescue_path(self.path))
        return max(self._score_in(path, agent) for path in paths)

    def save(self, agent: SavedAgent, mean_score: float) -> None:
        notes = {"mean_score": mean_score, "scored_on": self._task}
        if self.is_continuing:
            notes["is_continuing"] = True
        agent.save(self.path, include_memory=False, notes=notes)

    def restore_rescued(self, agent: SavedAgent) -> None:
        """Moves an agent that was saved while the file was locked to its proper name."""
        rescue = rescue_path(self.path)
        with contextlib.suppress(OSError):  # The file may still be locked.
            if rescue.exists() and self._score_in(rescue, agent) > self._score_in(self.path, agent):
                rescue.replace(self.path)

    def _score_in(self, path: Path, agent: SavedAgent) -> float:
        if not path.exists():
            return -math.inf
        try:
            with archive.read(path, skip=("memory", "learner")) as saved:
                notes = saved["notes"]
                seed = saved["settings"]["seed"]
        except (ValueError, FileNotFoundError) as error:
            raise _refusal(path, "it is not a checkpoint that can be read") from error
        if not isinstance(notes.get("mean_score"), int | float):
            raise _refusal(path, "it has no recorded score to compare with")
        if "scored_on" not in notes:
            # Up to version 0.3 the env was not noted, so only a run's own file can be trusted.
            is_resumed_run = agent.step > 0 and seed == agent.get_config()["seed"]
            if not is_resumed_run:
                raise _refusal(path, "it does not say which env its score is from")
        elif notes["scored_on"] != self._task:
            raise _refusal(path, f"it was scored on {notes['scored_on']}, not on {self._task}")
        if notes.get("is_continuing") and not self.is_continuing:
            return -math.inf  # That agent was scored on only the start of an episode.
        return notes["mean_score"]


def _refusal(path: Path, reason: str) -> FileExistsError:
    return FileExistsError(
        f"Evaluation will not replace {path}: {reason}. Choose another best_path, or move or "
        "delete that file."
    )


def describe_env(env: Env) -> Json:
    """Its id and how it was made, or else the name of its class."""
    spec = spec_of(env)
    if spec is None:
        base = getattr(env, "unwrapped", env)
        first = base.envs[0].unwrapped if hasattr(base, "envs") else base
        return {"env": type(first).__name__}
    description = {"env": spec.id} | _describe_arguments(getattr(spec, "kwargs", {}))
    if spec.max_episode_steps:
        description["max_episode_steps"] = spec.max_episode_steps
    for wrapper in getattr(spec, "additional_wrappers", ()):
        if not wrapper.name.startswith("Record"):  # Those only watch, as RecordVideo does.
            description[wrapper.name] = _describe_arguments(wrapper.kwargs or {})
    return description


def _describe_arguments(arguments: Settings) -> Json:
    relevant = sorted(arguments.keys() - _IRRELEVANT)
    return {name: _describe(arguments[name]) for name in relevant if arguments[name] is not None}


def _describe(value: object) -> str:
    """Text that is the same in every process, which the `repr` of an object or function is not."""
    text = repr(value)
    if " at 0x" in text:
        return getattr(value, "__name__", type(value).__name__)
    return text
