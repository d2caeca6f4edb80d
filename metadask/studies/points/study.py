"""The study of Cramer et al.: whether a classifier is right, point by point."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from metadask.common.checks import whole_number
from metadask.crossval import named_estimators
from metadask.engine import Address, Cell
from metadask.store import Layout, Status, Unit
from metadask.studies.base import ClassifierStudy
from metadask.studies.job import CLASSIFIER, floats, integers
from metadask.studies.points.cells import ClassifierResults, fill_fold
from metadask.studies.points.features import WITH_LABEL, WITHOUT_LABEL
from metadask.studies.points.folded_tables import AllRows, Folded, folded
from metadask.studies.routes import ClassifierJob
from metadask.studies.sampling import Sampling
from metadask.universes import names
from metadask.universes.base import Draw

PAPER_CLASSIFIERS = ("pruned_tree", "knn", "naive_bayes", "ripper", "rbf_svm")
MOST_POINTS = 100_000

_VARIABLES = [
    integers("n_points", None, "how many of `point` the table fills"),
    integers("row", None, "the point's position in its table", "point"),
    integers("fold", None, "the fold that holds the point out", "point", dtype="int16"),
    integers("label", None, "the rank of the point's class", "point", dtype="int16"),
    floats("accuracy", CLASSIFIER, "the share of points that are correct"),
    integers("predicted", CLASSIFIER, "the rank of the predicted class", "point", dtype="int16"),
    integers("correct", CLASSIFIER, "1 if the prediction is right, else 0", "point", dtype="int8"),
    floats(
        "with_label",
        CLASSIFIER,
        "meta-features that use the point's label and not the classifier's answer",
        *("point", "labelled_feature"),
        dtype="float32",
    ),
    floats(
        "without_label",
        CLASSIFIER,
        "meta-features that use the classifier's answer and not the point's label",
        *("point", "unlabelled_feature"),
        dtype="float32",
    ),
]


class PointStudy(ClassifierStudy):
    """Each classifier's out-of-fold correctness on every point, with the point's meta-features.

    Each point is described against the training rows of its fold. Folds keep groups together. They
    are not stratified, so that a point's label does not even choose its training rows. `max_points`
    may reach 100,000, and a table with over 200 classes is left out.

    Parameters
    ----------
    source : a universe as for `Study`, or tables: a folder, a manifest or ``{name: (X, y)}``
    classifiers : names and estimators, or ``{name: name or estimator}``
        By default the paper's five. A `random_state` that is None is set to `seed`.
    folds : int
    n_datasets, draws_per_table : int
        One or the other. By default as for `Study`, but a plain table is cut into folds once.
    max_points : int
        A longer table is sampled, and a universe gives datasets of just this size. It stands in
        the store as the one value of `n_train`.
    preprocess : "auto" or None
        None hands raw DataFrames to the classifiers.
    accelerate : bool
        As for `Study`.
    seed : int

    Notes
    -----
    After ``n_train`` and ``dataset``, the store's variables have these dimensions. Beyond a
    table's `n_points` they hold -1 or NaN.

    - `row`, `fold`, `label`: ``point``
    - `accuracy`, `status`: ``classifier``
    - `predicted`, `correct`: ``classifier, point``
    - `with_label`: ``classifier, point, labelled_feature``
    - `without_label`: ``classifier, point, unlabelled_feature``

    Examples
    --------
    >>> study = md.PointStudy("banana", ["naive_bayes"], folds=2, n_datasets=4, max_points=40)
    >>> dict(study.run("points.zarr").correct.sizes)
    {'n_train': 1, 'dataset': 4, 'classifier': 1, 'point': 40}
    """

    def __init__(
        self,
        source: Any,
        classifiers: Any = PAPER_CLASSIFIERS,
        *,
        folds: int = 5,
        n_datasets: int | None = None,
        draws_per_table: int | None = None,
        max_points: int = 20_000,
        preprocess: str | None = "auto",
        accelerate: bool = True,
        seed: int = 0,
    ) -> None:
        seed = whole_number("seed", seed, least=0)
        max_points = whole_number("max_points", max_points, least=10, most=MOST_POINTS)
        if isinstance(source, str) and source in names() and Path(source).exists():
            source = Path(source)  # Here a folder comes before a universe of the same name.
        job = PointJob(
            classifiers=named_estimators(classifiers, seed),
            accelerate=accelerate,
            folds=whole_number("folds", folds, least=2, most=100),
            max_points=max_points,
            sampling=Sampling(
                source, AllRows, n_datasets, draws_per_table, max_points, preprocess, seed
            ),
        )
        super().__init__(job)


@dataclass(eq=False)
class PointJob(ClassifierJob):
    classifiers: Mapping[str, Any]
    folds: int
    max_points: int
    accelerate: bool

    def layout(self) -> Layout:
        sampling, n_points = self.sampling, self.max_points
        definition: dict[str, Any] = {"folds": self.folds, "max_points": n_points}
        definition |= {"preprocess": sampling.preprocess, "seed": sampling.seed}
        if isinstance(sampling.universe, AllRows):
            n_points = min(n_points, sampling.universe.most_rows())
        else:
            definition["universe"] = sampling.universe.definition()
        units = [self.classifier_unit(name) for name in self.classifiers]
        features = {"labelled_feature": list(WITH_LABEL), "unlabelled_feature": list(WITHOUT_LABEL)}
        return self._layout(
            "points", definition, _VARIABLES, units, dims={"point": n_points, **features}
        )

    def folds_of(self, address: Address, drawn: Draw) -> np.ndarray:
        return folded(drawn, self.sampling.identity(address), self.folds).folds[None]

    def cells(
        self, address: Address, drawn: Draw, units: Sequence[Unit], repeats: range
    ) -> list[Cell]:
        table = folded(drawn, self.sampling.identity(address), self.folds)
        preprocess = self.sampling.preprocesses
        results = {
            unit.name: ClassifierResults(self.routed[unit.name].classifier, preprocess)
            for unit in units
            if unit.axis
        }
        for fold in range(table.folds.max() + 1) if results else ():
            fill_fold(table, fold, list(results.values()))
        return [results[u.name].cell(table) if u.axis else _table_cell(table) for u in units]


def _table_cell(table: Folded) -> Cell:
    values = {"row": table.positions, "fold": table.folds, "label": table.rows.codes}
    return Cell(Status.OK, {"n_points": len(table.rows), **values})
