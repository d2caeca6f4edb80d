"""Krijthe (2012), sections 5.4 and 5.6: choose a classifier early, and judge it on later rows."""

from functools import partial

import pandas as pd
from sklearn.model_selection import TimeSeriesSplit

from metadask.analysis.selection.evaluation import evaluate
from metadask.analysis.selection.procedures import compare_procedures
from metadask.experiments.comparison import counted_with_families, score_table
from metadask.experiments.setting import THESIS_CLASSIFIERS, TWO_CLASS_NOTE, Reproduction, Setting
from metadask.studies.selection.study import Study
from metadask.universes import Drifting

_DRIFTS = (0.0, 0.9)
_EARLY, _LATER, _ROWS = 50, 150, 300
_evaluate = partial(
    evaluate,
    selectors=["cv", "forward", "single_best", "regret"],
    features=["cv_error", "forward"],
    folds=5,
)
_COLUMNS = {"regret": "regret", "regret_vs_cv": "less cv's"}


def drift(setting: Setting) -> Reproduction:
    """Shuffled CV, forward validation and a trained selector, on rows in time order."""
    tables, estimates, kept, refitted = setting.two_class_tables(), {}, {}, {}
    for amount in _DRIFTS:
        study = Study(
            Drifting(tables, drift=amount, n_rows=_ROWS),
            THESIS_CLASSIFIERS,
            n_train=[_EARLY, _LATER],
            repeats=1,
            procedures={"forward": TimeSeriesSplit(5)},
            **setting.options(1),
        )
        results = setting.run(f"drift-{amount}", study).drop_vars("row_loss").compute()
        early = results.sel(n_train=[_EARLY])
        found = compare_procedures(early, ["cv", "forward"], seed=setting.seed)
        estimates[amount] = score_table(found, {"bias": "bias", "optimism": "optimism"})
        scores = _evaluate(early, seed=setting.seed)
        kept[amount] = score_table(scores, _COLUMNS)
        later = _evaluate(results, true_size=_LATER, seed=setting.seed)
        refitted[amount] = pd.concat(
            {size: score_table(later.sel(n_train=size), _COLUMNS) for size in (_EARLY, _LATER)},
            names=["chosen at"],
        )
    shown = {
        f"Estimates from the first {_EARLY} rows, less the error on the later ones": estimates,
        f"Chosen and fitted on the first {_EARLY} rows": kept,
        f"Fitted on the first {_LATER} rows": refitted,
    }
    notes = [
        TWO_CLASS_NOTE,
        f"Each dataset is {_ROWS} rows, ordered by a hidden column; with drift 0, at random.",
        "cv is 10 shuffled folds, and forward is 5 splits that train on the past only. regret sees "
        "both, and learns from other families with the same drift.",
    ]
    return Reproduction(
        f"Choose early, judge later ({counted_with_families(scores)})",
        {caption: pd.concat(parts, names=["drift"]) for caption, parts in shown.items()},
        notes,
    )
