"""One dataset, with the intermediates that its measures share.

Nothing is worked out until a measure asks for it, so a study pays only for what it stores.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from metadask.tables import Coded, code_columns, fit_plan
from metadask.tables.preprocessing.plan import CENTRE, SOURCE, SPREAD

T = TypeVar("T")


class Undefined(Exception):
    """A measure has no value for this dataset. The message is the reason.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> def gap(X, y):
    ...     if len(set(y)) != 2:
    ...         raise md.measures.Undefined("it needs two classes")
    ...     return abs(X[y == 0].mean() - X[y == 1].mean())
    >>> X, y = load_iris(return_X_y=True)
    >>> md.measures.measure(X, y, gap).attrs["undefined"]
    {'gap': 'it needs two classes'}
    """


class Sample:
    """Rows and labels to be measured. They are not validated, and never changed.

    Parameters
    ----------
    X : array of shape (rows, features), DataFrame or coded table
        Classifiers see an array of finite floats as it is, and anything else preprocessed.
    y : array of shape (rows,)
        Labels of any kind, none missing.
    seed : int
        With a measure's name, the source of that measure's random numbers.
    """

    def __init__(self, X: Any, y: Any, seed: int = 0) -> None:
        self.X, self.y, self.seed = X, y, seed
        self._shared: dict[tuple[Any, ...], Any] = {}

    def shared(self, compute: Callable[..., T], *arguments: Any) -> T:
        """``compute(self, *arguments)``, worked out once for all the measures that ask for it."""
        key = (compute, *arguments)
        if key not in self._shared:
            self._shared[key] = compute(self, *arguments)
        return self._shared[key]

    @property
    def n_rows(self) -> int:
        return len(self.y)

    @property
    def n_features(self) -> int:
        """Columns, before categories are encoded."""
        return (self.X.values if isinstance(self.X, Coded) else self.X).shape[1]

    @cached_property
    def n_classes(self) -> int:
        return len(self.class_sizes)

    def require_two_classes(self) -> None:
        if self.n_classes < 2:
            raise Undefined("there is only one class")

    @cached_property
    def codes(self) -> np.ndarray:
        """Classes numbered as they first appear, so that no value depends on their names."""
        seen: dict[Any, int] = {}
        labels = np.asarray(self.y).tolist()
        return np.array([seen.setdefault(label, len(seen)) for label in labels], np.int64)

    @cached_property
    def class_sizes(self) -> np.ndarray:
        return np.bincount(self.codes)

    @cached_property
    def is_plain(self) -> bool:
        """Whether `X` is an array of finite floats."""
        X = self.X
        return type(X) is np.ndarray and X.dtype.kind == "f" and bool(np.isfinite(X).all())

    @cached_property
    def coded(self) -> Coded:
        if self.is_plain:
            values = np.require(self.X, np.float64, ["C", "W"])
            return Coded(values, np.zeros(self.n_features, np.int64))
        return self.X if isinstance(self.X, Coded) else code_columns(self.X)

    @cached_property
    def matrix(self) -> np.ndarray:
        """Finite features: numbers in their own units, and categories as indicators."""
        values, levels = self.coded.values, self.coded.levels
        if not levels.any() and not np.isnan(values).any():
            return values
        plan = fit_plan(self.coded)
        matrix = plan.apply(self.coded)
        numeric = levels[plan.picks[:, SOURCE]] == 0
        # Copying the numbers back, unlike undoing their scaling, adds no rounding error.
        numbers, scales = values[:, levels == 0], plan.scales[numeric]
        known = ~np.isnan(numbers) & (scales[:, SPREAD] > 0)
        matrix[:, numeric] = np.where(known, numbers, scales[:, CENTRE])
        return matrix
