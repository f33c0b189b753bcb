"""Every setting, declared once, in the group of the part that reads it.

`help()` reads these declarations. After changing one, run tools/write_generated.py, which writes
the tables of docs/settings.md and the stub that editors read.

A "step" is one step of one env. A "decision" is one choice of an action, which lasts for
`action_interval` steps.
"""

import dataclasses
import functools
from dataclasses import dataclass

from rainbow_keras.actions import ActionSpace
from rainbow_keras.checks import OneOf, Real, Whole, flag, sizes
from rainbow_keras.settings import values
from rainbow_keras.settings.declaring import ONLY_AT_START, setting, shaping
from rainbow_keras.settings.values import FRACTION, POSITIVE, WIDTH, Convolutions

# Each of these says what the other arguments must be for a setting to have an effect.
_OUR_HEAD = {"model": None}
_OUR_ENCODER = _OUR_HEAD | {"torso": None}
_IMAGES = _OUR_ENCODER | {"enable_image_layer": True}
_FIXED_SUPPORT = {"enable_c51": True, "scale_returns": False}
_RECURRENCE = {"enable_recurrence": True}
_MUNCHAUSEN = {"enable_munchausen": True}
_OUR_ADAM = {"optimizer": None}
_EPSILON_GREEDY = {"policy": None, "enable_noisynet": False}
_EPSILON_DECAY = _EPSILON_GREEDY | {"epsilon_schedule": None}
_OUR_MEMORY = {"memory": None}
_STOCHASTIC_PRIORITIES = _OUR_MEMORY | {"memory_type": ("per_proportional", "per_rankbase")}
_IMPORTANCE_WEIGHTS = _STOCHASTIC_PRIORITIES | {"per_enable_is": True}
_PRIORITIES = _OUR_MEMORY | {"memory_type": ("per_proportional", "per_rankbase", "per_greedy")}
_SORTED_PRIORITIES = _OUR_MEMORY | {"memory_type": ("per_rankbase", "per_greedy")}
_RANKS = _OUR_MEMORY | {"memory_type": "per_rankbase"}


@dataclass(frozen=True, kw_only=True)
class TaskSettings:
    """Settings of the task: its actions and its observations."""

    nb_actions: int = shaping(
        dataclasses.MISSING,
        Whole(),
        "The number of actions. The constructor needs it, unless `action_branches` or "
        "`action_combinations` is given. `for_env` reads it from the env.",
        in_article=True,
    )
    action_branches: tuple[int, ...] | None = shaping(
        None,
        values.action_sizes,
        "The number of choices in each dimension of an action with "
        "[several dimensions](many-actions.md). Each dimension gets a branch of the head, and "
        "`nb_actions` is the sum of these sizes.",
        in_weights=True,
    )
    action_combinations: tuple[int, ...] | None = shaping(
        None,
        values.action_sizes,
        "The number of choices in each dimension of an action, where every combination of them "
        "is one numbered action. It replaces `action_branches`, and `nb_actions` is the product "
        "of these sizes.",
        in_weights=True,
    )
    enable_self_play: bool | None = setting(
        None,
        flag,
        "Whether the agent learns [a game of two players](two-players.md) by playing both sides. "
        "With `None`, an env that looks like such a game is refused.",
        fixed="decides what the values mean",
    )
    input_shape: tuple[int, ...] | None = shaping(
        None,
        sizes,
        "The shape of one observation, as the processor returns it.",
        in_article=True,
    )
    window_length: int = shaping(
        1,
        Whole(1, 10_000),
        "The number of latest observations that the network sees. At the start of an episode, "
        "zeros stand in for the missing ones.",
        in_article=True,
        in_weights=True,
    )
    enable_recurrence: bool = shaping(
        False,
        flag,
        "Whether the network [carries a state through the episode](recurrence.md), with which it "
        "can remember earlier observations.",
    )
    recurrent_units: int = shaping(
        128,
        values.state_width,
        "The size of the recurrent state. It must be a multiple of 4.",
        needs=_RECURRENCE,
    )
    leave_out: tuple[str, ...] = shaping(
        (),
        values.part_names,
        "The names of the parts of a `Dict` or `Tuple` observation that the agent ignores, such "
        "as `['mission']`.",
    )
    robust_scaling: bool = shaping(
        True,
        flag,
        "Whether the scaling of observations and returns withstands outliers. `False` is the "
        "scaling of agents stored by version 0.2, which they keep when they are loaded.",
    )
    seed: int | None = setting(
        None,
        Whole(0),
        "The [seed](agent.md#seeds) of the initial weights, the exploration, the sampling and the "
        "env's resets. With `None`, the agent draws one and records it in `get_config()`.",
        fixed=ONLY_AT_START,
    )

    @functools.cached_property
    def actions(self) -> ActionSpace:
        """The actions that the agent chooses among."""
        return ActionSpace(self.nb_actions, self.action_branches, self.action_combinations)

    @property
    def recurrent_state_size(self) -> int:
        """The length of one row of the recurrent state, the last action one-hot and its reward."""
        return self.recurrent_units + self.nb_actions + 1


