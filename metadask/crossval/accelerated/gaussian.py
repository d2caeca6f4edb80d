"""Discriminant analysis, naive Bayes and the nearest centroid, as scikit-learn defines them."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from metadask.crossval.accelerated.batch import (
    BatchAnswers,
    Learner,
    PointBatch,
    Predictor,
    Subsets,
    from_log_odds,
    require,
    squared_lengths,
    transposed,
)

Priors = tuple[float, ...] | None

# Past this ratio of eigenvalues, two ways to solve a system agree to fewer than six digits.
WORST_CONDITION = 1e9


@dataclass(frozen=True)
class Lda(Learner):
    solver: str
    shrinkage: float | str | None
    priors: Priors
    tol: float

    def fit(self, train: Subsets) -> Predictor:
        require(train.y.shape[1] > len(train.classes))
        priors = train.priors(self.priors)
        centre = priors[:, None] @ train.means
        # The other solvers' decision values have a further term, the same for all classes.
        is_centred = self.solver == "svd" or len(train.classes) == 2
        means = train.means - centre
        solve = self._by_svd if self.solver == "svd" else self._by_covariance
        weights = solve(train, priors, means)
        offsets = (np.log(priors) - (means * weights).sum(axis=2) / 2)[:, None]

        def predict(points: PointBatch, with_scores: bool) -> BatchAnswers:
            found = from_log_odds((points.X - centre) @ transposed(weights) + offsets, with_scores)
            if found.decisions is None or is_centred:
                return found
            shared = (points.X - centre / 2) @ transposed(solve(train, priors, centre))
            return found._replace(decisions=found.decisions + shared)

        return predict

    def _by_svd(self, train: Subsets, priors: np.ndarray, means: np.ndarray) -> np.ndarray:
        """Whiten within classes, and keep the directions in which the means differ."""
        spread = train.residuals.std(axis=1)
        require(self.shrinkage is None and self.tol > 1e-8 and not train.is_noise(spread).any())
        spread = np.where(spread == 0, 1.0, spread)[:, None]
        scaled = train.residuals / (spread * np.sqrt(train.y.shape[1]))
        _, values, axes = np.linalg.svd(scaled, full_matrices=False)
        whitening = axes / spread * np.where(values > self.tol, 1 / values, 0)[..., None]
        between = np.sqrt(priors)[..., None] * means @ transposed(whitening)
        _, values, axes = np.linalg.svd(between, full_matrices=False)
        require(values[:, 0] > 1e-9)
        directions = (axes * (values > self.tol * values[:, :1])[..., None]) @ whitening
        return means @ transposed(directions) @ directions

    def _by_covariance(self, train: Subsets, priors: np.ndarray, means: np.ndarray) -> np.ndarray:
        pooled = np.zeros((len(priors), *train.X.shape[2:] * 2))
        for code in range(len(train.classes)):
            pooled += priors[:, code, None, None] * _covariance(train, code, self.shrinkage)
        values, axes = _decomposed(train, pooled)
        return means @ axes / values[:, None] @ transposed(axes)


@dataclass(frozen=True)
class Qda(Learner):
    solver: str
    shrinkage: float | str | None
    priors: Priors
    reg_param: float
    tol: float

    def fit(self, train: Subsets) -> Predictor:
        width = train.X.shape[2]
        if self.solver == "svd":
            require(self.shrinkage is None and (train.counts > width).all())
        mixed_in = self.reg_param if self.solver == "svd" else 0.0
        offsets, whitenings = np.log(train.priors(self.priors)), []
        for code in range(len(train.classes)):
            own = _covariance(train, code, self.shrinkage)
            values, axes = _decomposed(train, (1 - mixed_in) * own + mixed_in * np.eye(width))
            require(values > self.tol * 1.001)
            offsets[:, code] -= np.log(values).sum(axis=1) / 2
            whitenings.append(axes / np.sqrt(values)[:, None])

        def predict(points: PointBatch, with_scores: bool) -> BatchAnswers:
            distances = [
                squared_lengths((points.X - train.means[:, code, None]) @ whitening)
                for code, whitening in enumerate(whitenings)
            ]
            return from_log_odds(offsets[:, None] - np.stack(distances, axis=2) / 2, with_scores)

        return predict


@dataclass(frozen=True)
class Bayes(Learner):
    priors: Priors
    var_smoothing: float

    def fit(self, train: Subsets) -> Predictor:
        variances = train.members @ train.residuals**2 / train.counts[..., None]
        variances += self.var_smoothing * train.X.var(axis=1).max(axis=1)[:, None, None]
        require(~train.is_noise(np.sqrt(variances.min(axis=1))))
        offsets = np.log(train.priors(self.priors)) - np.log(2 * np.pi * variances).sum(axis=2) / 2

        def predict(points: PointBatch, with_scores: bool) -> BatchAnswers:
            joint = offsets[:, None] - _distances(points, train.means, variances) / 2
            require(np.isfinite(joint))
            # In scikit-learn's own steps, so that the same probabilities round to 1 and tie.
            scores = np.exp(joint - logsumexp(joint, 2, keepdims=True)) if with_scores else None
            return BatchAnswers(joint.argmax(axis=2), scores)

        return predict


@dataclass(frozen=True)
class Centroid(Learner):
    priors: Priors | str

    def fit(self, train: Subsets) -> Predictor:
        n_rows, n_classes = train.y.shape[1], len(train.classes)
        require(n_rows > n_classes and np.ptp(train.X, axis=1).any(axis=1).all())
        named = {"uniform": (1 / n_classes,) * n_classes, "empirical": None}
        priors = train.priors(named[self.priors] if isinstance(self.priors, str) else self.priors)
        is_uniform = np.isclose(priors, 1 / n_classes).all(axis=1, keepdims=True)
        pooled = (train.residuals**2).sum(axis=1) / (n_rows - n_classes)
        require(~train.is_noise(np.sqrt(pooled)))
        variances = np.broadcast_to(np.where(pooled == 0, 1.0, pooled)[:, None], train.means.shape)

        def predict(points: PointBatch, with_scores: bool) -> BatchAnswers:
            # With equal priors scikit-learn labels by plain distance, and scores by scaled.
            plain = _distances(points, train.means, np.ones(variances.shape))
            require(np.isfinite(plain))
            if is_uniform.all() and not with_scores:
                return BatchAnswers(plain.argmin(axis=2), None)
            odds = 2 * np.log(priors)[:, None] - _distances(points, train.means, variances)
            found = from_log_odds(odds, with_scores)
            return found._replace(labels=np.where(is_uniform, plain.argmin(axis=2), found.labels))

        return predict


def _distances(points: PointBatch, means: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """``[split, point, class]``, squared and in units of each class's variances."""
    columns = [
        (points.X - means[:, code, None]) ** 2 @ (1 / variances[:, code, :, None])
        for code in range(means.shape[1])
    ]
    return np.concatenate(columns, axis=2)


