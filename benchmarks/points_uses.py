"""The assessor, dynamic selection, self-training and label audits beside their rivals.

Run it with ``python -m benchmarks.points_uses --tables corpus --work DIR``, where DIR is the folder
of tasks of ``metadask reproduce selector`` on the same tables. It uses the families that were set
aside, and the weights in DIR that never saw them.
"""

import argparse
import itertools
import warnings
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from sklearn.semi_supervised import SelfTrainingClassifier
from sklearn.tree import DecisionTreeClassifier

import metadask as md
from metadask.pretrained.assessor.audit import audit_labels
from metadask.pretrained.assessor.dynamic_selector import DEFAULT_POOL
from metadask.pretrained.meta_model import MetaModel
from metadask.pretrained.scope import MOST_CLASSES
from metadask.pretrained.training.evaluation import model_without
from metadask.pretrained.training.families import SET_ASIDE, is_set_aside
from metadask.report.text import folded_intervals, table_text
from metadask.stats.confidence_scores import auroc, mean_and_interval
from metadask.tables import Preprocessor, load_tables

TRAINING_ROWS, LABELLED_ROWS, UNLABELLED_ROWS = 150, 40, 300
FEWEST_TEST_ROWS, MOST_TEST_ROWS = 100, 500
SELF_TRAINED = ("logistic", "naive_bayes", "tree")
ASSESSED = (
    GaussianNB(),
    KNeighborsClassifier(),
    DecisionTreeClassifier(random_state=0),
    LogisticRegression(max_iter=300),
)
PARTS = ("assessor", "audit", "selection", "self-training")
FOLDS = KFold(5, shuffle=True, random_state=0)


def draw(table, n_train: int):
    """Training rows and test rows, under the training rows' preprocessing."""
    order = np.random.default_rng(0).permutation(len(table.y))
    train, test = order[:n_train], order[n_train : n_train + MOST_TEST_ROWS]
    prepare, y = Preprocessor().fit(table.X.iloc[train]), pd.factorize(table.y, sort=True)[0]
    X, points = (prepare.transform(table.X.iloc[rows]) for rows in (train, test))
    return X, y[train], points, y[test]


def assessment(table, model: Path, base) -> dict[str, float]:
    X, y, points, truth = draw(table, TRAINING_ROWS)
    assessor = md.PointAssessor(base, model=model, random_state=0).fit(X, y)
    labels, forest = assessor.predict(points), ExtraTreesClassifier(300, random_state=0).fit(X, y)
    chances = {
        "own confidence": assessor.predict_proba(points).max(axis=1),
        "extra trees": forest.predict_proba(points)[labels[:, None] == forest.classes_],
        "ours": assessor.correct_proba(points),
    }
    return {name: auroc(labels == truth, each) for name, each in chances.items()}


def selection(table, model: Path) -> dict[str, float]:
    X, y, points, truth = draw(table, TRAINING_ROWS)
    pool = {name: md.classifiers.get(name) for name in DEFAULT_POOL}
    selector = md.DynamicSelector(pool, model=model, random_state=0).fit(X, y)
    labels = np.array([each.predict(points) for each in selector.estimators_.values()])
    hits = np.array([cross_val_predict(each, X, y, cv=FOLDS) == y for each in pool.values()])
    # Ties in votes and in local accuracy go to the classifier with the best CV accuracy.
    nudge, columns = 1e-3 * hits.mean(axis=1)[:, None], np.arange(len(points))
    near = NearestNeighbors(n_neighbors=7).fit(X).kneighbors(points, return_distance=False)
    votes = (labels[:, None] == labels).sum(axis=1)
    answers = {
        "best single by CV": labels[nudge.argmax()],
        "best single in hindsight": labels[(labels == truth).mean(axis=1).argmax()],
        "majority vote": labels[(votes + nudge).argmax(axis=0), columns],
        "OLA": labels[(hits[:, near].mean(axis=2) + nudge).argmax(axis=0), columns],
        "ours": selector.predict(points),
    }
    return {name: (each == truth).mean() for name, each in answers.items()}


