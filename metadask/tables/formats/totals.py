"""Rows that sum up other rows. A word such as "Total" raises the suspicion, and figures decide."""

import re
from collections.abc import Callable

import numpy as np

_STATISTICS: dict[str, Callable[[np.ndarray], float]] = {
    r"(?:sub-?)?tota(?:ls?|le|al|ux)|sum(?:me|ma)?|gesamt|overall|all": np.sum,
    r"means?|averages?|avg|mittel(?:wert)?|moyenne": np.mean,
    r"median": np.median,
    r"min(?:imum)?": np.min,
    r"max(?:imum)?": np.max,
    r"s\.?d|std?\.? ?dev|std|standard deviation": lambda values: np.std(values, ddof=1),
    r"count|n": len,
}
# As in "Total", "Grand total", "Ward A Total" and "Mean (all patients)".
LABEL = rf"(?i)^(?:(?:{'|'.join(_STATISTICS)})\.?(?:[ :(=].*)?|.* (?:totals?|average|mean):?)$"
_LEAST_ROWS = 5


def statistic_of(label: str) -> Callable[[np.ndarray], float] | None:
    if not re.fullmatch(LABEL, label):
        return None
    return next(
        (f for words, f in _STATISTICS.items() if re.search(rf"(?i)\b(?:{words})\b", label)), None
    )


def n_agreeing(
    figures: np.ndarray, records: np.ndarray, statistic: Callable[[np.ndarray], float]
) -> int:
    """In how many columns a row's figure is the statistic of the records, as far as it is shown."""
    found = 0
    for figure, column in zip(figures.tolist(), records.T, strict=True):
        values = column[np.isfinite(column)]
        if len(values) > 1 and np.isfinite(figure):
            decimals = len(np.format_float_positional(figure).partition(".")[2])
            found += abs(statistic(values) - figure) <= 0.51 / 10**decimals + 1e-9 * abs(figure)
    return found


def bears_out(
    label: str,
    statistic: Callable[[np.ndarray], float],
    figures: np.ndarray,
    records: np.ndarray,
    own: np.ndarray,
) -> bool:
    """Whether a row's figures are what its label says, of all records or of its `own` group."""
    n_figures = np.isfinite(figures).sum()
    n_found = max(n_agreeing(figures, part, statistic) for part in (records, own))
    if statistic in (np.min, np.max):  # Any record holds the extremes of columns with few values.
        return bool(0 < n_found == n_figures)
    if statistic is np.sum and label != "ALL":  # A total may be out of date. ALL is a leukaemia.
        n_found = max(n_found, (figures > 2 * np.fmax.reduce(abs(records), initial=0)).sum())
    return bool(2 * n_found > n_figures)


def is_sum(figures: np.ndarray, records: np.ndarray) -> bool:
    """Whether, whatever it is called, half a row's figures or more are sums of the records."""
    largest = np.fmax.reduce(records, axis=0, initial=-np.inf)
    if not (figures / 2 > largest).any():  # A record's count of 2 may follow two counts of 1.
        return False
    telling = figures > largest
    n_sums = n_agreeing(figures[telling], records[:, telling], np.sum)
    return len(records) >= _LEAST_ROWS and n_sums > 0 and 2 * n_sums >= np.isfinite(figures).sum()
