"""Krijthe (2012), section 4.4 and table 5.1: densities fitted to real tables.

Columns are standardised first, because one spherical kernel cannot serve different units.
"""

from functools import partial

import pandas as pd
import xarray as xr

from metadask.analysis.selection.evaluation import evaluate
from metadask.analysis.selectors.winner import META_LDA, Winner
from metadask.classifiers import thesis
from metadask.experiments.comparison import beside, counted
from metadask.experiments.setting import THESIS_LIMITS, THESIS_NOTES, Reproduction, Setting
from metadask.report.plots.meta_space import meta_space
from metadask.studies.selection.study import Study
from metadask.universes import Parzen

_DRAWS_PER_TABLE = 5
_leave_one_family_out = partial(evaluate, folds=10_000, ties="first")

_BEST_OF_1500 = {
    "nearest_mean": 236,
    "knn": 118,
    "fisher": 243,
    "qda": 32,
    "parzen": 286,
    "stump": 221,
    "linear_svm": 164,
    "rbf_svm": 200,
}
_SELECTORS = {
    "most_common": ("most_common", 0.809),
    "cv": ("cv", 0.695),
    "lda": (Winner(META_LDA, features=["cv_error"]), 0.618),
    "knn": (Winner("knn", features=["cv_error"]), 0.605),
    "lda + spread": ("lda", 0.599),
    "knn + spread": ("knn", 0.587),
}
_TABLE_5_1_SELECTORS = ("most_common", "cv", "lda", "knn")
TABLE_5_1 = {
    10: (0.292, 0.342, 0.301, 0.341),
    20: (0.197, 0.326, 0.197, 0.199),
    40: (0.471, 0.418, 0.396, 0.336),
    60: (0.389, 0.393, 0.285, 0.263),
    80: (0.339, 0.354, 0.226, 0.213),
    100: (0.345, 0.301, 0.234, 0.215),
    200: (0.405, 0.228, 0.254, 0.228),
    500: (0.451, 0.142, 0.153, 0.153),
    1000: (0.352, 0.111, 0.144, 0.120),
    2000: (0.267, 0.094, 0.243, 0.115),
}


def _results(setting: Setting, name: str, names: list[str], sizes: list[int]) -> xr.Dataset:
    study = Study(
        Parzen(setting.source(), standardise=True, **THESIS_LIMITS),
        {classifier: thesis(classifier) for classifier in names},
        n_train=sizes,
        **setting.options(_DRAWS_PER_TABLE),
    )
    return setting.run(name, study)


def pseudo_real(setting: Setting) -> Reproduction:
    """Krijthe 4.4, table 1 and figure 3: eight classifiers on densities fitted to tables."""
    results = _results(setting, "pseudo-real", list(_BEST_OF_1500), [50])
    selectors = {name: selector for name, (selector, _) in _SELECTORS.items()}
    published = {name: figure for name, (_, figure) in _SELECTORS.items()}
    grouped = _leave_one_family_out(results, selectors)
    plain = evaluate(results, selectors, split="plain", ties="first")
    pair = ["fisher", "parzen"]
    two = _leave_one_family_out(results, ["lda"], classifiers=pair, features=["cv_error"])
    shares = (pd.Series(_BEST_OF_1500) / 1500).rename_axis("classifier").to_frame("thesis")
    shares["ours"] = grouped["best_share"].squeeze("n_train").to_series()
    return Reproduction(
        f"Pseudo-real data, eight classifiers at n = 50 ({counted(grouped)})",
        {
            "Share of datasets on which each is best": shares,
            "Selection error, leaving one family out": beside(published, grouped),
            "Selection error, ungrouped": beside(dict.fromkeys(published), plain),
            "Regret, leaving one family out": beside(dict.fromkeys(published), grouped, "regret"),
            "Regret, ungrouped": beside({"cv": 0.018, "knn + spread": 0.014}, plain, "regret"),
            "Fisher or Parzen: selection error minus that of CV": beside(
                {"lda": -0.015}, two, "selection_error_vs_cv"
            ),
        },
        THESIS_NOTES,
        [setting.save("figure-3", meta_space(results, pair, selector="lda").figure)],
    )


def sample_size(setting: Setting) -> Reproduction:
    """Krijthe table 5.1: 1-NN or Fisher, from 10 to 2,000 training rows."""
    results = _results(setting, "sample-size", ["1nn", "fisher"], list(TABLE_5_1))
    scores = _leave_one_family_out(results, _TABLE_5_1_SELECTORS, features=["cv_error"])
    by_size = {
        size: beside(dict(zip(_TABLE_5_1_SELECTORS, row, strict=True)), scores.sel(n_train=[size]))
        for size, row in TABLE_5_1.items()
    }
    return Reproduction(
        f"Sample size, 1-NN or Fisher ({counted(scores)} at each size)",
        {"Selection error, leaving one family out": pd.concat(by_size, names=["n"])},
        THESIS_NOTES,
    )