@dataclass(frozen=True, kw_only=True)
class NetworkSettings(TaskSettings):
    """Settings of the network, from the observations to the features that the head takes."""

    enable_image_layer: bool = shaping(
        False,
        flag,
        "Whether the network starts with convolutions for images. Otherwise the window of "
        "observations is flattened.",
        in_article=True,
    )
    image_encoder: str | Convolutions = shaping(
        "nature_same",
        values.encoder,
        "The convolutions for images, as a list of `[filters, kernel size, stride]` or by name. "
        "`'nature'` is `[[32, 8, 4], [64, 4, 2], [64, 3, 1]]`, and `'nature_same'` is the "
        "article's form of it, with 'same' padding. `'data_efficient'` is "
        "`[[32, 5, 5], [64, 5, 5]]`. `'small'` is `[[16, 8, 4], [32, 4, 2]]`. `'compact'` is "
        "`[[16, 6, 3], [32, 3, 2], [32, 3, 1]]`, with leaky ReLUs. `'impala'` has fifteen "
        "convolutions of size 3 in residual blocks, and is slow on a CPU.",
        in_weights=True,
        needs=_IMAGES,
    )
    invert_image: bool = shaping(
        False,
        flag,
        "Whether white is turned into 0, which suits drawings on a white background.",
        in_weights=True,
        needs=_IMAGES,
    )
    frame_differences: bool = shaping(
        False,
        flag,
        "Whether the convolutions see the newest frame and the change from each frame to the "
        "next, so that small moving things stand out. The changes are multiplied by 4, unless "
        "the background is removed.",
        in_weights=True,
        needs=_IMAGES,
    )
    remove_background: bool = shaping(
        False,
        flag,
        "Whether the network [subtracts the usual picture](settings.md#observations-in-any-units) "
        "from each image, and magnifies what is left.",
        needs=_IMAGES,
    )
    random_shift: int = shaping(
        0,
        Whole(0),
        "The most pixels by which an update [shifts each image](atari.md#in-100000-steps) at "
        "random, which helps most where steps are few. Acting sees the images as they are.",
        needs=_IMAGES,
    )
    pad_images: bool = shaping(
        False,
        flag,
        "Whether images are padded with zeros where a stride would leave their last rows or "
        "columns unread.",
        needs=_OUR_ENCODER,
    )
    grid_encoder: Convolutions | None = shaping(
        None,
        values.convolutions,
        "The convolutions for [grids](own-environment.md#observations), such as boards, as a list "
        "of `[filters, kernel size, stride]`. With `None`, grids are flattened.",
        needs=_OUR_ENCODER,
    )
    scale_observations: bool = shaping(
        False,
        flag,
        "Whether the network "
        "[standardises the observations](settings.md#observations-in-any-units), so that their "
        "units do not matter.",
    )
    hidden_layers: tuple[int, ...] = shaping(
        (),
        values.widths,
        "The widths of the plain ReLU layers between the features and the head.",
        needs=_OUR_HEAD,
    )
    layer_norm: bool = shaping(
        False,
        flag,
        "Whether the hidden layers, also those of the head, have layer normalisation.",
        needs=_OUR_HEAD,
    )
    jit_compile: bool | None = setting(
        None,
        flag,
        "Whether XLA compiles the network. With `None` it does if the layers support it, but an "
        "update's convolutions are left to [oneDNN](atari.md#the-fast-path) where that is on.",
    )


