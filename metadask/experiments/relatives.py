"""Krijthe (2012), section 4.4 and table 5.1 with 300 tables: is the gain owed to relatives?

The thesis left out one table at a time, but its 300 tables came from five problems.
"""

import math
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from metadask.analysis.selection.evaluation import evaluate
from metadask.analysis.selection.evidence import Evidence
from metadask.analysis.selectors.base import MetaDataset, Selector
from metadask.analysis.selectors.regret import Regret
from metadask.analysis.selectors.winner import META_LDA, Winner
from metadask.classifiers import thesis
from metadask.common.seeds import rng_for
from metadask.experiments.comparison import counted_results, score_table
from metadask.experiments.landscape import landscape_tables
from metadask.experiments.pseudo_real import TABLE_5_1
from metadask.experiments.setting import THESIS_CLASSIFIERS, TWO_CLASS_NOTE, Reproduction, Setting
from metadask.report.plots import curves
from metadask.stats import at_most
from metadask.studies.selection.study import Study
from metadask.tables import Table
from metadask.universes import Parzen

_TABLES, _DRAWS, _MOST_ROWS = 300, 5, 1_000
_TEST_ROWS = 5_000
_FAMILIES = (5, 15, 50, 200)
_COLUMNS = {
    "selection_error_vs_cv": "selection error less cv's",
    "regret_vs_cv": "regret less cv's",
}


class _FewFamilies(Selector):
    """A learner that is given only so many of the training families."""

    def __init__(self, learner: Selector, count: int) -> None:
        self.learner, self.count = learner, count

    def fit(self, experience: MetaDataset) -> Self:
        present = np.unique(experience.families)
        # Other families in each fold, so that the luck of one sample averages out.
        kept = rng_for(experience.seed, *present.tolist()).permutation(present)[: self.count]
        self.learner.fit(experience.take(np.isin(experience.families, kept)))
        return self

    def losses(self, evidence: Evidence) -> np.ndarray:
        return self.learner.losses(evidence)


def relatives(setting: Setting) -> Reproduction:
    """Experiment 4.4 and table 5.1 on 300 tables, with and without relatives in training."""
    real, seed = _real_tables(setting), setting.seed
    made = landscape_tables(math.ceil((setting.n_datasets or _TABLES * _DRAWS) / _DRAWS), seed)
    tables, eight = {}, {}
    for name, source in {"landscape": made, "real": real}.items():
        eight[name] = _results(setting, name, source, THESIS_CLASSIFIERS, _DRAWS, n_train=50)
        caption = f"Eight classifiers on {name} tables ({counted_results(eight[name])})"
        tables[caption] = _by_split(eight[name], seed)
    tables["By the number of training families"] = curve = _by_families(eight["real"], seed)
    tables["Table 5.1 on real tables: selection error"] = _by_size(setting, real)
    notes = [
        TWO_CLASS_NOTE,
        f"Of those, at most {_TABLES} at random, with at most {_MOST_ROWS:,} rows each.",
        "The landscape is five generated problems, each brought to many values of F1 and N1.",
        "An interval resamples what is kept apart, and tables where nothing is.",
        "The thesis kept tables apart. Its selection errors less cv's: lda -0.096, knn -0.108.",
    ]
    figures = [setting.save("relatives", _figure(curve))]
    return Reproduction("Related datasets on both sides of the split", tables, notes, figures)


def _real_tables(setting: Setting) -> dict[str, Table]:
    """About as many and as long as the thesis's."""
    every, tables = list(setting.two_class_tables().values()), {}
    for place in at_most(np.arange(len(every)), _TABLES, setting.seed):
        table = every[place]
        rows = at_most(np.arange(len(table.y)), _MOST_ROWS, setting.seed, table.name)
        X, y = table.X.iloc[rows], table.y.iloc[rows]
        tables[table.name] = replace(table, X=X, y=y, groups=None, group_ranks=None)
    return tables


def _results(
    setting: Setting, name: str, tables: Any, names: Any, draws: int, **sizes: Any
) -> xr.Dataset:
    classifiers = {each: thesis(each) for each in names}
    study = Study(
        Parzen(tables, standardise=True),
        classifiers,
        **sizes,
        n_test=_TEST_ROWS,
        **setting.options(draws),
    )
    return setting.run(f"relatives-{name}", study).compute()


def _by_split(results: xr.Dataset, seed: int) -> pd.DataFrame:
    by_table = results.assign_coords(family=results["source"])
    splits = {
        "nothing": (by_table, "plain"),
        "tables": (by_table, "grouped"),
        "families": (results, "grouped"),
    }
    found = {
        name: evaluate(each, ["cv", "lda", "knn"], split=split, ties="first", seed=seed)
        for name, (each, split) in splits.items()
    }
    columns = {"selection_error": "selection error", **_COLUMNS}
    return pd.concat({k: score_table(v, columns) for k, v in found.items()}, names=["kept apart"])


def _by_families(results: xr.Dataset, seed: int) -> pd.DataFrame:
    available = len(np.unique(results["family"])) * 4 // 5
    counts = sorted({min(count, available) for count in _FAMILIES})
    learners: dict[str, Any] = {"lda": lambda: Winner(META_LDA), "regret": Regret}
    index = pd.MultiIndex.from_product([learners, counts], names=["selector", "families"])
    selectors = {f"{name} {count}": _FewFamilies(learners[name](), count) for name, count in index}
    scores = evaluate(results, selectors, folds=5, seed=seed)
    return score_table(scores, {"regret": "regret", **_COLUMNS}).set_axis(index)


def _figure(curve: pd.DataFrame) -> Any:
    """As the plot of regret by size, with families for rows."""
    ends = curve.filter(like="regret less").set_axis(
        ["regret", "regret_low", "regret_high"], axis=1
    )
    scores = ends.rename_axis(["selector", "n_train"]).to_xarray()
    ax = curves.regret(scores.assign(n_datasets=scores["n_train"]))
    ax.axhline(0, color="grey", linestyle=":")
    ax.set(xlabel="Families to learn from", ylabel="Mean regret less that of CV")
    return ax.figure


def _by_size(setting: Setting, tables: dict[str, Table]) -> pd.DataFrame:
    """The three largest sizes are most of the cost, and get one draw from each table."""
    sizes, rows = list(TABLE_5_1), {}
    for name, some, draws in [("small", sizes[:-3], _DRAWS), ("large", sizes[-3:], 1)]:
        results = _results(setting, name, tables, ["1nn", "fisher"], draws, n_train=some, repeats=1)
        scores = evaluate(
            results, ["cv", "lda", "knn"], features=["cv_error"], ties="first", seed=setting.seed
        )
        for size in some:
            _, cv, lda, knn = TABLE_5_1[size]
            columns = {"selection_error": "ours", "selection_error_vs_cv": "less cv's"}
            table = score_table(scores.sel(n_train=size), columns)
            rows[size] = table.assign(thesis=[cv, lda, knn])
    return pd.concat(rows, names=["n"])
