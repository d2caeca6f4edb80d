"""The meta-features that a study stores: built-in measures and the user's own functions."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from metadask.common.errors import MetadaskError
from metadask.common.identity import identify
from metadask.crossval import TrainingSet
from metadask.engine import Cell
from metadask.measures import MEASURES, Measure, Sample, Undefined, resolve
from metadask.measures.base import Own
from metadask.store import Status, Unit
from metadask.studies.job import FEATURE, cell_of_error, floats
from metadask.studies.sampling import Sampling
from metadask.tables import Rows

META_FEATURE = floats("meta_feature", FEATURE, "measures of the training rows")


class StudySample(Sample):
    """A sample that also calls the user's functions ``f(X, y)``, each once.

    With a `training` set, they get its rows as the classifiers do, and may give numbers by name.
    Otherwise they get finite features and class codes.
    """

    def __init__(self, X: Any, y: Any, seed: int, training: TrainingSet | None = None) -> None:
        super().__init__(X, y, seed)
        self._training = training
        self._results: dict[int, Any] = {}

    def values_of(self, own: Own) -> Mapping[str, Any]:
        training, key = self._training, id(own.function)
        if key not in self._results:
            X, y = (
                (self.matrix, self.y) if training is None else (training.X, training.train.labels)
            )
            self._results[key] = own.function(X.copy(), y.copy())
        if not hasattr(result := self._results[key], "items"):
            return {own.name: result}
        if training is None:
            raise MetadaskError("In this kind of study, a measure gives one number.")
        return {str(name): value for name, value in result.items()}


def sample_of(
    rows: Rows, sampling: Sampling, seed: int, training: TrainingSet | None = None
) -> StudySample:
    """The rows as they are before any preprocessing."""
    X = rows.coded if sampling.universe.holds_real_rows else rows.raw
    return StudySample(X, rows.codes, seed, training)


@dataclass(frozen=True)
class _OwnValue:
    own: Own
    name: str

    def __call__(self, sample: Any) -> float:
        values = sample.values_of(self.own)
        if self.name not in values:
            raise Undefined(f"{self.own.name} gave no value named {self.name!r}")
        return values[self.name]


def stored_measures(
    wanted: Sequence[Measure | Own], examples: Iterable[StudySample] = ()
) -> dict[str, Measure]:
    """A measure for each number. A function's names are those that it gives for the `examples`."""
    samples = list(examples) if any(isinstance(each, Own) for each in wanted) else []
    found: list[Measure] = []
    for each in wanted:
        found += _own_measures(each, samples) if isinstance(each, Own) else [each]
    return {measure.name: measure for measure in resolve(found)}


def _own_measures(own: Own, examples: Sequence[StudySample]) -> list[Measure]:
    found: dict[str, Any] = {}
    for sample in examples:
        # Raising is reported where it belongs: in the cells, when the study runs.
        with suppress(Exception):
            found |= sample.values_of(own)
    return [Measure(name, "own", _OwnValue(own, name)) for name in found or [own.name]]


def measure_unit(measure: Measure, lane_name: str = "") -> Unit:
    """The user's code runs in the lane that is named, or else in one for each function."""
    if MEASURES.get(measure.name) == measure:
        return Unit(FEATURE, measure.name, identity=measure.name)
    given = measure.function.own if isinstance(measure.function, _OwnValue) else measure
    return Unit(
        FEATURE, measure.name, lane_name or f"measure {given.name}", identify(given.function)
    )


def measure_cell(measure: Measure, sample: StudySample) -> Cell:
    try:
        return Cell(Status.OK, {META_FEATURE.name: measure.compute(sample)})
    except Exception as error:
        return cell_of_error(error)
