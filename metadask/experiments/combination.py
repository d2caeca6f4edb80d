"""The notes of Krijthe (2012), chapter 4: bagging, and the space that a forest's trees span."""

import numpy as np
import pandas as pd
import xarray as xr

from metadask import classifiers
from metadask.analysis.comparisons import compare_combiners, compare_complexity
from metadask.ensemble.bagging.combiners import FIXED
from metadask.ensemble.bagging.outputs import EnsembleOutputs
from metadask.experiments.comparison import counted_results, mean_columns
from metadask.experiments.setting import THESIS_LIMITS, THESIS_NOTES, Reproduction, Setting
from metadask.report.plots.changes import combiner_change, complexity_change
from metadask.studies.bagging import DEFAULT_COMBINERS, BaggingStudy
from metadask.studies.transform.study import TransformStudy
from metadask.tables import Table, load_tables

_BASES = ("nearest_mean", "fisher", "qda", "naive_bayes", "logistic", "1nn", "stump", "tree")
_TREES = (2, 10, 25, 50, 100)
_LAYERS = 4
_CONFIDENCES = "100 trees, confidences"

# Each measure's mean before and after, and on how many of 300 datasets it rose: on the training
# rows (table 4.1) and on a held-out half (table 4.2).
_PUBLISHED = {
    "F1": ((1.1704, 28.9736, 300), (1.2678, 3.4256, 203)),
    "F1v": ((2.5567, 942.3629, 293), (3.0237, 222.046, 295)),
    "F2": ((0.07337, 0.81, 243), (0.040751, 0.69, 207)),
    "F3": ((0.33591, 0.13287, 38), (0.40373, 0.048657, 4)),
    "F4": ((0.61272, 0.18711, 30), (0.7605, 0.20384, 13)),
    "L1": ((0.48402, 0.48986, 176), (0.49652, 0.39552, 127)),
    "L2": ((0.21865, 0, 0), (0.23556, 0.075939, 0)),
    "L3": ((0.42531, 0, 0), (0.45136, 0.17322, 0)),
    "N1": ((0.33895, 0.0056746, 0), (0.36472, 0.24655, 35)),
    "N2": ((0.70484, 0.24747, 0), (0.77025, 0.74542, 109)),
    "N3": ((0.21804, 7.4571e-06, 0), (0.24633, 0.15438, 32)),
    "N4": ((0.17789, 0, 0), (0.15436, 0.03807, 21)),
    "T1": ((0.99703, 0.81116, 26), (0.99575, 0.99116, 56)),
    "T2": ((28.7778, 3.8985, 0), (14.3472, 1.944, 0)),
}
_NOTES = [*THESIS_NOTES, "Verdicts are from two-sided sign tests over families, at 5% each."]
_WHERE_DEFINED = "A mean is over the datasets on which the measure is defined before and after."


def _tables(setting: Setting) -> dict[str, Table]:
    return {table.name: table for table in load_tables(setting.source(), **THESIS_LIMITS)}


def bagging(setting: Setting) -> Reproduction:
    """Krijthe's notes, 4.2: 50 bootstraps under fixed and trained combiners."""
    study = BaggingStudy(_tables(setting), _BASES, **setting.options(1))
    results = setting.run("bagging", study)
    found = compare_combiners(results, seed=setting.seed).droplevel("n_train")
    outcomes = _outcomes(results, setting.seed)
    return Reproduction(
        f"Bagging, 50 bootstraps and a 70/30 split ({counted_results(results)})",
        {
            "Mean change in test error, in percentage points": _grid(100 * found["change"]),
            "Verdicts": _grid(found["verdict"]),
            "Ensembles that are worse or better than their base classifier": outcomes,
        },
        [
            *_NOTES,
            "The thesis: no degradation with naive Bayes as the base classifier or with the "
            "product rule, and trained combiners fail less often than fixed ones.",
        ],
        [setting.save("bagging", combiner_change(found).figure)],
    )


def _grid(values: pd.Series) -> pd.DataFrame:
    """The first level of the index as columns, with both levels in their own order."""
    columns, rows = (values.index.unique(level) for level in range(2))
    return values.unstack(0).reindex(index=rows, columns=columns).rename_axis(columns=None)


