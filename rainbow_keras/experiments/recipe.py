"""A recipe: a preset with the user's changes, which is all that decides a run."""

import dataclasses
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from rainbow_keras.checks import OneOf, Real, Whole, flag
from rainbow_keras.defaults import rainbow_before
from rainbow_keras.envs import protocols
from rainbow_keras.experiments.presets import PRESETS, Preset
from rainbow_keras.settings import Config, canonical, require_effect
from rainbow_keras.settings.values import MOST_ENVS
from rainbow_keras.type_aliases import Json, Settings

# The keys that set up the run, with the check of each. All others are agent settings.
_RUN_NUMBERS: dict[str, Callable[[str, object], float]] = {
    "steps": Whole(),
    "episodes": Whole(0),
    "seed": Whole(0),
    "nb_envs": Whole(1, MOST_ENVS),
    "checkpoint_interval": Whole(),
    "test_episodes": Whole(0),
    "nb_max_episode_steps": Whole(0),
    "training_episode_steps": Whole(0),
    "action_bins": Whole(2),
    "actors": Whole(0, 1_024),
    "combine_actions": flag,
    "test_epsilon": Real(0, 1),
}
_GAME_KEYS = tuple(dict.fromkeys(key for preset in PRESETS.values() for key in preset.game))
_ENV_KEYS = ("env_arguments", "wrappers", "vectorization_mode")
RUN_KEYS = ("env", "max_minutes", *_ENV_KEYS, *_RUN_NUMBERS, *_GAME_KEYS)
OWN_KEYS = ("env", "processor", "torso")  # from Python, these may be objects of the user's
# What `resume` may change, besides the agent's settings.
ADJUSTABLE = (
    "steps",
    "episodes",
    "max_minutes",
    "checkpoint_interval",
    "test_episodes",
    "nb_envs",
    "actors",
)


@dataclass(frozen=True)
class Recipe:
    """The fields are the keys of "recipe" in run.json. docs/experiments.md explains them."""

    preset: str
    env: str
    steps: int
    settings: Settings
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
    action_bins: int | None = None  # per dimension of a Box action; None is for_env's default
    combine_actions: bool = False  # numbers all combinations, however many they are
    emulator: str | None = None
    game: Settings = dataclasses.field(default_factory=dict)  # the emulator's switches
    max_minutes: float = 0  # of training, after which the run ends; 0 for no limit
    env_arguments: Settings = dataclasses.field(default_factory=dict)
    wrappers: list[str | list] = dataclasses.field(default_factory=list)
    vectorization_mode: str = "sync"
    # Those of OWN_KEYS for which the user passed an object. No file holds the objects themselves.
    own: list[str] = dataclasses.field(default_factory=list)
    actors: int = 0  # processes that play `nb_envs` envs each; with 0, the learner plays itself
    # `tune`'s thresholds for pruning, each [from, to, score].
    # The run ends if its episodes between the steps average less.
    hurdles: list[list[float]] = dataclasses.field(default_factory=list)

    @classmethod
    def make(cls, name: str, changes: Mapping[str, object]) -> "Recipe":
        """The preset `name` with `changes`. Checks all that it can without loading TensorFlow."""
        preset = PRESETS[OneOf(tuple(PRESETS))("The preset", name)]
        # Each step below takes its keys out of `rest`, which leaves the agent's settings.
        rest = canonical(nested(changes, {}), also=RUN_KEYS + OWN_KEYS)
        own = own_parts(rest)
        env = _take(rest, OWN_KEYS).get("env", preset.env)
        env_options = _checked_env_options(_take(rest, _ENV_KEYS))
        _require_usable_env(name, "env" in own, env_options)
        if "env" in own:
            env = getattr(env, "__name__", "your own env")
        env = _checked_env_id(name, env)
        game = _game(name, env, _take(rest, _GAME_KEYS))
        numbers = _usual_numbers(preset, game) | take_numbers(rest)
        return cls(
            name,
            env,
            settings=_checked_settings(preset, rest),
            for_env=not preset.env,
            processor=preset.processor,
            emulator=preset.emulator,
            game=game,
            own=sorted(own),
            **numbers,
            **env_options,
        )

    def to_json(self) -> Json:
        return dataclasses.asdict(self)

    def flat(self) -> Settings:
        """Every choice under the key that changes it."""
        of_the_run = {key: getattr(self, key) for key in ("preset", "env", *_RUN_NUMBERS)}
        of_the_run["action_bins"] = self.action_bins or 5  # what the default gives a Box of floats
        for key in ("max_minutes", "env_arguments", "wrappers", "own"):
            if getattr(self, key):
                of_the_run[key] = getattr(self, key)
        choices = of_the_run | self.game | self.settings
        # An edited run.json could have an "env" among its settings, to hide the one that is made.
        choices.update(of_the_run)
        return choices


def nested(changes: Mapping[str, object], earlier: Mapping[str, object]) -> Settings:
    """`changes`, with each "env_arguments.a.b" set within a copy of the `earlier` env_arguments."""
    dotted = [key for key in changes if key.startswith("env_arguments.")]
    result: Settings = {key: value for key, value in changes.items() if key not in dotted}
    for key in dotted:
        result.setdefault("env_arguments", earlier.get("env_arguments", {}))
        *table_names, last_name = key.split(".")
        table = result
        for name in table_names:
            inner = table.get(name, {})
            if not isinstance(inner, dict):
                raise ValueError(f"{key} cannot be set: {name} is {inner!r}, not a table.")
            table[name] = dict(inner)
            table = table[name]
        table[last_name] = changes[key]
    return result


