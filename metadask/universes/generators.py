"""The six two-class generators of PRTools, as universes.

A real-valued parameter is a number, or a pair ``(low, high)`` from which each problem draws its
own value uniformly.
"""

import math
from abc import abstractmethod
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any, ClassVar, Literal

import numpy as np

from metadask.common.checks import one_of, whole_number
from metadask.common.errors import MetadaskError
from metadask.common.seeds import seed_for
from metadask.universes.base import Draw, GeneratedUniverse, Identity
from metadask.universes.problems import Arc, ArcPair, GaussianPair, Problem
from metadask.universes.varied import Varied

Parameter = float | tuple[float, float]

MOST_FEATURES = 20_000


@dataclass(frozen=True, kw_only=True)
class Generator(GeneratedUniverse):
    """`priors` is "equal", or "random" for a first prior that is uniform on (0, 1)."""

    priors: Literal["equal", "random"] = "equal"

    _least_features: ClassVar[int] = 2

    def __post_init__(self) -> None:
        one_of("priors", self.priors, ("equal", "random"))
        for field in fields(self):
            value = getattr(self, field.name)
            if field.name == "n_features":
                whole_number(field.name, value, least=self._least_features, most=MOST_FEATURES)
            elif field.name != "priors":
                object.__setattr__(self, field.name, checked_parameter(field.name, value))

    def draw(self, identity: Identity, n_train: int, n_test: int) -> Draw:
        first = 0.5 if self.priors == "equal" else _fraction(identity, "priors")
        problem = self._problem(identity, np.array([first, 1 - first]))
        return problem.draw(identity, n_train, n_test)

    def most_classes(self) -> int:
        return 2

    @abstractmethod
    def _problem(self, identity: Identity, priors: np.ndarray) -> Problem: ...

    def _value(self, identity: Identity, name: str) -> float:
        value = getattr(self, name)
        if isinstance(value, float):
            return value
        return value[0] + (value[1] - value[0]) * _fraction(identity, name)


def _fraction(identity: Identity, name: str) -> float:
    return seed_for(*identity, name) / 2**63


def checked_parameter(name: str, value: Any) -> Parameter:
    ends = tuple(value) if isinstance(value, list | tuple) else (value, value)
    if len(ends) != 2 or not all(isinstance(end, Real) and math.isfinite(end) for end in ends):
        raise MetadaskError(f"{name} must be a number or a pair (low, high), not {value!r}.")
    low, high = float(ends[0]), float(ends[1])
    if not 0 <= low <= high:
        raise MetadaskError(f"{name} must be 0 or more, with the low end first; got {value!r}.")
    return low if low == high else (low, high)


def _unit_pair(priors: np.ndarray, n_features: int) -> GaussianPair:
    return GaussianPair(priors, np.zeros((2, n_features)), np.ones((2, n_features)))


@dataclass(frozen=True, kw_only=True)
class Gaussian(Generator):
    """Two spherical classes whose means lie `separation` apart (gendats).

    Examples
    --------
    >>> md.Study(md.universes.Gaussian(separation=(0, 1)), ["lda"]).dataset(0)
    Dataset('gaussian', 50 training and 20,000 test rows, 2 features)
    """

    n_features: int = 2
    separation: Parameter = 2.0

    _least_features: ClassVar[int] = 1

    def _problem(self, identity: Identity, priors: np.ndarray) -> Problem:
        problem = _unit_pair(priors, self.n_features)
        problem.means[1, 0] = self._value(identity, "separation")
        return problem


@dataclass(frozen=True, kw_only=True)
class Difficult(Generator):
    """Most variance lies along the class boundary (gendatd).

    The means differ by `across` on the narrow axis and by `along` on the wide one.

    Examples
    --------
    >>> md.Study(md.universes.Difficult(n_features=20), ["lda"]).dataset(0)
    Dataset('difficult', 50 training and 20,000 test rows, 20 features)
    """

    n_features: int = 100
    across: Parameter = 3.0
    along: Parameter = 3.0

    def _problem(self, identity: Identity, priors: np.ndarray) -> Problem:
        problem = _unit_pair(priors, self.n_features)
        problem.means[1, :2] = self._value(identity, "across"), self._value(identity, "along")
        problem.scales[:, 1] = math.sqrt(40)
        problem.turned = True
        return problem


@dataclass(frozen=True, kw_only=True)
class Highleyman(Generator):
    """Two crossing ellipses (gendath).

    Examples
    --------
    >>> md.Study(md.universes.Highleyman(priors="random"), ["qda"]).dataset(0)
    Dataset('highleyman', 50 training and 20,000 test rows, 2 features)
    """

    def _problem(self, identity: Identity, priors: np.ndarray) -> Problem:
        return GaussianPair(priors, np.array([[1.0, 1], [2, 0]]), np.array([[1, 0.5], [0.1, 2]]))


@dataclass(frozen=True, kw_only=True)
class Circular(Generator):
    """A narrow class, moved by `offset`, inside a wide one (gendatc).

    Examples
    --------
    >>> md.Study(md.universes.Circular(n_features=5), ["qda"]).dataset(0)
    Dataset('circular', 50 training and 20,000 test rows, 5 features)
    """

    n_features: int = 2
    offset: Parameter = 0.0

    def _problem(self, identity: Identity, priors: np.ndarray) -> Problem:
        problem = _unit_pair(priors, self.n_features)
        problem.means[0, 0] = self._value(identity, "offset")
        problem.scales[1, :2] = 3
        return problem


@dataclass(frozen=True, kw_only=True)
class Banana(Generator):
    """Two interlocking arcs, with `noise` as the standard deviation (gendatb).

    Examples
    --------
    >>> md.Study(md.universes.Banana(noise=(0.5, 2)), ["lda"]).dataset(0)
    Dataset('banana', 50 training and 20,000 test rows, 2 features)
    """

    noise: Parameter = 1.0

    def _problem(self, identity: Identity, priors: np.ndarray) -> Problem:
        span = 1.25 * math.pi
        arcs = Arc(5.0, math.pi / 8, span), Arc(5.0, 3 * math.pi / 8, -span, shift=-3.75)
        return ArcPair(priors, arcs, self._value(identity, "noise"), sine_feature=0)


@dataclass(frozen=True, kw_only=True)
class Lithuanian(Generator):
    """Two concentric arcs, with `noise` as the standard deviation (gendatl).

    Examples
    --------
    >>> md.Study(md.universes.Lithuanian(noise=0.5), ["1nn"]).dataset(0)
    Dataset('lithuanian', 50 training and 20,000 test rows, 2 features)
    """

    noise: Parameter = 1.0

    def _problem(self, identity: Identity, priors: np.ndarray) -> Problem:
        third = math.pi / 3
        arcs = Arc(10.0, -third, 2 * third), Arc(6.2, -third, 2 * third)
        return ArcPair(priors, arcs, self._value(identity, "noise"), sine_feature=1)


GENERATORS: dict[str, type[GeneratedUniverse]] = {
    kind.__name__.lower(): kind
    for kind in (Difficult, Gaussian, Banana, Highleyman, Circular, Lithuanian, Varied)
}
