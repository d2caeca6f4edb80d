"""Where each row of a long table lies among sizes, datasets, classifiers and repeats."""

import math
from typing import Any

import numpy as np
import pandas as pd

from metadask.analysis.imports.columns import described, labels, sizes
from metadask.common.errors import MetadaskError, warn
from metadask.common.wording import counted, quoted

_MOST_CELLS = 200_000_000


class Grid:
    """
    Attributes
    ----------
    keys, draw_keys : the columns that together name a row, and a dataset at one size
    datasets : the columns that name a dataset, with a row for each, sorted
    sizes : the `n_train` coordinate
    size_range : the least and the greatest size, if each dataset has just one, of its own
    draws : for each row, its position among (size, dataset), flattened
    n_rows : ``n_rows[size, dataset]``, or -1 where the table has no row
    """

    def __init__(
        self, frame: pd.DataFrame, dataset: list[Any], classifier: Any, n_train: Any, repeat: Any
    ) -> None:
        self._classifier, self._repeat = classifier, repeat
        names = [*dataset, classifier, *[repeat] * (repeat is not None)]
        self.keys = pd.DataFrame({name: labels(frame, name) for name in names})
        given = np.zeros(len(frame), int)
        if n_train is not None:
            self.keys[n_train] = given = sizes(frame, n_train).to_numpy()
        self._refuse_duplicates()
        self.draw_keys = self.keys.drop(columns=names[len(dataset) :])
        self.dataset_codes = self.keys.groupby(dataset, observed=True).ngroup().to_numpy()
        firsts = np.unique(self.dataset_codes, return_index=True)[1]
        self.datasets = self.keys[dataset].iloc[firsts].reset_index(drop=True)
        self._classifier_codes, self.classifiers = pd.factorize(self.keys[classifier].astype(str))
        self.sizes, size_codes = np.unique(given, return_inverse=True)
        self.size_range = None
        if len(self.sizes) > 1 and (given == given[firsts][self.dataset_codes]).all():
            self.size_range = self.sizes[[0, -1]].tolist()
            self.sizes, size_codes = self.sizes[-1:], np.zeros_like(size_codes)
        self.draws = size_codes * len(firsts) + self.dataset_codes
        self._repeat_codes = self._numbered_repeats()
        self.shape = len(self.sizes), len(firsts), len(self.classifiers)
        self._check_size()
        self.n_rows = np.full(self.shape[:2], -1)
        self.n_rows.flat[self.draws] = given
        self._n_repeats = np.zeros(self.shape[:2], int)
        np.maximum.at(self._n_repeats.reshape(-1), self.draws, self._repeat_codes + 1)
        if not (self.n_rows >= 0).all(axis=0).any():
            warn("No dataset has every size. Evaluate these results with common_datasets=False.")

    def spread(self, values: pd.Series) -> np.ndarray:
        """``values[size, dataset, classifier, repeat]``, with NaN where there is no row."""
        cells = np.full((self.n_rows.size, self.shape[2], self._n_repeats.max()), np.nan)
        cells[self.draws, self._classifier_codes, self._repeat_codes] = values
        return cells.reshape(*self.shape, -1)

    def mean(self, cells: np.ndarray) -> np.ndarray:
        """Over a dataset's own repeats, and exact where they are equal. NaN if one is missing."""
        first = cells[..., 0]
        total = (cells - first[..., None]).sum(axis=-1, where=self._expected[:, :, None])
        return first + total / np.maximum(self._n_repeats, 1)[..., None]

    @property
    def has_even_repeats(self) -> bool:
        return len(np.unique(self._n_repeats[self.n_rows >= 0])) == 1

    def gaps(self, cells: np.ndarray, name: Any) -> str | None:
        """What is missing from the `spread` of a column, in words."""
        missing = np.isnan(cells) & self._expected[:, :, None]
        if not missing.any():
            return None
        size, dataset, classifier, repeat = np.unravel_index(missing.argmax(), missing.shape)
        peers = (self.draws == size * self.shape[1] + dataset) & (self._repeat_codes == repeat)
        has_row = (self._classifier_codes[peers] == classifier).any()
        where = self.keys.drop(columns=[self._classifier])
        return (
            f"{quoted(name)} is missing in {counted(missing.sum(), 'cell')}. The first is "
            f"{described(where, int(peers.argmax()))}, {self._classifier} "
            f"{quoted(self.classifiers[classifier])}, which has no "
            f"{'finite value' if has_row else 'row'}."
        )

    @property
    def _expected(self) -> np.ndarray:
        return np.arange(self._n_repeats.max()) < self._n_repeats[..., None]

    def _numbered_repeats(self) -> np.ndarray:
        if self._repeat is None:
            return np.zeros_like(self.draws)
        codes = pd.Series(pd.factorize(self.keys[self._repeat], sort=True)[0])
        return codes.groupby(self.draws).rank(method="dense").to_numpy(int) - 1

    def _refuse_duplicates(self) -> None:
        if (again := self.keys.duplicated()).any():
            raise MetadaskError(
                f"The frame has {counted(again.sum(), 'duplicate row')}. The first is "
                f"{described(self.keys, int(again.argmax()))}. If they are folds, seeds or sizes, "
                "name that column as repeat= or n_train=. Otherwise drop or average them."
            )

    def _check_size(self) -> None:
        shape = (*self.shape, int(self._repeat_codes.max()) + 1)
        if math.prod(shape) > _MOST_CELLS:
            raise MetadaskError(
                "{:,} sizes, {:,} datasets, {:,} classifiers and {:,} repeats pass the limit of "
                "{:,} cells.".format(*shape, _MOST_CELLS)
            )