@dataclass(frozen=True, kw_only=True)
class HeadSettings(TaskSettings):
    """Settings of the head, from the features to the Q-values and their loss."""

    dense_units: int = shaping(
        64,
        WIDTH,
        "The width of the head's hidden layer, in each of its streams. The article's spelling, "
        "`dence_units_num`, works too.",
        needs=_OUR_HEAD,
    )
    enable_dueling_network: bool = shaping(
        False,
        flag,
        "Whether the head has a stream for the state's value and one for the actions' advantages, "
        "which a `Lambda` layer joins.",
        in_article=True,
    )
    dueling_type: str = shaping(
        "avg",
        OneOf(("avg", "max", "naive")),
        "What a dueling head subtracts from the advantages: their mean (`'avg'`), their maximum "
        "(`'max'`) or nothing (`'naive'`).",
        in_weights=True,
        needs={"enable_dueling_network": True},
    )
    enable_noisynet: bool = shaping(
        False,
        flag,
        "Whether every layer of the head is a `NoisyDense`. The noise then explores, and epsilon "
        "is unused.",
        in_article=True,
    )
    noisy_sigma: float = setting(
        0.5,
        Real(0),
        "The initial scale of a noisy layer's noise, before it is divided by the square root of "
        "the number of the layer's inputs.",
        fixed=ONLY_AT_START,
        needs={"enable_noisynet": True},
    )
    scale_returns: bool = shaping(
        False,
        flag,
        "Whether the agent [finds the range of the returns](settings.md#rewards-of-any-size) by "
        "itself, so that the size of the rewards does not matter. It replaces `v_min` and `v_max`.",
    )
    enable_c51: bool = shaping(
        False,
        flag,
        "Whether the agent learns a categorical distribution of each action's return (C51), "
        "rather than only its mean.",
    )
    nb_atoms: int = shaping(
        51,
        Whole(2, 4_096),
        "The number of atoms, which are the returns that C51 gives probabilities to.",
        needs={"enable_c51": True},
    )
    v_min: float = setting(
        -10.0,
        Real(),
        "The return at C51's lowest atom, in the units of the processed rewards.",
        in_weights=True,
        needs=_FIXED_SUPPORT,
    )
    v_max: float = setting(
        10.0,
        Real(),
        "The return at C51's highest atom. If over 5% of the targets fall outside of the atoms, "
        "the agent warns once.",
        in_weights=True,
        needs=_FIXED_SUPPORT,
    )
    enable_quantiles: bool = shaping(
        False,
        flag,
        "Whether the agent learns the distribution as quantiles (QR-DQN), which need no `v_min` "
        "or `v_max`. It replaces C51.",
    )
    enable_iqn: bool = shaping(
        False,
        flag,
        "Whether the agent learns every quantile, at fractions that are drawn anew for each "
        "update (IQN). It acts on evenly spaced fractions. The head runs once per fraction.",
    )
    nb_quantiles: int = shaping(
        32,
        Whole(1, 4_096),
        "The number of quantiles per action, for QR-DQN and IQN.",
        needs_any=("enable_quantiles", "enable_iqn"),
    )
    delta_clip: float | None = setting(
        1.0,
        POSITIVE,
        "The TD error at which the Huber loss turns from quadratic to linear. `None` gives the "
        "squared error, or with quantiles the absolute error. C51 uses the KL divergence instead.",
        optional=True,
        needs={"enable_c51": False},
    )

    @property
    def has_quantiles(self) -> bool:
        return self.enable_quantiles or self.enable_iqn


