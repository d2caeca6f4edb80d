"""How far one table's measures would move on another sample of the same size."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from metadask.common.checks import one_of, whole_number
from metadask.common.errors import MetadaskError, warn
from metadask.common.seeds import rng_for, seed_for
from metadask.measures.base import Measure
from metadask.measures.checked_table import CheckedTable, warn_of_undefined
from metadask.measures.registry import names, resolve_with_own

_MOST_RESAMPLES = 100_000
_FEWEST_ROWS = 4

# These find a row's copy at distance zero, or among the training rows when the row is held out.
_MISLED_BY_COPIES = {
    *("N1", "N2", "N3", "T1", "LSC", "density", "clustering", "hubs"),
    *names("landmarks"),
    *names("bootstrap"),
}


def intervals(
    X: Any,
    y: Any,
    measures: Any = "complexity",
    *,
    method: str = "subsample",
    n_resamples: int = 200,
    level: float = 0.95,
    seed: int = 0,
) -> pd.DataFrame:
    """Measures of one table, with resampling intervals.

    An interval is for the measure's mean over samples of this size. Many measures drift with the
    size, so it is not one for the value on unlimited data: `stability` shows that drift.

    Parameters
    ----------
    X, y, measures, seed
        As for `measure`.
    method : "subsample" or "bootstrap"
        ``"subsample"`` draws half the rows without replacement, and places the resamples'
        deviations from their mean around the table's value. ``"bootstrap"`` is the ordinary
        percentile interval. Its repeated rows mislead the measures that look at neighbours.
    n_resamples : int
    level : float
        The coverage that is aimed for.

    Returns
    -------
    pandas.DataFrame
        A row a measure: `value`, `low`, `high`, `standard_error`, `shift` (the resamples' mean less
        the value) and `n_resamples` (those on which the measure was defined).

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> md.measures.intervals(X, y, ["N3"], n_resamples=50)[["value", "low", "high"]].round(2)
        value   low  high
    N3   0.05  0.02  0.09
    """
    wanted, seed = resolve_with_own(measures), whole_number("seed", seed, least=0)
    replace = one_of("method", method, ["subsample", "bootstrap"]) == "bootstrap"
    n_resamples = whole_number("n_resamples", n_resamples, least=2, most=_MOST_RESAMPLES)
    if not isinstance(level, Real) or not 0 < float(level) < 1:
        raise MetadaskError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")
    subject = CheckedTable.checked(X, y)
    n = len(subject.y)
    if n < _FEWEST_ROWS:
        raise MetadaskError(f"Intervals need at least {_FEWEST_ROWS} rows, and X has {n}.")
    built_in = {each.name: each for each in wanted if isinstance(each, Measure)}
    if replace:
        _warn_of_copies(built_in)

    whole = subject.measure(wanted, seed, None)
    parts, reasons = [], dict(whole.reasons)
    for number in range(n_resamples):
        rows = rng_for(seed, "intervals", number).choice(n, n if replace else n // 2, replace)
        part = subject.measure(wanted, seed_for(seed, number), np.sort(rows))
        parts.append(part.values)
        reasons = part.reasons | reasons
    warn_of_undefined(reasons, "Undefined on the table or on some resamples")

    values = pd.Series(whole.values, dtype=float)
    resampled = pd.DataFrame(parts, columns=values.index, dtype=float)
    table = _summary(values, resampled, float(level), recentre=not replace)
    for name, each in built_in.items():
        table.loc[name, ["low", "high"]] = table.loc[name, ["low", "high"]].clip(*each.bounds)
    return table


def _summary(
    values: pd.Series, resampled: pd.DataFrame, level: float, *, recentre: bool
) -> pd.DataFrame:
    """Halves need no rescaling: their variance about the whole, 2/n - 1/n, is the whole's 1/n."""
    shift = resampled.mean() - values
    spread = resampled - shift if recentre else resampled
    return pd.DataFrame(
        {
            "value": values,
            "low": spread.quantile((1 - level) / 2),
            "high": spread.quantile((1 + level) / 2),
            "standard_error": resampled.std(),
            "shift": shift,
            "n_resamples": resampled.count(),
        }
    )


def _warn_of_copies(built_in: dict[str, Measure]) -> None:
    if misled := [name for name in built_in if name in _MISLED_BY_COPIES]:
        warn(
            f"A bootstrap repeats rows, which makes the table look simpler to {', '.join(misled)}. "
            'Use method="subsample" for these.'
        )