def _decomposed(train: Subsets, covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values, axes = np.linalg.eigh(covariance)
    require(values[:, 0] * WORST_CONDITION > values[:, -1])
    require(~train.is_noise(np.sqrt(values[:, :1])))
    return values, axes


def _covariance(train: Subsets, code: int, shrinkage: float | str | None) -> np.ndarray:
    """Of one class, shrunk by a given share or by that of Ledoit and Wolf."""
    require(train.counts[:, code] > 1)
    rows, count = train.residuals * train.members[:, code, :, None], train.counts[:, code, None]
    if not isinstance(shrinkage, str):
        return _shrunk(transposed(rows) @ rows / count[..., None], shrinkage or 0.0)
    spread = np.sqrt((rows**2).sum(axis=1) / count)
    # scikit-learn leaves a feature unscaled if it is constant to within its own rounding.
    is_constant = spread <= count * np.abs(train.means[:, code]) * np.finfo(np.float64).eps
    require(is_constant | ~train.is_noise(spread))
    spread = np.where(is_constant, 1.0, spread)[:, None]
    rows = rows / spread
    plain = transposed(rows) @ rows / count[..., None]
    fourth_moment = (squared_lengths(rows) ** 2).sum(axis=1) / count[:, 0]
    error = (fourth_moment - (plain**2).sum(axis=(1, 2))) / count[:, 0]
    distance = ((plain - _shrunk(plain, 1.0)) ** 2).sum(axis=(1, 2))
    share = np.where(distance > 0, np.minimum(error / distance, 1), 0)
    return _shrunk(plain, share[:, None, None]) * spread * transposed(spread)


def _shrunk(covariance: np.ndarray, share: float | np.ndarray) -> np.ndarray:
    width = covariance.shape[1]
    sphere = np.trace(covariance, axis1=1, axis2=2)[:, None, None] / width * np.eye(width)
    return (1 - share) * covariance + share * sphere
