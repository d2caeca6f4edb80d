"""Krijthe (2012), sections 2.2 and 5.1: which estimate of the error should select?"""

import pandas as pd
import xarray as xr
from sklearn.model_selection import ShuffleSplit

from metadask.analysis.selection.evaluation import evaluate
from metadask.analysis.selection.procedures import compare_procedures
from metadask.crossval.procedures import Bootstrap
from metadask.experiments.comparison import counted_with_families, score_table
from metadask.experiments.setting import THESIS_CLASSIFIERS, TWO_CLASS_NOTE, Reproduction, Setting
from metadask.studies.selection.study import Study
from metadask.universes import Subsample
from metadask.universes.sizes import Between

MEASURES = ["simple", "complexity"]

_BANDS = ((20, 39), (40, 69), (70, 100))
_DRAWS_PER_TABLE = 1
_RESAMPLES = 50
_PROCEDURES = {
    "resubstitution": "resubstitution",
    "holdout": ShuffleSplit(1, test_size=0.3),
    "2cv": 2,
    "5cv": 5,
    "10cv": 10,
    "loo": "loo",
    **{rule: Bootstrap(rule, _RESAMPLES) for rule in ("out_of_bag", "632", "632+")},
}


def estimated_results(setting: Setting) -> xr.Dataset:
    """Every estimate, measure and time on small draws from the tables. Three studies share them."""
    study = Study(
        Subsample(setting.two_class_tables(), min_per_class=2, max_test=2_000),
        THESIS_CLASSIFIERS,
        n_train=Between(20, 100),
        procedures=_PROCEDURES,
        measures=MEASURES,
        timing=True,
        **setting.options(_DRAWS_PER_TABLE),
    )
    # The rows' losses serve only the correction for optimism, which none of the three shows.
    return setting.run("estimators", study).drop_vars("row_loss").compute()


def estimators(setting: Setting) -> Reproduction:
    """Bias, spread, regret and cost of every way to estimate the error, by sample size."""
    results, tables = estimated_results(setting), {}
    sizes = results["n_rows"].squeeze("n_train").values
    for low, high in ((20, 100), *_BANDS):
        if (inside := (low <= sizes) & (sizes <= high)).any():
            table, counted = _compared(results.isel(dataset=inside), setting.seed)
            tables[f"{low} to {high} training rows ({counted})"] = table
    notes = [
        TWO_CLASS_NOTE,
        f"cv is 5 x 10 folds, the holdout 30% of the rows, and a bootstrap {_RESAMPLES} resamples.",
        "Bias, sd and rmse are of the estimate less the truth. Time is in units of cv.",
    ]
    return Reproduction("Which estimate of the error should select?", tables, notes)


def _compared(results: xr.Dataset, seed: int) -> tuple[pd.DataFrame, str]:
    names = [*_PROCEDURES, "cv"]
    found = compare_procedures(results, names, seed=seed).squeeze("n_train")
    picks = evaluate(results, [*names, "one_se"], seed=seed)
    table = score_table(found, {"bias": "bias"}).assign(sd=found["sd"], rmse=found["rmse"])
    regrets = score_table(picks, {"regret": "regret", "regret_vs_cv": "less cv's"})
    table = table.reindex(regrets.index).join(regrets)
    table["time"] = (found["seconds"] / found["seconds"].sel(procedure="cv")).to_series()
    return table, counted_with_families(picks)
