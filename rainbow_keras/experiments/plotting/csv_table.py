"""A CSV as people save it, read by pandas. An ambiguous number is refused."""

import io
import re

import numpy as np
import pandas as pd

_NUMBER = r"[-+]?[.,]?\d[-+.,\de ]*"  # generous, so that a bad one is reported and not skipped
_MISSING = ("nan", "na", "n/a", "#n/a", "null", "none")
_THOUSANDS = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"


def read(text: str, separator: str = "") -> pd.DataFrame:
    """The rows of numbers, as text, under the header's names in lower case, or else under ""."""
    text = re.sub(r"(?m)^# *(?=[A-Za-z])|^sep=.$", "", text)  # NumPy's header, and Excel's hint
    lines = [line for line in text.splitlines() if re.search(r"\d", line)] or [""]
    typical = lines[len(lines) // 2]  # titles and notes are at the ends
    separator = separator or next((mark for mark in "\t;|, " if mark in typical), ",")
    width = 1 + max(line.count(separator) for line in text.split("\n"))
    as_written = {"dtype": "string", "na_filter": False, "skip_blank_lines": False}
    cells = pd.read_csv(
        io.StringIO(text), sep=separator, names=range(width), skipinitialspace=True, **as_written
    )
    cells = cells.apply(lambda column: column.str.strip().str.lower()).replace("", pd.NA)
    is_number = cells.apply(lambda column: column.str.fullmatch(_NUMBER, na=False)).astype(bool)
    data = cells.index[is_number[0] | (is_number.sum(axis=1) > 1)]
    if data.empty:
        raise ValueError("it has no rows of numbers")
    rows = cells.loc[data[0] : data[-1]].dropna(how="all").dropna(how="all", axis=1)
    header = cells[: data[0]].dropna(how="all").tail(1).stack().dropna().droplevel(0)
    if len(header) == 1 and " " not in header.iloc[0] and separator == ",":
        return read(text, "\t")  # one column, so its commas are decimal
    if len(header) > 1 and rows.columns[-1] > header.index[-1]:
        raise ValueError("a row has more cells than the header. Decimal commas need semicolons")
    if header.empty and rows.iloc[0].fillna("").tolist() == ["0", "1"]:
        raise ValueError("0,1 could be a point or pandas's header. Start it with a header like x,y")
    is_title = len(header) == 1 and " " in header.iloc[0] and rows.shape[1] > 1
    rows.columns = ["" if is_title else header.get(place, "") for place in rows.columns]
    rows.attrs["dots_may_group"] = separator == ";"
    return rows


def numbers(rows: pd.DataFrame) -> np.ndarray:
    """With one decimal mark for all of them, and NaN for an empty cell."""
    cells = rows.set_axis(range(rows.shape[1]), axis=1).fillna("nan").stack()
    mark = "," if cells.str.contains(",").any() else "."
    marked = cells[cells.str.contains(mark, regex=False)]
    values = pd.to_numeric(cells.str.translate({ord("."): "?", ord(mark): "."}), errors="coerce")
    unclear = cells[values.isna() & ~cells.isin(_MISSING)]
    if (mark == "," or rows.attrs["dots_may_group"]) and marked.str.fullmatch(_THOUSANDS).all():
        unclear = marked if len(marked) else unclear
    for (row, _), cell in unclear.items():
        raise ValueError(
            f"{cell!r} on line {row + 1} is not clearly a number. Save the file with commas "
            "between columns, decimal points and no thousands separators"
        )
    return values.unstack().to_numpy(float, na_value=np.nan)
