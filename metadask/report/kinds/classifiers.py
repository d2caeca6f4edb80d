"""`compare_classifiers`, and what it returns in words and tables."""

from collections.abc import Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from metadask.analysis.ranking import ROPE, ClassifierRanking
from metadask.common.files import drafts
from metadask.engine import beside_studies
from metadask.report.export.latex import latex_table
from metadask.report.plots.ranks import critical_difference
from metadask.report.summary import Summary, listed
from metadask.report.text import number, p_clause, p_value

_PAGE_LETTERS = 80  # What fits across a page of LaTeX's article class.
_NAME_LETTERS = 12  # The longest names of which two fit beside a pair's figures.


class ClassifierComparison(ClassifierRanking):
    """What `compare_classifiers` found. It shows itself as tables, in a notebook too.

    Attributes
    ----------
    table : DataFrame of tables by classifiers
        The mean true score over each table's datasets.
    families : DataFrame
        The same by family, which is what the tests see.
    ranks : Series
        Mean ranks, from the best, which is 1.
    friedman
        The `statistic` and `p` of Friedman's test.
    critical_difference : float
        The difference of mean ranks that Nemenyi's test needs at 5%.
    pairs : DataFrame
        For each `first` and `second`: the mean `difference`; the first's `wins`, `ties` and
        `losses`; and Wilcoxon's `statistic`, `p_unadjusted` and, with Holm's correction, `p`.
    bayesian : DataFrame
        For the same pairs, the chances `first_better`, `equivalent` and `second_better`.
    """

    def to_latex(self, path: str | PathLike[str] | None = None, *, digits: int = 3) -> str:
        """The results, with each row's best in bold, and the pairs. They need ``booktabs``.

        With a `path`, the text is also written there.
        """
        losses = self.score.signed(self.table).round(12)
        bold = losses.eq(losses.min(axis=1), axis=0).to_numpy()
        caption = " ".join([f"{self._scores_caption}; the best is bold.", *self._ranks_notes])
        scores, pairs = self._scores(digits), self._pairs(digits)
        if max(len(str(name)) for name in self.table) > _NAME_LETTERS:
            numbers = {name: f"({place})" for place, name in enumerate(self.table, 1)}
            scores.columns = pd.Index([f"({place}) {name}" for place, name in enumerate(scores, 1)])
            pairs = pairs.rename(index=numbers)
        text = "\n".join(
            [
                latex_table(caption, scores, bold=bold, footer=True, width=_PAGE_LETTERS),
                r"{\setlength{\tabcolsep}{3pt}",
                latex_table(f"Pairs of classifiers. {self._pairs_note}", pairs) + "}\n",
            ]
        )
        if path is not None:
            with drafts() as draft:
                draft(Path(path).expanduser()).write_text(text, encoding="utf-8")
        return text

    def summary(self) -> Summary:
        best = self.ranks.index[self.ranks == self.ranks.iloc[0]]
        clear = int((self.pairs["p"] < 0.05).sum())
        test = "Wilcoxon's test with Holm's correction"
        caption = f"Mean ranks. A bar joins classifiers that {test} does not tell apart."
        return Summary(
            f"{len(self.ranks)} classifiers on {len(self.families):,} families",
            [
                f"The best mean rank is that of {listed(f'“{name}”' for name in best)}.",
                f"{test} tells {clear} of {len(self.pairs)} pairs apart at 5%.",
            ],
            {self._scores_caption: self._scores(3), "Pairs of classifiers": self._pairs(3)},
            {caption: partial(critical_difference, self)},
            [*self._ranks_notes, self._pairs_note],
        )

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()

    def _scores(self, digits: int) -> pd.DataFrame:
        ranks = self.ranks.map(partial(number, digits=2)).to_frame("Mean rank").T
        table = pd.concat([self.table.map(partial(number, digits=digits)), ranks])
        daggers = {name: f"{name} †" for name in self.failures.index}
        return table.rename(columns=daggers).rename_axis("table")

    def _pairs(self, digits: int) -> pd.DataFrame:
        pairs = self.pairs.merge(self.bayesian).set_index(["first", "second"])
        columns = {
            "difference": pairs["difference"].map(partial(number, digits=digits, signed=True)),
            "W/T/L": pairs[["wins", "ties", "losses"]].astype(str).agg("/".join, axis=1),
            "p": pairs["p"].map(p_value),
        }
        chances = pairs[["first_better", "equivalent", "second_better"]]
        chances = chances.set_axis(["better", "equivalent", "worse"], axis=1)
        return pd.DataFrame(columns).join(chances.map(partial(number, digits=2)))

    @property
    def _scores_caption(self) -> str:
        return f"Mean true {self.score.label}"

    @property
    def _ranks_notes(self) -> list[str]:
        test = f"chi-squared = {self.friedman['statistic']:.2f}, {p_clause(self.friedman['p'])}"
        ranks = f"Ranks are over {len(self.families):,} families (Friedman's {test})."
        failed = "† failed on some datasets, where it counts as the majority-class rule."
        return [ranks, *[failed] * bool(len(self.failures))]

    @property
    def _pairs_note(self) -> str:
        return (
            "W/T/L counts the families that the first wins, ties and loses, and p is Wilcoxon's "
            "with Holm's correction. The last columns are the Bayesian signed-rank test's chances "
            f"for the first, where differences within {self.rope:g} count as equivalent."
        )


@beside_studies()
def compare_classifiers(
    results: Any,
    *,
    score: str | None = None,
    classifiers: Sequence[str] | None = None,
    n_train: int | None = None,
    rope: float = ROPE,
    seed: int = 0,
) -> ClassifierComparison:
    """Which classifiers are truly better. Each family counts once, however many draws it has.

    Parameters
    ----------
    results : the results of a `Study` or a `BaggingStudy`, or the path of its store
    score : a stored scorer, optional
        Instead of the error.
    classifiers : names, optional
    n_train : int, optional
        By default the smallest size.
    rope : float
        The largest difference, in the score's units, that the Bayesian test calls equivalent.
    seed : int

    Returns
    -------
    ClassifierComparison
        With `table`, `families`, `ranks`, `friedman`, `pairs`, `bayesian` and `to_latex`.
        `plots.critical_difference` draws it.

    Notes
    -----
    Friedman's and Wilcoxon's tests are SciPy's, with its defaults. The Bayesian signed-rank test is
    that of Benavoli et al. (2017), and our tests hold it to values from ``baycomp``. Of more than
    20,000 families, a random sample is tested. LaTeX tables number the classifiers if a name has
    more than 12 characters.

    Examples
    --------
    >>> found = md.compare_classifiers(results, n_train=50)
    >>> found.ranks.round(2).to_dict()
    {'1nn': 1.37, 'nearest_mean': 1.63}
    >>> latex = found.to_latex("tables.tex")
    """
    return ClassifierComparison.of(
        results, score=score, classifiers=classifiers, n_train=n_train, rope=rope, seed=seed
    )
