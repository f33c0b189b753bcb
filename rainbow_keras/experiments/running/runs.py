"""One run: starting it, going on with it, and scoring it.

TensorFlow is imported inside the functions, so that a mistake is reported before it loads.
"""

import contextlib
import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from rainbow_keras import switches
from rainbow_keras.checks import Real, Whole
from rainbow_keras.experiments.folder import RunFolder, write_json
from rainbow_keras.experiments.plotting.curves import read_episodes
from rainbow_keras.experiments.plotting.replay_usage import plot_replay
from rainbow_keras.experiments.plotting.rewards import plot_run
from rainbow_keras.experiments.recipe import OWN_KEYS, RUN_KEYS, Recipe, own_parts
from rainbow_keras.experiments.references import TEST_SEED
from rainbow_keras.experiments.running import actors, opening
from rainbow_keras.files import PathLike
from rainbow_keras.formats import archive, episode_log
from rainbow_keras.settings import canonical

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
    ray: str | None = None,
    **changes: Any,
) -> dict[str, Any]:
    """Trains a preset into a new run folder, and returns its summary.

    `changes` are agent settings, or the run's own: `env`, `steps`, `seed` and the others in
    docs/experiments.md. Ctrl-C saves a checkpoint and raises KeyboardInterrupt. With `actors=N`,
    `ray` is the address of the cluster that they run on; by default, a private one is started.
    """
    recipe = Recipe.make(preset, changes)
    folder = RunFolder(out)
    folder.require_free(overwrite)
    actors.require_usable(recipe, ray)
    _choose_kernels(recipe)
    from rainbow_keras.experiments.running.building import new_agent, new_env

    own = own_parts(changes)
    with new_env(recipe, own, 1 if recipe.actors else recipe.nb_envs) as env:
        agent = new_agent(recipe, own, env)
        with folder.locked(), folder.undone_on_error():
            folder.require_free(overwrite)
            folder.create(recipe)
            return _run(folder, recipe, own, env, agent, callbacks, verbose, ray)


def resume(
    run: PathLike,
    *,
    steps: int | None = None,
    callbacks: Sequence[Any] = (),
    verbose: int = 1,
    trust: bool = False,
    ray: str | None = None,
    **changes: Any,
) -> dict[str, Any]:
    """Goes on from the last checkpoint, up to `steps` in all or else the run's own target.

    `changes` are settings to change from here on, and any objects of your own that `train` got.
    """
    folder = RunFolder(run)
    folder.read()
    with folder.locked():
        recipe = opening.recipe_of(folder, trust, changes)
        own, settings = own_parts(changes), canonical(changes, also=RUN_KEYS + OWN_KEYS)
        settings = {key: value for key, value in settings.items() if key not in own}
        settings |= {} if steps is None else {"steps": steps}
        recipe = opening.extended(folder, recipe, settings)
        if folder.is_finished(recipe):
            if changes.keys() - own.keys():
                raise ValueError(f"{folder.path} is finished. To go on, also give more --steps.")
            return folder.read_summary()
        opening.require_checkpoints(folder)
        actors.require_usable(recipe, ray)
        _choose_kernels(recipe)
        from rainbow_keras.experiments.running.building import new_env

        nb_envs = 1 if recipe.actors else recipe.nb_envs
        with new_env(recipe, own, nb_envs) as env, folder.undone_on_error():
            agent = opening.agent_to_resume(folder, recipe, own, settings, env)
            now = agent.get_config()
            kept = {key: now[key] for key in recipe.settings | settings}
            recipe = dataclasses.replace(recipe, settings=kept)
            folder.update(recipe=recipe.to_json(), changes=agent.changes)
            return _run(folder, recipe, own, env, agent, callbacks, verbose, ray)


def load_agent(run: PathLike, *, include_memory: bool = False, **own: Any) -> "RainbowAgent":
    """The agent in a run folder's last checkpoint. `own` is as for `RainbowAgent.load`."""
    folder = RunFolder(run)
    folder.read()
    latest = archive.latest(folder.checkpoints)
    if latest is None:
        raise FileNotFoundError(f"{folder.path} has no checkpoint yet. Resume the run first.")
    from rainbow_keras.agent import RainbowAgent
    from rainbow_keras.experiments.running.building import agent_parts

    return RainbowAgent.load(latest, include_memory=include_memory, **agent_parts(own))