def _outcomes(results: xr.Dataset, seed: int) -> pd.DataFrame:
    errors = pd.DataFrame(results["true_error"].squeeze("n_train").to_pandas()).dropna()
    complete = results.sel(dataset=errors.index)

    def shares(bases: tuple[str, ...], combiners: list[str]) -> np.ndarray:
        pairs = [(base, f"{base} + {combiner}") for base in bases for combiner in combiners]
        changes = np.array([errors[bagged] - errors[base] for base, bagged in pairs])
        return np.column_stack([each.mean(axis=0) for each in (changes > 0, changes < 0, changes)])

    trained = [name for name in DEFAULT_COMBINERS if name not in FIXED]
    moderate = [name for name in FIXED if name not in ("min", "max")]
    rows = {name: shares(_BASES, [name]) for name in DEFAULT_COMBINERS}
    rows["any, on naive_bayes"] = shares(("naive_bayes",), list(DEFAULT_COMBINERS))
    rows["fixed"], rows["trained"] = shares(_BASES, list(FIXED)), shares(_BASES, trained)
    rows["trained minus fixed"] = rows["trained"] - rows["fixed"]
    rows["the same without min and max"] = rows["trained"] - shares(_BASES, moderate)
    values = np.stack(list(rows.values()), axis=1)
    columns: dict[str, np.ndarray] = {}
    for place, name in enumerate(("share worse", "share better", "change in error")):
        columns |= mean_columns(name, values[..., place], complete, seed)
    return pd.DataFrame(columns, pd.Index(rows, name="combiner"))


def _forest(n_trees: int, output: str, seed: int) -> EnsembleOutputs:
    forest = classifiers.get("random_forest", n_estimators=n_trees, random_state=seed)
    return EnsembleOutputs(forest, output=output)


def forest_complexity(setting: Setting) -> Reproduction:
    """Krijthe tables 4.1 and 4.2: complexity before and after a forest of 2 to 100 trees."""
    forests = {f"{count} trees": _forest(count, "labels", setting.seed) for count in _TREES}
    forests[_CONFIDENCES] = _forest(100, "confidences", setting.seed)
    study = TransformStudy(_tables(setting), forests, **setting.options(1))
    results = setting.run("forest-complexity", study)
    found = compare_complexity(results).droplevel(["n_train", "layers"])
    labels = found.xs("100 trees")
    by_size = found.drop(_CONFIDENCES, level="transform").xs("held_out", level="rows")
    return Reproduction(
        f"Complexity before and after a forest ({counted_results(results)})",
        {
            "Table 4.1: labels of 100 trees on their training rows": _beside("training", labels),
            "Table 4.2: the same on a held-out half": _beside("held_out", labels),
            "Verdicts for labels": _grid(labels["verdict"]),
            "Verdicts for confidences": _grid(found.xs(_CONFIDENCES)["verdict"]),
            "Figure 4.1: mean change on a held-out half": _grid(by_size["change"]),
        },
        [*_NOTES, _WHERE_DEFINED],
        [setting.save("forest-complexity", complexity_change(found, "100 trees").figure)],
    )


def _beside(rows: str, found: pd.DataFrame) -> pd.DataFrame:
    published = [both[rows == "held_out"] for both in _PUBLISHED.values()]
    thesis = pd.DataFrame(published, list(_PUBLISHED), ["before", "after", "rose"])
    thesis["rose"] /= 300
    ours = found.xs(rows).eval("rose = n_up / n_datasets")
    shown = ours[["before", "after", "rose", "n_datasets", "if_simpler", "verdict"]]
    return thesis.add_prefix("thesis ").join(shown).rename_axis("measure")


def layering(setting: Setting) -> Reproduction:
    """Krijthe's notes, 4.3.3: forests on the outputs of forests."""
    halves = {"training": "the training rows", "held_out": "a held-out half"}
    study = TransformStudy(
        _tables(setting), "forest_labels", layers=_LAYERS, rows=list(halves), **setting.options(1)
    )
    results = setting.run("layering", study)
    steps = compare_complexity(results, against="previous_layer")
    steps = steps.droplevel(["n_train", "transform"]).rename("layer {}".format, level="layers")
    tables = {}
    for rows, words in halves.items():
        part = steps.xs(rows, level="rows")
        original = part.xs("layer 1")["before"].to_frame("original")
        tables[f"Means on {words}"] = original.join(_grid(part["after"]))
        tables[f"Each layer against the one below, on {words}"] = _grid(part["verdict"])
    claim = "The thesis: further layers look simpler on the training rows only."
    title = f"Layers of 100 trees' labels ({counted_results(results)})"
    return Reproduction(title, tables, [*_NOTES, _WHERE_DEFINED, claim])