def self_training(table, model: Path, name: str) -> dict[str, float]:
    X, y, points, truth = draw(table, min(LABELLED_ROWS + UNLABELLED_ROWS, len(table.y) - 100))
    base, given = md.classifiers.get(name), np.arange(len(y)) < LABELLED_ROWS
    if len(np.unique(y[given])) < 2:
        return {}
    partly = np.where(given, y, -1)
    fitted = {
        "no self-training": clone(base).fit(X[given], y[given]),
        "scikit-learn": SelfTrainingClassifier(base).fit(X, partly),
        "ours": md.SelfTrainer(base, model=model, random_state=0).fit(X, partly),
    }
    return {key: each.score(points, truth) for key, each in fitted.items()}


def audit(table, model: Path, noise: str) -> list[dict[str, float]]:
    """A tenth of the labels are changed: to any other class alike, or to another row's.

    The AUROC is taken over all rows, and over those that truly are of the rarest class.
    """
    from cleanlab.rank import get_label_quality_scores

    X, y, _, _ = draw(table, TRAINING_ROWS)
    rng, y = np.random.default_rng(1), np.unique(y, return_inverse=True)[1]
    noisy = y.copy()
    for row in rng.choice(len(y), len(y) // 10, replace=False):
        others = y[y != y[row]]
        noisy[row] = rng.choice(np.unique(others) if noise == "any class" else others)
    codes, trust = np.unique(noisy, return_inverse=True)[1], {}
    for name in ("logistic", "random_forest"):
        rival = md.classifiers.get(name)
        chances = cross_val_predict(rival, X, codes, cv=FOLDS, method="predict_proba")
        trust[f"cleanlab, {name}"] = get_label_quality_scores(codes, chances)
    # An audit always takes the shipped weights, which have met these families.
    with patch.object(MetaModel, "load", return_value=MetaModel.load(model)):
        trust["ours"] = np.argsort(audit_labels(X, noisy).index.to_numpy())
    parts = np.ones(len(y), bool), y == np.bincount(y).argmin()
    return [
        {name: auroc((noisy == y)[rows], each[rows]) for name, each in trust.items()}
        for rows in parts
    ]


def show(caption: str, rows: list[dict]) -> None:
    found = pd.DataFrame(rows).dropna()
    families = found.pop("family").to_numpy()
    columns = {}
    for name, values in {"mean": found, "ours minus it": found.rsub(found["ours"], axis=0)}.items():
        ends = mean_and_interval(values.to_numpy(), families)
        columns |= dict(zip((name, f"{name} low", f"{name} high"), ends, strict=True))
    table = pd.DataFrame(columns, pd.Index(found.columns, name="method"))
    print(f"{caption} ({len(found)} tables)\n{table_text(folded_intervals(table))}\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", required=True, action="append")
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    bounds = {"min_rows": TRAINING_ROWS + FEWEST_TEST_ROWS, "max_classes": MOST_CLASSES}
    tables = [t for t in load_tables(options.tables, bins=2, **bounds) if is_set_aside(t.family)]
    model = model_without(SET_ASIDE, options.work)
    if "assessor" in options.parts:
        pairs = zip(tables, itertools.cycle(ASSESSED))
        rows = [{"family": t.family, **assessment(t, model, base)} for t, base in pairs]
        show("AUROC for telling right labels from wrong", rows)
    if "audit" in options.parts:
        pairs = zip(tables, itertools.cycle(["any class", "another row's"]))
        found = [[{"family": t.family, **each} for each in audit(t, model, n)] for t, n in pairs]
        for name, rows in zip(
            ("all rows", "the rarest class"), zip(*found, strict=True), strict=True
        ):
            show(f"AUROC for finding changed labels in {name}", list(rows))
    if "selection" in options.parts:
        rows = [{"family": t.family, **selection(t, model)} for t in tables]
        show("Accuracy of dynamic selection", rows)
    for name in SELF_TRAINED if "self-training" in options.parts else ():
        rows = [{"family": t.family, **self_training(t, model, name)} for t in tables]
        show(f"Accuracy of self-training {name}", rows)


if __name__ == "__main__":
    main()
