"""A selector trained on a user's own store, to be saved and applied to new tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd

from metadask.analysis.imports.new_datasets import given_estimates, given_evidence
from metadask.analysis.results import labels_of, read_results
from metadask.analysis.score import score_of
from metadask.analysis.selection.evidence import CV_SPREAD
from metadask.analysis.selection.new_table import StudySettings, results_for, settings_of
from metadask.analysis.selection.reading import (
    MAX_TRAIN,
    EvidenceReader,
    meta_datasets,
    resolve_features,
)
from metadask.analysis.selectors.base import MetaDataset
from metadask.analysis.selectors.regret import Regret
from metadask.common.checks import whole_number
from metadask.common.errors import MetadaskError, warn
from metadask.common.model_files import load_arrays, save_arrays

_KIND = "study selector"


@dataclass(frozen=True, eq=False, repr=False)
class StudySelector:
    """The `regret` selector, trained on a study's results. Get one from `train` or `load`.

    Examples
    --------
    >>> md.StudySelector.train(results, features=["cv_error"]).save("selector.npz")
    >>> data = md.Study("banana", ["lda"]).dataset(0)
    >>> md.StudySelector.load("selector.npz").rank(data.X_train, data.y_train).index.tolist()
    ['1nn', 'nearest_mean']
    """

    _regret: Regret
    _study: StudySettings
    _features: Sequence[str]
    _sizes: Sequence[int]

    @classmethod
    def train(
        cls,
        results: Any,
        *,
        features: Sequence[str] | None = None,
        classifiers: Sequence[str] | None = None,
        score: str | None = None,
        max_train: int = MAX_TRAIN,
        seed: int = 0,
    ) -> Self:
        """Learn from the finished datasets of all sizes. The arguments are those of `evaluate`."""
        results = read_results(results, "selection", classifiers=classifiers, score=score)
        results = results.sortby("classifier")
        names = sorted({*resolve_features(results, features), *["n_train"] * ("n_rows" in results)})
        if features is None and results.attrs.get("identities") == {}:
            names = [name for name in names if name != CV_SPREAD]  # `expected_regrets` has none.
        each = whole_number("max_train", max_train, least=10) // results.sizes["n_train"] + 1
        by_size = meta_datasets(results, names, each, whole_number("seed", seed, least=0))
        pooled = MetaDataset.joined(list(by_size.values()))
        sizes = pooled.evidence.by_dataset["n_train"] if "n_rows" in results else np.zeros(1)
        study = settings_of(results, [n for n in labels_of(results, "feature") if n in names])
        return cls(Regret().fit(pooled), study, names, [int(sizes.min()), int(sizes.max())])

    def save(self, path: str | PathLike[str]) -> None:
        """Write numbers and names to one file. It holds no code."""
        about = {"recipe": self._study, "features": self._features, "sizes": self._sizes}
        save_arrays(path, _KIND, about, self._regret.arrays_)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        regret = Regret()
        about, regret.arrays_ = load_arrays(path, _KIND)
        return cls(regret, about["recipe"], about["features"], about["sizes"])

    def rank(
        self,
        X: Any,
        y: Any,
        *,
        groups: Any = None,
        classifiers: Mapping[str, Any] | None = None,
        measures: Any = (),
        scoring: Any = (),
        positive: Any = None,
    ) -> pd.DataFrame:
        """Cross-validate the study's classifiers on a table, as the study did, and rank them.

        Parameters
        ----------
        X, y, groups : the table's features, its labels, and which rows belong together
        classifiers, measures, scoring : as for `Study`
            Those of the study that were your own code. Built-in ones are remembered.
        positive : a label, optional
            The positive class of two-class scorers, as for `Study`.

        Returns
        -------
        pandas.DataFrame
            `cv_error` and `expected_regret` by classifier, the best first. A selector that was
            trained on a score gives `cv_score` in place of `cv_error`.
        """
        own = {"classifiers": classifiers or {}, "measures": measures, "scoring": scoring}
        results = results_for(self._study, X, y, groups, positive=positive, **own)
        n_rows = int(results["n_train"].item())
        if not self._sizes[0] / 2 <= n_rows <= 2 * self._sizes[1]:
            warn(f"The table has {n_rows:,} rows, but the selector learned from {self._range}.")
        reader = EvidenceReader(results, n_rows, n_rows, self._features)
        evidence, _, failed = reader.read(np.array([0]))
        if failed.all():
            raise MetadaskError("Every classifier failed on this table.")
        score = score_of(results)
        if score.scorer and np.isnan(evidence.cv[~failed]).any():
            raise MetadaskError(
                f"The selector goes by {score.label}, which is undefined on this table. Train one "
                "with another score=."
            )
        columns = {
            "cv_score" if score.scorer else "cv_error": score.signed(evidence.cv[0]),
            "expected_regret": self._regret.expected_regrets(evidence)[0],
        }
        ranking = pd.DataFrame(columns, index=pd.Index(evidence.classifiers, name="classifier"))
        if failed.any():
            warn(f"These failed on the table: {', '.join(ranking.index[failed[0]])}.")
        ranking.loc[failed[0]] = np.nan
        return ranking.sort_values("expected_regret", kind="stable")

    def expected_regrets(
        self, features: pd.DataFrame, estimates: pd.DataFrame | None = None
    ) -> pd.DataFrame:
        """By dataset and classifier, from evidence that you computed, as for imported results.

        Parameters
        ----------
        features : a row for each dataset, with the meta-features, and `n_train` if sizes were known
        estimates : the same rows, with each classifier's CV estimate, if the results had any
        """
        if not isinstance(features, pd.DataFrame) or not len(features):
            raise MetadaskError("features must be a pandas DataFrame with a row for each dataset.")
        names = list(self._study["classifiers"])
        cv = np.full((len(features), len(names)), np.nan)
        if sign := self._study["settings"].get("sign_of_estimates", 1):
            cv = sign * given_estimates(estimates, features.index, names)
        regrets = self._regret.expected_regrets(given_evidence(features, self._features, names, cv))
        return pd.DataFrame(regrets.clip(0), features.index, pd.Index(names, name="classifier"))

    @property
    def _range(self) -> str:
        low, high = self._sizes
        if not high:
            return "unknown sizes"
        return f"{low:,} rows" if low == high else f"{low:,} to {high:,} rows"

    def __repr__(self) -> str:
        return f"StudySelector({list(self._study['classifiers'])}, trained at {self._range})"
