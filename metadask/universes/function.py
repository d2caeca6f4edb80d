"""A user's function as a universe."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from metadask.common.errors import MetadaskError
from metadask.common.identity import identify
from metadask.common.seeds import rng_for
from metadask.tables import Rows
from metadask.universes.base import Draw, GeneratedUniverse, Identity, Universe

# Many generators, such as make_classification, give another problem for another n. Asking for the
# same n at every training size up to this one keeps a dataset's problem the same across a sweep.
_TRAINING_POOL = 2_000

_PROBED_PROBLEMS = 16


@dataclass(frozen=True)
class Function(GeneratedUniverse):
    """``function(rng, n) -> (X, y)`` draws one problem from `rng` and gives `n` rows of it."""

    function: Callable[[np.random.Generator, int], tuple[Any, Any]]

    @property
    def name(self) -> str:
        return getattr(self.function, "__name__", "function").strip("<>")

    @property
    def runs_user_code(self) -> bool:
        return True

    def draw(self, identity: Identity, n_train: int, n_test: int) -> Draw:
        pool = self._rows(identity, n_test + max(n_train, _TRAINING_POOL))
        order = rng_for(*identity, n_train, "rows").permutation(len(pool))
        return Draw(pool.take(order[:n_train]), pool.take(order[n_train : n_train + n_test]))

    def most_classes(self) -> int:
        return max(len(self._probe(draw).classes) for draw in range(_PROBED_PROBLEMS))

    def definition(self) -> Any:
        """The function's name and a summary of its output, which shows an edit to its code."""
        summary = _summary(self._probe(0))
        if summary != _summary(self._probe(0)):
            raise MetadaskError(
                f"The universe {self.name!r} gave different rows for the same rng. Take every "
                "random number from the rng that it is given, so that datasets can be drawn again."
            )
        return {"function": identify(self.function), "output": summary}

    def _probe(self, draw: int) -> Rows:
        return self._rows(Identity(0, "", draw), _TRAINING_POOL)

    def _rows(self, identity: Identity, n: int) -> Rows:
        result = self.function(rng_for(*identity, "problem"), n)
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise MetadaskError(f"The universe {self.name!r} must return a pair (X, y).")
        X = result[0] if isinstance(result[0], pd.DataFrame) else np.asarray(result[0])
        y = np.asarray(result[1])
        if X.ndim != 2 or len(X) != n or y.shape != (n,):
            raise MetadaskError(
                f"The universe {self.name!r} was asked for {n} rows, and returned X of shape "
                f"{X.shape} and y of shape {y.shape}."
            )
        if y.dtype.kind == "f" and not np.array_equal(y, np.round(y)):
            raise MetadaskError(f"The universe {self.name!r} returned real values, not classes.")
        return Rows.of(X, y)


def is_function(spec: Any) -> bool:
    return callable(spec) and not isinstance(spec, type | Universe)


def _summary(rows: Rows) -> str:
    """Few digits, so that rounding on another processor is not taken for an edit."""
    values = np.nan_to_num(rows.coded.values)
    weights = np.linspace(1, 2, len(rows))
    features, labels = np.abs(values).mean(axis=1) @ weights, rows.codes @ weights
    return f"{values.shape[1]} features, checksum {features:.6g}/{labels:.6g}"
