"""Warm fits on 100 x 20, beside CatBoost and a grid search over the selector's candidates.

Run it with ``python -m benchmarks.selector``.
"""

import statistics
import timeit

from catboost import CatBoostClassifier
from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from threadpoolctl import threadpool_limits

import metadask as md


def main() -> None:
    X, y = make_classification(100, 20, n_informative=6, random_state=0)
    selector = md.MetaSelector(random_state=0).fit(X, y)
    candidates = list(selector.candidates_.values())
    pipeline, grid = Pipeline([("pick", candidates[0])]), {"pick": candidates}
    contenders = {
        "MetaEnsemble": md.MetaEnsemble(random_state=0),
        "MetaSelector": selector,
        "GridSearchCV, 10 folds": GridSearchCV(pipeline, grid, cv=10),
        "CatBoost": CatBoostClassifier(thread_count=1, verbose=False, allow_writing_files=False),
    }
    for name, estimator in contenders.items():
        with threadpool_limits(1):
            times = timeit.repeat(lambda each=estimator: each.fit(X, y), number=1, repeat=5)
        print(f"{name:28} {statistics.median(times):6.2f} s")


if __name__ == "__main__":
    main()
