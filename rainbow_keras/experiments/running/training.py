"""Training an agent into its run folder, up to the final test and the summary."""

import contextlib
from collections.abc import Sequence

from rainbow_keras.agent import RainbowAgent
from rainbow_keras.backend.compiled import device
from rainbow_keras.callbacks import Checkpoints, CSVLogger, StopAfterEpisodes
from rainbow_keras.callbacks.actor_log import ActorLog
from rainbow_keras.callbacks.stopping import Pruning, StopAfterSeconds
from rainbow_keras.envs.spaces import Env
from rainbow_keras.experiments.folder import RunFolder, write_json
from rainbow_keras.experiments.plotting.curves import read_curve, read_episodes
from rainbow_keras.experiments.plotting.replay_usage import plot_replay
from rainbow_keras.experiments.plotting.rewards import plot_run
from rainbow_keras.experiments.recipe import Recipe
from rainbow_keras.experiments.references import TEST_SEED
from rainbow_keras.experiments.running import actors, self_play
from rainbow_keras.experiments.running.building import frames_per_step, new_env
from rainbow_keras.experiments.running.scoring import random_play, score
from rainbow_keras.files import discard_if_there, warning_if_locked
from rainbow_keras.formats import episode_log
from rainbow_keras.formats.episode_log import number
from rainbow_keras.type_aliases import Json, Settings

_REPLAY_FIGURES = ("mean_replays", "share_never_replayed", "mean_age")


class Training:
    """Takes a new or a resumed agent to the end of its recipe. The folder must be locked."""

    def __init__(
        self, folder: RunFolder, recipe: Recipe, own: Settings, agent: RainbowAgent
    ) -> None:
        self._folder = folder
        self._recipe = recipe
        self._own = own
        self._agent = agent
        self._rows = episode_log.up_to(episode_log.read(folder.episodes), agent.step)
        self._episodes_left = recipe.episodes - episode_log.count_episodes(self._rows)
        timed_rows = episode_log.up_to(folder.log_rows(), agent.step)
        seconds_so_far = number(timed_rows[-1], "seconds") if timed_rows else 0
        self._time_limit = StopAfterSeconds(60 * recipe.max_minutes - seconds_so_far)
        scores = [(number(row, "nb_steps"), number(row, "episode_score")) for row in self._rows]
        self._pruning = Pruning(recipe.hurdles, scores)

    def run(self, env: Env, callbacks: Sequence[object], verbose: int, ray: str | None) -> Json:
        """Trains, tests, writes the folder's files, and returns the summary."""
        folder = self._folder
        discard_if_there(folder.summary)
        with warning_if_locked():
            episode_log.write(folder.episodes, self._rows)
        nb_frames = frames_per_step(self._recipe, env)
        folder.update(agent=self._agent.get_config(), frames_per_step=nb_frames)
        folder.note_machine(device())

        findings: dict[str, str] = {}
        if self._has_more_to_play():
            findings = self._fit(env, callbacks, verbose, ray)

        summary = self._summary(findings)
        plot_replay(self._agent.memory, folder.replay_plot)
        plot_run(folder, summary)
        write_json(folder.summary, summary)  # comes last, because it marks the run as finished
        return summary

    def _has_more_to_play(self) -> bool:
        if self._pruning.fell_short:
            return False
        if self._recipe.episodes and self._episodes_left <= 0:
            return False
        return self._agent.step < self._recipe.steps

    def _fit(
        self, env: Env, users_callbacks: Sequence[object], verbose: int, ray: str | None
    ) -> dict[str, str]:
        """Returns the findings of the diagnosis."""
        recipe = self._recipe
        callbacks = [*self._callbacks(), *users_callbacks]
        limits = (recipe.nb_max_episode_steps, recipe.training_episode_steps)
        step_limit = min((limit for limit in limits if limit), default=None)
        with contextlib.ExitStack() as stack:

            def open_test_env() -> Env:
                return stack.enter_context(new_env(recipe, self._own))

            logs = self_play.strength_logs(self._agent, self._folder, recipe, open_test_env)
            remote_envs = None
            if recipe.actors:
                remote_envs = stack.enter_context(actors.remote_envs(recipe, self._own, ray))
            history = self._agent.fit(
                env if remote_envs is None else remote_envs,
                recipe.steps - self._agent.step,
                callbacks=[*logs, *callbacks],
                verbose=verbose,
                nb_max_episode_steps=step_limit,
            )
        if history.interrupted:
            plot_run(self._folder)
            raise KeyboardInterrupt
        return history.findings

    def _callbacks(self) -> list[object]:
        recipe = self._recipe
        # The log comes first, so that no checkpoint is ever ahead of it.
        callbacks: list[object] = [CSVLogger(self._folder.episodes, append=True)]
        if recipe.actors:
            callbacks.append(ActorLog(self._folder.actor_log))
        callbacks.append(Checkpoints(self._folder.checkpoints, recipe.checkpoint_interval))
        if recipe.episodes:
            callbacks.append(StopAfterEpisodes(self._episodes_left))
        if recipe.max_minutes:
            callbacks.append(self._time_limit)
        if recipe.hurdles:
            callbacks.append(self._pruning)
        return callbacks

    def _summary(self, findings: dict[str, str]) -> Json:
        """Plays the final test, and returns what summary.json holds."""
        log = read_episodes(self._folder.episodes)
        seconds = read_curve(self._folder.episodes).axes["time"]
        usage = self._agent.memory.usage()
        is_pruned = self._pruning.fell_short
        nb_tests = 0 if is_pruned else self._recipe.test_episodes
        summary: Json = {
            "steps": self._agent.step,
            "episodes": int(log.axes["episode"].max(initial=-1)) + 1,
            "training_seconds": float(seconds.max(initial=0)),
            "test": score(self._agent, self._recipe, self._own, nb_tests, TEST_SEED),
            "random_play": random_play(self._agent, self._recipe, self._own, nb_tests),
            "findings": findings,
            "replay": {name: getattr(usage, name) for name in _REPLAY_FIGURES},
        }
        if self._time_limit.ran_out:
            summary["max_minutes"] = self._recipe.max_minutes
        if is_pruned:
            summary["pruned"] = True
        return summary
