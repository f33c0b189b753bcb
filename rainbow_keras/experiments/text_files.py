"""Reading the text files that users bring, whatever their editor or spreadsheet saved."""

import tomllib
from pathlib import Path
from typing import Any

import charset_normalizer

from rainbow_keras.files import PathLike

CURVE_LIMIT_MB = 100
CONFIG_LIMIT_MB = 1
_MOST_LINES = 1_000_000
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp932", "cp949", "cp1252"]


def read_text(path: PathLike, limit_mb: int) -> str:
    file = Path(path)
    if not file.is_file():
        raise FileNotFoundError(f"There is no file at {path}.")
    if file.stat().st_size > limit_mb * 1_000_000:
        raise ValueError(f"{path} is larger than the limit of {limit_mb} MB. Is it the right file?")
    content = file.read_bytes()
    if max(content.count(b"\n"), content.count(b"\r")) > _MOST_LINES:
        raise ValueError(f"{path} has over {_MOST_LINES:,} lines, the limit. Keep every tenth row.")
    match = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS).best()
    if match is None or "\0" in str(match):
        raise ValueError(f"{path} is not text in a known encoding. Save it as UTF-8 text or CSV.")
    return "\n".join(str(match).lstrip("\ufeff").splitlines())


def read_config(path: PathLike) -> dict[str, Any]:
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
    return config
