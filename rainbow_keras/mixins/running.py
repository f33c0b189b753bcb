"""What `fit` and `test` share: joining an env and callbacks to the agent's parts."""

import contextlib
import warnings
from collections.abc import Iterator, Sequence

import keras

from rainbow_keras.acting.collector import Collector
from rainbow_keras.acting.env_loop import EnvLoop, EpisodeOptions, Task
from rainbow_keras.acting.processing import own_copy
from rainbow_keras.apex.loop import RemoteEnvs
from rainbow_keras.callbacks import dispatch
from rainbow_keras.callbacks.continuing import IntervalScores
from rainbow_keras.callbacks.dispatch import Callback, Dispatcher
from rainbow_keras.diagnosis import Diagnosis
from rainbow_keras.envs import action_spaces, spaces
from rainbow_keras.envs.adapters import adapt_env, refuse_overlap
from rainbow_keras.mixins.continuing import ContinuingMixin
from rainbow_keras.mixins.goals import GoalsMixin
from rainbow_keras.mixins.offline import OfflineMixin
from rainbow_keras.seeding import generator
from rainbow_keras.self_play.adapter import adapt_for_training
from rainbow_keras.self_play.match import adapt_for_test
from rainbow_keras.training import loop
from rainbow_keras.training.manual_loop import ManualLoop


class RunningMixin(ContinuingMixin, GoalsMixin, OfflineMixin):
    def _run_fit(
        self,
        env: spaces.Env | RemoteEnvs | None,
        nb_steps: int,
        options: EpisodeOptions,
        callbacks: Sequence[Callback],
    ) -> keras.callbacks.History:
        trainer = self._trainer
        history = dispatch.new_history()
        local_env = None if isinstance(env, RemoteEnvs) else env
        intervals = IntervalScores()
        history.intervals = intervals.history
        if self._may_be_continuing(env, options):
            callbacks = [intervals, *callbacks]
        first_step = self.step
        listeners = dispatch.between(
            self._on_train_begin, [history, *callbacks], self._on_train_end
        )
        # The diagnosis comes last, so that a warning raised as an error costs no checkpoint.
        listeners.append(Diagnosis(trainer, history))
        events = Dispatcher(listeners, self, local_env, nb_steps=nb_steps)
        self._manual_loop = ManualLoop(trainer)
        self.stop_training = False
        if env is not None:
            trainer.fit_pace(nb_steps)
        nb_steps_warmup = 0 if env is None else trainer.pace.nb_steps_warmup
        with (
            self._mode(True, trainer.policy_rng, local_env),
            self._source(env, nb_steps, options, events) as source,
        ):
            trainer.budget.extend(self.step, nb_steps, nb_steps_warmup)
            history.interrupted = loop.fit(
                trainer, source, events, nb_steps, lambda: self.stop_training
            )
        self._note_fit(local_env, options, self.step - first_step)
        return history

    def _run_test(
        self,
        env: spaces.Env,
        nb_episodes: int,
        options: EpisodeOptions,
        callbacks: Sequence[Callback],
        seed: int,
        opponent: object,
        nb_opening_moves: int | None,
        verbose: int,
    ) -> keras.callbacks.History:
        history = dispatch.new_history()
        listeners = dispatch.between(self._on_test_begin, [history, *callbacks], self._on_test_end)
        events = Dispatcher(listeners, self, env, nb_episodes=nb_episodes)
        refuse_overlap(self._training_env, env)
        task = self._task(env, options)
        rng = generator(seed, "start steps")
        adapter = adapt_for_test(task, opponent, nb_opening_moves, seed, rng)
        envs = EnvLoop(adapter, task, events, self._metrics, rng)
        is_endless = not (envs.max_episode_steps or spaces.has_time_limit(env))
        if is_endless:
            self._limit_test(envs, env, options)

        with self._mode(False, generator(seed, "test policy")):
            collector = Collector(self._new_eval_actor(), envs)
            history.interrupted = loop.test(collector, events, nb_episodes, seed)
        if history.interrupted and self.training:
            raise KeyboardInterrupt  # for the `fit` around this test

        self._note_test(envs, env)
        if is_endless and envs.nb_cut and not envs.is_continuing:
            warnings.warn(
                f"{envs.nb_cut} of {nb_episodes} test episodes had not ended after "
                f"{min(envs.cut_lengths):,} steps, and were cut. nb_max_episode_steps sets the "
                "limit.",
                stacklevel=3,
            )
        history.nb_cut = envs.nb_cut
        history.is_continuing = envs.is_continuing
        dispatch.sort_by_episode(history)
        for name, value in adapter.summarize(history.history, verbose).items():
            setattr(history, name, value)
        return history

    def _source(
        self,
        env: spaces.Env | RemoteEnvs | None,
        nb_steps: int,
        options: EpisodeOptions,
        events: Dispatcher,
    ) -> contextlib.AbstractContextManager[loop.Source]:
        """Where the steps of a `fit` come from."""
        trainer = self._trainer
        if isinstance(env, RemoteEnvs):
            return self._remote_source(env, options, events)
        if env is None:
            return contextlib.nullcontext(self._source_without_env(events, nb_steps))
        task = self._task(env, options)
        self._use_goals_of(env)
        envs = EnvLoop(adapt_for_training(task), task, events, self._metrics, trainer.env_rng)
        return contextlib.nullcontext(loop.from_envs(trainer, envs))

    @contextlib.contextmanager
    def _remote_source(
        self, envs: RemoteEnvs, options: EpisodeOptions, events: Dispatcher
    ) -> Iterator[loop.Source]:
        with contextlib.ExitStack() as stack:
            if self.config.enable_hindsight:  # episodes are rewritten here, where they are stored
                self._use_goals_of(stack.enter_context(envs.open_env()))
            yield stack.enter_context(envs.source(self._trainer, self._processor, options, events))

    def _task(self, env: spaces.Env, options: EpisodeOptions) -> Task:
        """From now on, `act` also gives this env's actions."""
        adapt_env(env)  # refuses what is no env
        processor = self._processor
        if self._training_env not in (None, env):  # a test in the middle of `fit`
            processor = own_copy(processor, env)
        self._trainer.actions = action_spaces.with_env(self.config.actions, env, processor)
        return Task(env, processor, self._trainer.actions, self.config, options)
