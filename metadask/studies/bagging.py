"""Bagging under fixed and trained combiners, beside the classifier that is bagged."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from numbers import Real
from typing import Any, NamedTuple

from metadask.common.checks import one_of, whole_number
from metadask.common.errors import MetadaskError
from metadask.common.identity import identify
from metadask.crossval import METRICS, error_rate, is_built_in, named_estimators
from metadask.engine import BaseStudy, Cell
from metadask.ensemble.bagging.combiners import FIXED, Bag, named_combiners
from metadask.ensemble.bagging.members import MOST_MEMBERS, Member
from metadask.measures import Measure, Sample, Undefined
from metadask.store import Layout, Status, Unit, Variable
from metadask.studies.array_measures import identify_measure, is_built_in_measure, resolve_measures
from metadask.studies.job import DATASET, CombinationJob, count_variable, lane, prepared
from metadask.studies.sampling import Sampling, as_universe
from metadask.universes.base import Draw
from metadask.universes.sizes import MOST_TEST_ROWS

DEFAULT_COMBINERS = (*FIXED, "nearest_mean", "fisher", "logistic")

_VARIABLES = [
    Variable("true_error", "classifier", description="error on the test rows"),
    Variable("meta_feature", "feature", description="measures of the training rows"),
    count_variable("n_rows", "training rows"),
    count_variable("n_test_rows", "test rows"),
]
_STATUS_NAMES = {"classifier": "status", "feature": "feature_status", None: "dataset_status"}


class BaggingStudy(BaseStudy):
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
    seed : int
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
        seed: int = 0,
    ) -> None:
        seed = whole_number("seed", seed, least=0)
        if not isinstance(test_share, Real) or not 0 < float(test_share) < 1:
            raise MetadaskError(f"test_share must be between 0 and 1, not {test_share!r}.")
        n_test = whole_number("n_test", n_test, least=1, most=MOST_TEST_ROWS)
        settings = (
            _entrants(named_estimators(classifiers, seed), named_combiners(combiners, seed)),
            {measure.name: measure for measure in resolve_measures(measures)},
            whole_number("n_bootstraps", n_bootstraps, least=1, most=MOST_MEMBERS),
            one_of("metric", metric, METRICS),
        )
        universe = as_universe(source, float(test_share))
        sampling = Sampling.of(
            universe, n_datasets, draws_per_table, n_train, n_test, preprocess, seed
        )
        self._declared: BaggingJob = BaggingJob(sampling, *settings)

    def __repr__(self) -> str:
        job = self._declared
        ensembles = [each for each in job.entrants.values() if each.combiner is not None]
        return job.sampling.described(
            self,
            classifiers=list(dict.fromkeys(each.base for each in ensembles)),
            combiners=list(dict.fromkeys(each.combiner for each in ensembles)),
            n_bootstraps=job.n_bootstraps,
            measures=list(job.measures),
            metric=job.metric,
        )

    def _job(self) -> "BaggingJob":
        return self._declared


class Entrant(NamedTuple):
    """A base classifier, alone if it has no combiner."""

    base: str
    estimator: Any
    combiner: str | None = None
    rule: Any = None

    def unit(self, name: str) -> Unit:
        trained = self.rule is not None and not isinstance(self.rule, str)
        built_in = is_built_in(self.estimator) and (not trained or is_built_in(self.rule))
        identity = identify({**self._asdict(), "trained": trained})
        return Unit("classifier", name, lane(built_in=built_in), identity)


def _entrants(bases: Mapping[str, Any], combiners: Mapping[str, Any]) -> dict[str, Entrant]:
    entrants = {}
    for base, estimator in bases.items():
        entrants[base] = Entrant(base, estimator)
        for name, rule in combiners.items():
            entrants[f"{base} + {name}"] = Entrant(base, estimator, name, rule)
    if len(entrants) < len(bases) * (len(combiners) + 1):
        raise MetadaskError("A classifier has the name of an ensemble. Leave out its ' + '.")
    return entrants


@dataclass(frozen=True, eq=False)
class BaggingJob(CombinationJob):
    entrants: Mapping[str, Entrant]
    measures: Mapping[str, Measure]
    n_bootstraps: int
    metric: str

    def layout(self) -> Layout:
        features = [
            Unit("feature", name, lane(built_in=is_built_in_measure(m)), identify_measure(m))
            for name, m in self.measures.items()
        ]
        return self._layout(
            {"study": "bagging", "n_bootstraps": self.n_bootstraps, "metric": self.metric},
            units=[DATASET, *(each.unit(name) for name, each in self.entrants.items()), *features],
            variables=_VARIABLES,
            status_names=_STATUS_NAMES,
        )

    def _cells(self, drawn: Draw, seed: int, units: Sequence[Unit]) -> list[Cell]:
        train, test = prepared(drawn.train, drawn.test, preprocess=self.sampling.preprocesses)

        # A base classifier's ensembles come one after another, and share its bag.
        @lru_cache(maxsize=1)
        def bag_of(base: str) -> Bag:
            return Bag(self.entrants[base].estimator, train, test, self.n_bootstraps, seed)

        @lru_cache(maxsize=1)
        def sample() -> Sample:
            return self._sample(drawn.train, seed)

        def error_cell(entrant: Entrant) -> Cell:
            if entrant.combiner is None:
                labels, _, caveat = Member(entrant.estimator, train).predict(test)
            else:
                bag = bag_of(entrant.base)
                labels, caveat = bag.combined(entrant.rule), bag.caveat
            values = {"true_error": error_rate(labels, test.codes, self.metric)}
            return Cell(Status.FALLBACK if caveat else Status.OK, values, caveat)

        def cell(unit: Unit) -> Cell:
            if unit.axis is None:
                return Cell(Status.OK, {"n_rows": len(train), "n_test_rows": len(test)})
            try:
                if unit.axis == "classifier":
                    return error_cell(self.entrants[unit.name])
                return Cell(Status.OK, {"meta_feature": self.measures[unit.name].compute(sample())})
            except Undefined as reason:
                return Cell(Status.FALLBACK, {}, str(reason))
            except Exception as error:
                return Cell(Status.FAILED, {}, error)

        return [cell(unit) for unit in units]
