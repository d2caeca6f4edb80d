"""The ten measures of an ensemble's diversity that Kuncheva and Whitaker (2003) compare."""

from typing import Any

import numpy as np
import pandas as pd

from metadask.common.errors import MetadaskError

DIVERSITY = {
    **{"Q": -1, "correlation": -1, "disagreement": 1, "double_fault": -1, "entropy": 1},
    **{"kohavi_wolpert": 1, "kappa": -1, "difficulty": -1, "generalised": 1, "coincident": 1},
}
"""The names, each with the sign of its change as the members get more diverse."""

_MEMBERS_AT_ONCE = 256


def diversity(correct: Any) -> pd.Series:
    """How differently the members of an ensemble err.

    Parameters
    ----------
    correct : booleans of shape (rows, members)
        Whether each member is right on each row.

    Returns
    -------
    pandas.Series
        By name. `Q` and `correlation` are means over the pairs of members for which they are
        defined. A measure that would divide by zero is NaN.

    Notes
    -----
    These are the ten measures that Kuncheva and Whitaker (2003) compare. Below, f of the L members
    fail on a row, and e is their mean error. Five of them fall with more diversity:

    - `Q` and `correlation` are Yule's Q and Pearson's correlation of two members' hits.
    - `double_fault` is the chance that two members are both wrong.
    - `kappa` is ``1 - disagreement / (2 e (1 - e))``.
    - `difficulty` is the variance of ``f / L``.

    The other five rise:

    - `disagreement` is the chance that just one of two members is right.
    - `entropy` is the mean of ``min(f, L - f) / floor(L / 2)``.
    - `kohavi_wolpert` is the mean of ``f (L - f) / L^2``.
    - `generalised` is ``1 - double_fault / e``.
    - `coincident` is the mean of ``(L - f) / (L - 1)`` over the rows on which a member fails, or 0
      if none does.

    Examples
    --------
    >>> correct = [[True, True], [True, False], [False, True], [False, False]]
    >>> md.measures.diversity(correct)[["Q", "disagreement", "double_fault"]].tolist()
    [0.0, 0.5, 0.25]
    """
    correct = np.asarray(correct)
    if correct.ndim != 2 or not len(correct) or correct.shape[1] < 2:
        raise MetadaskError(
            "Diversity needs a row for each example and a column for each of two or more members, "
            f"not an array of shape {correct.shape}."
        )
    if correct.dtype.kind not in "biuf" or not np.isin(correct, (0, 1)).all():
        raise MetadaskError("Diversity needs booleans: whether each prediction equals its label.")
    wrong = (correct == 0).astype(np.float64)
    with np.errstate(invalid="ignore"):
        values = _pairwise(wrong) | _by_failures(wrong.sum(axis=1), wrong.shape[1])
    return pd.Series(values, dtype=float)[list(DIVERSITY)]


def _pairwise(wrong: np.ndarray) -> dict[str, Any]:
    n_rows, n_members = wrong.shape
    mistakes, sums, counts = wrong.sum(axis=0), np.zeros(2), np.zeros(2)
    spreads = np.sqrt(mistakes * (n_rows - mistakes))
    for start in range(0, n_members, _MEMBERS_AT_ONCE):
        some = np.arange(start, min(start + _MEMBERS_AT_ONCE, n_members))
        both = wrong[:, some].T @ wrong
        first, second = mistakes[some, None] - both, mistakes - both
        alike, unlike = both * (n_rows - both - first - second), first * second
        values = (alike - unlike) / np.array([alike + unlike, np.outer(spreads[some], spreads)])
        values = values[:, some[:, None] < np.arange(n_members)]
        sums += np.nansum(values, axis=1)
        counts += np.isfinite(values).sum(axis=1)
    return dict(zip(("Q", "correlation"), sums / counts, strict=True))


def _by_failures(failures: np.ndarray, n_members: int) -> dict[str, Any]:
    """All that follows from how many members fail on each row."""
    successes, n_pairs = n_members - failures, n_members * (n_members - 1)
    error, split = failures.mean() / n_members, np.mean(failures * successes)
    double_fault = np.mean(failures * (failures - 1)) / n_pairs
    spared = successes[failures > 0]
    return {
        "disagreement": 2 * split / n_pairs,
        "double_fault": double_fault,
        "entropy": np.minimum(failures, successes).mean() / (n_members // 2),
        "kohavi_wolpert": split / n_members**2,
        "kappa": 1 - split / (n_pairs * error * (1 - error)),
        "difficulty": np.var(successes / n_members),
        "generalised": 1 - double_fault / error,
        "coincident": spared.mean() / (n_members - 1) if len(spared) else 0.0,
    }
