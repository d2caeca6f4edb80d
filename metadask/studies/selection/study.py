"""The declaration of a classifier-selection study."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from metadask.common.checks import one_of, whole_number
from metadask.common.errors import MetadaskError
from metadask.common.names import look_up
from metadask.crossval import METRICS, TrainingSet, full_pipeline, named_estimators
from metadask.crossval.scorers import named_scorers
from metadask.engine import Address, BaseStudy
from metadask.studies.measures import by_stored_name, resolve_measures
from metadask.studies.selection.design import LEAVE_ONE_OUT, Dataset, Design
from metadask.studies.selection.job import SelectionJob
from metadask.universes.base import LeftOut
from metadask.universes.registry import resolve
from metadask.universes.sizes import MOST_TEST_ROWS, Between, draw_counts, size_axis

MOST_REPEATS = 1_000

_EXAMPLES = 3


class Study(BaseStudy):
    """Cross-validation errors, true errors and measures over a universe of datasets.

    Parameters
    ----------
    universe : a name, a Universe, or ``f(rng, n) -> (X, y)``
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
    seed : int
    """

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
        seed: int = 0,
    ) -> None:
        seed = whole_number("seed", seed, least=0)
        self._sizes = size_axis(n_train)
        self._estimators = named_estimators(classifiers, seed)
        self._measures = resolve_measures(measures)
        repeats = whole_number("repeats", repeats, least=1, most=MOST_REPEATS)
        self._repeats = 1 if folds == LEAVE_ONE_OUT else repeats
        self._design = Design(
            size_range=n_train if isinstance(n_train, Between) else None,
            n_test=whole_number("n_test", n_test, least=1, most=MOST_TEST_ROWS),
            folds=_checked_folds(folds),
            metric=one_of("metric", metric, METRICS),
            scorers=named_scorers(scoring),
            preprocess=None if preprocess is None else one_of("preprocess", preprocess, ["auto"]),
            closed_form=_switch("closed_form", closed_form),
            keep_predictions=_switch("keep_predictions", keep_predictions),
            seed=seed,
            universe=resolve(universe),
        )
        self._draws = draw_counts(self._design.universe.series(), n_datasets, draws_per_table)

    @property
    def n_datasets(self) -> int:
        return sum(self._draws.values())

    def dataset(self, index: int, n_train: int | None = None) -> Dataset:
        """The raw rows and the folds behind ``results.sel(dataset=index, n_train=n_train)``.

        `n_train` may be left out if the study has one size or a range.
        """
        index = whole_number("The dataset's index", index, least=0, most=self.n_datasets - 1)
        address = self._address(index, self._chosen_size(n_train))
        try:
            drawn = self._design.draw(address)
        except LeftOut as reason:
            raise MetadaskError(
                f"Dataset {index} ({address.series}) is left out: {reason}."
            ) from None
        folds = self._design.assign_folds(address, drawn, range(self._repeats))
        source, family = self._design.universe.origins(address.series, np.array([address.draw]))
        return Dataset(drawn, folds, str(source[0]), str(family[0]))

    def estimator(self, name: str) -> Any:
        """The whole unfitted pipeline behind a classifier's name. It takes raw rows."""
        estimator = look_up("classifier", name, self._estimators)
        return full_pipeline(estimator, preprocess=self._design.preprocesses)

    def __repr__(self) -> str:
        design = self._design
        settings = {
            "universe": repr(design.universe),
            "classifiers": list(self._estimators),
            "n_datasets": f"{self.n_datasets:_}",
            "n_train": design.size_range or self._sizes,
            "folds": repr(design.folds),
            "repeats": self._repeats,
            "measures": [measure.name for measure in self._measures],
            "metric": repr(design.metric),
            "seed": design.seed,
        }
        return "Study(\n" + "".join(f"    {key}={item},\n" for key, item in settings.items()) + ")"

    def _job(self) -> SelectionJob:
        design = self._design
        features = by_stored_name(self._measures, lambda: self._examples)
        n_classes = design.universe.most_classes() if design.keep_predictions else 0
        n_classes = min(n_classes, max(self._sizes))
        return SelectionJob(
            design, self._estimators, features, self._draws, self._sizes, self._repeats, n_classes
        )

    @cached_property
    def _examples(self) -> list[TrainingSet]:
        def trials() -> Iterator[TrainingSet]:
            for index in range(min(self.n_datasets, _EXAMPLES + len(self._draws))):
                with suppress(LeftOut):
                    drawn = self._design.draw(self._address(index, self._sizes[0]))
                    yield TrainingSet(drawn.train, preprocess=self._design.preprocesses)

        return list(islice(trials(), _EXAMPLES))

    def _address(self, index: int, n_train: int) -> Address:
        draw, position = divmod(index, len(self._draws))
        return Address(list(self._draws)[position], draw, n_train)

    def _chosen_size(self, n_train: int | None) -> int:
        if n_train is None and len(self._sizes) == 1:
            return self._sizes[0]
        if n_train is None or n_train not in self._sizes:
            raise MetadaskError(f"Pass one of the study's sizes as n_train: {self._sizes}.")
        return int(n_train)


def _checked_folds(folds: Any) -> int | str:
    if isinstance(folds, str):
        return one_of("folds", folds, [LEAVE_ONE_OUT])
    return whole_number("folds", folds, least=2)


def _switch(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise MetadaskError(f"{name} must be True or False, not {value!r}.")
    return bool(value)
