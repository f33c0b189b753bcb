"""What a preset is."""

from dataclasses import dataclass, field
from typing import Any

OURS = "ours"


@dataclass(frozen=True)
class Preset:
    """`settings` are `RainbowAgent` arguments; with no `env`, changes to `for_env`'s defaults."""

    description: str
    origin: str  # whose settings these are
    steps: int
    env: str | None = None
    episodes: int = 0  # ends the run sooner, unless 0
    nb_max_episode_steps: int = 0
    training_episode_steps: int = 0  # cuts training episodes only, unless 0
    nb_envs: int = 1
    processor: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    emulator: str | None = None  # for Atari: "native" (`AtariEnvs`) or "article" (`GameWrapper`)
    game: dict[str, Any] = field(default_factory=dict)  # that emulator's switches
    other_games: dict[str, Any] = field(default_factory=dict)  # changes to them, under --env
    checkpoint_interval: int = 10_000
    test_episodes: int = 100