@dataclass(frozen=True, kw_only=True)
class ActingSettings(TaskSettings):
    """Settings of how the env's steps become stored transitions."""

    action_interval: int = setting(
        1,
        Whole(),
        "The number of steps for which each action is held. One transition is stored per "
        "decision, with the sum of its steps' rewards.",
        in_article=True,
    )
    clip_rewards: bool = setting(
        False,
        flag,
        "Whether each processed reward is clipped to the range from -1 to 1.",
    )
    terminal_on_life_loss: bool = setting(
        False,
        flag,
        "Whether a drop in `info['lives']` ends the [bootstrap](glossary.md#learning). The "
        "episode itself goes on.",
    )
    gamma: float = setting(
        0.99,
        FRACTION,
        "The discount factor per decision, from 0 to 1.",
        in_article=True,
    )
    multireward_steps: int | None = setting(
        1,
        Whole(),
        "The n of n-step returns: the number of decisions whose rewards a target sums before it "
        "bootstraps. `None` [fits it to the run](settings.md#runs-of-any-length).",
        in_article=True,
        optional=True,
    )
    cut_at_exploration: bool = setting(
        False,
        flag,
        "Whether an n-step return ends before an action that is not the greedy one, so that "
        "random moves do not lower the values of the steps before them. No action counts as "
        "greedy in a logged episode, or before the 100th update.",
    )
    share_of_holding_episodes: float = setting(
        1.0,
        FRACTION,
        "The share of episodes in which ez-greedy holds its random actions (see "
        "`max_random_steps`). In the others, each lasts for one decision. An episode of over "
        "1,000 decisions counts as several.",
    )
    explore_on_revisit: bool = setting(
        False,
        flag,
        "Whether the agent reacts to going in a circle, as when it walks into a wall. A held "
        "random action then ends, and an epsilon that is fitted to the run "
        "[stays high for longer](settings.md#for_envs-defaults).",
    )
    enable_deep_exploration: bool = setting(
        False,
        flag,
        "Whether a second network [seeks out what is new](exploration.md), and plays half of the "
        "episodes early in the run. It finds rewards that random actions never reach.",
    )
    enable_hindsight: bool = setting(
        False,
        flag,
        "Whether each episode of [a goal env](exploration.md#hindsight-replay) is also stored as "
        "if what it reached had been its goal. `for_env` turns it on for such an env.",
    )
    sequence_length: int = setting(
        64,
        Whole(1, 10_000),
        "The number of decisions in a stored sequence that a recurrent agent learns from.",
        needs=_RECURRENCE,
    )
    burn_in_steps: int = setting(
        16,
        Whole(0, 10_000),
        "The number of further decisions at the start of a stored sequence, which only warm up "
        "the recurrent state.",
        needs=_RECURRENCE,
    )


