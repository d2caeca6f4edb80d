"""Bagging under fixed and trained combiners, beside the classifier that is bagged."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from numbers import Real
from typing import Any, NamedTuple

from metadask.classifiers import Predictions
from metadask.classifiers.parameters import flag
from metadask.common.checks import one_of, whole_number
from metadask.common.errors import MetadaskError
from metadask.common.identity import identify
from metadask.crossval import METRICS, TrainingSet, error_rate, is_built_in, named_estimators
from metadask.crossval.adaptor import gives_probabilities
from metadask.crossval.scorers import named_scorers
from metadask.engine import Address, Cell
from metadask.ensemble.bagging.combiners import FIXED, Bag, named_combiners
from metadask.ensemble.bagging.members import MOST_MEMBERS
from metadask.measures import Measure, resolve_with_own
from metadask.store import Layout, Status, Unit
from metadask.studies import bag_diversity
from metadask.studies.bag_scores import combined_scores
from metadask.studies.base import ClassifierStudy
from metadask.studies.job import (
    CLASSIFIER,
    cell_of_error,
    floats,
    integers,
    joined_causes,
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
from metadask.studies.scoring import TRUE_SCORE, Scoring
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
    diversity : bool
        Also store each ensemble's `diversity` and `member_error`, on the training and test rows.
    metric : "error" or "balanced_error"
    scoring, positive
        As for `Study`. A fixed combiner's support for each class is scored as a probability.
    preprocess : "auto" or None
        As for `Study`. It is fitted once, on all the training rows.
    accelerate : bool
        As for `Study`. It bears on the base classifiers, and not on trained combiners.
    seed : int

    Notes
    -----
    Resamples are drawn within each class, and all classifiers share them. Under a fixed combiner, a
    tie goes to the class with the most training rows.

    - "vote" picks the class with the most votes.
    - "weighted_vote" weighs each vote by ``log((K - 1) (1 - e) / e)`` for K classes, or by 0 if
      that is negative. e is the member's training error, with half a row added to the right and to
      the wrong.
    - "mean", "product", "median", "min" and "max" pick the class with the largest such statistic of
      the members' confidences. For two classes, "min" and "max" agree.

    Confidences are a member's probabilities, for which a built-in tree counts one more row of every
    class in each leaf. Decision values go through a softmax whose one slope is fitted on the
    member's training rows.

    For `scoring`, a trained combiner gives its own class scores. Under a fixed one, a class's share
    of the votes or of the statistic stands for its probability, and "product" ranks two classes by
    log odds.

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
        diversity: bool = False,
        metric: str = "error",
        scoring: Any = (),
        positive: Any = None,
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
            diversity=flag("diversity", diversity),
            n_bootstraps=whole_number("n_bootstraps", n_bootstraps, least=1, most=MOST_MEMBERS),
            metric=one_of("metric", metric, METRICS),
            scorers=Scoring(scoring=named_scorers(scoring), positive=positive),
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
    diversity: bool
    metric: str
    scorers: Scoring
    accelerate: bool

    def __post_init__(self) -> None:
        super().__post_init__()
        self._asked = self.scorers
        self.entrants: dict[str, Entrant] = {}
        for base, estimator in self.classifiers.items():
            self.entrants[base] = Entrant(base, estimator)
            for name, rule in self.combiners.items():
                self.entrants[f"{base} + {name}"] = Entrant(base, estimator, name, rule)
        self._keeps_diversity = self.diversity
        if self.diversity and self.n_bootstraps < 2:
            raise MetadaskError("Diversity needs two or more members. Raise n_bootstraps.")
        if len(self.entrants) < len(self.classifiers) * (len(self.combiners) + 1):
            raise MetadaskError("A classifier has the name of an ensemble. Leave out its ' + '.")

    def follow(self, stored: Layout | None) -> None:
        super().follow(stored)
        # Release 1 stored no scores of ensembles, so it has no rules to keep.
        stored = stored and replace(stored, release_1=False)
        self.scorers = self._asked.following(stored, self.sampling.universe)
        is_held = stored is not None and "diversity_measure" in stored.dims
        self._keeps_diversity = self.diversity or is_held

    def layout(self) -> Layout:
        definition = {"study": "bagging", "n_bootstraps": self.n_bootstraps, "metric": self.metric}
        if names := list(self.scorers.scoring):
            definition["scoring"] = self.scorers.identities()
        units = [
            each.unit(name, self.routed[each.base].route) for name, each in self.entrants.items()
        ]
        units += [measure_unit(measure, "user") for measure in self.measures.values()]
        dims = {"scorer": names} if names else {}
        return self._layout(
            "combination",
            definition | self.sampling.definition(),
            _VARIABLES
            + [TRUE_SCORE] * bool(names)
            + bag_diversity.VARIABLES * self._keeps_diversity,
            units,
            shares_user_code=self.scorers.runs_user_code,
            dims=dims | (bag_diversity.DIMS if self._keeps_diversity else {}),
            growing_dims={"scorer": "scoring"},
            addable=[each.name for each in (TRUE_SCORE, *bag_diversity.VARIABLES)],
            facts=self.scorers.facts,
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

        @cache
        def diversity_of(base: str) -> Mapping[str, Any]:
            return bag_diversity.diversity_values(bag_of(base), self.metric)

        def predictions(entrant: Entrant) -> Predictions:
            scored, ranked = bool(self.scorers.scoring), self.scorers.uses_decisions
            if entrant.combiner is None:
                training = TrainingSet(train, preprocess=False, with_decisions=ranked)
                fitted = training.fit(self.routed[entrant.base].classifier)
                return fitted.predict(test, with_scores=scored)
            bag = bag_of(entrant.base)
            if scored:
                return combined_scores(bag, entrant.rule, with_decisions=ranked)
            return Predictions(bag.combined(entrant.rule), None, bag.caveat)

        def error_cell(entrant: Entrant) -> Cell:
            found, reasons = predictions(entrant), list[str]()
            values = {"true_error": error_rate(found.labels, test.codes, self.metric)}
            if self.scorers.scoring:
                last = entrant.estimator if entrant.combiner is None else entrant.rule
                values[TRUE_SCORE.name], reasons = self.scorers.scores(
                    address.series, found, test.codes, test.classes, gives_probabilities(last)
                )
            if self._keeps_diversity and entrant.combiner is not None:
                values |= diversity_of(entrant.base)
            caveat = joined_causes([found.caveat, *reasons])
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
