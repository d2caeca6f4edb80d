"""What follows from a fitted ensemble. Whatever is costly is worked out when first asked for."""

from functools import cached_property

import numpy as np
import pandas as pd

from metadask.common.threads import one_thread
from metadask.pretrained.meta_ensemble.decision import DecisionRule, Preferences
from metadask.pretrained.meta_ensemble.estimates import estimates
from metadask.pretrained.meta_ensemble.forecast import forecast, removable_share
from metadask.pretrained.meta_ensemble.formula import Formula, LinearSearch
from metadask.pretrained.meta_ensemble.importance import importance
from metadask.pretrained.meta_ensemble.learning_curve import LearningCurve, forecast_features
from metadask.pretrained.meta_ensemble.signal import Signal, find_signal
from metadask.pretrained.meta_ensemble.validation import Validation
from metadask.pretrained.meta_ensemble.weights import shipped_weights
from metadask.pretrained.novelty import NoveltyCheck
from metadask.pretrained.pooling.pooled import PooledEnsemble
from metadask.stats.clustering import NORMAL_QUANTILE, standard_error
from metadask.tables.checked import TrainingTable


class FittedEnsemble:
    """`rule` is that of a saved model. Otherwise it follows from the `preferences`."""

    def __init__(
        self,
        table: TrainingTable,
        pooled: PooledEnsemble,
        preferences: Preferences,
        seed: int,
        rule: DecisionRule | None = None,
    ) -> None:
        self.table, self.pooled, self.preferences, self.seed = table, pooled, preferences, seed
        self.validation = Validation(pooled.out_of_fold, table.y, table.groups)
        self.rule = rule or preferences.rule(self.validation)
        self.estimates = estimates(self.validation, self.rule, shipped_weights().networks)

    def forecast(self, sizes: np.ndarray) -> pd.DataFrame:
        today, n_rows = self.estimates.loc["error"].to_numpy(), len(self.table.y)
        doubt, guessing = shipped_weights().forecast.doubt, 1 - 1 / len(self.table.classes)
        found = forecast(today, self._removable_share, sizes / n_rows, doubt, guessing)
        return pd.DataFrame(found.T, pd.Index(sizes, name="n_rows"), ["error", "low", "high"])

    @cached_property
    @one_thread()
    def _removable_share(self) -> np.ndarray:
        curve = LearningCurve.of(self.table.coded, self.validation, self.seed)
        features = forecast_features(self.validation, curve, len(self.table.coded.levels))
        return removable_share(features, shipped_weights().forecast)

    @cached_property
    @one_thread()
    def signal(self) -> Signal:
        return find_signal(self.table.coded, self.validation, self.seed)

    @cached_property
    @one_thread()
    def importance(self) -> pd.DataFrame:
        table = self.table
        found = importance(table.coded, table.y, table.groups, self.pooled.folds, self.seed)
        found.index = table.columns.header.to_flat_index().rename("column")
        return found.sort_values("importance", ascending=False, kind="stable")

    @cached_property
    def novelty(self) -> NoveltyCheck:
        return NoveltyCheck(self.table.coded, self.table.groups, self.seed)

    @cached_property
    @one_thread()
    def formula(self) -> Formula:
        search = LinearSearch(self.table, self.pooled.folds)
        linear = Validation(search.out_of_fold, self.table.y, self.table.groups)
        rule = self.preferences.rule(linear)
        extra = self._difference(rule.mistakes(linear) - self.rule.mistakes(self.validation))
        return Formula(
            *search.terms(rule.positive), estimates(linear, rule, None), extra, rule.threshold
        )

    def _difference(self, by_row: np.ndarray) -> pd.Series:
        """Two models that made the same mistakes here may still differ on a row or two."""
        noise = np.hypot(standard_error(by_row, self.table.groups), 1 / len(by_row))
        values = by_row.mean() + NORMAL_QUANTILE * noise * np.array([0, -1, 1])
        return pd.Series(values.clip(-1, 1), ["estimate", "low", "high"], name="extra_error")