@dataclass(frozen=True, kw_only=True)
class LearningSettings:
    """Settings of the targets, and of the pace of updates."""

    enable_double_dqn: bool = setting(
        False,
        flag,
        "Whether the online network picks the next action, whose value the target network then "
        "gives (Double DQN).",
        in_article=True,
    )
    enable_munchausen: bool = setting(
        False,
        flag,
        "Whether the target adds the scaled log-policy to the reward, and bootstraps from a "
        "softmax policy (Munchausen DQN). It works with any head. With n-step returns, only the "
        "first step gets the bonus. With Double DQN, the softmax is the online network's, where "
        "the paper has the target network's.",
    )
    munchausen_alpha: float = setting(
        0.9,
        FRACTION,
        "The weight of the log-policy in Munchausen's reward, from 0 to 1.",
        needs=_MUNCHAUSEN,
    )
    munchausen_temperature: float = setting(
        0.03,
        POSITIVE,
        "The temperature of Munchausen's softmax, in the units of the Q-values, or with "
        "`scale_returns` in those of a typical reward.",
        needs=_MUNCHAUSEN,
    )
    batch_size: int = setting(
        32,
        Whole(),
        "The number of transitions per update. With recurrence, it counts sequences.",
        in_article=True,
    )
    nb_steps_warmup: int | None = setting(
        1_000,
        Whole(0),
        "The number of steps before the first update, which also waits until replay holds a "
        "full batch. `None` [fits it to the run](settings.md#runs-of-any-length).",
        in_article=True,
        optional=True,
    )
    train_interval: int | None = setting(
        1,
        Whole(),
        "The number of steps per update. `None` "
        "[fits it to the run](settings.md#runs-of-any-length).",
        in_article=True,
        optional=True,
    )
    target_model_update: float | None = setting(
        500,
        POSITIVE,
        "The number of steps between two copies of the online network to the target network. A "
        "value below 1 is the rate of a soft update, which follows every update. `None` "
        "[fits it to the run](settings.md#runs-of-any-length).",
        in_article=True,
        optional=True,
    )
    target_update_unit: str = setting(
        "steps",
        OneOf(("steps", "episodes")),
        "What `target_model_update` counts: `'steps'` or `'episodes'`. Only finished episodes "
        "count.",
    )

    @property
    def soft_update_rate(self) -> float:
        """The rate at which the target network follows each update; 0 if it is copied instead."""
        rate = self.target_model_update or 0.0
        return rate if rate < 1 else 0.0


@dataclass(frozen=True, kw_only=True)
class OptimizerSettings(LearningSettings):
    """Settings of the Adam that `compile()` makes where it is given no optimizer."""

    learning_rate: float = setting(
        1e-3,
        POSITIVE,
        "Adam's learning rate at the start.",
        needs=_OUR_ADAM,
    )
    final_learning_rate: float | None = setting(
        None,
        Real(0),
        "The value to which the learning rate falls along a cosine. With `None`, the rate stays "
        "constant.",
        needs=_OUR_ADAM,
    )
    learning_rate_steps: int | None = setting(
        100_000,
        Whole(),
        "The step at which the learning rate reaches `final_learning_rate`. `None` "
        "[fits the schedule to the run](settings.md#runs-of-any-length).",
        optional=True,
        needs=_OUR_ADAM,
    )
    adam_epsilon: float = setting(
        1e-7,
        POSITIVE,
        "The small number that Adam adds to its denominator.",
        needs=_OUR_ADAM,
    )
    max_grad_norm: float | None = setting(
        None,
        POSITIVE,
        "The global norm to which larger gradients are scaled down. With `None`, they are not "
        "clipped.",
        needs=_OUR_ADAM,
    )


@dataclass(frozen=True, kw_only=True)
class ExplorationSettings:
    """Settings of epsilon-greedy exploration."""

    initial_epsilon: float = setting(
        1.0,
        FRACTION,
        "Epsilon, the probability of a random action, at step 0.",
        in_article=True,
        needs=_EPSILON_DECAY,
    )
    final_epsilon: float = setting(
        0.1,
        FRACTION,
        "The probability of a random action once epsilon has finished falling.",
        in_article=True,
        needs=_EPSILON_DECAY,
    )
    exploration_steps: int | None = setting(
        10_000,
        Whole(0),
        "The number of steps over which epsilon falls to `final_epsilon`. `None` "
        "[fits the schedule to the run](settings.md#runs-of-any-length).",
        in_article=True,
        optional=True,
        needs=_EPSILON_DECAY,
    )
    epsilon_decay: str = setting(
        "linear",
        OneOf(("linear", "exponential")),
        "How epsilon falls: `'linear'`, or `'exponential'`, where its distance to `final_epsilon` "
        "shrinks by a factor of e every `exploration_steps`.",
        needs=_EPSILON_DECAY,
    )
    epsilon_schedule: tuple[tuple[int, float], ...] | None = setting(
        None,
        values.epsilon_points,
        "A list of `[step, epsilon]` points, which straight lines join. It replaces "
        "`initial_epsilon`, `final_epsilon`, `exploration_steps` and `epsilon_decay`.",
        needs=_EPSILON_GREEDY,
    )
    max_random_steps: int = setting(
        1,
        Whole(1, values.MOST_RANDOM_STEPS),
        "The largest number of decisions for which a random action is held, up to 100,000. Above "
        "1, this is ez-greedy (Dabney et al., 2021): the probability of n decisions is in "
        "proportion to 1/n². Each env holds its own action, until its episode ends or a mask "
        "makes the action illegal.",
        needs=_EPSILON_GREEDY,
    )


