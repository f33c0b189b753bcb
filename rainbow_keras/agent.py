"""`RainbowAgent`: the keras-rl face that wires the parts together."""

import secrets
import warnings
from collections.abc import Callable, Sequence
from typing import Any, Self

import keras
import numpy as np
import rl.core

from rainbow_keras import assembly, defaults, driver, policies, saving
from rainbow_keras.actor import Actor, read_mask
from rainbow_keras.callbacks.progress import TestProgress, TrainProgress
from rainbow_keras.callbacks.viewer import Gif, Recorder, viewer
from rainbow_keras.checks import Whole
from rainbow_keras.config import SETTING_NAMES, Config, canonical
from rainbow_keras.envs.lanes import as_env, as_lanes, copied
from rainbow_keras.envs.processors import NO_PROCESSOR
from rainbow_keras.files import PathLike
from rainbow_keras.hand_loop import HandLoop
from rainbow_keras.learning import export, weights
from rainbow_keras.loop import Rules
from rainbow_keras.memory.factory import make_memory
from rainbow_keras.memory.replay import ReplayMemory
from rainbow_keras.seeding import draw_seed, generator
from rainbow_keras.trainer import Trainer


class RainbowAgent(rl.core.Agent):
    """DQN with Rainbow's six extensions (Hessel et al., 2018), each a switch.

    Args:
        processor: a keras-rl `Processor` between the env and the agent.
        memory: a `ReplayMemory`, in place of the memory settings.
        model: a whole Q-network. With dueling on, its last layer is replaced, as in keras-rl.
        torso: a model whose output feeds our dueling, noisy and C51 head.
        policy: picks actions while training, in place of the epsilon settings.
        test_policy: picks actions otherwise; greedy by default.
        observation_space: in place of `input_shape`, for `Discrete`, `Dict` and `Tuple`.
        **settings: the Rainbow article's arguments and ours; see docs/settings.md.
    """

    def __init__(
        self,
        *,
        processor: Any = None,
        memory: ReplayMemory | None = None,
        model: keras.Model | None = None,
        torso: keras.Model | None = None,
        policy: Any = None,
        test_policy: Any = None,
        observation_space: Any = None,
        **settings: Any,
    ) -> None:
        settings = canonical(settings, also=defaults.PARTS)
        if settings.get("seed") is None:
            settings["seed"] = secrets.randbelow(2**31)  # recorded, so any run can be repeated
        if memory is not None:
            if not isinstance(memory, ReplayMemory):
                raise TypeError(
                    f"memory must be one of rainbow_keras's memories; got {memory!r}. "
                    "DQNAgent also takes keras-rl's SequentialMemory."
                )
            settings |= memory.get_config()
        if processor is not None and not isinstance(processor, rl.core.Processor):
            raise TypeError(f"processor must be an rl.core.Processor instance; got {processor!r}.")
        self.config = config = Config.from_settings(settings)
        memory = make_memory(config) if memory is None else memory
        memory.rng = generator(config.seed, "memory")

        self._fields = assembly.read_fields(observation_space)
        self._source = {"model": model, "torso": torso}
        codec = assembly.make_codec(config, self._fields, processor)
        self._learner = assembly.make_learner(config, codec, processor, model, torso)
        self._trainer = Trainer(self._learner, codec, None, memory)
        self._hand_loops: dict[bool, HandLoop] = {}
        self._rng: np.random.Generator | None = None  # set while fit or test runs
        self._live_rng = generator(config.seed, "live policy")
        self._step_is_counted = False
        super().__init__(processor)
        self.policy = assembly.default_policy(config) if policy is None else policy
        self.test_policy = policies.GreedyQPolicy() if test_policy is None else test_policy
        self.stop_training = False

    @classmethod
    def for_env(cls, env: Any, **changes: Any) -> Self:
        """A compiled, full Rainbow for this env. `changes` are any constructor arguments."""
        env = as_env(env)
        as_lanes(env)  # refuses what is no env
        agent = cls(**defaults.settings_for(env, changes))
        agent.compile()
        return agent

    def compile(self, optimizer: Any = None, metrics: Sequence[Any] | None = None) -> None:
        """Sets the optimizer; by default Adam, as the `learning_rate` settings describe it."""
        self._learner.compile(optimizer, metrics or ())

    # Running

    def fit(
        self,
        env: Any,
        nb_steps: int,
        action_repetition: int = 1,
        callbacks: Sequence[Any] | None = None,
        verbose: int = 1,
        visualize: bool = False,
        nb_max_start_steps: int = 0,
        start_step_policy: Callable[[Any], int] | None = None,
        log_interval: int = 10_000,
        nb_max_episode_steps: int | None = None,
    ) -> keras.callbacks.History:
        """Trains for `nb_steps` more steps, summed over the envs. Ctrl-C returns early."""
        self._require_compiled()
        if (type(self).forward, type(self).backward) != (
            RainbowAgent.forward,
            RainbowAgent.backward,
        ):
            warnings.warn(
                "fit() does not call your forward() or backward(). Use a callback, a policy or a "
                "processor, or write the loop by hand.",
                stacklevel=2,
            )
        rules = Rules(
            action_repetition, nb_max_start_steps, start_step_policy, nb_max_episode_steps
        )
        env = as_env(env)
        listeners = [*(callbacks or ()), *(viewer(env) if visualize else ())]
        if verbose:
            listeners.append(TrainProgress(log_interval, every_episode=verbose > 1))
        self._hand_loops.clear()
        return driver.train(
            self, self._trainer, env, Whole()("nb_steps", nb_steps), listeners, rules
        )

    def test(
        self,
        env: Any,
        nb_episodes: int = 1,
        action_repetition: int = 1,
        callbacks: Sequence[Any] | None = None,
        visualize: bool = True,
        nb_max_episode_steps: int | None = None,
        nb_max_start_steps: int = 0,
        start_step_policy: Callable[[Any], int] | None = None,
        verbose: int = 1,
        *,
        seed: int | None = None,
    ) -> keras.callbacks.History:
        """Plays without noise or learning. Episode i is reset with `seed + i`."""
        nb_episodes = Whole()("nb_episodes", nb_episodes)
        rules = Rules(
            action_repetition, nb_max_start_steps, start_step_policy, nb_max_episode_steps
        )
        if seed is None:
            seed = draw_seed(generator(self.config.seed, "test"))
        env = as_env(env)
        listeners = [*(callbacks or ()), *(viewer(env) if visualize else ())]
        if verbose:
            listeners.append(TestProgress())
        actor = self._new_actor(as_lanes(env).size)
        return driver.test(self, actor, env, nb_episodes, listeners, rules, Whole(0)("seed", seed))

    def record(
        self, env: Any, path: PathLike, *, seed: int | None = None, nb_max_steps: int = 1_000
    ) -> Gif:
        """Plays one episode into a GIF. A notebook shows the result."""
        env = as_env(env)
        recorder = Recorder(env, path)
        limit = nb_max_steps if as_lanes(env).can_cut_episodes else None
        self.test(env, 1, 1, [recorder], False, nb_max_episode_steps=limit, verbose=0, seed=seed)
        return recorder.save()

    # One step at a time

    def forward(self, observation: Any, action_mask: Any = None) -> int:
        """The action for a processed observation. Learns only while `training` is true."""
        if self.training:
            self._require_compiled()
        mask = read_mask(action_mask, self.config.nb_actions)
        return self._hand_loop().forward(observation, mask, learning=self.training)

    def backward(self, reward: float, terminal: bool) -> list[float]:
        """Takes the reward for the last `forward`, and returns a value per `metrics_names`."""
        if not self.training:
            return [np.nan] * len(self.metrics_names)
        before = self.step
        metrics = self._hand_loop().backward(float(reward), bool(terminal))
        self._step_is_counted |= self.step > before
        return metrics + self._extra_metrics()

    def act(self, observation: Any, action_mask: Any = None) -> Any:
        """`forward` between the processor's hooks: from the env's observation to its action."""
        processor = self.processor or NO_PROCESSOR
        action = self.forward(processor.process_observation(copied(observation)), action_mask)
        return processor.process_action(action)

    def reset_states(self) -> None:
        """Ends the episode that `forward` or `act` was in."""
        for loop in self._hand_loops.values():
            loop.reset()

    def compute_q_values(self, state: Any) -> np.ndarray:
        """Noise-free Q-values for one window of processed observations, oldest first."""
        return self._learner.q_values(self._inputs(state), explore=False)[0]

    def compute_distribution(self, state: Any) -> tuple[np.ndarray, np.ndarray]:
        """C51's atoms, and their probabilities for one window as (nb_actions, nb_atoms)."""
        config = self.config
        if not config.enable_c51:
            raise ValueError(
                "Only an agent with enable_c51=True has atoms. See also compute_quantiles()."
            )
        atoms = np.linspace(config.v_min, config.v_max, config.nb_atoms)
        return atoms, self._learner.distributions(self._inputs(state))[0]

    def compute_quantiles(self, state: Any) -> np.ndarray:
        """The quantiles of the return for one window, as (nb_actions, nb_quantiles)."""
        if not self.config.enable_quantiles:
            raise ValueError("Only an agent with enable_quantiles=True learns quantiles.")
        return self._learner.distributions(self._inputs(state))[0]

    # Files

    def save_weights(self, filepath: PathLike, overwrite: bool = False) -> None:
        """Saves the online network's weights, under any name."""
        weights.save(self.model, filepath, overwrite)

    def load_weights(self, filepath: PathLike) -> None:
        """Loads weights into both the online and the target network."""
        weights.load(self.model, filepath)
        self._learner.sync_target()

    def save(
        self,
        path: PathLike,
        *,
        include_memory: bool = True,
        include_optimizer: bool = True,
        notes: dict[str, Any] | None = None,
    ) -> None:
        """Saves all that training needs to go on, in one file that is replaced atomically.

        `notes` are JSON values of your own, kept in the file's manifest.
        """
        saving.save(self, path, include_memory, include_optimizer, notes or {})

    @classmethod
    def load(
        cls,
        path: PathLike,
        *,
        include_memory: bool = True,
        custom_objects: dict[str, Any] | None = None,
        **parts: Any,
    ) -> Self:
        """Restores a saved agent.

        `parts` are the objects of your own that it used, which no file holds: `processor`,
        `policy`, `test_policy`, `memory`, `optimizer`, `model` or `torso`.
        """
        agent = cls.__new__(cls)
        saving.load(agent, RainbowAgent.__init__, path, include_memory, custom_objects, parts)
        return agent

    def export(self, path: PathLike) -> None:
        """Writes a `.keras` model from windows to Q-values that needs only Keras to load."""
        fields = self._trainer.codec.fields
        takes_bytes = any(field.unit_range and field.dtype == "uint8" for field in fields)
        export.export(self.model, path, takes_bytes and not self._trainer.codec.keep_floats)

    def get_config(self) -> dict[str, Any]:
        """The settings as JSON values, fit to pass to the constructor."""
        space = [field.to_json() for field in self._fields] or None
        return self.config.to_settings() | {"observation_space": space}

    # State

    def __getattr__(self, name: str) -> Any:
        """Settings read as attributes, as in keras-rl: `agent.gamma`."""
        if name in SETTING_NAMES:
            return getattr(self.config, name)
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        if name in SETTING_NAMES and "config" in vars(self) and value != getattr(self, name):
            raise AttributeError(
                f"{name} is fixed once the agent is built. Pass it when you build one."
            )
        super().__setattr__(name, value)

    @property
    def model(self) -> keras.Model:
        return self._learner.model

    @property
    def target_model(self) -> keras.Model:
        return self._learner.target_model

    @property
    def layers(self) -> list[keras.layers.Layer]:
        return list(self.model.layers)

    @property
    def optimizer(self) -> Any:
        return self._learner.optimizer

    @property
    def compiled(self) -> bool:
        return self.optimizer is not None

    @property
    def memory(self) -> ReplayMemory:
        return self._trainer.memory

    @property
    def policy(self) -> Any:
        return self._trainer.policy

    @policy.setter
    def policy(self, policy: Any) -> None:
        policies.attach(policy, self)
        self._trainer.policy = policy

    @property
    def test_policy(self) -> Any:
        return self._test_policy

    @test_policy.setter
    def test_policy(self, policy: Any) -> None:
        policies.attach(policy, self)
        self._test_policy = policy
        self._hand_loops.pop(False, None)

    @property
    def step(self) -> int:
        """Training steps so far, over all calls of `fit` and `backward`."""
        return self._trainer.step

    @step.setter
    def step(self, step: int) -> None:
        # keras-rl loops do `agent.step += 1` after `backward`, which has counted that step here.
        if not (self._step_is_counted and step == self.step + 1):
            self._trainer.step = int(step)
        self._step_is_counted = False

    @property
    def nb_updates(self) -> int:
        return self._trainer.nb_updates

    @property
    def metric_totals(self) -> dict[str, float]:
        """The loss and the mean Q-value, each summed over all updates."""
        return dict(self._trainer.totals)

    @property
    def epsilon(self) -> float:
        return policies.epsilon_at(self.policy, self.step)

    @property
    def beta(self) -> float:
        """The exponent of the importance weights; 0 where they are off."""
        return self.memory.beta(self.step) if self.memory.enable_is else 0.0

    @property
    def rng(self) -> np.random.Generator:
        """The generator for policies. Tests have their own, so they leave training alone."""
        return self._rng or (self._trainer.policy_rng if self.training else self._live_rng)

    @property
    def metrics_names(self) -> list[str]:
        extras = (getattr(part, "metrics_names", []) for part in (self.policy, self.processor))
        return self._learner.metrics_names + [name for names in extras for name in names]

    def _extra_metrics(self) -> list[float]:
        return [*getattr(self.policy, "metrics", []), *getattr(self.processor, "metrics", [])]

    def _new_actor(self, nb_lanes: int) -> Actor:
        return Actor(self._learner, self._trainer.codec, self.test_policy, nb_lanes)

    def _hand_loop(self) -> HandLoop:
        mode = bool(self.training)
        if mode not in self._hand_loops:
            self._hand_loops[mode] = HandLoop(self._trainer if mode else self._new_actor(1))
        return self._hand_loops[mode]

    def _inputs(self, state: Any) -> list[np.ndarray]:
        return self._learner.feeder.one_window(
            self._trainer.codec, state, self.config.window_length
        )

    def _require_compiled(self) -> None:
        if not self.compiled:
            raise RuntimeError("The agent has no optimizer yet. Call compile() before training.")
