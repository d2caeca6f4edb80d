"""Classifiers against each other, by their true scores at one size."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from metadask.analysis.results import (
    chosen_size,
    dataset_statuses,
    failure_counts,
    labels_of,
    losses,
    read_results,
    require_finished,
    warn_of_pending,
)
from metadask.analysis.score import Score, score_of
from metadask.common.checks import one_of, whole_number
from metadask.common.errors import MetadaskError, warn
from metadask.stats import at_most, ranking
from metadask.stats.significance import LEVEL
from metadask.store import Status

_MOST_FAMILIES = 20_000
ROPE = 0.01


@dataclass(frozen=True, eq=False, repr=False)
class ClassifierRanking:
    """Every rank and test is over `families`, and is computed when it is first asked for.

    Attributes
    ----------
    table : DataFrame of tables by classifiers
        The true score in its own units, as the mean over each table's datasets.
    families : DataFrame of families by classifiers
        The mean over each family's tables.
    failures : Series by classifier
        On how many datasets it failed, and counts as the majority-class rule.
    """

    table: pd.DataFrame
    families: pd.DataFrame
    failures: pd.Series
    score: Score
    n_train: int
    rope: float
    seed: int

    @classmethod
    def of(
        cls,
        results: Any,
        *,
        score: str | None = None,
        classifiers: Any = None,
        n_train: int | None = None,
        rope: float = ROPE,
        seed: int = 0,
    ) -> Self:
        seed = whole_number("seed", seed, least=0)
        if not isinstance(rope, Real) or not 0 <= rope < np.inf:
            raise MetadaskError(f"rope must be a number of at least 0, not {rope!r}.")
        results = read_results(
            results, "selection", "bagging", classifiers=classifiers, score=score
        )
        size = chosen_size(results, n_train)
        part = results.sel(n_train=size)
        values = _true_scores(part)
        by_table = values.groupby(["family", "table"], sort=False).mean()
        families = by_table.groupby("family", sort=False).mean()
        if min(families.shape) < 2:
            raise MetadaskError(
                "Ranking takes two or more classifiers on two or more families. These results "
                f"have {families.shape[1]} on {len(families)}. Draws of one table are one family."
            )
        families = families.iloc[at_most(np.arange(len(families)), _MOST_FAMILIES, seed)]
        table = values.groupby("table", sort=False).mean()
        return cls(table, families, failure_counts(part), score_of(part), size, float(rope), seed)

    @cached_property
    def ranks(self) -> pd.Series:
        """Mean ranks, from the best, which is 1."""
        return ranking.mean_ranks(self._losses).rename("mean_rank")

    @cached_property
    def friedman(self) -> pd.Series:
        """The `statistic` and `p` of Friedman's test that all classifiers rank alike."""
        return pd.Series(ranking.friedman(self._losses), ["statistic", "p"])

    @cached_property
    def critical_difference(self) -> float:
        """Of mean ranks, by Nemenyi's test at 5%."""
        return ranking.nemenyi_difference(*self.families.shape)

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """A row for each `first` and `second`.

        The mean `difference`, first less second; the first's `wins`, `ties` and `losses`; and of
        Wilcoxon's signed-rank test the `statistic`, `p_unadjusted` and Holm's adjusted `p`.
        """
        rows = [
            (*pair, self.score.signed(gaps.mean()), *_outcomes(gaps), *ranking.wilcoxon(gaps))
            for pair, gaps in ranking.gaps_by_pair(self._losses).items()
        ]
        columns = "first second difference wins ties losses statistic p_unadjusted"
        table = pd.DataFrame(rows, columns=columns.split())
        return table.assign(p=ranking.holm(table["p_unadjusted"].to_numpy()))

    @cached_property
    def bayesian(self) -> pd.DataFrame:
        """The rows of `pairs`, with the chances of the Bayesian signed-rank test.

        They are `first_better` or `second_better` by more than `rope`, and else `equivalent`.
        """
        rows = [
            (*pair, *ranking.bayesian_signed_rank(gaps, self.rope, self.seed))
            for pair, gaps in ranking.gaps_by_pair(self._losses).items()
        ]
        columns = ["first", "second", "first_better", "equivalent", "second_better"]
        return pd.DataFrame(rows, columns=columns)

    def cliques(self, test: str = "wilcoxon") -> list[tuple[str, str]]:
        """The best and the worst of each longest run that "wilcoxon" or "nemenyi" leaves together.

        All are together unless Friedman's test finds a difference.
        """
        one_of("test", test, ("wilcoxon", "nemenyi"))
        names, ranks = self.ranks.index.tolist(), self.ranks
        if self.friedman["p"] >= LEVEL:
            return [(names[0], names[-1])]
        if test == "nemenyi":
            return ranking.cliques(
                names, lambda a, b: ranks[b] - ranks[a] >= self.critical_difference
            )
        clear = self.pairs.loc[self.pairs["p"] < LEVEL, ["first", "second"]]
        apart = set(map(frozenset, clear.to_numpy()))
        return ranking.cliques(names, lambda a, b: frozenset((a, b)) in apart)

    @property
    def _losses(self) -> pd.DataFrame:
        return self.score.signed(self.families)


def _outcomes(gaps: np.ndarray) -> list[int]:
    return [int(each.sum()) for each in (gaps < 0, gaps == 0, gaps > 0)]


def _true_scores(part: xr.Dataset) -> pd.DataFrame:
    """Of the finished datasets that have one for every classifier, by family and table."""
    score, statuses = score_of(part), dataset_statuses(part)
    require_finished(part, statuses)
    warn_of_pending(statuses)
    family = part["family" if "family" in part.coords else "dataset"].values
    table = part["source"].values if "source" in part.coords else family
    values = pd.DataFrame(
        score.signed(losses(part, "true").transpose("dataset", "classifier").values),
        pd.MultiIndex.from_arrays([family, table], names=["family", "table"]),
        pd.Index(labels_of(part, "classifier"), name="classifier"),
    )[statuses == Status.OK]
    lacking = ~np.isfinite(values)
    if (incomplete := lacking.any(axis=1)).any():
        counts = lacking.sum()
        message = (
            f"{incomplete.sum():,} datasets lack a true {score.label}, and are left out. It is "
            f"undefined most often for {', '.join(counts.index[counts == counts.max()])}."
        )
        if incomplete.all():
            raise MetadaskError(f"There is nothing to compare: {message}")
        warn(message)
    return values[~incomplete.to_numpy()]
