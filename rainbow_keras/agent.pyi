# Written by tools/write_generated.py, for editors. Do not edit it by hand.
"""`RainbowAgent`: building, training and testing it. mixins/ has its other members."""

from collections.abc import Sequence
from typing import Self

import gymnasium as gym
import keras
import rl.core

from rainbow_keras.acting.env_loop import StartStepPolicy
from rainbow_keras.acting.policies import Policy
from rainbow_keras.acting.processing import Guide
from rainbow_keras.apex.loop import RemoteEnvs
from rainbow_keras.callbacks.dispatch import Callback
from rainbow_keras.callbacks.viewer import Gif
from rainbow_keras.datasets.dataset import Dataset
from rainbow_keras.envs.spaces import Env
from rainbow_keras.episodes import EpisodeRewriter
from rainbow_keras.files import PathLike
from rainbow_keras.learning.loss import LossTerm
from rainbow_keras.mixins.copying import CopyingMixin
from rainbow_keras.mixins.running import RunningMixin
from rainbow_keras.mixins.stepping import SteppingMixin
from rainbow_keras.mixins.values import ValuesMixin
from rainbow_keras.mixins.weights import WeightsMixin
from rainbow_keras.type_aliases import Json, Setting, Settings

class RainbowAgent(RunningMixin, SteppingMixin, ValuesMixin, CopyingMixin, WeightsMixin):
    """DQN with Rainbow's six extensions (Hessel et al., 2018), each of which is a switch.

    It is a keras-rl `Agent`. The defaults give plain DQN, and `for_env` chooses better ones.

    Args:
        processor: a keras-rl `Processor` between the env and the agent.
        memory: a `ReplayMemory` or one like the article's, in place of the memory settings.
        model: a whole Q-network. With dueling on, its last layer is replaced, as in keras-rl.
        torso: a model whose output feeds our dueling, noisy and C51 head.
        policy: picks actions while training, in place of the epsilon settings.
        test_policy: picks actions otherwise. It is greedy by default.
        observation_space: in place of `input_shape`, for `Discrete`, `Dict` and `Tuple`.
        loss_terms: functions whose results are added to the loss; see docs/extending.md.
        episode_rewriters: functions that make further episodes of each one that ends.
        **settings: those below.

    Example:
        >>> agent = RainbowAgent(input_shape=(4,), nb_actions=2, enable_double_dqn=True)
        >>> agent.compile(keras.optimizers.Adam(1e-3))
        >>> agent.fit(gymnasium.make("CartPole-v1"), nb_steps=20_000)

    Settings of the task: its actions and its observations:
        nb_actions (int | None, default None): The number of actions. The constructor needs it,
            unless `action_branches` or `action_combinations` is given. `for_env` reads it from
            the env.
        action_branches (Sequence[int] | None, default None): The number of choices in each
            dimension of an action with several dimensions (docs/many-actions.md). Each
            dimension gets a branch of the head, and `nb_actions` is the sum of these sizes.
        action_combinations (Sequence[int] | None, default None): The number of choices in each
            dimension of an action, where every combination of them is one numbered action. It
            replaces `action_branches`, and `nb_actions` is the product of these sizes.
        enable_self_play (bool | None, default None): Whether the agent learns a game of two
            players (docs/two-players.md) by playing both sides. With `None`, an env that looks
            like such a game is refused.
        input_shape (Sequence[int] | None, default None): The shape of one observation, as the
            processor returns it.
        window_length (int, default 1): The number of latest observations that the network sees.
            At the start of an episode, zeros stand in for the missing ones.
        enable_recurrence (bool, default False): Whether the network carries a state through the
            episode (docs/recurrence.md), with which it can remember earlier observations.
        recurrent_units (int, default 128): The size of the recurrent state. It must be a
            multiple of 4.
        leave_out (Sequence[str], default ()): The names of the parts of a `Dict` or `Tuple`
            observation that the agent ignores, such as `['mission']`.
        robust_scaling (bool, default True): Whether the scaling of observations and returns
            withstands outliers. `False` is the scaling of agents stored by version 0.2, which
            they keep when they are loaded.
        seed (int | None, default None): The seed (docs/agent.md#seeds) of the initial weights,
            the exploration, the sampling and the env's resets. With `None`, the agent draws one
            and records it in `get_config()`.

    Settings of the network, from the observations to the features that the head takes:
        enable_image_layer (bool, default False): Whether the network starts with convolutions
            for images. Otherwise the window of observations is flattened.
        image_encoder (str | Sequence[Sequence[int]], default 'nature_same'): The convolutions
            for images, as a list of `[filters, kernel size, stride]` or by name. `'nature'` is
            `[[32, 8, 4], [64, 4, 2], [64, 3, 1]]`, and `'nature_same'` is the article's form of
            it, with 'same' padding. `'data_efficient'` is `[[32, 5, 5], [64, 5, 5]]`. `'small'`
            is `[[16, 8, 4], [32, 4, 2]]`. `'compact'` is `[[16, 6, 3], [32, 3, 2], [32, 3,
            1]]`, with leaky ReLUs. `'impala'` has fifteen convolutions of size 3 in residual
            blocks, and is slow on a CPU.
        invert_image (bool, default False): Whether white is turned into 0, which suits drawings
            on a white background.
        frame_differences (bool, default False): Whether the convolutions see the newest frame
            and the change from each frame to the next, so that small moving things stand out.
            The changes are multiplied by 4, unless the background is removed.
        remove_background (bool, default False): Whether the network subtracts the usual picture
            (docs/settings.md#observations-in-any-units) from each image, and magnifies what is
            left.
        random_shift (int, default 0): The most pixels by which an update shifts each image
            (docs/atari.md#in-100000-steps) at random, which helps most where steps are few.
            Acting sees the images as they are.
        pad_images (bool, default False): Whether images are padded with zeros where a stride
            would leave their last rows or columns unread.
        grid_encoder (Sequence[Sequence[int]] | None, default None): The convolutions for grids
            (docs/own-environment.md#observations), such as boards, as a list of `[filters,
            kernel size, stride]`. With `None`, grids are flattened.
        scale_observations (bool, default False): Whether the network standardises the
            observations (docs/settings.md#observations-in-any-units), so that their units do
            not matter.
        hidden_layers (Sequence[int], default ()): The widths of the plain ReLU layers between
            the features and the head.
        layer_norm (bool, default False): Whether the hidden layers, also those of the head,
            have layer normalisation.
        jit_compile (bool | None, default None): Whether XLA compiles the network. With `None`
            it does if the layers support it, but an update's convolutions are left to oneDNN
            (docs/atari.md#the-fast-path) where that is on.

    Settings of the head, from the features to the Q-values and their loss:
        dense_units (int, default 64): The width of the head's hidden layer, in each of its
            streams. The article's spelling, `dence_units_num`, works too.
        enable_dueling_network (bool, default False): Whether the head has a stream for the
            state's value and one for the actions' advantages, which a `Lambda` layer joins.
        dueling_type (str, default 'avg'): What a dueling head subtracts from the advantages:
            their mean (`'avg'`), their maximum (`'max'`) or nothing (`'naive'`).
        enable_noisynet (bool, default False): Whether every layer of the head is a
            `NoisyDense`. The noise then explores, and epsilon is unused.
        noisy_sigma (float, default 0.5): The initial scale of a noisy layer's noise, before it
            is divided by the square root of the number of the layer's inputs.
        scale_returns (bool, default False): Whether the agent finds the range of the returns
            (docs/settings.md#rewards-of-any-size) by itself, so that the size of the rewards
            does not matter. It replaces `v_min` and `v_max`.
        enable_c51 (bool, default False): Whether the agent learns a categorical distribution of
            each action's return (C51), rather than only its mean.
        nb_atoms (int, default 51): The number of atoms, which are the returns that C51 gives
            probabilities to.
        v_min (float, default -10.0): The return at C51's lowest atom, in the units of the
            processed rewards.
        v_max (float, default 10.0): The return at C51's highest atom. If over 5% of the targets
            fall outside of the atoms, the agent warns once.
        enable_quantiles (bool, default False): Whether the agent learns the distribution as
            quantiles (QR-DQN), which need no `v_min` or `v_max`. It replaces C51.
        enable_iqn (bool, default False): Whether the agent learns every quantile, at fractions
            that are drawn anew for each update (IQN). It acts on evenly spaced fractions. The
            head runs once per fraction.
        nb_quantiles (int, default 32): The number of quantiles per action, for QR-DQN and IQN.
        delta_clip (float | None, default 1.0): The TD error at which the Huber loss turns from
            quadratic to linear. `None` gives the squared error, or with quantiles the absolute
            error. C51 uses the KL divergence instead.

    Settings of how the env's steps become stored transitions:
        action_interval (int, default 1): The number of steps for which each action is held. One
            transition is stored per decision, with the sum of its steps' rewards.
        clip_rewards (bool, default False): Whether each processed reward is clipped to the
            range from -1 to 1.
        terminal_on_life_loss (bool, default False): Whether a drop in `info['lives']` ends the
            bootstrap (docs/glossary.md#learning). The episode itself goes on.
        gamma (float, default 0.99): The discount factor per decision, from 0 to 1.
        multireward_steps (int | None, default 1): The n of n-step returns: the number of
            decisions whose rewards a target sums before it bootstraps. `None` fits it to the
            run (docs/settings.md#runs-of-any-length).
        cut_at_exploration (bool, default False): Whether an n-step return ends before an action
            that is not the greedy one, so that random moves do not lower the values of the
            steps before them. No action counts as greedy in a logged episode, or before the
            100th update.
        share_of_holding_episodes (float, default 1.0): The share of episodes in which ez-greedy
            holds its random actions (see `max_random_steps`). In the others, each lasts for one
            decision. An episode of over 1,000 decisions counts as several.
        explore_on_revisit (bool, default False): Whether the agent reacts to going in a circle,
            as when it walks into a wall. A held random action then ends, and an epsilon that is
            fitted to the run stays high for longer (docs/settings.md#for_envs-defaults).
        enable_deep_exploration (bool, default False): Whether a second network seeks out what
            is new (docs/exploration.md), and plays half of the episodes early in the run. It
            finds rewards that random actions never reach.
        enable_hindsight (bool, default False): Whether each episode of a goal env
            (docs/exploration.md#hindsight-replay) is also stored as if what it reached had been
            its goal. `for_env` turns it on for such an env.
        sequence_length (int, default 64): The number of decisions in a stored sequence that a
            recurrent agent learns from.
        burn_in_steps (int, default 16): The number of further decisions at the start of a
            stored sequence, which only warm up the recurrent state.

    Settings of the targets, and of the pace of updates:
        enable_double_dqn (bool, default False): Whether the online network picks the next
            action, whose value the target network then gives (Double DQN).
        enable_munchausen (bool, default False): Whether the target adds the scaled log-policy
            to the reward, and bootstraps from a softmax policy (Munchausen DQN). It works with
            any head. With n-step returns, only the first step gets the bonus. With Double DQN,
            the softmax is the online network's, where the paper has the target network's.
        munchausen_alpha (float, default 0.9): The weight of the log-policy in Munchausen's
            reward, from 0 to 1.
        munchausen_temperature (float, default 0.03): The temperature of Munchausen's softmax,
            in the units of the Q-values, or with `scale_returns` in those of a typical reward.
        batch_size (int, default 32): The number of transitions per update. With recurrence, it
            counts sequences.
        nb_steps_warmup (int | None, default 1000): The number of steps before the first update,
            which also waits until replay holds a full batch. `None` fits it to the run
            (docs/settings.md#runs-of-any-length).
        train_interval (int | None, default 1): The number of steps per update. `None` fits it
            to the run (docs/settings.md#runs-of-any-length).
        target_model_update (float | None, default 500): The number of steps between two copies
            of the online network to the target network. A value below 1 is the rate of a soft
            update, which follows every update. `None` fits it to the run
            (docs/settings.md#runs-of-any-length).
        target_update_unit (str, default 'steps'): What `target_model_update` counts: `'steps'`
            or `'episodes'`. Only finished episodes count.

    Settings of the Adam that `compile()` makes where it is given no optimizer:
        learning_rate (float, default 0.001): Adam's learning rate at the start.
        final_learning_rate (float | None, default None): The value to which the learning rate
            falls along a cosine. With `None`, the rate stays constant.
        learning_rate_steps (int | None, default 100000): The step at which the learning rate
            reaches `final_learning_rate`. `None` fits the schedule to the run
            (docs/settings.md#runs-of-any-length).
        adam_epsilon (float, default 1e-07): The small number that Adam adds to its denominator.
        max_grad_norm (float | None, default None): The global norm to which larger gradients
            are scaled down. With `None`, they are not clipped.

    Settings of epsilon-greedy exploration:
        initial_epsilon (float, default 1.0): Epsilon, the probability of a random action, at
            step 0.
        final_epsilon (float, default 0.1): The probability of a random action once epsilon has
            finished falling.
        exploration_steps (int | None, default 10000): The number of steps over which epsilon
            falls to `final_epsilon`. `None` fits the schedule to the run
            (docs/settings.md#runs-of-any-length).
        epsilon_decay (str, default 'linear'): How epsilon falls: `'linear'`, or
            `'exponential'`, where its distance to `final_epsilon` shrinks by a factor of e
            every `exploration_steps`.
        epsilon_schedule (Sequence[Sequence[float]] | None, default None): A list of `[step,
            epsilon]` points, which straight lines join. It replaces `initial_epsilon`,
            `final_epsilon`, `exploration_steps` and `epsilon_decay`.
        max_random_steps (int, default 1): The largest number of decisions for which a random
            action is held, up to 100,000. Above 1, this is ez-greedy (Dabney et al., 2021): the
            probability of n decisions is in proportion to 1/n². Each env holds its own action,
            until its episode ends or a mask makes the action illegal.

    Settings of the replay memory:
        memory_type (str, default 'replay'): How the replay memory (docs/memories.md) picks the
            transitions of a batch: uniformly (`'replay'`), the largest TD errors
            (`'per_greedy'`), in proportion to the error (`'per_proportional'`), by the error's
            rank (`'per_rankbase'`), or by errors that are all computed anew after each episode
            (`'td_error'`).
        memory_max_size (int, default 100000): The replay memory's capacity, in transitions.
            With recurrence, it counts sequences.
        compress_frames (bool | None, default None): Whether replay compresses each stored
            observation (docs/memories.md#compressed-frames). With `None`, it does so where RAM
            is short.
        per_alpha (float, default 0.6): The exponent of the priorities, from 0 to 1. With 0,
            replay is uniform.
        per_enable_is (bool, default False): Whether importance-sampling weights correct the
            bias of prioritized replay.
        per_beta_initial (float, default 0.4): Beta, the exponent of the importance-sampling
            weights, at step 0.
        per_beta_steps (int | None, default 100000): The number of steps over which beta rises
            to 1. `None` fits the schedule to the run (docs/settings.md#runs-of-any-length).
        per_rank_law (str, default 'paper'): The law by which rank-based replay
            (docs/memories.md) turns a rank into a probability: `'paper'`, `'power'` or
            `'linear'`.
        per_eviction (str, default 'oldest'): Which transition a full replay memory drops: the
            `'oldest'`, or with greedy and rank-based replay also the one with the `'lowest'`
            priority.
        per_new_priority (str, default 'max_ever'): The priority of a new transition: the
            highest seen so far (`'max_ever'`), or the highest that is now in the memory
            (`'max_stored'`). The `'td_error'` memory does not use it.
        per_uniform_episodes (int, default 30): The number of episodes for which the
            `'td_error'` memory samples uniformly, before the errors count.
    """

    def __init__(
        self,
        *,
        processor: rl.core.Processor | None = None,
        memory: object = None,
        model: keras.Model | None = None,
        torso: keras.Model | None = None,
        policy: Policy | None = None,
        test_policy: Policy | None = None,
        observation_space: gym.Space | list[Json] | None = None,
        loss_terms: Sequence[LossTerm] = (),
        episode_rewriters: Sequence[EpisodeRewriter] = (),
        nb_actions: int | None = None,
        action_branches: Sequence[int] | None = None,
        action_combinations: Sequence[int] | None = None,
        enable_self_play: bool | None = None,
        input_shape: Sequence[int] | None = None,
        window_length: int = 1,
        enable_recurrence: bool = False,
        recurrent_units: int = 128,
        leave_out: Sequence[str] = (),
        robust_scaling: bool = True,
        seed: int | None = None,
        enable_image_layer: bool = False,
        image_encoder: str | Sequence[Sequence[int]] = "nature_same",
        invert_image: bool = False,
        frame_differences: bool = False,
        remove_background: bool = False,
        random_shift: int = 0,
        pad_images: bool = False,
        grid_encoder: Sequence[Sequence[int]] | None = None,
        scale_observations: bool = False,
        hidden_layers: Sequence[int] = (),
        layer_norm: bool = False,
        jit_compile: bool | None = None,
        dense_units: int = 64,
        enable_dueling_network: bool = False,
        dueling_type: str = "avg",
        enable_noisynet: bool = False,
        noisy_sigma: float = 0.5,
        scale_returns: bool = False,
        enable_c51: bool = False,
        nb_atoms: int = 51,
        v_min: float = -10.0,
        v_max: float = 10.0,
        enable_quantiles: bool = False,
        enable_iqn: bool = False,
        nb_quantiles: int = 32,
        delta_clip: float | None = 1.0,
        action_interval: int = 1,
        clip_rewards: bool = False,
        terminal_on_life_loss: bool = False,
        gamma: float = 0.99,
        multireward_steps: int | None = 1,
        cut_at_exploration: bool = False,
        share_of_holding_episodes: float = 1.0,
        explore_on_revisit: bool = False,
        enable_deep_exploration: bool = False,
        enable_hindsight: bool = False,
        sequence_length: int = 64,
        burn_in_steps: int = 16,
        enable_double_dqn: bool = False,
        enable_munchausen: bool = False,
        munchausen_alpha: float = 0.9,
        munchausen_temperature: float = 0.03,
        batch_size: int = 32,
        nb_steps_warmup: int | None = 1000,
        train_interval: int | None = 1,
        target_model_update: float | None = 500,
        target_update_unit: str = "steps",
        learning_rate: float = 0.001,
        final_learning_rate: float | None = None,
        learning_rate_steps: int | None = 100000,
        adam_epsilon: float = 1e-07,
        max_grad_norm: float | None = None,
        initial_epsilon: float = 1.0,
        final_epsilon: float = 0.1,
        exploration_steps: int | None = 10000,
        epsilon_decay: str = "linear",
        epsilon_schedule: Sequence[Sequence[float]] | None = None,
        max_random_steps: int = 1,
        memory_type: str = "replay",
        memory_max_size: int = 100000,
        compress_frames: bool | None = None,
        per_alpha: float = 0.6,
        per_enable_is: bool = False,
        per_beta_initial: float = 0.4,
        per_beta_steps: int | None = 100000,
        per_rank_law: str = "paper",
        per_eviction: str = "oldest",
        per_new_priority: str = "max_ever",
        per_uniform_episodes: int = 30,
        **settings: Setting,
    ) -> None: ...
    @classmethod
    def for_env(
        cls,
        env: Env,
        *,
        action_bins: int | None = None,
        nb_actions: int | None = None,
        action_branches: Sequence[int] | None = None,
        action_combinations: Sequence[int] | None = None,
        enable_self_play: bool | None = None,
        input_shape: Sequence[int] | None = None,
        window_length: int = 1,
        enable_recurrence: bool = False,
        recurrent_units: int = 128,
        leave_out: Sequence[str] = (),
        robust_scaling: bool = True,
        seed: int | None = None,
        enable_image_layer: bool = False,
        image_encoder: str | Sequence[Sequence[int]] = "nature_same",
        invert_image: bool = False,
        frame_differences: bool = False,
        remove_background: bool = False,
        random_shift: int = 0,
        pad_images: bool = False,
        grid_encoder: Sequence[Sequence[int]] | None = None,
        scale_observations: bool = True,
        hidden_layers: Sequence[int] = [128, 64],
        layer_norm: bool = True,
        jit_compile: bool | None = None,
        dense_units: int = 64,
        enable_dueling_network: bool = True,
        dueling_type: str = "avg",
        enable_noisynet: bool = False,
        noisy_sigma: float = 0.5,
        scale_returns: bool = True,
        enable_c51: bool = True,
        nb_atoms: int = 51,
        v_min: float = -10.0,
        v_max: float = 10.0,
        enable_quantiles: bool = False,
        enable_iqn: bool = False,
        nb_quantiles: int = 32,
        delta_clip: float | None = 1.0,
        action_interval: int = 1,
        clip_rewards: bool = False,
        terminal_on_life_loss: bool = False,
        gamma: float = 0.99,
        multireward_steps: int | None = None,
        cut_at_exploration: bool = True,
        share_of_holding_episodes: float = 0.5,
        explore_on_revisit: bool = True,
        enable_deep_exploration: bool = False,
        enable_hindsight: bool = False,
        sequence_length: int = 64,
        burn_in_steps: int = 16,
        enable_double_dqn: bool = True,
        enable_munchausen: bool = False,
        munchausen_alpha: float = 0.9,
        munchausen_temperature: float = 0.03,
        batch_size: int = 128,
        nb_steps_warmup: int | None = None,
        train_interval: int | None = None,
        target_model_update: float | None = None,
        target_update_unit: str = "steps",
        learning_rate: float = 0.002,
        final_learning_rate: float | None = 2e-05,
        learning_rate_steps: int | None = None,
        adam_epsilon: float = 1e-07,
        max_grad_norm: float | None = None,
        initial_epsilon: float = 1.0,
        final_epsilon: float = 0.005,
        exploration_steps: int | None = None,
        epsilon_decay: str = "linear",
        epsilon_schedule: Sequence[Sequence[float]] | None = None,
        max_random_steps: int = 100,
        memory_type: str = "replay",
        memory_max_size: int = 100000,
        compress_frames: bool | None = None,
        per_alpha: float = 0.6,
        per_enable_is: bool = True,
        per_beta_initial: float = 0.4,
        per_beta_steps: int | None = None,
        per_rank_law: str = "paper",
        per_eviction: str = "oldest",
        per_new_priority: str = "max_ever",
        per_uniform_episodes: int = 30,
        **changes: Setting,
    ) -> Self:
        """Builds and compiles an agent for an env, with settings that need no tuning.

        The defaults below are those for vectors. Grids, images, branches, self-play and recurrence
        each change a few.

        Args:
            env: an env or a vector env. Only its spaces are read.
            **changes: any arguments of the constructor.

        Example:
            >>> env = gymnasium.make("CartPole-v1")
            >>> agent = RainbowAgent.for_env(env, seed=0)
            >>> agent.fit(env, nb_steps=50_000)

        Keyword Args:
            action_bins (int | None, default None): The most values that each dimension of a `Box`
                action gets. With `None`, floats get 5, and integers get every whole number, up to
                101 of them.

        Settings of the task: its actions and its observations:
            nb_actions (int | None, default None): The number of actions. The constructor needs it,
                unless `action_branches` or `action_combinations` is given. `for_env` reads it from
                the env.
            action_branches (Sequence[int] | None, default None): The number of choices in each
                dimension of an action with several dimensions (docs/many-actions.md). Each
                dimension gets a branch of the head, and `nb_actions` is the sum of these sizes.
            action_combinations (Sequence[int] | None, default None): The number of choices in each
                dimension of an action, where every combination of them is one numbered action. It
                replaces `action_branches`, and `nb_actions` is the product of these sizes.
            enable_self_play (bool | None, default None): Whether the agent learns a game of two
                players (docs/two-players.md) by playing both sides. With `None`, an env that looks
                like such a game is refused.
            input_shape (Sequence[int] | None, default None): The shape of one observation, as the
                processor returns it.
            window_length (int, default 1): The number of latest observations that the network sees.
                At the start of an episode, zeros stand in for the missing ones.
            enable_recurrence (bool, default False): Whether the network carries a state through the
                episode (docs/recurrence.md), with which it can remember earlier observations.
            recurrent_units (int, default 128): The size of the recurrent state. It must be a
                multiple of 4.
            leave_out (Sequence[str], default ()): The names of the parts of a `Dict` or `Tuple`
                observation that the agent ignores, such as `['mission']`.
            robust_scaling (bool, default True): Whether the scaling of observations and returns
                withstands outliers. `False` is the scaling of agents stored by version 0.2, which
                they keep when they are loaded.
            seed (int | None, default None): The seed (docs/agent.md#seeds) of the initial weights,
                the exploration, the sampling and the env's resets. With `None`, the agent draws one
                and records it in `get_config()`.

        Settings of the network, from the observations to the features that the head takes:
            enable_image_layer (bool, default False): Whether the network starts with convolutions
                for images. Otherwise the window of observations is flattened.
            image_encoder (str | Sequence[Sequence[int]], default 'nature_same'): The convolutions
                for images, as a list of `[filters, kernel size, stride]` or by name. `'nature'` is
                `[[32, 8, 4], [64, 4, 2], [64, 3, 1]]`, and `'nature_same'` is the article's form of
                it, with 'same' padding. `'data_efficient'` is `[[32, 5, 5], [64, 5, 5]]`. `'small'`
                is `[[16, 8, 4], [32, 4, 2]]`. `'compact'` is `[[16, 6, 3], [32, 3, 2], [32, 3,
                1]]`, with leaky ReLUs. `'impala'` has fifteen convolutions of size 3 in residual
                blocks, and is slow on a CPU.
            invert_image (bool, default False): Whether white is turned into 0, which suits drawings
                on a white background.
            frame_differences (bool, default False): Whether the convolutions see the newest frame
                and the change from each frame to the next, so that small moving things stand out.
                The changes are multiplied by 4, unless the background is removed.
            remove_background (bool, default False): Whether the network subtracts the usual picture
                (docs/settings.md#observations-in-any-units) from each image, and magnifies what is
                left.
            random_shift (int, default 0): The most pixels by which an update shifts each image
                (docs/atari.md#in-100000-steps) at random, which helps most where steps are few.
                Acting sees the images as they are.
            pad_images (bool, default False): Whether images are padded with zeros where a stride
                would leave their last rows or columns unread.
            grid_encoder (Sequence[Sequence[int]] | None, default None): The convolutions for grids
                (docs/own-environment.md#observations), such as boards, as a list of `[filters,
                kernel size, stride]`. With `None`, grids are flattened.
            scale_observations (bool, default True): Whether the network standardises the
                observations (docs/settings.md#observations-in-any-units), so that their units do
                not matter.
            hidden_layers (Sequence[int], default [128, 64]): The widths of the plain ReLU layers
                between the features and the head.
            layer_norm (bool, default True): Whether the hidden layers, also those of the head, have
                layer normalisation.
            jit_compile (bool | None, default None): Whether XLA compiles the network. With `None`
                it does if the layers support it, but an update's convolutions are left to oneDNN
                (docs/atari.md#the-fast-path) where that is on.

        Settings of the head, from the features to the Q-values and their loss:
            dense_units (int, default 64): The width of the head's hidden layer, in each of its
                streams. The article's spelling, `dence_units_num`, works too.
            enable_dueling_network (bool, default True): Whether the head has a stream for the
                state's value and one for the actions' advantages, which a `Lambda` layer joins.
            dueling_type (str, default 'avg'): What a dueling head subtracts from the advantages:
                their mean (`'avg'`), their maximum (`'max'`) or nothing (`'naive'`).
            enable_noisynet (bool, default False): Whether every layer of the head is a
                `NoisyDense`. The noise then explores, and epsilon is unused.
            noisy_sigma (float, default 0.5): The initial scale of a noisy layer's noise, before it
                is divided by the square root of the number of the layer's inputs.
            scale_returns (bool, default True): Whether the agent finds the range of the returns
                (docs/settings.md#rewards-of-any-size) by itself, so that the size of the rewards
                does not matter. It replaces `v_min` and `v_max`.
            enable_c51 (bool, default True): Whether the agent learns a categorical distribution of
                each action's return (C51), rather than only its mean.
            nb_atoms (int, default 51): The number of atoms, which are the returns that C51 gives
                probabilities to.
            v_min (float, default -10.0): The return at C51's lowest atom, in the units of the
                processed rewards.
            v_max (float, default 10.0): The return at C51's highest atom. If over 5% of the targets
                fall outside of the atoms, the agent warns once.
            enable_quantiles (bool, default False): Whether the agent learns the distribution as
                quantiles (QR-DQN), which need no `v_min` or `v_max`. It replaces C51.
            enable_iqn (bool, default False): Whether the agent learns every quantile, at fractions
                that are drawn anew for each update (IQN). It acts on evenly spaced fractions. The
                head runs once per fraction.
            nb_quantiles (int, default 32): The number of quantiles per action, for QR-DQN and IQN.
            delta_clip (float | None, default 1.0): The TD error at which the Huber loss turns from
                quadratic to linear. `None` gives the squared error, or with quantiles the absolute
                error. C51 uses the KL divergence instead.

        Settings of how the env's steps become stored transitions:
            action_interval (int, default 1): The number of steps for which each action is held. One
                transition is stored per decision, with the sum of its steps' rewards.
            clip_rewards (bool, default False): Whether each processed reward is clipped to the
                range from -1 to 1.
            terminal_on_life_loss (bool, default False): Whether a drop in `info['lives']` ends the
                bootstrap (docs/glossary.md#learning). The episode itself goes on.
            gamma (float, default 0.99): The discount factor per decision, from 0 to 1.
            multireward_steps (int | None, default None): The n of n-step returns: the number of
                decisions whose rewards a target sums before it bootstraps. `None` fits it to the
                run (docs/settings.md#runs-of-any-length).
            cut_at_exploration (bool, default True): Whether an n-step return ends before an action
                that is not the greedy one, so that random moves do not lower the values of the
                steps before them. No action counts as greedy in a logged episode, or before the
                100th update.
            share_of_holding_episodes (float, default 0.5): The share of episodes in which ez-greedy
                holds its random actions (see `max_random_steps`). In the others, each lasts for one
                decision. An episode of over 1,000 decisions counts as several.
            explore_on_revisit (bool, default True): Whether the agent reacts to going in a circle,
                as when it walks into a wall. A held random action then ends, and an epsilon that is
                fitted to the run stays high for longer (docs/settings.md#for_envs-defaults).
            enable_deep_exploration (bool, default False): Whether a second network seeks out what
                is new (docs/exploration.md), and plays half of the episodes early in the run. It
                finds rewards that random actions never reach.
            enable_hindsight (bool, default False): Whether each episode of a goal env
                (docs/exploration.md#hindsight-replay) is also stored as if what it reached had been
                its goal. `for_env` turns it on for such an env.
            sequence_length (int, default 64): The number of decisions in a stored sequence that a
                recurrent agent learns from.
            burn_in_steps (int, default 16): The number of further decisions at the start of a
                stored sequence, which only warm up the recurrent state.

        Settings of the targets, and of the pace of updates:
            enable_double_dqn (bool, default True): Whether the online network picks the next
                action, whose value the target network then gives (Double DQN).
            enable_munchausen (bool, default False): Whether the target adds the scaled log-policy
                to the reward, and bootstraps from a softmax policy (Munchausen DQN). It works with
                any head. With n-step returns, only the first step gets the bonus. With Double DQN,
                the softmax is the online network's, where the paper has the target network's.
            munchausen_alpha (float, default 0.9): The weight of the log-policy in Munchausen's
                reward, from 0 to 1.
            munchausen_temperature (float, default 0.03): The temperature of Munchausen's softmax,
                in the units of the Q-values, or with `scale_returns` in those of a typical reward.
            batch_size (int, default 128): The number of transitions per update. With recurrence, it
                counts sequences.
            nb_steps_warmup (int | None, default None): The number of steps before the first update,
                which also waits until replay holds a full batch. `None` fits it to the run
                (docs/settings.md#runs-of-any-length).
            train_interval (int | None, default None): The number of steps per update. `None` fits
                it to the run (docs/settings.md#runs-of-any-length).
            target_model_update (float | None, default None): The number of steps between two copies
                of the online network to the target network. A value below 1 is the rate of a soft
                update, which follows every update. `None` fits it to the run
                (docs/settings.md#runs-of-any-length).
            target_update_unit (str, default 'steps'): What `target_model_update` counts: `'steps'`
                or `'episodes'`. Only finished episodes count.

        Settings of the Adam that `compile()` makes where it is given no optimizer:
            learning_rate (float, default 0.002): Adam's learning rate at the start.
            final_learning_rate (float | None, default 2e-05): The value to which the learning rate
                falls along a cosine. With `None`, the rate stays constant.
            learning_rate_steps (int | None, default None): The step at which the learning rate
                reaches `final_learning_rate`. `None` fits the schedule to the run
                (docs/settings.md#runs-of-any-length).
            adam_epsilon (float, default 1e-07): The small number that Adam adds to its denominator.
            max_grad_norm (float | None, default None): The global norm to which larger gradients
                are scaled down. With `None`, they are not clipped.

        Settings of epsilon-greedy exploration:
            initial_epsilon (float, default 1.0): Epsilon, the probability of a random action, at
                step 0.
            final_epsilon (float, default 0.005): The probability of a random action once epsilon
                has finished falling.
            exploration_steps (int | None, default None): The number of steps over which epsilon
                falls to `final_epsilon`. `None` fits the schedule to the run
                (docs/settings.md#runs-of-any-length).
            epsilon_decay (str, default 'linear'): How epsilon falls: `'linear'`, or
                `'exponential'`, where its distance to `final_epsilon` shrinks by a factor of e
                every `exploration_steps`.
            epsilon_schedule (Sequence[Sequence[float]] | None, default None): A list of `[step,
                epsilon]` points, which straight lines join. It replaces `initial_epsilon`,
                `final_epsilon`, `exploration_steps` and `epsilon_decay`.
            max_random_steps (int, default 100): The largest number of decisions for which a random
                action is held, up to 100,000. Above 1, this is ez-greedy (Dabney et al., 2021): the
                probability of n decisions is in proportion to 1/n². Each env holds its own action,
                until its episode ends or a mask makes the action illegal.

        Settings of the replay memory:
            memory_type (str, default 'replay'): How the replay memory (docs/memories.md) picks the
                transitions of a batch: uniformly (`'replay'`), the largest TD errors
                (`'per_greedy'`), in proportion to the error (`'per_proportional'`), by the error's
                rank (`'per_rankbase'`), or by errors that are all computed anew after each episode
                (`'td_error'`).
            memory_max_size (int, default 100000): The replay memory's capacity, in transitions.
                With recurrence, it counts sequences.
            compress_frames (bool | None, default None): Whether replay compresses each stored
                observation (docs/memories.md#compressed-frames). With `None`, it does so where RAM
                is short.
            per_alpha (float, default 0.6): The exponent of the priorities, from 0 to 1. With 0,
                replay is uniform.
            per_enable_is (bool, default True): Whether importance-sampling weights correct the bias
                of prioritized replay.
            per_beta_initial (float, default 0.4): Beta, the exponent of the importance-sampling
                weights, at step 0.
            per_beta_steps (int | None, default None): The number of steps over which beta rises to
                1. `None` fits the schedule to the run (docs/settings.md#runs-of-any-length).
            per_rank_law (str, default 'paper'): The law by which rank-based replay
                (docs/memories.md) turns a rank into a probability: `'paper'`, `'power'` or
                `'linear'`.
            per_eviction (str, default 'oldest'): Which transition a full replay memory drops: the
                `'oldest'`, or with greedy and rank-based replay also the one with the `'lowest'`
                priority.
            per_new_priority (str, default 'max_ever'): The priority of a new transition: the
                highest seen so far (`'max_ever'`), or the highest that is now in the memory
                (`'max_stored'`). The `'td_error'` memory does not use it.
            per_uniform_episodes (int, default 30): The number of episodes for which the
                `'td_error'` memory samples uniformly, before the errors count.
        """

    @classmethod
    def for_dataset(cls, data: Dataset, **changes: Setting) -> Self:
        """Builds and compiles an agent for logs, with `for_env`'s settings. It needs no env.

        Args:
            data: the logs. The agent keeps the names of their columns and actions.
            **changes: as for `for_env`.

        Example:
            >>> agent = RainbowAgent.for_dataset(data, seed=0)
            >>> agent.fit(data)
            >>> agent.act({"temperature": 71.5, "age": 12})
        """

    @classmethod
    def _for_spaces_of(cls, env: Env, changes: Settings) -> Self: ...
    def compile(
        self,
        optimizer: keras.Optimizer | str | None = None,
        metrics: Sequence[object] | None = None,
    ) -> None:
        """Sets the optimizer.

        Args:
            optimizer: a Keras optimizer. None makes Adam, as the settings describe it.
            metrics: "mae", "mse", or functions of the target and the Q-value, to log.
        """

    def fit(
        self,
        env: Env | RemoteEnvs | Dataset | None,
        nb_steps: int | None = None,
        action_repetition: int = 1,
        callbacks: Sequence[Callback] | None = None,
        verbose: int = 1,
        visualize: bool = False,
        nb_max_start_steps: int = 0,
        start_step_policy: StartStepPolicy | None = None,
        log_interval: int = 10000,
        nb_max_episode_steps: int | None = None,
        *,
        guide: Guide | None = None,
        demonstrations: Dataset | None = None,
    ) -> keras.callbacks.History:
        """Trains the agent, and goes on from any earlier call. Ctrl-C returns early.

        Args:
            env: an env, a vector env, or a `Dataset`. With None, it learns from what the memory
                holds already.
            nb_steps: how many more steps to take, summed over the envs. `for_env`'s agent fits its
                schedules and its pace of learning to this. For a `Dataset`, leave it out.
            action_repetition: the steps of the env that make one step of the agent.
            callbacks: keras-rl's or Keras's.
            verbose: 0 prints nothing, 1 shows progress, and 2 prints a line for each episode.
            visualize: whether to show the env.
            nb_max_start_steps: up to this many steps open each episode, and are not learned from.
            start_step_policy: picks the actions of those steps. They are random by default.
            log_interval: the steps between lines of progress, where no bar can be shown.
            nb_max_episode_steps: cuts each episode after this many steps.
            guide: a rule to start from: a function from the env's observation to its action.
            demonstrations: logs to start from.

        Returns:
            A Keras `History`, with lists of the episodes' rewards and lengths. Signs that the agent
            is not learning become warnings, and its `findings`. A task that never ends has its
            scores in `intervals`.

        Example:
            >>> history = agent.fit(env, nb_steps=50_000)
            >>> history.history["episode_score"][-1]
        """

    def test(
        self,
        env: Env,
        nb_episodes: int = 1,
        action_repetition: int = 1,
        callbacks: Sequence[Callback] | None = None,
        visualize: bool = True,
        nb_max_episode_steps: int | None = None,
        nb_max_start_steps: int = 0,
        start_step_policy: StartStepPolicy | None = None,
        verbose: int = 1,
        *,
        seed: int | None = None,
        opponent: object = None,
        nb_opening_moves: int | None = None,
    ) -> keras.callbacks.History:
        """Plays episodes without noise or learning.

        Args:
            env: an env or a vector env.
            nb_episodes: how many to play.
            action_repetition: the steps of the env that make one step of the agent.
            callbacks: keras-rl's or Keras's.
            visualize: whether to show the env.
            nb_max_episode_steps: cuts each episode after this many steps.
            nb_max_start_steps: up to this many steps open each episode, and are not scored.
            start_step_policy: picks the actions of those steps. They are random by default.
            verbose: 0 prints nothing, and 1 a line for each episode.
            seed: episode i is reset with `seed + i`. By default, every call plays the same ones.
            opponent: whom a self-play agent meets: an agent, or a function like `act`. None plays
                random moves. The agent goes first in every other game.
            nb_opening_moves: random moves that open each game against an opponent; 2 by default.

        Returns:
            A Keras `History`, with lists of the episodes' scores and lengths. Its `is_continuing`
            says that the task never ends, and that each score is per 1,000 steps.

        Example:
            >>> agent.test(env, nb_episodes=5, visualize=False).history["episode_score"]
        """

    def record(
        self, env: Env, path: PathLike, *, seed: int | None = None, nb_max_steps: int = 1000
    ) -> Gif:
        """Plays one episode into a GIF. A notebook shows the result.

        Args:
            env: one that can draw itself.
            path: the GIF to write.
            seed: of the episode's reset.
            nb_max_steps: cuts the episode after this many steps.
        """
