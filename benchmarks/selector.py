"""A warm `MetaSelector.fit` on 100 x 20, beside a grid search over the same candidates.

Run it with ``python -m benchmarks.selector``.
"""

import statistics
import timeit

from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV, RepeatedStratifiedKFold
from sklearn.pipeline import Pipeline
from threadpoolctl import threadpool_limits

import metadask as md


def main() -> None:
    X, y = make_classification(100, 20, n_informative=6, random_state=0)
    selector = md.MetaSelector(random_state=0).fit(X, y)
    candidates = list(selector.candidates_.values())
    pipeline, grid = Pipeline([("pick", candidates[0])]), {"pick": candidates}
    folds = RepeatedStratifiedKFold(n_splits=10, n_repeats=5, random_state=0)
    contenders = {
        "MetaSelector, 5 x 10 folds": selector,
        "GridSearchCV, 5 folds": GridSearchCV(pipeline, grid),
        "GridSearchCV, 5 x 10 folds": GridSearchCV(pipeline, grid, cv=folds),
    }
    for name, estimator in contenders.items():
        with threadpool_limits(1):
            times = timeit.repeat(lambda each=estimator: each.fit(X, y), number=1, repeat=3)
        print(f"{name:28} {statistics.median(times):6.2f} s")


if __name__ == "__main__":
    main()
