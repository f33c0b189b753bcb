"""Reading a text file that a user brings."""

from pathlib import Path

from rainbow_keras.files import PathLike


def read_text(path: PathLike, limit_mb: int, *, must_be_utf8: bool = True) -> str:
    """Without `must_be_utf8`, bytes of another encoding become replacement characters."""
    file = Path(path)
    if not file.is_file():
        raise FileNotFoundError(f"There is no file at {path}.")
    if file.stat().st_size > limit_mb * 1_000_000:
        raise ValueError(f"{path} is larger than the limit of {limit_mb} MB. Is it the right file?")
    text = file.read_text("utf-8-sig", "replace")
    is_binary = "\0" in text  # or UTF-16
    is_garbled = "\N{REPLACEMENT CHARACTER}" in text
    if is_binary or (must_be_utf8 and is_garbled):
        raise ValueError(f'{path} is not UTF-8 text. Save it as "UTF-8", or as "CSV UTF-8".')
    return text
