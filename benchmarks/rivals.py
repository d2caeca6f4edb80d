"""The classifiers that a user might take instead of `MetaEnsemble`, each on one thread.

Each function takes a raw table and gives probabilities for new rows, by the sorted classes.
"""

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold
from sklearn.pipeline import make_pipeline

from metadask.tables import Preprocessor


def forest(X, y, points):
    model = make_pipeline(Preprocessor(), RandomForestClassifier(random_state=0))
    return model.fit(X, y).predict_proba(points)


def logistic(X, y, points):
    """Its penalty is chosen by log loss, or by error where a class is too rare for that."""
    is_common = np.bincount(y).min() >= 2
    folds = StratifiedKFold(min(5, np.bincount(y).min())) if is_common else KFold(5)
    grid, scoring = {"C": np.logspace(-3, 2, 6)}, "neg_log_loss" if is_common else "accuracy"
    search = GridSearchCV(LogisticRegression(max_iter=500), grid, cv=folds, scoring=scoring)
    return make_pipeline(Preprocessor(), search).fit(X, y).predict_proba(points)


def catboost(X, y, points):
    from catboost import CatBoostClassifier

    X, points = _plain(X), _plain(points)
    categories = list(X.select_dtypes("category"))
    X, points = (
        each.assign(**{name: each[name].cat.codes for name in categories}) for each in (X, points)
    )
    model = CatBoostClassifier(thread_count=1, verbose=False, allow_writing_files=False)
    return model.fit(X, y, cat_features=categories).predict_proba(points)


def flaml(X, y, points, seconds):
    from flaml import AutoML

    model = AutoML()
    options = {"metric": "log_loss", "n_jobs": 1, "verbose": 0, "seed": 0}
    model.fit(_plain(X), y, task="classification", time_budget=seconds, **options)
    return model.predict_proba(_plain(points))


def _plain(X):
    """With dates as numbers, and column names that every library takes."""
    X = X.set_axis([f"x{place}" for place in range(X.shape[1])], axis=1).reset_index(drop=True)
    return X.assign(**{name: X[name].astype("int64") for name in X.select_dtypes("datetime")})
