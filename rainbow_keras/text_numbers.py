"""Numbers in a file's cells, with a decimal point or a decimal comma."""

import pandas as pd

MISSING = ("nan", "na", "n/a", "#n/a", "null", "none")
ADVICE = "Save the file with commas between columns, decimal points and no thousands separators"
_MAY_BE_THOUSANDS = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"


def parse(cells: pd.Series, separator: str) -> pd.Series:
    """The cells' values, with one decimal mark for all. It is NaN where a cell is not clear.

    Args:
        cells: text.
        separator: the mark between the file's columns.
    """
    has_commas = cells.str.contains(",", regex=False).any()
    # Beside decimal commas, a dot separates thousands. "?" makes such a number unreadable.
    text = cells.str.translate(str.maketrans(".,", "?.")) if has_commas else cells
    values = pd.to_numeric(text, errors="coerce")

    # Files with semicolons come from countries where a dot may separate thousands.
    if has_commas or separator == ";":
        is_marked = cells.str.contains("," if has_commas else ".", regex=False)
        if cells[is_marked].str.fullmatch(_MAY_BE_THOUSANDS).all():
            values = values.mask(is_marked)
    return values
