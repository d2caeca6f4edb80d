"""Pseudo-real problems: a kernel density for each class of a real table."""

import io
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

import numpy as np

from metadask.classifiers import likelihood_width
from metadask.tables import Rows, Table, fit_plan
from metadask.universes.base import Draw, Identity
from metadask.universes.noise import centre_on_rows
from metadask.universes.problems import Problem
from metadask.universes.tabular import TableUniverse


@dataclass(eq=False)
class KernelDensities(Problem):
    """``centres[class][feature, row]`` with one spherical width a class."""

    priors: np.ndarray
    centres: list[np.ndarray]
    widths: np.ndarray
    labels: np.ndarray

    @property
    def n_features(self) -> int:
        return len(self.centres[0])

    @property
    def classes(self) -> np.ndarray:
        return self.labels

    def shape(self, columns: np.ndarray, label: int, start: int, stop: int, seed: int) -> None:
        centre_on_rows(columns, start, stop, self.widths[label], self.centres[label], seed)


class Parzen(TableUniverse[KernelDensities]):
    """Draw any number of new points from densities fitted to real tables.

    Each class gets a spherical Gaussian kernel on every row, of the width with the highest
    leave-one-out likelihood. The priors are the table's class frequencies.

    Parameters
    ----------
    source : a folder, a manifest, a file, an OpenML source or ``{name: (X, y)}``
    standardise : bool
        Fit the densities to standardised columns, which suits tables whose columns have different
        units. A table with categories or missing values is always encoded and standardised.
    **reading
        Filters on the tables, and ``two_classes=True``.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> tables = {"iris": load_iris(return_X_y=True)}
    >>> md.Study(md.universes.Parzen(tables), ["lda"], n_train=500).dataset(0)
    Dataset('iris', 500 training and 20,000 test rows, 4 features)
    """

    def __init__(self, source: Any, *, standardise: bool = False, **reading: Any) -> None:
        self.standardise = bool(standardise)
        super().__init__(source, **reading)

    def draw(self, identity: Identity, n_train: int, n_test: int) -> Draw:
        return self._prepared(identity.series).draw(identity, n_train, n_test)

    def _asset_key(self, digest: str) -> str:
        return sha256(f"parzen {self.standardise} {digest}".encode()).hexdigest()

    def _pack(self, table: Table) -> bytes:
        rows = Rows.of(table.X, table.y)
        points = rows.matrix
        if self.standardise or points is None:
            points = fit_plan(rows.coded).apply(rows.coded)
        widths = [likelihood_width(points[rows.codes == code]) for code in range(len(rows.classes))]
        buffer = io.BytesIO()
        labels = np.array(rows.classes.tolist())
        np.savez(buffer, points=points, codes=rows.codes, widths=widths, labels=labels)
        return buffer.getvalue()

    def _unpack(self, asset: bytes, columns: list[str]) -> KernelDensities:
        arrays = np.load(io.BytesIO(asset), allow_pickle=False)
        points, codes, labels = arrays["points"], arrays["codes"], arrays["labels"]
        centres = [np.ascontiguousarray(points[codes == code].T) for code in range(len(labels))]
        return KernelDensities(np.bincount(codes) / len(codes), centres, arrays["widths"], labels)
