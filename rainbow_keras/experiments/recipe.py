"""A recipe: a preset with the user's changes, which is all that decides a run."""

import dataclasses
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rainbow_keras.checks import OneOf, Whole
from rainbow_keras.config import Config, canonical
from rainbow_keras.defaults import rainbow_before
from rainbow_keras.experiments.presets import PRESETS

# The keys that set up the run, with the least value of each. All others are agent settings.
_RUN_NUMBERS = {"steps": 1, "episodes": 0, "seed": 0, "nb_envs": 1, "checkpoint_interval": 1}
_RUN_NUMBERS |= {"test_episodes": 0, "nb_max_episode_steps": 0, "training_episode_steps": 0}
_RUN_NUMBERS |= {"action_bins": 2}
_GAME_KEYS = tuple(dict.fromkeys(key for preset in PRESETS.values() for key in preset.game))
RUN_KEYS = ("env", *_RUN_NUMBERS, *_GAME_KEYS)


@dataclass(frozen=True)
class Recipe:
    preset: str
    env: str
    steps: int
    settings: dict[str, Any]
    for_env: bool  # whether `settings` are changes to the defaults of `RainbowAgent.for_env`
    processor: str | None = None
    episodes: int = 0  # training ends here or at `steps`, whichever is first; 0 for no limit
    seed: int = 0
    nb_envs: int = 1
    checkpoint_interval: int = 10_000  # steps
    test_episodes: int = 100  # played when training ends
    nb_max_episode_steps: int = 0  # 0 leaves it to the env
    training_episode_steps: int = 0  # a limit that tests ignore; 0 for none
    action_bins: int = 5  # per dimension of a Box action
    emulator: str | None = None
    game: dict[str, Any] = dataclasses.field(default_factory=dict)

    @classmethod
    def make(cls, name: str, changes: Mapping[str, Any]) -> "Recipe":
        """Checks all that can be checked without loading TensorFlow."""
        preset = PRESETS[OneOf(tuple(PRESETS))("The preset", name)]
        settings = canonical(changes, also=RUN_KEYS)
        env = settings.pop("env", preset.env)
        if not isinstance(env, str):
            raise ValueError(f"The preset {name!r} needs an env's id, such as --env CartPole-v1.")
        own_env = preset.env if preset.processor else None
        if own_env and env.rpartition("-v")[0] != own_env.rpartition("-v")[0]:
            raise ValueError(f"The preset {name!r} is for {preset.env}. For {env}, use 'rainbow'.")
        game = {key: settings.pop(key) for key in _GAME_KEYS if key in settings}
        if unused := game.keys() - preset.game.keys():
            raise ValueError(f"The preset {name!r} has no Atari switch {min(unused)!r}.")
        if preset.env and not _same_game(env, preset.env):
            game = preset.other_games | game
        numbers = {key: getattr(preset, key) for key in _RUN_NUMBERS if hasattr(preset, key)}
        for key, least in _RUN_NUMBERS.items():
            if key in settings:
                numbers[key] = Whole(least)(key, settings.pop(key))
        settings = preset.settings | settings
        base = {"nb_actions": 1} | ({} if preset.env else rainbow_before(settings))
        checked = Config.from_settings(base | settings).to_settings()
        settings = {key: checked[key] for key in settings}
        return cls(
            name,
            own_env or env,
            settings=settings,
            for_env=not preset.env,
            processor=preset.processor,
            emulator=preset.emulator,
            game=json.loads(json.dumps(preset.game | game)),
            **numbers,
        )

    def to_json(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    def flat(self) -> dict[str, Any]:
        """Every choice under the key that changes it."""
        own = {key: getattr(self, key) for key in ("preset", "env", *_RUN_NUMBERS)}
        return own | self.game | self.settings


def _same_game(env: str, preset_env: str) -> bool:
    """ALE/Breakout-v5 is also BreakoutDeterministic-v4, and breakout."""
    return preset_env.removeprefix("ALE/").partition("-")[0].lower() in env.lower()
