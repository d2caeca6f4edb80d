"""Labelled rows in each form that a consumer may want, made only when it is asked for.

A tiny dataset costs less to cross-validate than to slice out of a DataFrame, and test points that
no classifier looks at need not be drawn at all.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from metadask.tables.preprocessing.coding import Coded, code_columns


class Rows:
    """
    Parameters
    ----------
    make_raw : gives the features as users know them, a DataFrame or an array
    codes : int64 positions in `classes`, which is sorted and may hold labels that no row has
    make_coded : a shorter way to ``code_columns(raw)``
    make_tiles : gives the same rows in pieces, if they are too many to hold at once
    """

    def __init__(
        self,
        make_raw: Callable[[], Any],
        codes: np.ndarray,
        classes: np.ndarray,
        make_coded: Callable[[], Coded] | None = None,
        make_tiles: "Callable[[], Iterator[Rows]] | None" = None,
    ) -> None:
        self._make_raw = make_raw
        self._make_coded = make_coded
        self._make_tiles = make_tiles
        self.codes = codes
        self.classes = classes

    @classmethod
    def of(cls, X: Any, y: Any) -> "Rows":
        classes, codes = np.unique(np.asarray(y), return_inverse=True)
        return cls(lambda: X, codes.astype(np.int64), classes)

    def __len__(self) -> int:
        return len(self.codes)

    @cached_property
    def raw(self) -> Any:
        return self._make_raw()

    @cached_property
    def coded(self) -> Coded:
        return self._make_coded() if self._make_coded else code_columns(self.raw)

    @cached_property
    def matrix(self) -> np.ndarray | None:
        """The raw features as float64, if they are all finite numbers."""
        if isinstance(self.raw, pd.DataFrame):
            if not all(map(pd.api.types.is_numeric_dtype, self.raw.dtypes)):
                return None
            matrix = self.raw.to_numpy(np.float64, copy=True, na_value=np.nan)
        elif isinstance(self.raw, np.ndarray) and self.raw.dtype.kind in "biuf":
            matrix = self.raw.astype(np.float64, copy=not self.raw.flags.writeable)
        else:
            return None
        return matrix if np.isfinite(matrix).all() else None

    @property
    def labels(self) -> np.ndarray:
        return self.classes[self.codes]

    def tiles(self) -> "Iterable[Rows]":
        return self._make_tiles() if self._make_tiles else [self]

    def take(self, rows: np.ndarray) -> "Rows":
        return Rows(
            lambda: self.raw.iloc[rows] if hasattr(self.raw, "iloc") else self.raw[rows],
            self.codes[rows],
            self.classes,
            lambda: self.coded.take(rows),
        )
