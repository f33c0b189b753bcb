"""A recipe: a preset with the user's changes, which is all that decides a run."""

import dataclasses
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rainbow_keras.checks import OneOf, Real, Whole, flag
from rainbow_keras.defaults import rainbow_before
from rainbow_keras.envs import protocols
from rainbow_keras.experiments.presets import PRESETS, Preset
from rainbow_keras.settings import Config, canonical, require_effect
from rainbow_keras.settings.values import MOST_ENVS

# The keys that set up the run, with the check of each. All others are agent settings.
_RUN_NUMBERS: dict[str, Any]
_RUN_NUMBERS = {"steps": Whole(), "episodes": Whole(0), "seed": Whole(0)}
_RUN_NUMBERS |= {"nb_envs": Whole(1, MOST_ENVS), "checkpoint_interval": Whole()}
_RUN_NUMBERS |= dict.fromkeys(("test_episodes", "nb_max_episode_steps"), Whole(0))
_RUN_NUMBERS |= {"training_episode_steps": Whole(0), "action_bins": Whole(2)}
_RUN_NUMBERS |= {"actors": Whole(0, 1_024), "combine_actions": flag, "test_epsilon": Real(0, 1)}
_GAME_KEYS = tuple(dict.fromkeys(key for preset in PRESETS.values() for key in preset.game))
_ENV_KEYS = ("env_arguments", "wrappers", "vectorization_mode")
RUN_KEYS = ("env", "max_minutes", *_ENV_KEYS, *_RUN_NUMBERS, *_GAME_KEYS)
OWN_KEYS = ("env", "processor", "torso")  # from Python, these may be objects of the user's
# What `resume` may change, besides the agent's settings.
ADJUSTABLE: tuple[str, ...]
ADJUSTABLE = ("steps", "episodes", "max_minutes", "checkpoint_interval", "test_episodes")
ADJUSTABLE += ("nb_envs", "actors")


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
    test_epsilon: float = 0.0  # the chance of a random action in those
    nb_max_episode_steps: int = 0  # 0 leaves it to the env
    training_episode_steps: int = 0  # a limit that tests ignore; 0 for none
    action_bins: int = 5  # per dimension of a Box action
    combine_actions: bool = False  # numbers all combinations, in place of a branch for each
    emulator: str | None = None
    game: dict[str, Any] = dataclasses.field(default_factory=dict)
    max_minutes: float = 0  # of training, after which the run ends; 0 for no limit
    env_arguments: dict[str, Any] = dataclasses.field(default_factory=dict)
    wrappers: list[Any] = dataclasses.field(default_factory=list)
    vectorization_mode: str = "sync"
    own: list[str] = dataclasses.field(default_factory=list)  # of OWN_KEYS; no file holds them
    actors: int = 0  # processes that play `nb_envs` envs each; with 0, the learner plays itself
    # For `tune`: [from, to, score]. The run ends if its episodes between the steps average less.
    hurdles: list[list[float]] = dataclasses.field(default_factory=list)

    @classmethod
    def make(cls, name: str, changes: Mapping[str, Any]) -> "Recipe":
        """Checks all that can be checked without loading TensorFlow."""
        preset = PRESETS[OneOf(tuple(PRESETS))("The preset", name)]
        settings = canonical(nested(changes, {}), also=RUN_KEYS + OWN_KEYS)
        own = own_parts(settings)
        env = settings.pop("env", preset.env)
        if "env" in own:
            env = getattr(env, "__name__", "your own env")
        settings = {key: value for key, value in settings.items() if key not in OWN_KEYS}
        for_env = _env_choices({key: settings.pop(key) for key in _ENV_KEYS if key in settings})
        if preset.env and ("env" in own or (for_env and preset.emulator)):
            unusable = "an env of your own" if "env" in own else min(for_env)
            raise ValueError(f"The preset {name!r} cannot take {unusable}. Use 'rainbow'.")
        if "env" in own and "env_arguments" in for_env:
            raise ValueError("env_arguments are for an env's id. Put them in your function.")
        if not isinstance(env, str):
            raise ValueError(f"The preset {name!r} needs an env's id, such as --env CartPole-v1.")
        own_env = preset.env if preset.processor else None
        if own_env and env.rpartition("-v")[0] != own_env.rpartition("-v")[0]:
            raise ValueError(f"The preset {name!r} is for {preset.env}. For {env}, use 'rainbow'.")
        game = {key: settings.pop(key) for key in _GAME_KEYS if key in settings}
        if unused := game.keys() - preset.game.keys():
            raise ValueError(f"The preset {name!r} has no Atari switch {min(unused)!r}.")
        game = _game(preset, env, game)
        numbers = {key: getattr(preset, key) for key in _RUN_NUMBERS if hasattr(preset, key)}
        if game:
            usual = protocols.STANDARD_EPSILON, protocols.DETERMINISTIC_EPSILON
            numbers["test_epsilon"] = usual[not game["sticky_actions"]]
        numbers |= take_numbers(settings)
        asked, settings = list(settings), preset.settings | settings
        base = {"nb_actions": 1} | ({} if preset.env else rainbow_before(settings))
        checked = Config.from_settings(base | settings).to_settings()
        # Whether `for_env` finds an image is not known yet. It checks that itself.
        require_effect(asked, checked | ({} if preset.env else {"enable_image_layer": True}))
        settings = {key: checked[key] for key in settings}
        return cls(
            name,
            own_env or env,
            settings=settings,
            for_env=not preset.env,
            processor=preset.processor,
            emulator=preset.emulator,
            game=game,
            own=sorted(own),
            **numbers | for_env,
        )

    def to_json(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    def flat(self) -> dict[str, Any]:
        """Every choice under the key that changes it."""
        own = {key: getattr(self, key) for key in ("preset", "env", *_RUN_NUMBERS)}
        rare = {key: getattr(self, key) for key in ("max_minutes", *_ENV_KEYS[:2], "own")}
        own |= {key: value for key, value in rare.items() if value}
        return own | self.game | self.settings | own  # no setting in a file may hide its env


def nested(changes: Mapping[str, Any], earlier: Mapping[str, Any]) -> dict[str, Any]:
    """`changes`, with each "env_arguments.a.b" set within a copy of the `earlier` env_arguments."""
    plain = {key: value for key, value in changes.items() if not key.startswith("env_arguments.")}
    for key in (key for key in changes if key not in plain):
        table = plain
        plain.setdefault("env_arguments", earlier.get("env_arguments", {}))
        *path, last = key.split(".")
        for name in path:
            if not isinstance(inner := table.get(name, {}), dict):
                raise ValueError(f"{key} cannot be set: {name} is {inner!r}, not a table.")
            table[name] = dict(inner)
            table = table[name]
        table[last] = changes[key]
    return plain


def own_parts(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The user's objects among the arguments of `train` or `sweep`."""
    own = {key: arguments.get(key) for key in OWN_KEYS}
    if isinstance(own["env"], str):
        del own["env"]
    elif own["env"] is not None and not callable(own["env"]):
        raise TypeError("env must be an id, or a function that makes the env: tests need a second.")
    for key in own.keys() & {"processor", "torso"}:
        if isinstance(own[key], str):
            raise ValueError(f"{key} is an object, which only Python can pass; got {own[key]!r}.")
    return {key: part for key, part in own.items() if part is not None}


def take_numbers(changes: dict[str, Any]) -> dict[str, Any]:
    """Removes the run's own numbers from `changes`, and returns them checked."""
    checks = _RUN_NUMBERS | {"max_minutes": Real(0)}
    return {key: check(key, changes.pop(key)) for key, check in checks.items() if key in changes}


def _env_choices(choices: dict[str, Any]) -> dict[str, Any]:
    try:
        choices = json.loads(json.dumps(choices))
    except TypeError:
        raise ValueError(
            "run.json can hold env_arguments and wrappers only as names, numbers and lists. For "
            "anything else, pass a function that makes the env as env=."
        ) from None
    OneOf(("sync", "async"))("vectorization_mode", choices.get("vectorization_mode", "sync"))
    if not isinstance(choices.get("env_arguments", {}), dict):
        raise ValueError("env_arguments is a table. Set one as env_arguments.is_slippery=false.")
    if isinstance(choices.get("wrappers"), str):
        choices["wrappers"] = [choices["wrappers"]]
    for wrapper in choices.get("wrappers", []):
        kinds = list(map(type, wrapper)) if isinstance(wrapper, list) else type(wrapper)
        if kinds not in (str, [str, dict]):
            raise ValueError(f"A wrapper is a name, or [name, {{its arguments}}]; got {wrapper!r}.")
    return choices


def _game(preset: Preset, env: str, asked: dict[str, Any]) -> dict[str, Any]:
    """The Atari switches: the preset's, then what the id means, then the user's."""
    if not (preset.emulator and preset.env):
        return {}
    is_same = protocols.usual_id(env) == protocols.usual_id(preset.env)
    game = preset.game | ({} if is_same else preset.other_games)
    game |= protocols.STANDARD if protocols.stickiness(env) else {"sticky_actions": 0.0}
    return json.loads(json.dumps(game | asked))
