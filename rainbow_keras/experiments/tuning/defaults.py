"""The settings that the untuned agent has, which a search starts from."""

import dataclasses
import tempfile
from pathlib import Path

from rainbow_keras.experiments.folder import RunFolder
from rainbow_keras.experiments.recipe import Recipe
from rainbow_keras.experiments.sweeps.pool import Pool
from rainbow_keras.experiments.sweeps.run_folders import create_missing
from rainbow_keras.settings.pace import for_first_run
from rainbow_keras.type_aliases import Settings


def default_settings(first_trial: Path, base: Recipe, pool: Pool) -> Settings:
    """Every setting of the agent and of its run.

    `for_env` fits the agent's settings to the env, which may exist only on a cluster. A run records
    them, so they are read from the first trial, or if that has not begun, from a run of one step.
    """
    agent_settings = _recorded_settings(first_trial)
    if not agent_settings:
        one_step = dataclasses.replace(base, steps=1, test_episodes=0, actors=0)
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
            run = Path(name, "run")
            create_missing({run: one_step})
            pool.start(run, one_step)
            require_defaults_trained(pool.next_result().failure)
            agent_settings = _recorded_settings(run)
    settings = agent_settings | base.flat()
    fitted = vars(for_first_run(base.steps))
    return settings | {name: value for name, value in fitted.items() if settings[name] is None}


def require_defaults_trained(failure: str | None) -> None:
    """Ends the search if a run of the defaults has failed."""
    if failure is not None:
        raise RuntimeError(f"The defaults failed, so nothing can beat them: {failure}")


def _recorded_settings(run: Path) -> Settings:
    folder = RunFolder(run)
    return folder.read().get("agent", {}) if folder.manifest.exists() else {}
