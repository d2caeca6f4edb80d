"""The declaration of a classifier-selection study."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from metadask.classifiers.parameters import flag
from metadask.common.checks import one_of, whole_number
from metadask.common.errors import MetadaskError
from metadask.common.folds import assign_folds
from metadask.crossval import METRICS, TrainingSet, named_estimators
from metadask.crossval.scorers import identify_scorer, is_users_own, named_scorers
from metadask.engine import Address, Cell
from metadask.measures import Measure, resolve_with_own
from metadask.measures.base import Own
from metadask.store import Layout, Unit
from metadask.studies.base import ClassifierStudy
from metadask.studies.job import CLASSIFIER, FEATURE
from metadask.studies.measures import (
    StudySample,
    measure_cell,
    measure_unit,
    sample_of,
    stored_measures,
)
from metadask.studies.routes import COMPILED, ClassifierJob
from metadask.studies.sampling import Sampling
from metadask.studies.selection.cells import DatasetCells, Recording
from metadask.universes import Subsample
from metadask.universes.base import Draw, LeftOut

LEAVE_ONE_OUT = "loo"
MOST_REPEATS = 1_000

_EXAMPLES = 3
_SHARED_LANE = "compiled scikit-learn"


class Study(ClassifierStudy):
    """Cross-validation errors, true errors and measures over a universe of datasets.

    Parameters
    ----------
    universe : a name, a Universe, or ``f(rng, n) -> (X, y)``
        Plain tables, such as a folder or ``{name: (X, y)}``, stand for their `Subsample`.
    classifiers : names and estimators, or ``{name: name or estimator}``
        A `random_state` that is None is set to `seed`.
    n_datasets, draws_per_table : int
        One or the other. By default 1,000 generated datasets, or 10 draws from each table.
    n_train : one size, a list of sizes, or `Between`
    n_test : int
        Test points for each generated dataset. A real table's other rows are its test set.
    folds : int, or "loo" for leave-one-out
    repeats : int
        Of the cross-validation. Leave-one-out is done once.
    measures : names, group names, and functions ``f(X, y) -> float or mapping``
        A function gets the training rows as the classifiers do.
    metric : "error" or "balanced_error"
        What `cv_error` and `true_error` hold.
    scoring : names of scikit-learn scorers, or ``{name: scorer}``
        Further scores from the same fits.
    preprocess : "auto" or None
        "auto" imputes, encodes and standardises real tables within each training fold, and leaves
        generated data as it is. None hands raw rows to the classifiers.
    closed_form : bool
        Give built-in linear rules on Gaussian classes their exact true error.
    keep_predictions : bool
        Also store the out-of-fold labels and scores.
    accelerate : bool
        Let known scikit-learn estimators take the compiled route, which gives their own answers
        faster. A classifier that is already in the store keeps its route.
    seed : int
    """

    _source_argument = "universe"

    def __init__(
        self,
        universe: Any,
        classifiers: Any,
        *,
        n_datasets: int | None = None,
        draws_per_table: int | None = None,
        n_train: Any = 50,
        n_test: int = 20_000,
        folds: int | str = 10,
        repeats: int = 5,
        measures: Any = (),
        metric: str = "error",
        scoring: Any = (),
        preprocess: str | None = "auto",
        closed_form: bool = True,
        keep_predictions: bool = False,
        accelerate: bool = True,
        seed: int = 0,
    ) -> None:
        seed = whole_number("seed", seed, least=0)
        repeats = whole_number("repeats", repeats, least=1, most=MOST_REPEATS)
        job = SelectionJob(
            classifiers=named_estimators(classifiers, seed),
            accelerate=accelerate,
            folds=_checked_folds(folds),
            repeats=1 if folds == LEAVE_ONE_OUT else repeats,
            measures=resolve_with_own(measures),
            metric=one_of("metric", metric, METRICS),
            scoring=named_scorers(scoring),
            closed_form=flag("closed_form", closed_form),
            keep_predictions=flag("keep_predictions", keep_predictions),
            sampling=Sampling(
                universe, Subsample, n_datasets, draws_per_table, n_train, preprocess, seed, n_test
            ),
        )
        super().__init__(job)


@dataclass(eq=False)
class SelectionJob(ClassifierJob, Recording):
    classifiers: Mapping[str, Any]
    folds: int | str
    repeats: int
    measures: Sequence[Measure | Own]
    accelerate: bool

    # These two may run the user's code, so they wait for `layout`. Workers then get their values.
    @cached_property
    def features(self) -> dict[str, Measure]:
        return stored_measures(self.measures, islice(self._examples(), _EXAMPLES))

    @cached_property
    def n_kept_classes(self) -> int:
        return min(self.sampling.universe.most_classes(), max(self.sampling.sizes))

    def _examples(self) -> Iterator[StudySample]:
        sampling = self.sampling
        for index in range(min(sampling.n_datasets, _EXAMPLES + len(sampling.draws))):
            with suppress(LeftOut):
                rows = sampling.draw(sampling.address(index, sampling.sizes[0])).train
                training = TrainingSet(rows, preprocess=sampling.preprocesses)
                yield sample_of(rows, sampling, sampling.seed, training)

    def layout(self) -> Layout:
        sampling = self.sampling
        dims: dict[str, list[str] | int] = {"scorer": list(self.scoring)} if self.scoring else {}
        if self.keep_predictions:
            dims |= {"row": max(sampling.sizes), "class": self.n_kept_classes}
        definition = sampling.definition() | {
            "n_test": None if sampling.universe.holds_real_rows else sampling.n_test,
            "folds": self.folds,
            "metric": self.metric,
            "scoring": {
                name: identify_scorer(name, scorer) for name, scorer in self.scoring.items()
            },
            "closed_form": self.closed_form,
            "keep_predictions": self.keep_predictions,
        }
        # Compiled estimators share a task, and so the rows and folds. Each other one has its own.
        units = [
            self.classifier_unit(name, _SHARED_LANE if each.route == COMPILED else name)
            for name, each in self.routed.items()
        ]
        return self._layout(
            "selection",
            definition,
            self.variables(),
            [*units, *map(measure_unit, self.features.values())],
            shares_user_code=any(map(is_users_own, self.scoring.values())),
            repeats=self.repeats,
            dims=dims,
        )

    def folds_of(self, address: Address, drawn: Draw, repeats: range | None = None) -> np.ndarray:
        n_folds = len(drawn.train) if self.folds == LEAVE_ONE_OUT else int(self.folds)
        seed, repeats = self.sampling.seed_of(address, "folds"), repeats or range(self.repeats)
        return assign_folds(drawn.train.codes, n_folds, repeats, seed, drawn.groups)

    def cells(
        self, address: Address, drawn: Draw, units: Sequence[Unit], repeats: range
    ) -> list[Cell]:
        training = TrainingSet(drawn.train, preprocess=self.sampling.preprocesses)
        folds = self.folds_of(address, drawn, repeats)
        if drawn.groups is not None and not folds.any():
            raise LeftOut("all training rows are of one group, so nothing can be held out")
        if self.keep_predictions and len(training.classes) > self.n_kept_classes:
            raise MetadaskError(
                f"keep_predictions made room for the {self.n_kept_classes} classes of the first "
                f"datasets, but dataset {address.draw} has {len(training.classes)}."
            )
        dataset = DatasetCells(self, drawn, training, folds, repeats.start == 0)
        found: dict[str | None, Iterator[Cell]] = {}
        if routed := [self.routed[unit.name] for unit in units if unit.axis == CLASSIFIER]:
            found[CLASSIFIER] = iter(dataset.classifier_cells([each.classifier for each in routed]))
        if measures := [self.features[unit.name] for unit in units if unit.axis == FEATURE]:
            seed = self.sampling.seed_of(address, "measures")
            sample = sample_of(drawn.train, self.sampling, seed, training)
            found[FEATURE] = (measure_cell(measure, sample) for measure in measures)
        return [next(found[unit.axis]) if unit.axis else dataset.dataset_cell() for unit in units]


def _checked_folds(folds: Any) -> int | str:
    if isinstance(folds, str):
        return one_of("folds", folds, [LEAVE_ONE_OUT])
    return whole_number("folds", folds, least=2)
