"""Classification problems that can give any number of points."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise

import numpy as np

from metadask.common.seeds import rng_for, seed_for
from metadask.tables import Rows
from metadask.universes.base import Draw, Identity
from metadask.universes.noise import add_arc, normal_columns, stretch_and_shift

_ROOT_HALF = math.sqrt(0.5)

# Points are drawn in tiles of this many values. It is part of what defines a dataset.
_TILE_VALUES = 4_000_000


class Problem(ABC):
    """Class densities, each made by shaping standard normal noise."""

    priors: np.ndarray

    @property
    @abstractmethod
    def n_features(self) -> int: ...

    @property
    def classes(self) -> np.ndarray:
        return np.arange(len(self.priors))

    @abstractmethod
    def shape(self, columns: np.ndarray, label: int, start: int, stop: int, seed: int) -> None:
        """Turn the noise in ``columns[:, start:stop]`` into points of a class."""

    def draw(self, identity: Identity, n_train: int, n_test: int) -> Draw:
        rng = rng_for(*identity, n_train, "rows")
        counts = rng.multinomial(n_train, self.priors)
        order = rng.permutation(n_train)
        train = self._rows(counts, seed_for(*identity, n_train, "train"))
        test_counts = rng.multinomial(n_test, self.priors)
        test = self._rows(test_counts, seed_for(*identity, n_train, "test"))
        return Draw(train.take(order), test)

    def _rows(self, counts: np.ndarray, seed: int) -> Rows:
        """Points class by class, which are drawn only when they are used."""
        ends = [0, *accumulate(counts.tolist())]
        codes = np.repeat(np.arange(len(counts)), counts)
        step = max(1, _TILE_VALUES // self.n_features)

        def tile(first: int) -> Rows:
            span = range(first, min(first + step, len(codes)))
            points = partial(self._points, ends, span, seed_for(seed, first))
            return Rows(points, codes[span.start : span.stop], self.classes)

        def tiles() -> Iterator[Rows]:
            return map(tile, range(0, len(codes), step))

        if len(codes) <= step:
            return tile(0)
        return Rows(lambda: np.vstack([t.raw for t in tiles()]), codes, self.classes, None, tiles)

    def _points(self, ends: Sequence[int], span: range, seed: int) -> np.ndarray:
        columns = normal_columns(self.n_features, len(span), seed)
        for label, (start, stop) in enumerate(pairwise(ends)):
            start, stop = max(start - span.start, 0), min(stop - span.start, len(span))
            if start < stop:
                self.shape(columns, label, start, stop, seed_for(seed, label))
        return columns.T


@dataclass(eq=False)
class GaussianPair(Problem):
    """Two normal classes with independent axes, of which the first two may be `turned` by 45°."""

    priors: np.ndarray
    means: np.ndarray
    scales: np.ndarray
    turned: bool = False

    @property
    def n_features(self) -> int:
        return self.means.shape[1]

    def shape(self, columns: np.ndarray, label: int, start: int, stop: int, seed: int) -> None:
        stretch_and_shift(columns, start, stop, self.scales[label], self.means[label])
        if self.turned:
            first, second = columns[:2, start:stop] * _ROOT_HALF
            columns[0, start:stop], columns[1, start:stop] = first + second, second - first

    def draw(self, identity: Identity, n_train: int, n_test: int) -> Draw:
        drawn = super().draw(identity, n_train, n_test)
        drawn.priors, drawn.class_errors = self.priors, self.class_errors
        return drawn

    def class_errors(self, w: np.ndarray, b: float) -> np.ndarray:
        if self.turned:
            first, second = w[0] * _ROOT_HALF, w[1] * _ROOT_HALF
            w = w.copy()
            w[0], w[1] = first - second, first + second
        if not w.any():
            return np.array([b > 0, b <= 0], dtype=float)
        z = (self.means @ w + b) / np.sqrt(self.scales**2 @ w**2) * _ROOT_HALF
        return np.array([math.erfc(-z[0]) / 2, math.erfc(z[1]) / 2])


@dataclass(frozen=True)
class Arc:
    radius: float
    first_angle: float
    span: float
    shift: float = 0.0


@dataclass(eq=False)
class ArcPair(Problem):
    """Two noisy arcs in the plane; feature `sine_feature` takes the sine of the angle."""

    priors: np.ndarray
    arcs: tuple[Arc, Arc]
    noise: float
    sine_feature: int
    n_features = 2

    def shape(self, columns: np.ndarray, label: int, start: int, stop: int, seed: int) -> None:
        arc = self.arcs[label]
        stretch_and_shift(columns, start, stop, np.full(2, self.noise), np.full(2, arc.shift))
        sines = columns[self.sine_feature, start:stop]
        cosines = columns[1 - self.sine_feature, start:stop]
        add_arc(sines, cosines, arc.radius, arc.first_angle, arc.span, seed)