def own_parts(arguments: Mapping[str, object]) -> Settings:
    """The user's objects among the arguments of `train` or `sweep`."""
    own = {key: arguments[key] for key in OWN_KEYS if arguments.get(key) is not None}
    if isinstance(own.get("env"), str):
        del own["env"]
    if "env" in own and not callable(own["env"]):
        raise TypeError("env must be an id, or a function that makes the env: tests need a second.")
    for key, part in own.items():
        if isinstance(part, str):
            raise ValueError(f"{key} is an object, which only Python can pass; got {part!r}.")
    return own


def take_numbers(changes: Settings) -> Settings:
    """Removes the run's own numbers from `changes`, and returns them checked."""
    checks = _RUN_NUMBERS | {"max_minutes": Real(0)}
    taken = _take(changes, tuple(checks))
    return {key: checks[key](key, value) for key, value in taken.items()}


def _take(changes: Settings, keys: tuple[str, ...]) -> Settings:
    """Removes these keys from `changes`, and returns those that it had."""
    return {key: changes.pop(key) for key in keys if key in changes}


def _as_stored(values: Settings) -> Settings:
    """The values as they will come back from run.json, where a tuple becomes a list."""
    return json.loads(json.dumps(values))


def _checked_env_options(options: Settings) -> Settings:
    try:
        options = _as_stored(options)
    except TypeError:
        raise ValueError(
            "run.json can hold env_arguments and wrappers only as names, numbers and lists. For "
            "anything else, pass a function that makes the env as env=."
        ) from None
    OneOf(("sync", "async"))("vectorization_mode", options.get("vectorization_mode", "sync"))
    if not isinstance(options.get("env_arguments", {}), dict):
        raise ValueError("env_arguments is a table. Set one as env_arguments.is_slippery=false.")
    if isinstance(options.get("wrappers"), str):
        options["wrappers"] = [options["wrappers"]]
    for wrapper in options.get("wrappers", []):
        is_pair = isinstance(wrapper, list) and [type(part) for part in wrapper] == [str, dict]
        if not (is_pair or isinstance(wrapper, str)):
            raise ValueError(f"A wrapper is a name, or [name, {{its arguments}}]; got {wrapper!r}.")
    return options


def _require_usable_env(name: str, is_own_env: bool, env_options: Settings) -> None:
    preset = PRESETS[name]
    if preset.env and is_own_env:
        raise ValueError(f"The preset {name!r} cannot take an env of your own. Use 'rainbow'.")
    if preset.emulator and env_options:
        raise ValueError(f"The preset {name!r} cannot take {min(env_options)}. Use 'rainbow'.")
    if is_own_env and "env_arguments" in env_options:
        raise ValueError("env_arguments are for an env's id. Put them in your function.")


def _checked_env_id(name: str, env: object) -> str:
    """A preset with a processor fits one env only, and keeps its own version of that."""
    preset = PRESETS[name]
    if not isinstance(env, str):
        raise ValueError(f"The preset {name!r} needs an env's id, such as --env CartPole-v1.")
    if not (preset.processor and preset.env):
        return env
    if env.rpartition("-v")[0] != preset.env.rpartition("-v")[0]:
        raise ValueError(f"The preset {name!r} is for {preset.env}. For {env}, use 'rainbow'.")
    return preset.env


def _game(name: str, env: str, asked: Settings) -> Settings:
    """The Atari switches: the preset's, then what the id means, then the user's."""
    preset = PRESETS[name]
    unknown = asked.keys() - preset.game.keys()
    if unknown:
        raise ValueError(f"The preset {name!r} has no Atari switch {min(unknown)!r}.")
    if not (preset.emulator and preset.env):
        return {}
    game = dict(preset.game)
    if protocols.usual_id(env) != protocols.usual_id(preset.env):
        game.update(preset.other_games)
    if protocols.stickiness(env):
        game.update(protocols.STANDARD)
    else:
        game["sticky_actions"] = 0.0
    return _as_stored(game | asked)


def _usual_numbers(preset: Preset, game: Settings) -> Settings:
    """The run's numbers before the user's changes."""
    numbers = {key: getattr(preset, key) for key in _RUN_NUMBERS if hasattr(preset, key)}
    if game and game["sticky_actions"]:
        numbers["test_epsilon"] = protocols.STANDARD_EPSILON
    elif game:
        numbers["test_epsilon"] = protocols.DETERMINISTIC_EPSILON
    return numbers


def _checked_settings(preset: Preset, asked: Settings) -> Settings:
    """The preset's agent settings with those `asked` for, each in its usual form."""
    settings = preset.settings | asked
    defaults: Settings = {"nb_actions": 1}  # stands in for the env's number, which comes later
    if not preset.env:
        defaults.update(rainbow_before(settings))
    checked = Config.from_settings(defaults | settings).to_settings()
    if preset.env:
        require_effect(list(asked), checked)
    else:
        # Whether `for_env` finds an image is not known yet. It checks that itself.
        require_effect(list(asked), checked | {"enable_image_layer": True})
    return {key: checked[key] for key in settings}
