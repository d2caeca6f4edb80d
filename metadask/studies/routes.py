"""Which route each classifier of a study takes, and what the user is told about it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from sklearn import ensemble

from metadask.classifiers.parameters import flag
from metadask.common.errors import warn
from metadask.common.identity import identify
from metadask.crossval import is_built_in
from metadask.crossval.accelerated import Disagreement, Unsupported, accelerated, translate
from metadask.store import Unit
from metadask.studies.job import CLASSIFIER, StudyJob, lane

COMPILED, ORDINARY = "compiled", "ordinary"

_COUNTERPARTS = {
    ensemble.RandomForestClassifier: "random_forest",
    ensemble.ExtraTreesClassifier: "extra_trees",
    ensemble.GradientBoostingClassifier: "boosting",
    ensemble.HistGradientBoostingClassifier: "boosting",
}


class Routed(NamedTuple):
    """A `classifier` as a `TrainingSet` is to get it, and the `reason` for an ordinary route."""

    classifier: Any
    route: str
    reason: str = ""


class ClassifierJob(StudyJob):
    """A job with these two fields. Until routes are chosen, only built-in ones are compiled."""

    classifiers: Mapping[str, Any]
    accelerate: bool

    def __post_init__(self) -> None:
        self.accelerate = flag("accelerate", self.accelerate)
        self.routed = {name: _unrouted(each) for name, each in self.classifiers.items()}
        self._has_spoken = False

    def choose_routes(self, stored: Mapping[str, str]) -> dict[str, str]:
        remarks: list[str] = []
        self.routed = {
            name: self._routed(name, stored.get(Unit(CLASSIFIER, name).key), remarks)
            for name in self.classifiers
        }
        for remark in () if self._has_spoken else remarks:
            warn(remark)
        self._has_spoken |= bool(remarks)
        return {name: each.reason for name, each in self.routed.items() if each.reason}

    def classifier_unit(self, name: str, lane_name: str = "user") -> Unit:
        estimator = self.classifiers[name]
        own_lane = lane(lane_name, built_in=is_built_in(estimator))
        return Unit(CLASSIFIER, name, own_lane, identify(estimator), self.routed[name].route)

    def _routed(self, name: str, stored: str | None, remarks: list[str]) -> Routed:
        """`stored` is None for a name that is new to the store, and "" for one of release 1."""
        estimator = self.classifiers[name]
        if is_built_in(estimator):
            return Routed(estimator, COMPILED)
        if stored not in (None, COMPILED):
            return Routed(estimator, ORDINARY, "it keeps the route that it has in the store")
        if stored is None and not self.accelerate:
            return Routed(estimator, ORDINARY, "accelerate is off")
        try:
            found = accelerated(estimator)
        except Disagreement as reason:
            if stored is None:
                remarks.append(f"{name!r} takes the ordinary route, as {reason}.")
                return Routed(estimator, ORDINARY, str(reason))
            remarks.append(f"{name!r} keeps the compiled route of its stored cells, but {reason}.")
            found = translate(estimator)
        except Unsupported as reason:
            if stored is None and self.accelerate:
                remarks += _counterparts(name, estimator)
            if stored == COMPILED:
                remarks.append(
                    f"The stored cells of {name!r} took the compiled route, but new ones take the "
                    f"ordinary route: {reason}."
                )
            return Routed(estimator, ORDINARY, str(reason))
        if not self.accelerate:
            remarks.append(
                f"{name!r} keeps the compiled route that it has in the store. For the ordinary "
                "one, give it a new name or copy the store without it (`metadask drop`)."
            )
        return Routed(found, COMPILED)


def _unrouted(estimator: Any) -> Routed:
    return Routed(estimator, COMPILED if is_built_in(estimator) else ORDINARY)


def _counterparts(name: str, estimator: Any) -> list[str]:
    kinds = dict.fromkeys(map(type, [estimator, *estimator.get_params().values()]))
    return [
        f"{name!r} refits scikit-learn's {kind.__name__} on every fold. The built-in "
        f"{_COUNTERPARTS[kind]!r} is the same method and much faster, but grows other trees, so "
        "it is used only if you name it."
        for kind in kinds
        if kind in _COUNTERPARTS
    ]