def evaluate(
    run: PathLike,
    *,
    episodes: int | None = None,
    seed: int = TEST_SEED,
    video: PathLike | None = None,
    visualize: bool = False,
    trust: bool = False,
    sticky_actions: float | None = None,
    opponent: Any = None,
    **own: Any,
) -> dict[str, Any]:
    """The raw `scores` of test episodes, and their `mean`. Episode i is reset with `seed + i`.

    `video` names a GIF to write of the first episode. `visualize` shows them all as they play.
    For Atari, `sticky_actions` replaces the chance of a repeated action that the run trained with.
    A self-play agent meets the `opponent`, as in `agent.test`, and the result has its `strength`.
    """
    if unknown := own.keys() - own_parts(own).keys():
        raise TypeError(f"evaluate() cannot take {min(unknown)!r}; only your own {OWN_KEYS}.")
    recipe = opening.recipe_of(RunFolder(run), trust, own)
    episodes = (recipe.test_episodes or 100) if episodes is None else Whole()("episodes", episodes)
    seed = Whole(0)("seed", seed)
    if sticky_actions is not None:
        if recipe.emulator is None:
            raise ValueError(f"Only the Atari presets have sticky actions, not {recipe.preset!r}.")
        chance = Real(0, 1)("sticky_actions", sticky_actions)
        recipe = dataclasses.replace(recipe, game=recipe.game | {"sticky_actions": chance})
    agent = load_agent(run, **own)
    from rainbow_keras.experiments.running.scoring import score

    return score(agent, recipe, own, episodes, seed, video, visualize, opponent)


def _choose_kernels(recipe: Recipe) -> None:
    if recipe.settings.get("enable_image_layer"):
        switches.prefer_onednn()


def _run(
    folder: RunFolder,
    recipe: Recipe,
    own: dict[str, Any],
    env: Any,
    agent: "RainbowAgent",
    callbacks: Sequence[Any],
    verbose: int,
    ray: str | None,
) -> dict[str, Any]:
    from rainbow_keras.backend.compiled import device
    from rainbow_keras.callbacks import Checkpoints, CSVLogger, StopAfterEpisodes
    from rainbow_keras.callbacks.actor_log import ActorLog
    from rainbow_keras.callbacks.stopping import StopAfterSeconds, StopBelow
    from rainbow_keras.callbacks.strength_log import NB_TESTS, StrengthLog
    from rainbow_keras.experiments.running.building import frames_per_step, new_env
    from rainbow_keras.experiments.running.scoring import random_play, score

    rows = episode_log.up_to(episode_log.read(folder.episodes), agent.step)
    folder.summary.unlink(missing_ok=True)
    episode_log.write(folder.episodes, rows)
    folder.update(agent=agent.get_config(), frames_per_step=frames_per_step(recipe, env))
    folder.note_machine(device())
    findings: dict[str, str] = {}
    hurdles = StopBelow(recipe.hurdles, [(float(row[1]), float(row[4])) for row in rows])
    episodes_left = recipe.episodes - episode_log.count_episodes(rows)
    clock = StopAfterSeconds(60 * recipe.max_minutes - (float(rows[-1][5]) if rows else 0))
    if agent.step < recipe.steps and (episodes_left > 0 or not recipe.episodes):
        # The log comes first, so that no checkpoint is ever ahead of it.
        keepers = [
            CSVLogger(folder.episodes, append=True),
            *([ActorLog(folder.actor_log)] if recipe.actors else []),
            Checkpoints(folder.checkpoints, recipe.checkpoint_interval),
            *([StopAfterEpisodes(episodes_left)] if recipe.episodes else []),
            *([clock] if recipe.max_minutes else []),
            *([hurdles] if recipe.hurdles else []),
        ]
        limits = (recipe.nb_max_episode_steps, recipe.training_episode_steps)
        with contextlib.ExitStack() as stack:
            if agent.config.enable_self_play:
                board = stack.enter_context(new_env(recipe, own))
                interval = max(1, recipe.steps // NB_TESTS)
                keepers.insert(0, StrengthLog(board, folder.strength_log, interval))
            history = agent.fit(
                stack.enter_context(actors.remote_envs(recipe, own, ray)) if recipe.actors else env,
                recipe.steps - agent.step,
                callbacks=[*keepers, *callbacks],
                verbose=verbose,
                nb_max_episode_steps=min(filter(None, limits), default=None),
            )
        if history.interrupted:
            plot_run(folder)
            raise KeyboardInterrupt
        findings = history.findings

    log, usage = read_episodes(folder.episodes), agent.memory.usage()
    nb_tests = 0 if hurdles.fell_short else recipe.test_episodes
    summary = {
        "steps": agent.step,
        "episodes": int(log.axes["episode"].max(initial=-1)) + 1,
        "training_seconds": float(log.axes["time"].max(initial=0)),
        "test": score(agent, recipe, own, nb_tests, TEST_SEED),
        "random_play": random_play(agent, recipe, own, nb_tests),
        "findings": findings,
        "replay": {name: getattr(usage, name) for name in _REPLAY_FIGURES},
    } | ({"max_minutes": recipe.max_minutes} if clock.ran_out else {})
    summary |= {"pruned": True} if hurdles.fell_short else {}
    plot_replay(agent.memory, folder.replay_plot)
    plot_run(folder, summary)
    write_json(folder.summary, summary)  # last: it marks the run as finished
    return summary
