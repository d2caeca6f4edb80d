"""Holding the compiled route to the installed scikit-learn, on fixed data.

The data have two classes, three classes and missing cells, and each candidate of a grid is tried
too. The labels must be equal. The scores must agree within 1e-6, absolute plus relative, or within
0.005 for `LogisticRegression` and `SVC`.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
import sklearn
from joblib import parallel_config

from metadask.common.seeds import rng_for
from metadask.crossval.accelerated.known import Unsupported, translate
from metadask.crossval.accelerated.model import predict_splits
from metadask.crossval.accelerated.search import Search
from metadask.crossval.accelerated.splits import SplitRows
from metadask.crossval.adaptor import OrdinaryModel
from metadask.crossval.estimators import Accelerated

# Rows, features, classes and the share of missing cells. The large one serves a large k or PCA.
_PROBES = (70, 6, 2, 0.0), (80, 5, 3, 0.0), (60, 4, 2, 0.1)
_LARGE_PROBE = 400, 120, 2, 0.0
_POINTS = 30


class Disagreement(Unsupported):
    """The installed scikit-learn answers otherwise."""


def accelerated(estimator: Any) -> Accelerated:
    """The estimator on the compiled route, once it has passed. Raises `Unsupported`."""
    found = translate(estimator)
    parts, last = [found], found.chain.last
    if isinstance(last, Search):
        parts += [setting.candidate for setting in last.settings]
    tolerance = max(part.chain.last.tolerance for part in parts)
    with parallel_config(backend="sequential"):
        n_agreeing = [sum(_agreements(part, tolerance)) for part in parts]
    if not n_agreeing[0]:
        raise Unsupported("it could not be checked on the probe data")
    return found


def accelerated_if_known(estimator: Any) -> Any:
    with suppress(Unsupported):
        return accelerated(estimator)
    return estimator


def _agreements(part: Accelerated, tolerance: float) -> Iterator[bool]:
    answered = [_agrees(part, _probe(*shape), tolerance) for shape in _PROBES]
    yield from answered if any(answered) else [_agrees(part, _probe(*_LARGE_PROBE), tolerance)]


def _agrees(part: Accelerated, probe: SplitRows, tolerance: float) -> bool:
    """False if the compiled route declines. Raises if scikit-learn answers otherwise."""
    classes = np.unique(probe.y)
    try:
        ours = next(predict_splits([part], [probe], classes, with_scores=True), None)
    except TypeError as error:  # A later scikit-learn may give a default of another kind.
        raise Disagreement(f"it is not known in scikit-learn {sklearn.__version__}") from error
    if ours is None:
        return False
    try:
        model = OrdinaryModel(part.estimator, probe.X.copy(), probe.y, classes, with_decisions=True)
        theirs = model.predict(probe.points, with_scores=True)
    except Exception as error:
        raise Unsupported("scikit-learn refuses it on the probe data") from error
    found = ours.predictions
    kinds = (found.scores, theirs.scores), (found.decisions, theirs.decisions)
    is_close = all(_is_close(*pair, tolerance) for pair in kinds)
    if not (is_close and np.array_equal(found.labels, theirs.labels)):
        raise Disagreement(f"its compiled form differs from scikit-learn {sklearn.__version__}")
    return True


def _is_close(ours: np.ndarray | None, theirs: np.ndarray | None, tolerance: float) -> bool:
    if ours is None or theirs is None:
        return ours is theirs
    return np.allclose(ours, theirs, tolerance, tolerance)


@cache
def _probe(n_rows: int, width: int, n_classes: int, missing: float) -> SplitRows:
    """Overlapping classes of unequal sizes and spreads, in features of unequal scales."""
    rng, size = rng_for(0, "probe", n_rows), n_rows + _POINTS
    y = rng.permutation(np.arange(size) % (2 * n_classes + 1) % n_classes)
    X = rng.normal(size=(size, width)) * (1 + y[:, None] / 4)
    X += rng.normal(size=(n_classes, width))[y] / 2 + X[:, :1] / 3
    X = X * rng.uniform(0.5, 1.5, width) + rng.uniform(-1, 1, width)
    X[rng.random(X.shape) < missing] = np.nan
    return SplitRows(X[:n_rows], y[:n_rows], X[n_rows:])
