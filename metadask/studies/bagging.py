"""Bagging under fixed and trained combiners, beside the classifier that is bagged."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from numbers import Real
from typing import Any, NamedTuple

from metadask.common.checks import one_of, whole_number
from metadask.common.errors import MetadaskError
from metadask.common.identity import identify
from metadask.crossval import METRICS, error_rate, is_built_in, named_estimators
from metadask.engine import Address, Cell
from metadask.ensemble.bagging.combiners import FIXED, Bag, named_combiners
from metadask.ensemble.bagging.members import MOST_MEMBERS, Member
from metadask.measures import Measure, resolve_with_own
from metadask.store import Layout, Status, Unit
from metadask.studies.base import ClassifierStudy
from metadask.studies.job import (
    CLASSIFIER,
    cell_of_error,
    floats,
    integers,
    lane,
    prepared,
)
from metadask.studies.measures import (
    META_FEATURE,
    measure_cell,
    measure_unit,
    sample_of,
    stored_measures,
)
from metadask.studies.routes import ClassifierJob
from metadask.studies.sampling import Sampling, WholeTables
from metadask.universes.base import Draw

DEFAULT_COMBINERS = (*FIXED, "nearest_mean", "fisher", "logistic")

_VARIABLES = [
    floats("true_error", CLASSIFIER, "error on the test rows"),
    META_FEATURE,
    integers("n_rows", None, "training rows"),
    integers("n_test_rows", None, "test rows"),
]


class BaggingStudy(ClassifierStudy):
    """The test error of classifiers, alone and bagged under each combiner.

    Parameters
    ----------
    source : a universe as for `Study`, or tables: a folder, a manifest or ``{name: (X, y)}``
    classifiers : names and estimators, or ``{name: name or estimator}``
        The base classifiers. A `random_state` that is None is set to `seed`.
    combiners : names and estimators, or ``{name: name or estimator}``
        The fixed ones are "vote", "weighted_vote", "mean", "product", "median", "min" and "max".
        Any classifier is a trained one: it learns from the confidences on the training rows.
    n_bootstraps : int
    n_datasets, draws_per_table : int
        One or the other. By default as for `Study`, but a plain table is split once.
    n_train : one size, a list of sizes, or `Between`
        For plain tables, the most training rows.
    n_test : int
        Test rows of a generated dataset. For plain tables, the most test rows.
    test_share : float
        The least share of a plain table that is kept out of training.
    measures : names, group names, `Measure` objects and functions ``f(X, y) -> float``
        Of the training rows, for `competence`.
    metric : "error" or "balanced_error"
    preprocess : "auto" or None
        As for `Study`. It is fitted once, on all the training rows.
    accelerate : bool
        As for `Study`. It bears on the base classifiers, and not on trained combiners.
    seed : int

    Examples
    --------
    >>> study = md.BaggingStudy(
    ...     "banana", "stump", combiners=["vote", "mean"], n_bootstraps=9, n_datasets=8, n_train=60
    ... )
    >>> study.run("bagging.zarr").classifier.values.tolist()
    ['stump', 'stump + vote', 'stump + mean']
    """

    def __init__(
        self,
        source: Any,
        classifiers: Any,
        *,
        combiners: Any = DEFAULT_COMBINERS,
        n_bootstraps: int = 50,
        n_datasets: int | None = None,
        draws_per_table: int | None = None,
        n_train: Any = 700,
        n_test: int = 2_000,
        test_share: float = 0.3,
        measures: Any = (),
        metric: str = "error",
        preprocess: str | None = "auto",
        accelerate: bool = True,
        seed: int = 0,
    ) -> None:
        seed = whole_number("seed", seed, least=0)
        if not isinstance(test_share, Real) or not 0 < float(test_share) < 1:
            raise MetadaskError(f"test_share must be between 0 and 1, not {test_share!r}.")
        split = partial(WholeTables, test_share=float(test_share))
        job = BaggingJob(
            classifiers=named_estimators(classifiers, seed),
            accelerate=accelerate,
            combiners=named_combiners(combiners, seed),
            measures=stored_measures(resolve_with_own(measures)),
            n_bootstraps=whole_number("n_bootstraps", n_bootstraps, least=1, most=MOST_MEMBERS),
            metric=one_of("metric", metric, METRICS),
            sampling=Sampling(
                source, split, n_datasets, draws_per_table, n_train, preprocess, seed, n_test
            ),
        )
        super().__init__(job)


class Entrant(NamedTuple):
    """A base classifier, alone if it has no combiner."""

    base: str
    estimator: Any
    combiner: str | None = None
    rule: Any = None

    def unit(self, name: str, route: str) -> Unit:
        trained = self.rule is not None and not isinstance(self.rule, str)
        built_in = is_built_in(self.estimator) and (not trained or is_built_in(self.rule))
        identity = identify({**self._asdict(), "trained": trained})
        return Unit(CLASSIFIER, name, lane(built_in=built_in), identity, route)


@dataclass(eq=False)
class BaggingJob(ClassifierJob):
    classifiers: Mapping[str, Any]
    combiners: Mapping[str, Any]
    n_bootstraps: int
    measures: Mapping[str, Measure]
    metric: str
    accelerate: bool

    def __post_init__(self) -> None:
        super().__post_init__()
        self.entrants: dict[str, Entrant] = {}
        for base, estimator in self.classifiers.items():
            self.entrants[base] = Entrant(base, estimator)
            for name, rule in self.combiners.items():
                self.entrants[f"{base} + {name}"] = Entrant(base, estimator, name, rule)
        if len(self.entrants) < len(self.classifiers) * (len(self.combiners) + 1):
            raise MetadaskError("A classifier has the name of an ensemble. Leave out its ' + '.")

    def layout(self) -> Layout:
        definition = {"study": "bagging", "n_bootstraps": self.n_bootstraps, "metric": self.metric}
        units = [
            each.unit(name, self.routed[each.base].route) for name, each in self.entrants.items()
        ]
        units += [measure_unit(measure, "user") for measure in self.measures.values()]
        return self._layout(
            "combination", definition | self.sampling.definition(), _VARIABLES, units
        )

    def cells(
        self, address: Address, drawn: Draw, units: Sequence[Unit], repeats: range
    ) -> list[Cell]:
        seed = self.sampling.seed_of(address)
        train, test = prepared(drawn.train, drawn.test, preprocess=self.sampling.preprocesses)
        sample = cache(partial(sample_of, drawn.train, self.sampling, seed))

        # A base classifier's ensembles come one after another, and share its bag.
        @lru_cache(maxsize=1)
        def bag_of(base: str) -> Bag:
            return Bag(self.routed[base].classifier, train, test, self.n_bootstraps, seed)

        def error_cell(entrant: Entrant) -> Cell:
            if entrant.combiner is None:
                labels, _, caveat = Member(self.routed[entrant.base].classifier, train).predict(
                    test
                )
            else:
                bag = bag_of(entrant.base)
                labels, caveat = bag.combined(entrant.rule), bag.caveat
            values = {"true_error": error_rate(labels, test.codes, self.metric)}
            return Cell(Status.FALLBACK if caveat else Status.OK, values, caveat)

        def cell(unit: Unit) -> Cell:
            if unit.axis is None:
                return Cell(Status.OK, {"n_rows": len(train), "n_test_rows": len(test)})
            try:
                if unit.axis == CLASSIFIER:
                    return error_cell(self.entrants[unit.name])
                return measure_cell(self.measures[unit.name], sample())
            except Exception as error:
                return cell_of_error(error)

        return [cell(unit) for unit in units]
