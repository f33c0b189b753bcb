"""One run: starting it, going on with it, and scoring it.

TensorFlow is imported inside the functions, so that a mistake is reported before it loads.
"""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from rainbow_keras import switches
from rainbow_keras.checks import Real, Whole
from rainbow_keras.experiments.folder import RunFolder
from rainbow_keras.experiments.recipe import OWN_KEYS, RUN_KEYS, Recipe, own_parts
from rainbow_keras.experiments.references import TEST_SEED
from rainbow_keras.experiments.running import actors, from_logs, opening
from rainbow_keras.files import PathLike
from rainbow_keras.formats import archive
from rainbow_keras.settings import canonical
from rainbow_keras.type_aliases import Json

if TYPE_CHECKING:
    from rainbow_keras.agent import RainbowAgent


def train(
    preset: str,
    out: PathLike,
    *,
    overwrite: bool = False,
    callbacks: Sequence[object] = (),
    verbose: int = 1,
    ray: str | None = None,
    data: PathLike | None = None,
    **changes: Any,
) -> Json:
    """Trains a preset into a new run folder, and returns its summary.

    Ctrl-C saves a checkpoint and raises KeyboardInterrupt.

    Args:
        preset: a name in `PRESETS`.
        out: the run folder, which must be new or empty.
        overwrite: whether to replace a run that is in `out`.
        callbacks: further callbacks for `agent.fit`.
        verbose: as in `agent.fit`; 0 prints nothing.
        ray: with `actors=N`, the address of their Ray cluster. By default a private one starts.
        data: a CSV of logs to learn from, in place of an env. Name its columns with
            `observation=`, `action=` and so on, as for `Dataset.from_table`.
        **changes: agent settings, or the run's own: `env`, `steps`, `seed` and the others in
            docs/experiments.md.

    Example:
        summary = train("rainbow", "runs/one", env="CartPole-v1", steps=20_000, gamma=0.98)
        print(summary["test"]["mean"])
    """
    folder = RunFolder(out)
    if data is not None:
        return from_logs.train(preset, folder, data, changes, overwrite, callbacks, verbose)
    recipe = Recipe.make(preset, changes)
    folder.require_free(overwrite)
    actors.require_usable(recipe, ray)
    _choose_kernels(recipe)
    from rainbow_keras.experiments.running.building import new_agent, new_env
    from rainbow_keras.experiments.running.training import Training

    own = own_parts(changes)
    with new_env(recipe, own, _nb_local_envs(recipe)) as env:
        agent = new_agent(recipe, own, env)
        with folder.locked(), folder.undone_on_error():
            folder.require_free(overwrite)  # another process may have taken it meanwhile
            folder.create(recipe)
            return Training(folder, recipe, own, agent).run(env, callbacks, verbose, ray)


def resume(
    run: PathLike,
    *,
    steps: int | None = None,
    callbacks: Sequence[object] = (),
    verbose: int = 1,
    trust: bool = False,
    ray: str | None = None,
    **changes: Any,
) -> Json:
    """Goes on from a run's last checkpoint, and returns its summary.

    Args:
        run: the run folder.
        steps: the new total of steps. By default it is the run's own.
        callbacks: further callbacks for `agent.fit`.
        verbose: as in `agent.fit`; 0 prints nothing.
        trust: whether to import the modules that the run's env and wrappers name.
        ray: for a run with actors, the address of their Ray cluster.
        **changes: settings to change from here on, and any objects of your own that `train` got.

    Example:
        resume("runs/one", steps=30_000, learning_rate=1e-3)
    """
    folder = RunFolder(run)
    # Reading raises if it is no run folder, before the lock would create one.
    if "data" in folder.read():
        raise ValueError(
            f"{folder.path} learned from logs, and has no env to go on in. Train anew."
        )
    with folder.locked():
        recipe = opening.recipe_of(folder, trust, changes)
        own = own_parts(changes)
        settings = canonical(changes, also=RUN_KEYS + OWN_KEYS)
        settings = {key: value for key, value in settings.items() if key not in own}
        if steps is not None:
            settings["steps"] = steps
        recipe = opening.extended(folder, recipe, settings)
        if folder.is_finished(recipe):
            if changes.keys() - own.keys():
                raise ValueError(f"{folder.path} is finished. To go on, also give more --steps.")
            return folder.read_summary()
        opening.require_checkpoints(folder)
        actors.require_usable(recipe, ray)
        _choose_kernels(recipe)
        from rainbow_keras.experiments.running.building import new_env
        from rainbow_keras.experiments.running.training import Training

        with new_env(recipe, own, _nb_local_envs(recipe)) as env, folder.undone_on_error():
            agent = opening.agent_to_resume(folder, recipe, own, settings, env)
            config = agent.get_config()
            current = {key: config[key] for key in recipe.settings | settings}
            recipe = dataclasses.replace(recipe, settings=current)
            folder.update(recipe=recipe.to_json(), changes=agent.changes)
            return Training(folder, recipe, own, agent).run(env, callbacks, verbose, ray)


