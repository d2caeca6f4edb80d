"""Krijthe (2012), sections 4.2 and 4.3 and the appendix paper: generated universes.

As in the author's scripts, there are ten repeats, and ties go to the first classifier listed.
"""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from metadask import classifiers
from metadask.analysis.selection.evaluation import evaluate
from metadask.analysis.selectors.regret import Regret
from metadask.analysis.selectors.winner import META_LDA, Winner
from metadask.classifiers import thesis
from metadask.experiments.comparison import beside, counted, score_columns
from metadask.experiments.setting import Reproduction, Setting
from metadask.report.plots.meta_space import meta_space
from metadask.studies.selection.study import Study
from metadask.universes.sizes import Between

_N_DATASETS, _MANY_DATASETS = 4_000, 8_000

_FEATURE_SETS = {
    "errors": ["cv_error"],
    "errors + n": ["cv_error", "n_train"],
    "errors + spread": ["cv_error", "cv_spread"],
    "errors + n + spread": ["cv_error", "n_train", "cv_spread"],
}


def _thesis_study(
    setting: Setting, universe: str, pair: list[str], n_datasets: int = _N_DATASETS, **options: Any
) -> Study:
    return Study(
        universe,
        {name: thesis(name) for name in pair},
        n_datasets=setting.generated(n_datasets),
        n_train=Between(20, 100),
        repeats=10,
        seed=setting.seed,
        **options,
    )


def gaussian_banana(setting: Setting) -> Reproduction:
    """Krijthe 4.2 and figure 2: a learned rule beats CV on Gaussians and bananas."""
    study = _thesis_study(
        setting, "gaussian-banana", ["1nn", "nearest_mean"], metric="balanced_error"
    )
    results = setting.run("gaussian-banana", study)
    published = {"cv": 0.16, "linear_svm": 0.06, "lda": None}
    scores = evaluate(results, list(published), features=["cv_error"], ties="first")
    return Reproduction(
        f"Gaussians and bananas, 1-NN or nearest mean ({counted(scores)})",
        {"Selection error": beside(published, scores)},
        figures=[setting.save("figure-2", meta_space(results).figure)],
    )


def _difficult_results(setting: Setting) -> xr.Dataset:
    pair, measures = ["nearest_mean", "fisher"], ["n_train", "n_per_feature"]
    return setting.run("difficult", _thesis_study(setting, "difficult", pair, measures=measures))


def difficult(setting: Setting) -> Reproduction:
    """Krijthe 4.3: the sample size and the spread of CV errors as further meta-features."""
    published: dict[str, float | None] = {"cv": 0.237, "most_common": 0.271}
    selectors: dict[str, object] = {name: name for name in published}
    for name, estimator, figures in (
        ("knn", "knn", (0.238, 0.151, 0.221, 0.127)),
        ("lda", META_LDA, (0.241, 0.159, 0.239, 0.110)),
    ):
        for (label, features), figure in zip(_FEATURE_SETS.items(), figures, strict=True):
            published[f"{name}: {label}"] = figure
            selectors[f"{name}: {label}"] = Winner(estimator, features=features)
    scores = evaluate(_difficult_results(setting), selectors, ties="first")
    regrets = {"cv": 0.016, "lda: errors + n + spread": 0.004}
    return Reproduction(
        f"The difficult universe, nearest mean or Fisher ({counted(scores)})",
        {"Selection error": beside(published, scores), "Regret": beside(regrets, scores, "regret")},
        [
            "The priors are equal, as in the author's scripts; the text describes random ones.",
            "Errors are plain rates. With balanced errors CV's selection error is about 0.01 more.",
        ],
    )


def class_means(X: np.ndarray, y: np.ndarray) -> dict[str, float]:
    """How the two classes' means differ in the first two features."""
    first, second = X[y == y.max(), :2].mean(axis=0) - X[y == y.min(), :2].mean(axis=0)
    return {"gap_1": first, "gap_2": second, "gap_angle": abs(np.arctan2(second, first))}


def best_selector(setting: Setting) -> Reproduction:
    """The thesis's two synthetic studies, with more datasets and more meta-features."""
    cases = {
        "gaussian-banana": (["1nn", "nearest_mean"], "balanced_error", 0.16, 0.06),
        "difficult": (["nearest_mean", "fisher"], "error", 0.237, 0.110),
    }
    general = ["simple", "F1", "F1v", "F3", "N2", "variance"]
    selectors = {
        "cv": "cv",
        "regret: general measures": Regret(features=["cv_error", "cv_spread", *general]),
        "regret: also class means": "regret",
    }
    tables = {}
    for name, (pair, metric, by_cv, best) in cases.items():
        options: dict[str, Any] = {"metric": metric, "measures": [*general, class_means]}
        study = _thesis_study(setting, name, pair, _MANY_DATASETS, **options)
        results = setting.run(f"best-{name}", study)
        scores = evaluate(results, selectors, folds=4, ties="first")
        published = dict.fromkeys(selectors, best) | {"cv": by_cv}
        tables[f"Selection error on {name} ({counted(scores)})"] = beside(published, scores)
    notes = [
        "Beside `regret` stands the thesis's best figure, which came from other selectors.",
        "The class means help only because these universes keep their signal in two features.",
    ]
    return Reproduction("The best selector on the synthetic studies", tables, notes)


def icpr(setting: Setting) -> Reproduction:
    """Krijthe's appendix paper: n/d as a meta-feature, and many similar candidates."""
    published = {"cv": 0.265, "knn: errors": 0.234, "knn: errors + n/d": 0.204}
    selectors = {
        "cv": "cv",
        "knn: errors": Winner("knn", features=["cv_error"]),
        "knn: errors + n/d": Winner("knn", features=["cv_error", "n_per_feature"]),
    }
    scores = evaluate(_difficult_results(setting), selectors, ties="first")
    return Reproduction(
        f"The difficult universe with n/d, and similar candidates ({counted(scores)})",
        {
            "Selection error": beside(published, scores),
            "Regret among k-NN rules on Gaussians and bananas": _similar_candidates(setting),
        },
        ["The paper expects CV to suffer from many similar candidates, and gives no figures."],
    )


def _similar_candidates(setting: Setting) -> pd.DataFrame:
    candidates = {f"{k}-NN": classifiers.get("knn", k=k) for k in range(1, 32, 2)}
    study = Study(
        "gaussian-banana",
        candidates,
        n_datasets=setting.generated(_N_DATASETS) // 2,
        n_train=50,
        seed=setting.seed,
    )
    results = setting.run("similar-candidates", study)
    rows: dict[int, dict[str, Any]] = {}
    for count in (2, 4, 8, 16):
        chosen = list(candidates)[:count]
        scores = evaluate(results, ["cv", "single_best", "lda"], classifiers=chosen).squeeze()
        row = rows[count] = {}
        for name in scores["selector"].values.tolist():
            row |= score_columns(scores.sel(selector=name), {"regret": name})
        row["cv picks wrongly"] = scores["selection_error"].loc["cv"].values
    return pd.DataFrame.from_dict(rows, orient="index", dtype=float).rename_axis("candidates")
