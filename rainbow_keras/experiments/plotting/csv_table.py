"""A CSV as people save it, read by pandas. An ambiguous number is refused."""

import io
import re
import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rainbow_keras import text_numbers

_SEPARATORS = "\t;|, "  # the first that occurs is taken, since a comma may be a decimal mark
_NUMBER = r"[-+]?[.,]?\d[-+.,\de ]*"  # generous, so that a bad one is reported and not skipped
_NUMPY_HEADER_MARK = r"(?m)^# *(?=[A-Za-z])"
_EXCEL_HINT = r"(?m)^sep=.$"


@dataclass
class Table:
    """The rows of numbers in a CSV, still as text."""

    names: list[str]  # of the columns, in lower case; "" where the header gives none
    cells: pd.DataFrame  # its index counts the file's lines from 0
    separator: str

    def numbers(self, columns: list[int]) -> np.ndarray:
        """The values in these columns, with one decimal mark for all, and NaN for an empty cell."""
        chosen = self.cells.iloc[:, columns].set_axis(range(len(columns)), axis=1)
        cells = chosen.fillna("nan").stack()
        values = text_numbers.parse(cells, self.separator)
        _refuse(cells[values.isna() & ~cells.isin(text_numbers.MISSING)])
        return values.unstack().to_numpy(float, na_value=np.nan)


def read(text: str, separator: str = "") -> Table:
    """Finds the header and the rows of numbers, and leaves out any title, notes and blank rows."""
    text = re.sub(_NUMPY_HEADER_MARK, "", text)
    text = re.sub(_EXCEL_HINT, "", text)
    separator = separator or _separator_in(text)
    cells = _cells(text, separator)
    first, last = _lines_of_numbers(cells)
    rows = cells.loc[first:last].dropna(how="all").dropna(how="all", axis=1)
    header = _last_line(cells[:first])

    # A title fills the first cell only, and so does the name of a single column. The header that
    # pandas writes for a Series fills the second only, because its index has no name.
    is_first_cell_only = header.index.tolist() == [0]
    is_one_word = is_first_cell_only and " " not in header.iloc[0]
    if is_one_word and separator == "," and len(rows.columns) > 1:
        _refuse_possible_pairs(rows)
        return read(text, "\t")  # its commas are decimal marks
    if len(header) > 1 and rows.columns[-1] > header.index[-1]:
        raise ValueError("a row has more cells than the header. Decimal commas need semicolons")
    if header.empty:
        _question_first_row(rows)
    is_title = is_first_cell_only and not is_one_word and len(rows.columns) > 1
    names = ["" if is_title else header.get(place, "") for place in rows.columns]
    return Table(names, rows, separator)


def _separator_in(text: str) -> str:
    lines = [line for line in text.splitlines() if re.search(r"\d", line)] or [""]
    middle_line = lines[len(lines) // 2]  # titles and notes are at the ends
    return next((mark for mark in _SEPARATORS if mark in middle_line), ",")


def _cells(text: str, separator: str) -> pd.DataFrame:
    """A row for each line, with its cells as text in lower case, and NA for an empty one."""
    width = 1 + max(line.count(separator) for line in text.split("\n"))
    cells = pd.read_csv(
        io.StringIO(text),
        sep=separator,
        names=range(width),
        dtype="string",
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    )
    return cells.apply(lambda column: column.str.strip().str.lower()).replace("", pd.NA)


def _lines_of_numbers(cells: pd.DataFrame) -> tuple[int, int]:
    """The first and the last line that starts with a number, or that has several."""
    is_number = cells.apply(lambda column: column.str.fullmatch(_NUMBER, na=False)).astype(bool)
    lines = cells.index[is_number[0] | (is_number.sum(axis=1) > 1)]
    if lines.empty:
        raise ValueError("it has no rows of numbers")
    return lines[0], lines[-1]


def _last_line(cells: pd.DataFrame) -> pd.Series:
    """The filled cells of the last line that has any, by the number of their column."""
    lines = cells.dropna(how="all")
    return pd.Series(dtype="string") if lines.empty else lines.iloc[-1].dropna()


def _refuse_possible_pairs(rows: pd.DataFrame) -> None:
    """Under a header of one word, 0,10 and 1,25 are 0.10 and 1.25, or two points of a curve."""
    could_be_x = pd.to_numeric(rows.iloc[:, 0], errors="coerce").is_monotonic_increasing
    if could_be_x and rows.notna().to_numpy().all():
        raise ValueError(
            f"{','.join(rows.iloc[0])} on line {rows.index[0] + 1} could be one number or two. "
            "Give two columns a header like x,y, or save one column with decimal points"
        )


def _question_first_row(rows: pd.DataFrame) -> None:
    """pandas heads columns that have no names with 0, 1 and so on, which looks like a point."""
    first_row = rows.iloc[0].fillna("").tolist()
    if first_row == ["0", "1"]:
        raise ValueError("0,1 could be a point or pandas's header. Start it with a header like x,y")
    if first_row != ["0"]:
        return
    doubt = "0 could be a score or pandas's header. Start the file with a header like score"
    if not (rows.iloc[1:, 0] == "0").any():
        raise ValueError(f"its first {doubt}")
    # Where many episodes score 0, so does the first, and one more would hardly move the curve.
    warnings.warn(f"A curve's first {doubt}. It is read as a score.", stacklevel=2)


def _refuse(unclear: pd.Series) -> None:
    """Raises for the first of these cells, if there is any."""
    if unclear.empty:
        return
    line, _ = unclear.index[0]
    raise ValueError(
        f"{unclear.iloc[0]!r} on line {line + 1} is not clearly a number. {text_numbers.ADVICE}"
    )
