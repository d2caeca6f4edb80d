"""Dynamic selection, self-training and label audits beside their rivals.

Run it with ``python -m benchmarks.points_uses --tables corpus/manifest.csv --work DIR``, where DIR
is the work folder of ``metadask train assessor`` on the same tables. Each table then gets the
meta-model that never saw its family.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.neighbors import NearestNeighbors
from sklearn.semi_supervised import SelfTrainingClassifier

import metadask as md
from metadask.pretrained.assessor.audit import audit_labels
from metadask.pretrained.assessor.dynamic_selector import DEFAULT_POOL
from metadask.pretrained.training.assessor.evaluation import model_without
from metadask.pretrained.training.families import folds_by_family
from metadask.report.text import folded_intervals, table_text
from metadask.stats.confidence_scores import mean_and_interval
from metadask.tables import Preprocessor, load_tables

TRAINING_ROWS, LABELLED_ROWS, UNLABELLED_ROWS = 150, 40, 300
FEWEST_TEST_ROWS, MOST_TEST_ROWS = 100, 500
SELF_TRAINED = ("logistic", "naive_bayes", "tree")
FOLDS = KFold(5, shuffle=True, random_state=0)


def draw(table, n_train: int):
    """Training rows and test rows, under the training rows' preprocessing."""
    order = np.random.default_rng(0).permutation(len(table.y))
    train, test = order[:n_train], order[n_train : n_train + MOST_TEST_ROWS]
    prepare, y = Preprocessor().fit(table.X.iloc[train]), pd.factorize(table.y, sort=True)[0]
    X, points = (prepare.transform(table.X.iloc[rows]) for rows in (train, test))
    return X, y[train], points, y[test]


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


def audit(table) -> dict[str, float]:
    """A tenth of the labels are swapped for the label of a row of another class."""
    X, y, _, _ = draw(table, TRAINING_ROWS)
    rng, noisy = np.random.default_rng(1), y.copy()
    for row in rng.choice(len(y), len(y) // 10, replace=False):
        noisy[row] = rng.choice(y[y != y[row]])
    codes = np.unique(noisy, return_inverse=True)[1]
    forest = md.classifiers.get("random_forest")
    chances = cross_val_predict(forest, X, codes, cv=FOLDS, method="predict_proba")
    trust = {
        "random forest": chances[np.arange(len(y)), codes],
        "ours": audit_labels(X, noisy).sort_index()["label_proba"],
    }
    return {name: roc_auc_score(noisy == y, each) for name, each in trust.items()}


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
    parser.add_argument("--tables", required=True)
    parser.add_argument("--work", type=Path, default=Path("assessor-lessons"))
    options = parser.parse_args()
    tables = load_tables(options.tables)
    folds = folds_by_family([table.family for table in tables])
    usable = [table for table in tables if len(table.y) >= TRAINING_ROWS + FEWEST_TEST_ROWS]
    models = {table: model_without(folds[table.family], options.work) for table in usable}
    warnings.simplefilter("ignore")
    rows = [{"family": t.family, **selection(t, model)} for t, model in models.items()]
    show("Accuracy of dynamic selection", rows)
    for name in SELF_TRAINED:
        rows = [{"family": t.family, **self_training(t, m, name)} for t, m in models.items()]
        show(f"Accuracy of self-training {name}", rows)
    show("AUROC for finding swapped labels", [{"family": t.family, **audit(t)} for t in usable])


if __name__ == "__main__":
    main()
