"""What a measure is, and how it says that it has no value."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum

from metadask.measures.sample import Sample


class Direction(IntEnum):
    """How a measure moves as a problem gets simpler: the expected sign of its change."""

    FALLS = -1
    NEITHER = 0
    RISES = 1


@dataclass(frozen=True)
class Measure:
    """One number that describes a dataset.

    Attributes
    ----------
    name, group : str
        Either selects the measure.
    function : callable
        Takes a `Sample` and returns a number, or raises `Undefined`.
    direction : Direction
        How the number moves as a problem gets simpler.
    description : str
        One line.
    """

    name: str
    group: str
    function: Callable[[Sample], float]
    direction: Direction = Direction.NEITHER
    description: str = ""

    def compute(self, sample: Sample) -> float:
        """The value for a sample. Raises `Undefined`, with the reason, if it has none."""
        return float(self.function(sample))


def group_of(
    group: str, *rows: tuple[str, Callable[[Sample], float], Direction, str]
) -> list[Measure]:
    return [Measure(name, group, *rest) for name, *rest in rows]  # type: ignore[arg-type]