def load_agent(run: PathLike, *, include_memory: bool = False, **own: Any) -> "RainbowAgent":
    """Loads the agent in a run folder's last checkpoint.

    Args:
        run: the run folder.
        include_memory: whether to load the replay memory too, which only training needs.
        **own: any objects of your own that `train` got, as for `RainbowAgent.load`.
    """
    folder = RunFolder(run)
    folder.read()  # raises if it is no run folder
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
    opponent: object = None,
    data: PathLike | None = None,
    **own: Any,
) -> Json:
    """Tests a run's last checkpoint, and returns the env's own `scores` and their `mean`.

    Args:
        run: the run folder.
        episodes: how many to play. By default, as many as in the run's final test.
        seed: episode i is reset with `seed + i`.
        video: a GIF to write of the first episode.
        visualize: whether to show all the episodes as they play.
        trust: whether to import the modules that the run's env and wrappers name.
        sticky_actions: for Atari, the chance of a repeated action, in place of the run's own.
        opponent: whom a self-play agent meets, as in `agent.test`. The result has its `strength`.
        data: a CSV of logs. The result is then the agent's `estimate`, as it always is for a run
            that learned from logs. The columns are that run's, unless you name them.
        **own: any objects of your own that `train` got.

    Example:
        print(evaluate("runs/one", episodes=10, video="play.gif")["mean"])
    """
    if data is not None or "data" in RunFolder(run).read():
        if episodes or video or visualize:
            raise ValueError("An estimate from logs plays no episodes, so it has none to show.")
        columns = from_logs.take_columns(own)
        return from_logs.evaluate(RunFolder(run), load_agent(run, **own), data, columns)
    unknown = own.keys() - own_parts(own).keys()
    if unknown:
        raise TypeError(f"evaluate() cannot take {min(unknown)!r}; only your own {OWN_KEYS}.")
    recipe = opening.recipe_of(RunFolder(run), trust, own)
    if episodes is None:
        episodes = recipe.test_episodes or Recipe.test_episodes
    episodes = Whole()("episodes", episodes)
    seed = Whole(0)("seed", seed)
    if sticky_actions is not None:
        recipe = _with_sticky_actions(recipe, sticky_actions)
    agent = load_agent(run, **own)
    from rainbow_keras.experiments.running.scoring import score

    return score(agent, recipe, own, episodes, seed, video, visualize, opponent)


def _with_sticky_actions(recipe: Recipe, chance: float) -> Recipe:
    if recipe.emulator is None:
        raise ValueError(f"Only the Atari presets have sticky actions, not {recipe.preset!r}.")
    chance = Real(0, 1)("sticky_actions", chance)
    return dataclasses.replace(recipe, game=recipe.game | {"sticky_actions": chance})


def _nb_local_envs(recipe: Recipe) -> int:
    """Actors make their own envs, and this process then needs one only to read its spaces."""
    return 1 if recipe.actors else recipe.nb_envs


def _choose_kernels(recipe: Recipe) -> None:
    """Must come before TensorFlow loads, which is when it reads the switch."""
    if recipe.settings.get("enable_image_layer"):
        switches.prefer_onednn()
