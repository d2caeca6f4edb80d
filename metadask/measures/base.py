"""What a measure is."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

from metadask.measures.sample import Sample

Bounds = tuple[float, float]
SHARE, POSITIVE, ANY = (0.0, 1.0), (0.0, math.inf), (-math.inf, math.inf)

# A value this little outside its bounds is put on them.
_ROUNDING = 1e-12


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
    bounds : (float, float)
        No value lies outside these.

    Examples
    --------
    >>> md.measures.MEASURES["N3"].bounds
    (0.0, 1.0)
    """

    name: str
    group: str
    function: Callable[[Sample], float]
    direction: Direction = Direction.NEITHER
    description: str = ""
    bounds: Bounds = ANY

    def compute(self, sample: Sample) -> float:
        """The value for a sample. Raises `Undefined`, with the reason, if it has none."""
        value = float(self.function(sample))
        low, high = self.bounds
        if low - _ROUNDING < value <= low:
            return low
        return high if high < value < high + _ROUNDING else value


class Own(NamedTuple):
    """A user's ``function(X, y)``, which gives a number or numbers by name."""

    name: str
    function: Callable[[Any, Any], Any]


Row = tuple[str, Callable[[Sample], float], Direction, str]
FALLS, NEITHER, RISES = Direction


def group_of(
    group: str, *rows: Row, bounds: Bounds = SHARE, but: Mapping[str, Bounds] | None = None
) -> list[Measure]:
    """Measures that all lie within `bounds`, `but` for the ones named."""
    return [Measure(row[0], group, *row[1:], (but or {}).get(row[0], bounds)) for row in rows]
