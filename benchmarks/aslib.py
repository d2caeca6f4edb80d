"""Our selectors beside those of the asf package, on an ASlib scenario's own folds.

Run it with ``python -m benchmarks.aslib FOLDER``. Both get the same values and features.
"""

import sys
import time

import numpy as np
import pandas as pd
from asf.selectors import ISAC, MultiClassClassifier, PerformanceModel
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from threadpoolctl import threadpool_limits

import metadask as md
from metadask.analysis.results import losses
from metadask.analysis.score import score_of
from metadask.analysis.selectors.base import Selector


class FromAsf(Selector):
    """It gets values in their own units, and training medians for undefined features."""

    def __init__(self, selector):
        self.selector = selector

    def fit(self, experience):
        features = pd.DataFrame(experience.evidence.by_dataset)
        self.medians = features.median().fillna(0)
        truth = -experience.truth if self.selector.maximize else experience.truth
        performance = pd.DataFrame(truth, columns=experience.evidence.classifiers)
        self.selector.fit(features.fillna(self.medians), performance)
        return self

    def losses(self, evidence):
        schedules = self.selector.predict(pd.DataFrame(evidence.by_dataset).fillna(self.medians))
        schedules = {str(row): schedule for row, schedule in schedules.items()}
        picks = np.array([schedules[str(row)][0][0] for row in range(len(evidence))])
        return picks[:, None] != np.array(evidence.classifiers)


def main(folder: str) -> None:
    results = md.read_aslib(folder)
    score, truth = score_of(results), losses(results, "true")
    oracle, single = truth.min("classifier").mean(), truth.mean("dataset").min()
    print(
        f"{score.label}: oracle {score.signed(oracle):.4f}, best single {score.signed(single):.4f}"
    )
    forest = RandomForestRegressor(30, max_features="sqrt", random_state=0)
    selectors = {name: name for name in ("single_best", "random", "lda", "knn", "regret")}
    selectors["forest regressor"] = forest
    sense = {"maximize": score.greater_is_better}
    theirs = {
        "PerformanceModel": PerformanceModel(estimator=forest, **sense),
        "MultiClassClassifier": MultiClassClassifier(
            estimator=RandomForestClassifier(random_state=0), **sense
        ),
        "ISAC": ISAC(random_state=0, **sense),
    }
    selectors |= {f"asf {name}": FromAsf(selector) for name, selector in theirs.items()}
    print(f"{'':26} {'regret':>8}  minus single_best's (95% interval)  processor s")
    for name, selector in selectors.items():
        start = time.process_time()
        pair = {"single_best": "single_best", name: selector}
        scores = md.evaluate(results, pair, split="given", baseline="single_best")
        one = scores.sel(selector=name).squeeze("n_train")
        gap, low, high = (float(one[f"regret_vs_baseline{end}"]) for end in ("", "_low", "_high"))
        seconds = time.process_time() - start
        paired = f"{gap:+.4f} ({low:+.4f}, {high:+.4f})"
        print(f"{name:26} {float(one['regret']):8.4f}  {paired} {seconds:20.1f}", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main(sys.argv[1])
