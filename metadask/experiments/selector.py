"""The shipped weights' design, retrained without each family and evaluated on that family."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from metadask.common.errors import MetadaskError
from metadask.experiments.setting import Reproduction, Setting
from metadask.pretrained.training.cache import training_tasks
from metadask.pretrained.training.evaluation import evaluate
from metadask.pretrained.training.families import SET_ASIDE
from metadask.pretrained.training.recipe import Trainer
from metadask.pretrained.training.summaries import assessor_figures, regret_saved
from metadask.pretrained.training.tasks import N_ROUNDS
from metadask.tables import load_tables


def selector(setting: Setting) -> Reproduction:
    """The shipped estimators against CV on unseen families. --n-datasets counts rounds of tasks."""
    tables = load_tables(setting.source(), bins=2)
    rounds = setting.n_datasets or (N_ROUNDS if setting.tables else 1)
    folder = setting.out / "selector-lessons"
    trainer = Trainer(training_tasks(tables, rounds, folder, setting.client), setting.seed)
    ensemble, selected, assessed = evaluate(trainer, folder)
    if not len(ensemble):
        raise MetadaskError("This study needs tables of 150 rows in several families.")
    default = selected[selected["candidates"] == "default"]
    plain = default[default["metric"] == "error"].merge(ensemble[["position", "error"]])
    return Reproduction(
        "The shipped estimators on families that they did not learn from",
        {
            "MetaEnsemble against CV": _against_cv(plain, "error"),
            "MetaEnsemble by rows": _by(ensemble, "n_train", "error log_loss confidence"),
            "Against CV": _against_cv(plain, "selector"),
            "By metric and candidates": _saved(selected.groupby(["metric", "candidates"])),
            "The pick's estimates": _estimates(plain, "n_train"),
            "The pick's estimates, by metric": _estimates(default, "metric"),
            "PointAssessor": assessor_figures(assessed),
        },
        [f"{len(trainer.tasks):,} tasks in all. 'saved' is the share of CV's regret."],
    )


def _against_cv(found: pd.DataFrame, ours: str) -> pd.DataFrame:
    aside = found["fold"] == SET_ASIDE
    parts = {
        "all": found,
        "families set aside": found[aside],
        "families used for design": found[~aside],
        **{f"{n_rows} rows": part for n_rows, part in found.groupby("n_train")},
        "two classes": found[found["n_classes"] == 2],
        "more classes": found[found["n_classes"] > 2],
    }
    return _saved([((name,), part) for name, part in parts.items() if len(part)], ours)


def _saved(parts: Iterable[tuple[Any, pd.DataFrame]], ours: str = "selector") -> pd.DataFrame:
    rows = {", ".join(names): regret_saved(part, ours) for names, part in parts}
    return pd.DataFrame(rows).T.infer_objects().rename_axis("")


def _estimates(found: pd.DataFrame, key: str) -> pd.DataFrame:
    found = found.assign(regret=found["selector"] - found["best"])
    return _by(
        found, key, "covered width bias expected_regret regret expected_gain gain chance won"
    )


def _by(found: pd.DataFrame, key: str, columns: str) -> pd.DataFrame:
    """Means in which each family counts once."""
    return found.groupby([key, "family"])[columns.split()].mean().groupby(key).mean()
