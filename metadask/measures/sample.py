"""One dataset, with the intermediates that its measures share.

Nothing is worked out until a measure asks for it, so a study pays only for what it stores.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import pandas as pd

T = TypeVar("T")


class Undefined(Exception):
    """A measure has no value for this dataset. The message is the reason."""


class Sample:
    """Rows and labels to be measured. They are neither validated nor copied.

    Parameters
    ----------
    X : float array of shape (rows, features), DataFrame or coded table
        NaN is a missing value.
    y : array of shape (rows,)
        Labels of any kind, none missing.
    seed : int
        With a measure's name, the source of that measure's random numbers.
    """

    __slots__ = ("X", "_shared", "seed", "y")

    def __init__(self, X: Any, y: Any, seed: int = 0) -> None:
        self.X, self.y, self.seed = X, y, seed
        self._shared: dict[Any, Any] = {}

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
        return self.X.shape[1]

    @property
    def class_sizes(self) -> np.ndarray:
        return self.shared(_class_sizes)


def _class_sizes(sample: Sample) -> np.ndarray:
    return np.bincount(pd.factorize(np.asarray(sample.y))[0])
