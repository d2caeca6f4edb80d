"""The measures that a combination study stores: built-in ones and the user's own."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from metadask.common.errors import MetadaskError
from metadask.common.identity import identify
from metadask.measures import MEASURES, Measure, Sample, resolve, resolve_with_own


@dataclass(frozen=True)
class _OnArrays:
    """A user's ``f(X, y)``, given finite features and class codes."""

    function: Callable[[Any, Any], Any]

    def __call__(self, sample: Sample) -> float:
        value = self.function(sample.matrix.copy(), sample.y.copy())
        if hasattr(value, "items"):
            raise MetadaskError("In this kind of study, a measure gives one number.")
        return float(value)


def resolve_measures(specs: Any) -> list[Measure]:
    return resolve(
        each if isinstance(each, Measure) else Measure(each.name, "own", _OnArrays(each.function))
        for each in resolve_with_own(specs)
    )


def is_built_in_measure(measure: Measure) -> bool:
    return MEASURES.get(measure.name) == measure


def identify_measure(measure: Measure) -> Any:
    if is_built_in_measure(measure):
        return measure.name
    function = measure.function
    return identify(function.function if isinstance(function, _OnArrays) else function)
