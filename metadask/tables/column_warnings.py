"""Warnings about cells and columns that are read as they stand, but probably mislead."""

import re
from collections import defaultdict

import numpy as np
import pandas as pd
from scipy.special import gammaln

from metadask.common.wording import counted, listed, option

LEAKING = "like the target in another form, as it alone gives the class away"

_SAMPLE_ROWS = 1000
_LEAST_ROWS = 10
# In fewer rows than this, an honest measurement often separates the classes.
_LEAST_SEPARATED_ROWS = 100
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|index|key|rownames?|row)$|^id[\W_]|^unnamed)|[a-z]I[dD]$")
# A pattern counts only if, in unrelated columns, chance would show it once in 10,000 tables.
_SURPRISE = np.log(10_000)
_MISSING_CODES = [-1, *(sign * (10**digits - 1) for sign in (-1, 1) for digits in range(1, 7))]
_MISSING_CODES.remove(9)  # Too often a count.


def advice(X: pd.DataFrame, y: pd.Series) -> list[str]:
    """Messages on odd cells, identifiers, free text and columns that give the target away."""
    return odd_cells(X) + [
        f"{columns_named(names)} looks {what}. Consider {option('drop')}."
        for what, names in suspect_columns(X, y).items()
        if names
    ]


def _numbers(X: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    numeric = np.array([dtype.kind == "f" for dtype in X.dtypes])
    return numeric, X.loc[:, numeric].to_numpy(np.float64)


def odd_cells(X: pd.DataFrame) -> list[str]:
    numeric, values = _numbers(X)
    names = X.columns[numeric]
    ends = np.array([np.fmin.reduce(values), np.fmax.reduce(values)])
    found, coded = [], defaultdict(list)
    if (is_infinite := np.isinf(ends).any(axis=0)).any():
        found.append(f"Infinite cells in {listed(names[is_infinite])} count as missing.")
    for end, place in np.argwhere(np.isin(ends, _MISSING_CODES)):
        if _stands_apart(ends[end, place], values[:, place]):
            coded[int(ends[end, place])].append(names[place])
    return found + [
        f"In {listed(columns)}, {code} lies far from all other values, and was read as a number. "
        f"If it means missing, list it under {option('missing')}."
        for code, columns in coded.items()
    ]


def _stands_apart(code: float, column: np.ndarray) -> bool:
    rest = column[np.isfinite(column) & (column != code)]
    if len(rest) < _LEAST_ROWS or (span := np.ptp(rest)) == 0:
        return False
    gap = np.abs(rest - code).min()
    is_only_negative = code < 0 <= rest.min() and (code <= -999 or gap > max(2, span / 4))
    return bool(gap > 2 * span or is_only_negative)


@np.errstate(invalid="ignore", over="ignore")  # Cells may be infinite.
def suspect_columns(X: pd.DataFrame, y: pd.Series) -> dict[str, list[str]]:
    """The names of columns, by what they look like."""
    if len(X) < _LEAST_ROWS:
        return {}
    numeric, numbers = _numbers(X)
    rows = np.random.default_rng(0).choice(len(X), min(len(X), _SAMPLE_ROWS), replace=False)
    worded = np.array([isinstance(dtype, pd.CategoricalDtype) for dtype in X.dtypes])
    values = np.zeros((len(rows), X.shape[1]))
    values[:, numeric] = numbers[rows]
    prose, unique = np.zeros((2, X.shape[1]), bool)
    for place in np.flatnonzero(worded):
        column = X.iloc[:, place].array
        values[:, place] = column.codes[rows]
        prose[place], unique[place] = _is_prose(column), _is_unique(column)
    unique |= numeric & _are_serial_numbers(values, rows, X.columns)
    leaking = _give_away(values, pd.factorize(y.iloc[rows])[0], numeric) & ~unique
    findings = {
        "like free text, which is read as categories": prose,
        "like an identifier": unique & ~prose,
        LEAKING: leaking,
    }
    return {what: X.columns[found].tolist() for what, found in findings.items()}


def columns_named(names: list[str]) -> str:
    """The subject of a sentence, which takes a verb in the singular."""
    if len(names) == 1:
        return f"Column {listed(names)}"
    return f"Each of {counted(len(names), 'column')} ({listed(names)})"


def _is_unique(column: pd.Categorical) -> bool:
    n_present = int((column.codes >= 0).sum())
    return n_present >= _LEAST_ROWS and len(column.categories) >= 0.9 * n_present


def _is_prose(column: pd.Categorical) -> bool:
    n_labels = len(column.categories)
    if n_labels < max(_LEAST_ROWS, (column.codes >= 0).sum() / 4):
        return False
    return bool(np.mean([len(text.split()) for text in column.categories[:100]]) >= 5)


def _are_serial_numbers(values: np.ndarray, rows: np.ndarray, names: pd.Index) -> np.ndarray:
    """Whole numbers, nearly all different, that count the rows or are named or placed as ids."""
    steps = np.diff(values[np.argsort(rows)], axis=0)
    whole = (values == np.floor(values)).all(axis=0)
    different = (np.diff(np.sort(values, axis=0), axis=0) != 0).mean(axis=0)
    is_named = np.array([bool(_ID_NAME.search(name)) for name in names.tolist()])
    # The first column of a file with no header, where UCI keeps its long record numbers.
    is_named[0] |= names[0] == "0" and np.median(values[:, 0]) > 10_000
    is_count = (different == 1) & (np.ptp(values, axis=0) <= rows.max())
    with_order = (steps > 0).all(axis=0) | is_count
    return whole & (different >= 0.9) & (is_named | with_order)


def _give_away(values: np.ndarray, classes: np.ndarray, numeric: np.ndarray) -> np.ndarray:
    """Columns whose few values each go with one class, or whose ranges separate the classes."""
    order = np.argsort(values, axis=0, kind="stable")
    ranked = np.take_along_axis(np.nan_to_num(values, nan=np.inf, posinf=np.inf), order, axis=0)
    tied, changed = ranked[1:] == ranked[:-1], np.diff(classes[order], axis=0) != 0
    n_tied, n_mixed = tied.sum(axis=0), (tied & changed).sum(axis=0)
    sizes = np.bincount(classes)
    agreement = ((sizes / len(classes)) ** 2).sum()
    enough = _SURPRISE + np.log(values.shape[1])
    by_value = (n_tied >= 0.8 * len(classes)) & (n_mixed <= 0.02 * n_tied * (1 - agreement))
    by_range = numeric & (n_mixed == 0) & (changed.sum(axis=0) == len(sizes) - 1)
    arrangements = gammaln(len(classes) + 1) - gammaln(sizes + 1).sum() - gammaln(len(sizes) + 1)
    by_value &= -n_tied * np.log(agreement) > enough
    by_range &= len(classes) >= _LEAST_SEPARATED_ROWS and arrangements > enough
    return by_value | by_range
