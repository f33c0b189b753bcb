"""The small statistical tools that the checks share."""

import numpy as np

SURE = 4.5  # standard errors. Many things are compared, so chance must not reach this.


def labels(rows: np.ndarray) -> np.ndarray:
    """A number from 0 for each row, which is the same for equal rows."""
    rows = np.ascontiguousarray(rows).reshape(len(rows), -1)
    as_bytes = rows.view(np.uint8).view(f"V{rows[0].nbytes}").ravel().tolist()
    known: dict[bytes, int] = {}
    return np.array([known.setdefault(row, len(known)) for row in as_bytes])


def squared_distances(some: np.ndarray, others: np.ndarray) -> np.ndarray:
    """A table with a row for each of `some`, and a column for each of `others`."""
    some_squares = np.square(some).sum(axis=1)
    other_squares = np.square(others).sum(axis=1)
    return some_squares[:, None] - 2 * some @ others.T + other_squares


def residuals(inputs: np.ndarray, outputs: np.ndarray, is_fitted: np.ndarray) -> np.ndarray:
    """What is left of the outputs after a linear fit, which sees only some of the rows."""
    inputs = np.column_stack([inputs, np.ones(len(inputs))])
    seen = inputs[is_fitted]
    weights = np.linalg.lstsq(seen.T @ seen, seen.T @ outputs[is_fitted])[0]
    return outputs - inputs @ weights


def held_out_error(inputs: np.ndarray, outputs: np.ndarray, is_held_out: np.ndarray) -> np.ndarray:
    """The mean squared error of a linear fit, on the rows that it was not fitted to."""
    errors = residuals(inputs, outputs, ~is_held_out)
    return np.square(errors[is_held_out]).mean(axis=0)


def standard_error(some: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Of the difference between the two means, by column. Rounding sets a floor under it."""
    variance = some.var(axis=0, ddof=1) / len(some) + others.var(axis=0, ddof=1) / len(others)
    return np.maximum(np.sqrt(variance), 1e-9 * np.abs(some.mean(axis=0)))


def are_correlated(some: np.ndarray, others: np.ndarray) -> bool:
    """Whether any column of `some` surely goes with any column of `others`."""
    some = some - some.mean(axis=0)
    others = others - others.mean(axis=0)
    sums = some.T @ others
    # This is each sum's standard error, if its terms are as likely to be negative as positive.
    errors = np.sqrt(np.square(some).T @ np.square(others))
    return bool((np.abs(sums) > SURE * errors + 1e-6).any())
