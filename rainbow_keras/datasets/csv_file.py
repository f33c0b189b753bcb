"""The named columns of a CSV as people save it, read by pandas."""

import csv
import io
import itertools
from collections.abc import Sequence

import pandas as pd

from rainbow_keras.datasets.cells import Cells, find_columns
from rainbow_keras.files import PathLike
from rainbow_keras.text_files import read_text

_LIMIT_MB = 1_000
_SEPARATORS = ",;\t|"
_MOST_TITLE_LINES = 50  # above the header


def read(path: PathLike, names: Sequence[str]) -> Cells:
    text = io.StringIO(read_text(path, _LIMIT_MB))
    first_lines = list(itertools.islice(text, _MOST_TITLE_LINES + 1))
    if not first_lines:
        raise ValueError(f"{path} is empty.")
    nb_titles, separator = _find_header(first_lines, names)
    header = _split(first_lines[nb_titles], separator)
    places = find_columns(header, names, str(path))

    text.seek(sum(map(len, first_lines[: nb_titles + 1])))
    try:
        frame = pd.read_csv(
            text,
            sep=separator,
            names=range(len(header) + 1),  # one more, which shows a row that is too long
            dtype=str,
            keep_default_na=False,  # "none" may well be the name of an action
            na_values=[""],
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        raise ValueError(f"{path} cannot be read, counting from its header: {error}") from None
    has_long_first_row = not isinstance(frame.index, pd.RangeIndex)
    frame.index = pd.RangeIndex(len(frame)) + nb_titles + 2  # as a spreadsheet numbers its rows
    is_too_long = frame[len(header)].notna()
    if has_long_first_row or is_too_long.any():
        row = frame.index[0] if has_long_first_row else is_too_long.idxmax()
        raise ValueError(
            f"{path}, row {row} has more cells than the header. A cell that holds "
            f"{separator!r} needs quotes around it."
        )
    named = frame[places].set_axis(list(names), axis=1).dropna(how="all")
    tidied = Cells.of_data_frame(named, names, str(path)).frame
    return Cells(tidied.dropna(how="all"), str(path), separator)


def _find_header(lines: list[str], names: Sequence[str]) -> tuple[int, str]:
    """The line and the separator that give the most of the wanted names."""
    wanted = {str(name).casefold() for name in names}

    def fit(candidate: tuple[int, str]) -> int:
        number, separator = candidate
        cells = {cell.strip().casefold() for cell in _split(lines[number], separator)}
        return len(wanted & cells)

    return max(itertools.product(range(len(lines)), _SEPARATORS), key=fit)


def _split(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])
