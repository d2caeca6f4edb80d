"""The meta-features that a study stores: built-in measures and the user's own functions."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from metadask import measures
from metadask.common.errors import MetadaskError
from metadask.common.identity import identify
from metadask.crossval import TrainingSet
from metadask.engine import Cell
from metadask.measures import Measure, Sample, Undefined
from metadask.store import Status, Unit

AXIS = "feature"


@dataclass(frozen=True)
class OwnMeasure:
    """``function(X, y)`` gives a number, stored under `name`, or numbers by name."""

    name: str
    function: Callable[[Any, Any], Any]

    def values(self, trial: TrainingSet) -> Mapping[str, Any]:
        result = self.function(trial.X.copy(), trial.train.labels)
        if hasattr(result, "items"):
            return {str(name): value for name, value in result.items()}
        return {self.name: result}

    def names(self, examples: Sequence[TrainingSet]) -> list[str]:
        found: dict[str, Any] = {}
        for trial in examples:
            # Raising is reported where it belongs: in the cells, when the study runs.
            with suppress(Exception):
                found |= self.values(trial)
        return list(found) or [self.name]


Feature = Measure | OwnMeasure


def resolve_measures(specs: Any) -> list[Feature]:
    found = measures.resolve_with_own(specs)
    return [each if isinstance(each, Measure) else OwnMeasure(*each) for each in found]


def by_stored_name(
    features: Sequence[Feature], examples: Callable[[], Sequence[TrainingSet]]
) -> dict[str, Feature]:
    """A function's names are those that it gives for a few example datasets."""
    found: dict[str, Feature] = {}
    for feature in features:
        for name in (
            feature.names(examples()) if isinstance(feature, OwnMeasure) else [feature.name]
        ):
            if found.setdefault(name, feature) != feature:
                raise MetadaskError(
                    f"Two measures are named {name!r}. Name your own with a dict: {{name: f}}."
                )
    return found


def feature_unit(name: str, feature: Feature) -> Unit:
    if measures.MEASURES.get(name) == feature:
        return Unit(AXIS, name, identity=name)
    return Unit(AXIS, name, lane=f"measure {feature.name}", identity=identify(feature.function))


def feature_cells(
    features: Mapping[str, Feature], trial: TrainingSet, sample: Sample
) -> list[Cell]:
    answers: dict[str, Mapping[str, Any]] = {}

    def value(name: str, feature: Feature) -> float:
        if isinstance(feature, Measure):
            return feature.compute(sample)
        if feature.name not in answers:
            answers[feature.name] = feature.values(trial)
        if name not in answers[feature.name]:
            raise Undefined(f"{feature.name} gave no value named {name!r}")
        return float(answers[feature.name][name])

    cells = []
    for name, feature in features.items():
        try:
            cells.append(Cell(Status.OK, {"meta_feature": value(name, feature)}))
        except Undefined as reason:
            cells.append(Cell(Status.FALLBACK, {}, str(reason)))
        except Exception as error:
            cells.append(Cell(Status.FAILED, {}, error))
    return cells
