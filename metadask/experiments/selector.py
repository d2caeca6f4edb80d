"""The shipped selector's design, retrained without each family and evaluated on that family."""

import warnings
from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold
from sklearn.pipeline import Pipeline

from metadask.experiments.setting import Reproduction, Setting
from metadask.pretrained.selector.candidates import PANEL, default_candidates
from metadask.pretrained.training.cache import training_data
from metadask.pretrained.training.families import is_set_aside_for_selector
from metadask.pretrained.training.selector.evaluation import (
    gain_over,
    outcomes,
    shuffled,
    unseen_outputs,
    without,
)
from metadask.pretrained.training.selector.fitting import fit_network
from metadask.pretrained.training.selector.tasks import (
    N_ROUNDS,
    SelectorBlock,
    SelectorTrainingData,
)
from metadask.pretrained.training.tasks import DERIVED, REAL, VARIED
from metadask.tables import Preprocessor, Table, load_tables

_MEMBERS = 3
_FIXED = ("blend", "random_forest", "logistic")
_GRID_ROWS, _GRID_ROUNDS = 50, 2


def selector(setting: Setting) -> Reproduction:
    """MetaSelector against CV on unseen families. --n-datasets counts rounds of tasks."""
    tables = load_tables(setting.source())
    rounds = setting.n_datasets or (N_ROUNDS if setting.tables else 1)
    folder = setting.out / "selector-lessons"
    data = training_data(SelectorBlock, tables, rounds, folder, setting.client)
    real = data.take(data.tasks["kind"] == REAL)
    outputs = unseen_outputs(data, partial(fit_network, n_members=_MEMBERS, seed=setting.seed))
    fixed = pd.DataFrame(real.true_error[:, : len(PANEL)], columns=PANEL)
    every = outcomes(real, outputs).join(fixed)
    plain = (every["metric"] == "error").to_numpy()
    found, extra = every[plain], outcomes(real, outputs, slice(len(PANEL), None))[plain]
    return Reproduction(
        "The selector on families that it did not learn from",
        {
            "Against CV": _against_cv(found, every[~plain], extra),
            "Against fixed choices": _rows({name: gain_over(found, name) for name in PANEL}),
            "True error of the pick": _errors(found, tables),
            "The pick's estimates": _estimates(found),
            "Ablation, one network each": _ablation(data, real, setting.seed),
        },
        [f"{len(data.tasks):,} tasks in all. 'saved' is the share of the rival's regret."],
    )


def _rows(rows: dict[str, pd.Series]) -> pd.DataFrame:
    return pd.DataFrame(rows).T.infer_objects().rename_axis("")


def _against_cv(found: pd.DataFrame, balanced: pd.DataFrame, extra: pd.DataFrame) -> pd.DataFrame:
    aside = found["family"].map(is_set_aside_for_selector)
    parts = {
        "all": found,
        "families set aside": found[aside],
        "families used for design": found[~aside],
        **{f"{n_rows} rows": part for n_rows, part in found.groupby("n_train")},
        "two classes": found[found["n_classes"] == 2],
        "more classes": found[found["n_classes"] > 2],
        "balanced error": balanced,
        "three other classifiers": extra,
    }
    return _rows({name: gain_over(part, "cv") for name, part in parts.items() if len(part)})


def _errors(found: pd.DataFrame, tables: Sequence[Table]) -> pd.DataFrame:
    columns = ["selector", "cv", *_FIXED, "best"]
    rows = {f"{n_rows} rows": part[columns].mean() for n_rows, part in found.groupby("n_train")}
    firsts = found[found["round"] < _GRID_ROUNDS].drop_duplicates(["source", "round"])
    firsts = firsts[firsts["n_train"] == _GRID_ROWS]
    by_name = {table.name: table for table in tables}
    searched = [
        task[_grid_pick(SelectorBlock(REAL, by_name[task["source"]], task["round"]))]
        for _, task in firsts.iterrows()
    ]
    paired = firsts[columns].assign(GridSearchCV=searched)
    return _rows(rows | {f"{len(firsts)} draws of {_GRID_ROWS} rows": paired.mean()})


def _grid_pick(block: SelectorBlock) -> str:
    """What a search with scikit-learn's default of five folds picks on the block's first task."""
    train = next(block.draws())[0].train
    candidates = list(default_candidates("error").values())
    pipeline = Pipeline([("preprocess", Preprocessor()), ("classifier", candidates[0])])
    folds = StratifiedKFold() if np.bincount(train.codes).max() >= 5 else KFold()
    search = GridSearchCV(pipeline, {"classifier": candidates}, cv=folds, refit=False)
    with warnings.catch_warnings(action="ignore"):
        return PANEL[search.fit(train.raw, train.codes).best_index_]


def _estimates(found: pd.DataFrame) -> pd.DataFrame:
    columns = {
        "covered": found["covered"],
        "width": found["width"],
        "bias": found["bias"],
        "bias of lowest CV error": found["cv_bias"],
        "expected regret": found["expected_regret"],
        "regret": found["selector"] - found["best"],
        "said to beat CV": found["chance"],
        "did": found["won"],
    }
    return pd.DataFrame(columns).groupby(found["n_train"]).mean()


def _ablation(data: SelectorTrainingData, real: SelectorTrainingData, seed: int) -> pd.DataFrame:
    variants = {
        "everything": lambda: data,
        "no derived tasks": lambda: data.take(data.tasks["kind"] != DERIVED),
        "no synthetic tasks": lambda: data.take(data.tasks["kind"] != VARIED),
        "no traits of the table": lambda: without(data, "context"),
        "no probes or committees": lambda: without(data, "probes"),
        "no likeness to the panel": lambda: without(data, "likeness"),
        "control: all but CV error shuffled": lambda: shuffled(data),
    }
    rows = {}
    for name, variant in variants.items():
        outputs = unseen_outputs(variant(), partial(fit_network, n_members=1, seed=seed))
        found = outcomes(real, outputs)
        rows[name] = gain_over(found[found["metric"] == "error"], "cv").iloc[3:]
    return _rows(rows)
