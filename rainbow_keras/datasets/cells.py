"""A table's columns as numbers, labels, flags or times. An error names the row and the column."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from rainbow_keras import text_numbers
from rainbow_keras.checks import nearest

_FLAGS = {"true": True, "yes": True, "1": True, "1.0": True}
_FLAGS |= {"false": False, "no": False, "0": False, "0.0": False}
# It also matches amounts such as $5, 12% and 1.5 kg, and dates. Those are refused, since to take
# each for a category of its own would learn nothing.
_LIKE_A_NUMBER = r"[^\w]*\d[-+\d.,:/' e]*[^\w]*|.*\d[.,]\d.*"
_LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class Cells:
    """Some columns of a table.

    Attributes:
        frame: its index holds the number that the user knows each row by. An empty cell is NA.
        source: what a message calls the table.
        separator: the mark between the columns of its file, which bears on the decimal mark.
    """

    frame: pd.DataFrame
    source: str
    separator: str = ","

    @classmethod
    def of_data_frame(
        cls, table: pd.DataFrame, names: Sequence[str], source: str = "The table"
    ) -> Self:
        places = find_columns(list(table.columns), names, source)
        chosen = table.iloc[:, places].set_axis(list(names), axis=1)
        return cls(chosen.apply(_tidied), source)

    def __post_init__(self) -> None:
        if self.frame.empty:
            raise ValueError(f"{self.source} has no rows.")

    def __len__(self) -> int:
        return len(self.frame)

    def in_order(self, places: np.ndarray) -> Self:
        return dataclasses.replace(self, frame=self.frame.iloc[places])

    def where(self, name: str, place: int) -> str:
        return f"{self.source}, row {self.frame.index[place]}, column {name!r}"

    def is_empty(self, name: str) -> np.ndarray:
        return self.frame[name].isna().to_numpy()

    def filled(self, name: str) -> pd.Series:
        self._refuse(name, self.is_empty(name), "the cell is empty. Fill it in")
        return self.frame[name]

    def holds_numbers(self, name: str) -> bool:
        """Whether most of its cells look like numbers. Then all must be."""
        column = self.filled(name)
        if isinstance(column.dtype, pd.CategoricalDtype):
            return False
        if pd.api.types.is_numeric_dtype(column):
            return True
        sample = column.iloc[:: 1 + len(column) // 1_000].astype(str).str.lower()
        sample = sample[~sample.isin(text_numbers.MISSING)]
        return bool(sample.str.fullmatch(_LIKE_A_NUMBER).mean() > 0.5)

    def numbers(self, name: str) -> np.ndarray:
        column = self.filled(name)
        problem = f"{{}} is not clearly a number. {text_numbers.ADVICE}"
        if not pd.api.types.is_numeric_dtype(column):
            text = column.astype(str).str.replace("\N{MINUS SIGN}", "-")
            column = text_numbers.parse(text, self.separator)
            # One cell with a thousands separator puts all the others in doubt, so it comes first.
            self._refuse(name, (column.isna() & text.str.contains(",")).to_numpy(), problem)
        values = column.to_numpy(float, na_value=np.nan)
        self._refuse(name, ~(np.abs(values) < _LARGEST), problem)
        return values

    def labels(self, name: str) -> np.ndarray:
        """The user's own values: numbers if the column holds those, and otherwise text."""
        column = self.filled(name)
        if pd.api.types.is_bool_dtype(column):
            return column.to_numpy(bool)
        if self.holds_numbers(name):
            values = self.numbers(name)
            return values.astype(int) if (values % 1 == 0).all() else values
        if isinstance(column.dtype, pd.CategoricalDtype):
            return column.to_numpy(object)
        text = column.astype(str)
        self._require_one_spelling(name, text, text.str.casefold())
        return text.to_numpy(object)

    def groups(self, name: str) -> np.ndarray:
        """A number for each row, which rows with equal cells share."""
        column = self.filled(name)
        if pd.api.types.is_string_dtype(column):
            self._require_one_spelling(name, column, column)
        return pd.factorize(column)[0]

    def flags(self, name: str) -> np.ndarray:
        flags = self.filled(name).astype(str).str.lower().map(_FLAGS)
        problem = "{} is neither true nor false. Write true and false, or 1 and 0"
        self._refuse(name, flags.isna().to_numpy(), problem)
        return flags.to_numpy(bool)

    def times(self, name: str) -> np.ndarray:
        column = self.filled(name)
        if pd.api.types.is_numeric_dtype(column) or column.dtype.kind in "mM":
            return column.rank(method="min").to_numpy(float)
        text = column.astype(str)
        times = text_numbers.parse(text, self.separator)
        if pd.isna(times.iloc[0]):
            times = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)
        problem = "{} is not clearly a time. Write numbers, or dates like 2024-01-31 14:30"
        self._refuse(name, times.isna().to_numpy(), problem)
        return times.rank(method="min").to_numpy(float)

    def _require_one_spelling(self, name: str, text: pd.Series, compared: pd.Series) -> None:
        """Two cells that look alike would silently count as different things."""
        is_first = ~text.duplicated()
        looks = compared[is_first].str.normalize("NFKC").str.replace(r"\s+", " ", regex=True)
        repeats = text[is_first][looks.duplicated().to_numpy()]
        problem = "{} differs from another cell only in capitals or spaces. Spell them alike"
        self._refuse(name, text.isin(repeats).to_numpy(), problem)

    def _refuse(self, name: str, is_wrong: np.ndarray, problem: str) -> None:
        """Raises for the first wrong cell, if there is any. Its text replaces the {}."""
        if is_wrong.any():
            place = int(is_wrong.argmax())
            text = repr(str(self.frame[name].iloc[place]))
            raise ValueError(f"{self.where(name, place)}: {problem.format(text)}.")


def find_columns(header: Sequence[object], names: Sequence[str], source: str) -> list[int]:
    """The place of each name. Capitals count only where they tell two columns apart."""
    written = [str(cell).strip() for cell in header]
    places = []
    for name in map(str, names):
        exact = [place for place, cell in enumerate(written) if cell == name]
        alike = [place for place, cell in enumerate(written) if cell.casefold() == name.casefold()]
        found = exact or alike
        if not found:
            hint = nearest(name, written)
            raise ValueError(f"{source} has no column {name!r}. It has {written[:30]}.{hint}")
        if len(found) > 1:
            raise ValueError(f"{source} has {len(found)} columns named {name!r}. Rename one.")
        places.append(found[0])
    return places


def _tidied(column: pd.Series) -> pd.Series:
    """Text loses the spaces around it, and a cell without any is empty."""
    if pd.api.types.infer_dtype(column) != "string":
        return column.infer_objects()
    text = column.str.strip()
    return text.mask(text == "")
