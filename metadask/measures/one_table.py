"""Measuring one table."""

from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from metadask.common.checks import whole_number
from metadask.measures.checked_table import CheckedTable, warn_of_undefined
from metadask.measures.registry import resolve_with_own


def measure(X: Any, y: Any, measures: Any = "simple", *, seed: int = 0) -> pd.Series:
    """Meta-features of a classification table.

    Parameters
    ----------
    X : DataFrame or array of shape (rows, features)
        It may hold categories and missing values.
    y : array of shape (rows,)
        Class labels of any kind.
    measures : str, callable, dict or a list of these
        Names of measures or of `groups`, ``"all"``, functions ``f(X, y)`` that return a number or
        a mapping of numbers, and ``{name: f}``.
    seed : int
        For the random measures. No value depends on which other measures are asked for.

    Returns
    -------
    pandas.Series
        By name, in the order asked for. An undefined measure is NaN: one warning
        gives the reasons, and so does the dict ``attrs["undefined"]``.

    Notes
    -----
    No row is dropped. Where a measure needs numbers, a missing number becomes its column's mean,
    and a category becomes indicator columns, a missing one included. A column of two categories
    becomes one indicator, and otherwise the 32 commonest get one each. In the definitions,
    *columns* are the table's own and *features* are what they become.

    L3, N4, the landmarks and the bootstrap errors are random. No value depends on the names of the
    classes. Labels that are real-valued, missing or of one class are refused. Your own function may
    raise `Undefined`, and any other exception reaches you.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> widest = {"widest": lambda X, y: X.std(axis=0).max()}
    >>> md.measures.measure(X, y, ["n_classes", "N3", widest]).round(2).to_dict()
    {'n_classes': 3.0, 'N3': 0.05, 'widest': 1.76}
    """
    wanted, seed = resolve_with_own(measures), whole_number("seed", seed, least=0)
    outcome = CheckedTable.checked(X, y).measure(wanted, seed, None)
    warn_of_undefined(outcome.reasons, "Undefined, and so NaN")
    numbers = np.array(list(outcome.values.values()))
    values = pd.Series(numbers, _index(tuple(outcome.values)).copy(), copy=False)
    values.attrs["undefined"] = outcome.reasons
    return values


def complexity(X: Any, y: Any, *, seed: int = 0) -> pd.Series:
    """The 22 data complexity measures of a classification table.

    F1 to T2 follow DCoL's conventions, without its defects in F1v, F3 and F4. The later ones
    follow ECoL's. With more than two classes, F1v and L1 to L3 are means over the class pairs.

    ``help(metadask.measures.geometry)`` gives the formulas.

    Parameters
    ----------
    X, y : the features and the labels, as for `metadask.measures.measure`
        Categories, missing values and any number of classes are accepted.
    seed : int
        For the interpolated points of L3 and N4.

    Returns
    -------
    pandas.Series
        F1, F1v, F2, F3, F4, L1, L2, L3, N1, N2, N3, N4, T1, T2, T3, T4, LSC, density, clustering,
        hubs, C1 and C2. An undefined measure is NaN, with a warning that says why.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> md.complexity(X, y)[["F1", "N1", "N3"]].round(2).to_dict()
    {'F1': 16.06, 'N1': 0.1, 'N3': 0.05}
    """
    return measure(X, y, "complexity", seed=seed)


@lru_cache(maxsize=16)
def _index(names: tuple[str, ...]) -> pd.Index:
    return pd.Index(names, dtype="str")
