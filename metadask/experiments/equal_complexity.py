"""The notes of Krijthe (2012), 3.3 and 7.2.1: do problems of equal complexity share a winner?"""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from metadask.analysis.selection.evaluation import evaluate
from metadask.analysis.selectors.base import lowest, shared
from metadask.experiments.comparison import mean_columns
from metadask.experiments.setting import THESIS_CLASSIFIERS, Reproduction, Setting
from metadask.studies.selection.study import Study
from metadask.universes import (
    AtComplexity,
    Banana,
    Circular,
    Difficult,
    Highleyman,
    Lithuanian,
    Mixture,
)

_ROWS = 100
# All have two features and two equal classes, so that the measures of size and balance agree too.
_SHAPES = Mixture(
    [Difficult(n_features=2), Circular(), Highleyman(), Banana(noise=0.5), Lithuanian(noise=0.5)]
)
_POINTS = {"simple": {"F1": 1.5, "N1": 0.2}, "complex": {"F1": 0.5, "N1": 0.35}}
_CHECKED = ["F1", "N1", "N3", "F1v"]


def equal_complexity(setting: Setting) -> Reproduction:
    """Five shapes of problem at the same values of F1 and N1, and who wins on each."""
    shapes, rules = {}, {}
    for point, targets in _POINTS.items():
        study = Study(
            AtComplexity(_SHAPES, targets, n_rows=_ROWS),
            THESIS_CLASSIFIERS,
            n_datasets=setting.generated(200),
            n_train=_ROWS,
            n_test=5_000,
            repeats=1,
            measures=_CHECKED,
            seed=setting.seed,
        )
        results = setting.run(f"equal-complexity-{point}", study).compute()
        name = ", ".join(f"{measure} {value}" for measure, value in targets.items())
        shapes[name], rules[name] = _shapes(results), _rules(results, setting.seed)
    return Reproduction(
        f"Equal complexity, on {_ROWS} rows ({results.sizes['dataset']:,} problems at each point)",
        {
            "The shapes' mean measures and winners": pd.concat(shapes, names=["requested"]),
            "Regret of picking the classifier that is": pd.concat(rules, names=["requested"]),
        },
        ["Every problem is a family of its own, so the intervals hold for these five shapes."],
    )


def _shapes(results: xr.Dataset) -> pd.DataFrame:
    results = results.squeeze("n_train")
    shape = results["source"].to_series().rename("shape")
    errors = results["true_error"].to_series().unstack().dropna()
    wins = pd.DataFrame(shared(lowest(errors.to_numpy())), errors.index, errors.columns)
    wins = wins.groupby(shape).mean()
    measures = results["meta_feature"].to_series().unstack().groupby(shape).mean()[_CHECKED]
    return measures.rename_axis(columns=None).assign(
        reached=shape.index.to_series().isin(errors.index).groupby(shape).mean(),
        winner=wins.idxmax(axis=1),
        wins=wins.max(axis=1),
    )


def _rules(results: xr.Dataset, seed: int) -> pd.DataFrame:
    """Each rule learns from other problems than those that it is scored on."""

    def regrets(part: xr.Dataset, selector: str) -> xr.DataArray:
        scores = evaluate(part, [selector], detail=True, seed=seed)
        return scores["dataset_regret"].squeeze(["selector", "n_train"], drop=True)

    reached = results.dropna("dataset", subset=["true_error"])
    parts = [part for _, part in reached.groupby("source") if part.sizes["dataset"] > 1]
    reached = xr.concat(parts, "dataset", data_vars="all")
    rules: dict[str, Any] = {
        "best at that complexity": regrets(reached, "single_best"),
        "best for that shape there": np.concatenate([regrets(p, "single_best") for p in parts]),
        "best by 10-fold CV": regrets(reached, "cv"),
    }
    values = np.column_stack(list(rules.values()))
    columns = mean_columns("regret", values, reached, seed)
    columns |= mean_columns("less the first", values - values[:, :1], reached, seed)
    return pd.DataFrame(columns, pd.Index(rules, name="rule"))
