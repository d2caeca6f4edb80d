"""The checked settings of a selection study, and the datasets that follow from them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from metadask.common.folds import assign_folds
from metadask.common.identity import identify
from metadask.common.seeds import seed_for
from metadask.crossval.scorers import Scorer, is_users_own
from metadask.engine import Address
from metadask.universes import Universe
from metadask.universes.base import Draw, Identity
from metadask.universes.sizes import Between

LEAVE_ONE_OUT = "loo"


@dataclass(frozen=True, eq=False)
class Design:
    """Everything that a cell depends on, apart from its own classifier or measure."""

    universe: Universe
    size_range: Between | None
    n_test: int
    folds: int | str
    metric: str
    scorers: Mapping[str, Scorer]
    preprocess: str | None
    closed_form: bool
    keep_predictions: bool
    seed: int

    @property
    def preprocesses(self) -> bool:
        return self.preprocess == "auto" and self.universe.holds_real_rows

    @property
    def runs_user_code(self) -> bool:
        return self.universe.runs_user_code or any(map(is_users_own, self.scorers.values()))

    def definition(self) -> dict[str, Any]:
        return {
            "universe": self.universe.definition(),
            "size_range": self.size_range and [self.size_range.low, self.size_range.high],
            "n_test": None if self.universe.holds_real_rows else self.n_test,
            "folds": self.folds,
            "metric": self.metric,
            "scoring": {name: _identify_scorer(scorer) for name, scorer in self.scorers.items()},
            "preprocess": self.preprocess,
            "closed_form": self.closed_form,
            "keep_predictions": self.keep_predictions,
            "seed": self.seed,
        }

    def draw(self, address: Address) -> Draw:
        identity = Identity(self.seed, address.series, int(address.draw))
        size = self.size_range.size_of(identity) if self.size_range else int(address.n_train)
        return self.universe.draw(identity, size, self.n_test)

    def seed_of(self, address: Address, purpose: str) -> int:
        return seed_for(self.seed, *address, purpose)

    def assign_folds(self, address: Address, drawn: Draw, repeats: range) -> np.ndarray:
        n_folds = len(drawn.train) if self.folds == LEAVE_ONE_OUT else int(self.folds)
        seed = self.seed_of(address, "folds")
        return assign_folds(drawn.train.codes, n_folds, repeats, seed, drawn.groups)


def _identify_scorer(scorer: Scorer) -> Any:
    """scikit-learn's scorers keep their settings in private attributes, and print them."""
    return identify(repr(scorer) if type(scorer).__module__.startswith("sklearn.") else scorer)


@dataclass(eq=False, repr=False)
class Dataset:
    """One dataset of a study, as it is before any preprocessing.

    Attributes
    ----------
    X_train, y_train, X_test, y_test : arrays; the features of a real table are a DataFrame
    folds : ``folds[repeat, row]`` is the fold that holds a training row out
    groups : the group of each training row, or None
    source, family : str
    """

    _drawn: Draw
    folds: np.ndarray
    source: str
    family: str

    @cached_property
    def X_train(self) -> Any:
        return self._drawn.train.raw

    @cached_property
    def y_train(self) -> np.ndarray:
        return self._drawn.train.labels

    @cached_property
    def X_test(self) -> Any:
        return self._drawn.test.raw

    @cached_property
    def y_test(self) -> np.ndarray:
        return self._drawn.test.labels

    @property
    def groups(self) -> np.ndarray | None:
        return self._drawn.groups

    def __repr__(self) -> str:
        sizes = f"{len(self._drawn.train):,} training and {len(self._drawn.test):,} test rows"
        return f"Dataset({self.source!r}, {sizes}, {self.X_train.shape[1]:,} features)"
