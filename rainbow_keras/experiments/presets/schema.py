"""What a preset is."""

from dataclasses import dataclass, field

from rainbow_keras.type_aliases import Settings

OURS = "ours"


@dataclass(frozen=True)
class Preset:
    """A named experiment: an env, an agent's settings and a length.

    `settings` are arguments of `RainbowAgent`. A preset with no `env` serves any env, and its
    `settings` are changes to the defaults of `RainbowAgent.for_env`.
    """

    description: str
    origin: str  # whose settings these are
    steps: int
    env: str | None = None
    episodes: int = 0  # ends the run sooner, unless 0
    nb_max_episode_steps: int = 0
    training_episode_steps: int = 0  # cuts training episodes only, unless 0
    nb_envs: int = 1
    processor: str | None = None  # "pendulum-vector", "pendulum-image" or "cartpole"
    settings: Settings = field(default_factory=dict)
    emulator: str | None = None  # for Atari: "native" (`AtariEnvs`) or "article" (`GameWrapper`)
    game: Settings = field(default_factory=dict)  # that emulator's switches
    other_games: Settings = field(default_factory=dict)  # changes to them, under --env
    checkpoint_interval: int = 10_000
    test_episodes: int = 100