@dataclass(frozen=True, kw_only=True)
class MemorySettings:
    """Settings of the replay memory."""

    memory_type: str = setting(
        "replay",
        OneOf(values.MEMORY_TYPES),
        "How [the replay memory](memories.md) picks the transitions of a batch: "
        "uniformly (`'replay'`), "
        "the largest TD errors (`'per_greedy'`), in proportion to the error "
        "(`'per_proportional'`), by the error's rank (`'per_rankbase'`), or by errors that are "
        "all computed anew after each episode (`'td_error'`).",
        in_article=True,
        needs=_OUR_MEMORY,
    )
    memory_max_size: int = setting(
        100_000,
        Whole(),
        "The replay memory's capacity, in transitions. With recurrence, it counts sequences.",
        in_article=True,
        needs=_OUR_MEMORY,
    )
    compress_frames: bool | None = setting(
        None,
        flag,
        "Whether replay [compresses each stored observation](memories.md#compressed-frames). "
        "With `None`, it does so where RAM is short.",
    )
    per_alpha: float = setting(
        0.6,
        FRACTION,
        "The exponent of the priorities, from 0 to 1. With 0, replay is uniform.",
        in_article=True,
        needs=_STOCHASTIC_PRIORITIES,
    )
    per_enable_is: bool = setting(
        False,
        flag,
        "Whether importance-sampling weights correct the bias of prioritized replay.",
        in_article=True,
        needs=_STOCHASTIC_PRIORITIES,
    )
    per_beta_initial: float = setting(
        0.4,
        FRACTION,
        "Beta, the exponent of the importance-sampling weights, at step 0.",
        in_article=True,
        needs=_IMPORTANCE_WEIGHTS,
    )
    per_beta_steps: int | None = setting(
        100_000,
        Whole(),
        "The number of steps over which beta rises to 1. `None` "
        "[fits the schedule to the run](settings.md#runs-of-any-length).",
        in_article=True,
        optional=True,
        needs=_IMPORTANCE_WEIGHTS,
    )
    per_rank_law: str = setting(
        "paper",
        OneOf(values.RANK_LAWS),
        "The law by which [rank-based replay](memories.md) turns a rank into a probability: "
        "`'paper'`, `'power'` or `'linear'`.",
        needs=_RANKS,
    )
    per_eviction: str = setting(
        "oldest",
        OneOf(values.EVICTIONS),
        "Which transition a full replay memory drops: the `'oldest'`, or with greedy and "
        "rank-based replay also the one with the `'lowest'` priority.",
        needs=_SORTED_PRIORITIES,
    )
    per_new_priority: str = setting(
        "max_ever",
        OneOf(values.NEW_PRIORITIES),
        "The priority of a new transition: the highest seen so far (`'max_ever'`), or the highest "
        "that is now in the memory (`'max_stored'`). The `'td_error'` memory does not use it.",
        needs=_PRIORITIES,
    )
    per_uniform_episodes: int = setting(
        30,
        Whole(0),
        "The number of episodes for which the `'td_error'` memory samples uniformly, before the "
        "errors count.",
        needs={"memory_type": "td_error"},
    )


# The order in which `help()` lists the groups.
GROUPS = (
    TaskSettings,
    NetworkSettings,
    HeadSettings,
    ActingSettings,
    LearningSettings,
    OptimizerSettings,
    ExplorationSettings,
    MemorySettings,
)
