"""Krijthe (2012), section 5.5: the meta-problem is a classification problem like the others."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from sklearn.model_selection import GroupKFold

from metadask.analysis.selection.evaluation import evaluate
from metadask.analysis.selection.meta_table import meta_table
from metadask.analysis.selectors.winner import Winner
from metadask.common.errors import MetadaskWarning
from metadask.common.seeds import rng_for
from metadask.experiments.comparison import counted_with_families, mean_columns, score_table
from metadask.experiments.estimators import estimated_results
from metadask.experiments.setting import THESIS_CLASSIFIERS, TWO_CLASS_NOTE, Reproduction, Setting
from metadask.measures import MEASURES, measure
from metadask.studies.selection.study import Study
from metadask.universes import Splits

_FEATURES = ["cv_error", "simple"]
_MEASURES = ["F1", "F3", "N1", "N2", "N3"]
_FOLDS, _SAMPLES = 5, 50


def meta_problem(setting: Setting) -> Reproduction:
    """A study's results as a table: how complex it is, and which classifier should learn it."""
    results = estimated_results(setting)
    X, y, families = meta_table(results, features=_FEATURES, seed=setting.seed)
    learners: dict[str, Any] = {"cv": "cv", "most_common": "most_common"}
    learners |= {name: Winner(name) for name in THESIS_CLASSIFIERS}
    scores = evaluate(results, learners, features=_FEATURES, folds=_FOLDS, seed=setting.seed)
    columns = {"selection_error": "selection error", "selection_error_vs_cv": "less cv's"}
    table = score_table(scores, columns | {"regret_vs_cv": "regret less cv's"})

    study = Study(
        Splits({"meta-problem": (X, y, families)}, GroupKFold(_FOLDS)),
        THESIS_CLASSIFIERS,
        folds=_FOLDS,
        repeats=1,
        seed=setting.seed,
    )
    # Other datasets make another table, which the store of the first would refuse.
    on_itself = setting.run(f"meta-problem-{pd.util.hash_pandas_object(X).sum():x}", study)
    picks = evaluate(on_itself, ["cv"], seed=setting.seed)["pick_share"]
    table["picked"] = picks.squeeze(drop=True).to_series()
    notes = [
        TWO_CLASS_NOTE,
        "A row holds a dataset's CV errors and simple measures, and its class is the true winner.",
        "The meta-problem is measured as the tables were: on 20 to 100 rows of its two largest "
        "classes.",
        f"picked is the share of {_FOLDS} splits by family in which a Study of the meta-problem "
        "chooses that classifier by CV.",
    ]
    return Reproduction(
        f"The meta-problem as a dataset ({counted_with_families(scores)})",
        {
            "Its complexity among the datasets": _complexity(X, y, results, setting.seed),
            "Classifiers of the meta-problem, on unseen families": table,
        },
        notes,
    )


def _complexity(X: pd.DataFrame, y: pd.Series, results: xr.Dataset, seed: int) -> pd.DataFrame:
    rng, largest = rng_for(seed, "meta-problem"), y[y.isin(y.value_counts().index[:2])]
    samples: list[Any] = []
    for size in rng.integers(20, 101, _SAMPLES):
        rows = largest.sample(min(size, len(largest)), random_state=rng)
        with warnings.catch_warnings(action="ignore", category=MetadaskWarning):
            samples.append(measure(X.loc[rows.index], rows, _MEASURES))
    own = pd.DataFrame(samples).mean()
    others = results["meta_feature"].sel(feature=_MEASURES).squeeze("n_train").values
    directions = np.array([int(MEASURES[name].direction) for name in _MEASURES])
    simpler = np.where(np.isnan(others), np.nan, (others - own.to_numpy()) * directions > 0)
    columns = {"meta-problem": own, "median dataset": np.nanmedian(others, axis=0)}
    columns |= mean_columns("share simpler", simpler, results, seed)
    return pd.DataFrame(columns).rename_axis("measure")
