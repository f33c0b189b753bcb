"""Columns of numbers from a CSV as people save it. What is ambiguous is refused, not guessed."""

import csv
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_DELIMITERS = ("\t", ";", "|", ",", " ")
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d+)*\.?|[.,]\d+)([eE][+-]?\d+)?")
_MISSING = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-"}
_SPACED_THOUSANDS = re.compile(r"(?<=\d)[ '\u2019](?=\d{3}(\D|$))")
# Under a header like this, a comma is a decimal mark and not a second column.
_ONE_COLUMN = re.compile(r"\s*(reward|score|return)s?(\s*\n-?\d+(,\d+)?)+\s*", re.IGNORECASE)
_GROUPED = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}([{mark}]\d{{3}})+") for mark in ".,"}

Row = tuple[int, list[str]]  # a line number, and its cells


@dataclass(frozen=True)
class Table:
    names: list[str]  # in lower case; empty strings if the file has no header
    values: np.ndarray  # (rows, columns), with NaN for an empty cell


def parse(text: str, columns: Sequence[str] | None = None) -> Table:
    """With `columns`, only those are read, so the others may hold anything."""
    # NFKC turns full-width digits and no-break spaces into plain ones.
    lines = unicodedata.normalize("NFKC", text).replace("\u2212", "-").split("\n")
    delimiter = max(_DELIMITERS, key=lambda candidate: _fitness(lines[:200], candidate))
    if _ONE_COLUMN.fullmatch(text):
        delimiter = "\t"
    rows = _rows(lines, delimiter)
    if columns:
        return _named_columns(rows, delimiter, [name.strip().lower() for name in columns])
    first = next((index for index, (_, cells) in enumerate(rows) if _is_data(cells)), None)
    if first is None:
        raise ValueError("it has no rows of numbers")
    header = rows[first - 1][1] if first else []
    data = [row for row in rows[first:] if row[1] != header]  # joined files repeat the header
    while not any(map(_is_number, data[-1][1])):  # notes under the table
        data.pop()

    width = max(len(cells) for _, cells in data)
    if len(header) < width and (len(header) > 1 or len({len(cells) for _, cells in data}) > 1):
        _require_width(data, len(header) if len(header) > 1 else len(data[0][1]))
    header = header if len(header) >= width else []  # a shorter line above the data is a title
    data = [(line, cells + [""] * (width - len(cells))) for line, cells in data]
    # A column with no digit at all holds labels or notes.
    kept = [i for i in range(width) if any(re.search(r"\d", cells[i]) for _, cells in data)]
    decimal = _decimal_mark(data, delimiter)
    values = [[_number(cells[i], decimal, line) for i in kept] for line, cells in data]
    return Table([header[i].lower() if header else "" for i in kept], np.array(values))


def _named_columns(rows: list[Row], delimiter: str, names: list[str]) -> Table:
    headers = ([cell.lower() for cell in cells] for _, cells in rows[:200])
    first, header = next(((i, h) for i, h in enumerate(headers) if set(names) <= set(h)), (0, []))
    if not header:
        raise ValueError(f"it has no columns {names}. It starts with {rows[0][1] if rows else []}")
    places = [header.index(name) for name in names]
    data = [
        (n, [cells[i] if i < len(cells) else "" for i in places]) for n, cells in rows[first + 1 :]
    ]
    decimal = _decimal_mark(data, delimiter)
    values = [[_number(cell, decimal, line) for cell in cells] for line, cells in data]
    return Table(names, np.reshape(values, (-1, len(names))))


def _rows(lines: list[str], delimiter: str) -> list[Row]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows = []
    try:
        for raw in reader:
            cells = [_SPACED_THOUSANDS.sub("", cell.strip()) for cell in raw]
            while cells and not cells[-1]:
                cells.pop()
            if cells and not (cells[0].startswith("#") and not any(map(_is_number, cells[1:]))):
                rows.append((reader.line_num, cells))
            elif cells and len(cells) > 1 and "{" not in cells[0]:  # NumPy's "# x,y" header
                rows.append((reader.line_num, [cell.lstrip("# ") for cell in cells if cell != "#"]))
    except csv.Error as error:
        raise ValueError(f"line {reader.line_num} is not CSV: {error}") from None
    return rows


def _fitness(lines: list[str], delimiter: str) -> tuple[int, int]:
    """How many rows this delimiter splits into several numbers, and how many into at least one."""
    counts = [sum(map(_is_number, cells)) for _, cells in _rows(lines, delimiter)]
    return sum(count > 1 for count in counts), sum(count > 0 for count in counts)


def _is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def _is_data(cells: list[str]) -> bool:
    """Generous, so that a first row with one bad cell is reported and not taken for a title."""
    return _is_number(cells[0]) or sum(map(_is_number, cells)) > 1


def _require_width(data: list[Row], width: int) -> None:
    for line, cells in data:
        if len(cells) > width:
            raise ValueError(
                f"line {line} has {len(cells)} cells, not {width}. If its numbers have decimal "
                "commas, separate the columns with semicolons"
            )


def _decimal_mark(data: list[Row], delimiter: str) -> str:
    """One mark for the whole file, from the cells that can be read only one way."""
    unsure = None
    for line, cells in data:
        for cell in filter(_is_number, cells):
            marks = re.findall("[.,]", cell)
            if not marks:
                continue
            if not _GROUPED[marks[-1]].fullmatch(cell):
                return marks[-1]
            if len(marks) > 1:
                return "." if marks[-1] == "," else ","
            if marks == [","] or delimiter == ";":
                unsure = unsure or (line, cell)
    if unsure:
        raise ValueError(
            f"{unsure[1]} on line {unsure[0]} could be a decimal or a number of thousands. "
            "Save the file with commas between columns and no thousands separators"
        )
    return "."


def _number(cell: str, decimal: str, line: int) -> float:
    if cell.lower() in _MISSING:
        return np.nan
    thousands = "," if decimal == "." else "."
    whole, _, fraction = cell.partition(decimal)
    well_grouped = thousands not in whole or _GROUPED[thousands].fullmatch(whole)
    if not (_is_number(cell) and well_grouped) or re.search("[.,]", fraction):
        raise ValueError(f"{cell!r} on line {line} is not a number like the others")
    return float(cell.replace(thousands, "").replace(decimal, "."))
