"""Reading a file of settings."""

import tomllib

from rainbow_keras.experiments import toml_none
from rainbow_keras.files import PathLike
from rainbow_keras.text_files import read_text
from rainbow_keras.type_aliases import Settings

CONFIG_LIMIT_MB = 1


def read_config(path: PathLike) -> Settings:
    """A TOML file of the same keys that --set takes."""
    try:
        config = tomllib.loads(read_text(path, CONFIG_LIMIT_MB))
    except tomllib.TOMLDecodeError as error:
        raise ValueError(
            f'{path} is not valid TOML: {error}. Lines look like gamma = 0.99, env = "CartPole-v1" '
            "or enable_c51 = false."
        ) from None
    for key, value in config.items():
        if isinstance(value, dict) and key != "env_arguments":
            raise ValueError(f"{path}: write the keys at the top level, without [{key}].")
    return toml_none.decode(config)
