"""A broad synthetic universe, whose problems have the blemishes of real tables."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from metadask.common.seeds import rng_for
from metadask.tables import Rows
from metadask.universes.base import Draw, GeneratedUniverse, Identity

_CLASS_COUNTS = (2, 2, 2, 2, 2, 2, 3, 3, 4, 5, 6, 8, 10)
_PILOT_ROWS = 400

Sampler = Callable[[np.random.Generator, int], tuple[np.ndarray, np.ndarray]]
Scores = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Varied(GeneratedUniverse):
    """Clusters, and linear, smooth and rule-like boundaries, in 2 to 100 features.

    Problems have 2 to 10 classes of uneven size. Features may be correlated, irrelevant, skewed
    or binary, and labels may be noisy. Every feature has about unit variance.

    Examples
    --------
    >>> md.Study(md.universes.Varied(), ["lda"]).dataset(0)
    Dataset('varied', 50 training and 20,000 test rows, 14 features)
    """

    def draw(self, identity: Identity, n_train: int, n_test: int) -> Draw:
        rng = rng_for(*identity, "problem")
        n_classes = int(rng.choice(_CLASS_COUNTS))
        n_features = round(_log_uniform(rng, 2, 100))
        priors = rng.dirichlet(np.full(n_classes, rng.choice([2.0, 5.0, 50.0])))
        make = _clusters if rng.random() < 0.45 else _boundary
        sample = _blemished(make(rng, n_features, priors), rng)

        def rows(n_rows: int, purpose: str) -> Rows:
            X, y = sample(rng_for(*identity, n_train, purpose), n_rows)
            return Rows(lambda: X, y, np.arange(n_classes))

        return Draw(rows(n_train, "train"), rows(n_test, "test"))

    def most_classes(self) -> int:
        return max(_CLASS_COUNTS)


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _relevance(rng: np.random.Generator, n_features: int) -> np.ndarray:
    """A unit vector of weights: from all features alike to one that dominates."""
    weights = rng.permutation(np.arange(1, n_features + 1) ** -rng.uniform(0, 2))
    return weights / np.linalg.norm(weights)


def _mixing(rng: np.random.Generator, n_features: int) -> np.ndarray:
    """A matrix that gives independent noise a few common factors."""
    loadings = rng.normal(size=(rng.integers(1, 6), n_features)) * _log_uniform(rng, 0.05, 2)
    mixing = np.vstack([np.eye(n_features), loadings])
    return mixing / np.linalg.norm(mixing, axis=0)


def _clusters(rng: np.random.Generator, n_features: int, priors: np.ndarray) -> Sampler:
    per_class = int(rng.choice([1, 1, 1, 2, 3]))
    shape = len(priors) * per_class, n_features
    mixing = _mixing(rng, n_features)
    centres = rng.normal(size=shape) * _relevance(rng, n_features)
    centres += rng.normal(size=(shape[0], len(mixing))) @ mixing * rng.uniform(0, 0.4)
    centres *= _log_uniform(rng, 0.4, 3)
    spreads = rng.lognormal(0, rng.uniform(0, 0.7) ** 2, shape)

    def sample(rng: np.random.Generator, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
        y = rng.choice(len(priors), n_rows, p=priors)
        cluster = y * per_class + rng.integers(per_class, size=n_rows)
        noise = rng.normal(size=(n_rows, len(mixing))) @ mixing
        return centres[cluster] + noise * spreads[cluster], y

    return sample


def _boundary(rng: np.random.Generator, n_features: int, priors: np.ndarray) -> Sampler:
    """Classes from noisy scores: ordered bands of one, or the largest of one a class."""
    mixing = _mixing(rng, n_features)
    n_scores = 1 if len(priors) == 2 or rng.random() < 0.4 else len(priors)
    scores = _scores(rng, n_features, n_scores)
    pilot = scores(rng.normal(size=(_PILOT_ROWS, len(mixing))) @ mixing)
    centre, spread = pilot.mean(axis=0), pilot.std(axis=0) + 1e-9
    noise = _log_uniform(rng, 0.05, 3)
    noisy = (pilot - centre) / spread + noise * rng.normal(size=pilot.shape)
    cuts = np.quantile(noisy[:, 0], priors.cumsum()[:-1])

    def sample(rng: np.random.Generator, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
        X = rng.normal(size=(n_rows, len(mixing))) @ mixing
        values = (scores(X) - centre) / spread + noise * rng.normal(size=(n_rows, n_scores))
        if n_scores == 1:
            return X, np.searchsorted(cuts, values[:, 0])
        return X, np.argmax(values + 0.5 * np.log(priors), axis=1)

    return sample


def _scores(rng: np.random.Generator, n_features: int, n_scores: int) -> Scores:
    relevance = _relevance(rng, n_features)
    n_units = int(rng.integers(2, 9))
    inner = rng.normal(size=(n_features, n_units)) * relevance[:, None]
    outer, shifts = rng.normal(size=(n_units, n_scores)), rng.normal(size=n_units) * 0.7
    first, second = rng.choice(n_features, (2, n_units), p=relevance**2)
    functions: list[Scores] = [
        lambda X: X @ inner @ outer,
        lambda X: np.tanh(2 * X @ inner + shifts) @ outer,
        lambda X: np.abs(X @ inner + shifts) @ outer,
        lambda X: (X[:, first] > shifts) @ outer,
        lambda X: ((X[:, first] > shifts) & (X[:, second] < shifts[::-1] + 0.5)) @ outer,
    ]
    return functions[rng.integers(len(functions))]


def _blemished(clean: Sampler, rng: np.random.Generator) -> Sampler:
    """Skew some features, make others binary, and scale them all by a pilot sample."""
    pilot = clean(rng, _PILOT_ROWS)[0]
    n_features = pilot.shape[1]
    skewed, binary = rng.random((2, n_features)) < rng.choice([0, 0, 0.3, 0.9], (2, 1))
    rates = rng.uniform(0.3, 1.3, n_features) / pilot.std(axis=0)
    cuts = pilot.mean(axis=0) + pilot.std(axis=0) * rng.uniform(-1, 1, n_features)

    def distorted(X: np.ndarray) -> np.ndarray:
        return np.where(binary, cuts < X, np.where(skewed, np.exp((X - cuts) * rates), X))

    centre, spread = distorted(pilot).mean(axis=0), distorted(pilot).std(axis=0) + 1e-9

    def sample(rng: np.random.Generator, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
        X, y = clean(rng, n_rows)
        return (distorted(X) - centre) / spread, y

    return sample
