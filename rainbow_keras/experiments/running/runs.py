"""One run: starting it, going on with it, and scoring it.

TensorFlow is imported inside the functions, so that a mistake is reported before it loads.
"""

import dataclasses
import statistics
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from rainbow_keras.checks import Whole
from rainbow_keras.experiments.folder import RunFolder, write_json
from rainbow_keras.experiments.plotting.curves import read_episodes
from rainbow_keras.experiments.plotting.replay_usage import plot_replay
from rainbow_keras.experiments.plotting.rewards import plot_run
from rainbow_keras.experiments.recipe import Recipe
from rainbow_keras.experiments.references import TEST_SEED
from rainbow_keras.files import PathLike
from rainbow_keras.formats import archive

if TYPE_CHECKING:
    from rainbow_keras.agent import RainbowAgent

_REPLAY_FIGURES = ("mean_replays", "share_never_replayed", "mean_age")


def train(
    preset: str,
    out: PathLike,
    *,
    overwrite: bool = False,
    callbacks: Sequence[Any] = (),
    verbose: int = 1,
    **changes: Any,
) -> dict[str, Any]:
    """Trains a preset into a new run folder, and returns its summary.

    `changes` are agent settings, or the run's own: `env`, `steps`, `seed` and the others in
    docs/experiments.md. Ctrl-C saves a checkpoint and raises KeyboardInterrupt.
    """
    recipe = Recipe.make(preset, changes)
    folder = RunFolder(out)
    folder.require_free(overwrite)
    from rainbow_keras.experiments.running.building import new_agent, new_env

    with new_env(recipe, recipe.nb_envs) as env:
        agent = new_agent(recipe, env)  # first, so that a mistake leaves the folder as it was
        with folder.locked():
            folder.require_free(overwrite)
            folder.create(recipe)
            return _run(folder, recipe, env, agent, callbacks, verbose)


def resume(
    run: PathLike,
    *,
    steps: int | None = None,
    callbacks: Sequence[Any] = (),
    verbose: int = 1,
) -> dict[str, Any]:
    """Goes on from the last checkpoint, up to `steps` in all or else the run's own target."""
    folder = RunFolder(run)
    folder.read()
    with folder.locked():
        recipe = folder.recipe()
        reached = max(archive.numbered(folder.checkpoints), default=0)
        if steps is not None:
            if Whole()("steps", steps) < reached:
                raise ValueError(
                    f"{folder.path} is already at step {reached:,}. The steps are a total, "
                    f"so give more than that, not {steps:,}."
                )
            recipe = dataclasses.replace(recipe, steps=int(steps))
            if recipe.episodes and folder.is_finished(steps) and steps > folder.recipe().steps:
                raise ValueError(
                    f"{folder.path} has played its {recipe.episodes:,} episodes, so more steps "
                    "change nothing. Train with a higher `episodes`, or with episodes=0."
                )
        if folder.is_finished(recipe.steps):
            return folder.read_summary()
        from rainbow_keras.experiments.running.building import new_agent, new_env

        with new_env(recipe, recipe.nb_envs) as env:
            agent = load_agent(run, include_memory=True) if reached else new_agent(recipe, env)
            if not agent.compiled:  # a checkpoint that was saved small, to be shared
                agent.compile()
            folder.update(recipe=recipe.to_json())
            return _run(folder, recipe, env, agent, callbacks, verbose)


def load_agent(run: PathLike, *, include_memory: bool = False) -> "RainbowAgent":
    """The agent in a run folder's last checkpoint."""
    folder = RunFolder(run)
    folder.read()
    saved = archive.numbered(folder.checkpoints)
    if not saved:
        raise FileNotFoundError(f"{folder.path} has no checkpoint yet. Resume the run first.")
    from rainbow_keras.agent import RainbowAgent

    return RainbowAgent.load(saved[max(saved)], include_memory=include_memory)


def evaluate(
    run: PathLike,
    *,
    episodes: int | None = None,
    seed: int = TEST_SEED,
    video: PathLike | None = None,
    visualize: bool = False,
) -> dict[str, Any]:
    """The raw `scores` of greedy episodes, and their `mean`. Episode i is reset with `seed + i`.

    `video` names a GIF to write of the first episode. `visualize` shows them all as they play.
    """
    recipe = RunFolder(run).recipe()
    episodes = (recipe.test_episodes or 100) if episodes is None else Whole()("episodes", episodes)
    seed = Whole(0)("seed", seed)
    return _score(load_agent(run), recipe, episodes, seed, video, visualize)


def _run(
    folder: RunFolder,
    recipe: Recipe,
    env: Any,
    agent: "RainbowAgent",
    callbacks: Sequence[Any],
    verbose: int,
) -> dict[str, Any]:
    from rainbow_keras.callbacks import Checkpoints, CSVLogger, StopAfterEpisodes
    from rainbow_keras.experiments.running.building import frames_per_step

    folder.summary.unlink(missing_ok=True)
    folder.drop_episodes_after(agent.step)
    folder.update(agent=agent.get_config(), frames_per_step=frames_per_step(recipe, env))
    folder.note_machine()
    episodes_left = recipe.episodes - len(read_episodes(folder.episodes).score)
    if agent.step < recipe.steps and (episodes_left > 0 or not recipe.episodes):
        # The log comes first, so that no checkpoint is ever ahead of it.
        keepers = [
            CSVLogger(folder.episodes, append=True),
            Checkpoints(folder.checkpoints, recipe.checkpoint_interval),
            *([StopAfterEpisodes(episodes_left)] if recipe.episodes else []),
        ]
        limits = (recipe.nb_max_episode_steps, recipe.training_episode_steps)
        history = agent.fit(
            env,
            recipe.steps - agent.step,
            callbacks=[*keepers, *callbacks],
            verbose=verbose,
            nb_max_episode_steps=min(filter(None, limits), default=None),
        )
        if history.interrupted:
            plot_run(folder)
            raise KeyboardInterrupt

    log, usage = read_episodes(folder.episodes), agent.memory.usage()
    summary = {
        "steps": agent.step,
        "episodes": len(log.score),
        "training_seconds": float(log.axes["time"].max(initial=0)),
        "test": _score(agent, recipe, recipe.test_episodes, TEST_SEED),
        "replay": {name: getattr(usage, name) for name in _REPLAY_FIGURES},
    }
    plot_replay(agent.memory, folder.replay_plot)
    plot_run(folder, summary)
    write_json(folder.summary, summary)  # last: it marks the run as finished
    return summary


def _score(
    agent: "RainbowAgent",
    recipe: Recipe,
    episodes: int,
    seed: int,
    video: PathLike | None = None,
    visualize: bool = False,
) -> dict[str, Any]:
    from rainbow_keras.experiments.running.building import new_env, test_step_limit

    if not episodes:
        return {}
    if video is not None:
        with new_env(recipe, filmed=True) as env:
            agent.record(env, video, seed=seed)
    with new_env(recipe, filmed=visualize) as env:
        limit = test_step_limit(recipe, env)
        history = agent.test(
            env, episodes, visualize=visualize, verbose=0, nb_max_episode_steps=limit, seed=seed
        )
    if history.interrupted:
        raise KeyboardInterrupt
    scores = history.history["episode_score"]
    test = {"mean": statistics.fmean(scores), "scores": scores, "seed": seed}
    return test | ({"game": recipe.game} if recipe.emulator else {})
