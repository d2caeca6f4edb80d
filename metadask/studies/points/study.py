"""The study of Cramer et al.: whether a classifier is right, point by point."""

from typing import Any

from metadask.common.checks import one_of, whole_number
from metadask.common.wording import counted
from metadask.crossval import named_estimators
from metadask.engine import BaseStudy
from metadask.studies.points.folded_tables import FoldedTables
from metadask.studies.points.job import PointJob

PAPER_CLASSIFIERS = ("pruned_tree", "knn", "naive_bayes", "ripper", "rbf_svm")
MOST_POINTS = 100_000


class PointStudy(BaseStudy):
    """Each classifier's out-of-fold correctness on every point, with the point's meta-features.

    Parameters
    ----------
    source : tables: a folder, a manifest, a file, "bundled" or ``{name: (X, y)}``
    classifiers : names and estimators, or ``{name: name or estimator}``
        By default the paper's five. A `random_state` that is None is set to `seed`.
    folds : int
    draws_per_table : int
        How many times each table is cut into folds. Each time is a dataset.
    max_points : int
        A longer table is sampled. It stands in the store as the one value of `n_train`.
    preprocess : "auto" or None
        None hands raw DataFrames to the classifiers.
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
    """

    def __init__(
        self,
        source: Any,
        classifiers: Any = PAPER_CLASSIFIERS,
        *,
        folds: int = 5,
        draws_per_table: int = 1,
        max_points: int = 20_000,
        preprocess: str | None = "auto",
        seed: int = 0,
    ) -> None:
        seed = whole_number("seed", seed, least=0)
        estimators = named_estimators(classifiers, seed)
        folds = whole_number("folds", folds, least=2, most=100)
        draws = whole_number("draws_per_table", draws_per_table, least=1, most=1_000)
        max_points = whole_number("max_points", max_points, least=10, most=MOST_POINTS)
        preprocesses = preprocess is not None and bool(one_of("preprocess", preprocess, ["auto"]))
        tables = FoldedTables(source, folds, max_points)
        self._declared = PointJob(tables, estimators, draws, preprocesses, seed)

    def __repr__(self) -> str:
        job = self._declared
        settings = {
            "source": f"<{counted(len(job.tables.series()), 'table')}>",
            "classifiers": list(job.estimators),
            "folds": job.tables.folds,
            "draws_per_table": job.draws,
            "max_points": job.tables.max_points,
            "seed": job.seed,
        }
        lines = "".join(f"    {key}={value},\n" for key, value in settings.items())
        return f"PointStudy(\n{lines})"

    def _job(self) -> PointJob:
        return self._declared
