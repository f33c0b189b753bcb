"""TOML has no None, so a file of settings holds a marker in its place, at any depth."""

from rainbow_keras.type_aliases import Settings

_MARKER = "<none>"  # not "none", which an env may take as an argument


def encode(settings: Settings) -> Settings:
    """The settings with the marker for each None."""
    return {key: _replaced(value, None, _MARKER) for key, value in settings.items()}


def decode(settings: Settings) -> Settings:
    """The settings with None for each marker."""
    return {key: _replaced(value, _MARKER, None) for key, value in settings.items()}


def _replaced(value: object, old: str | None, new: str | None) -> object:
    if isinstance(value, dict):
        return {key: _replaced(part, old, new) for key, part in value.items()}
    if isinstance(value, list):
        return [_replaced(part, old, new) for part in value]
    return new if value == old else value
