"""The question that Krijthe (2012) leaves open: do richer meta-features improve selection?

Each learner is scored with the CV errors alone and with each addition, on the same unseen families.
The simple measures are a control, since the complexity measures also tell the size and the balance.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import ClassVar, Self

import numpy as np
import pandas as pd
import xarray as xr

from metadask.analysis.competence.domains import FEWEST_FAMILIES, Competence, competence
from metadask.analysis.selection.evaluation import evaluate
from metadask.analysis.selection.evidence import CV_ERROR, CV_SPREAD, Evidence
from metadask.analysis.selectors.base import MetaDataset, Selector
from metadask.analysis.selectors.regret import Regret
from metadask.analysis.selectors.winner import META_LDA, Winner
from metadask.experiments.comparison import counted, score_table
from metadask.experiments.setting import THESIS_CLASSIFIERS, Reproduction, Setting
from metadask.report.plots.domains import competence as plot_competence
from metadask.report.text import spaced
from metadask.studies.selection.study import Study
from metadask.universes import Subsample
from metadask.universes.sizes import Between

_DRAWS_PER_TABLE = 20
_MOST_TEST_ROWS = 2_000
_BASELINE = "nothing"
_ADDITIONS = {
    _BASELINE: [],
    "simple": ["simple"],
    "complexity": ["complexity"],
    "bootstrap": ["bootstrap"],
    "all three": ["simple", "complexity", "bootstrap"],
}
_LEARNERS: dict[str, Callable[..., Selector]] = {
    "lda": partial(Winner, META_LDA),
    "knn": partial(Winner, "knn"),
    "regret": Regret,
}
_COLUMNS = {"selection_error": "selection error", "regret": "regret", "regret_cut": "cut of CV's"}


class _LowestBootstrap(Selector):
    """The lowest weighted mean of the .632 bootstrap error and the CV error."""

    learns: ClassVar[bool] = False

    def __init__(self, weight: float) -> None:
        self.weight = weight

    def losses(self, evidence: Evidence) -> np.ndarray:
        return self.weight * _bootstrap_errors(evidence) + (1 - self.weight) * evidence.cv


class _ByClassifier(Selector):
    """A learner that is told which classifier each bootstrap error belongs to."""

    def __init__(self, learner: Selector) -> None:
        self.learner = learner

    def fit(self, data: MetaDataset) -> Self:
        self.learner.fit(replace(data, evidence=self._told(data.evidence)))
        return self

    def losses(self, evidence: Evidence) -> np.ndarray:
        return self.learner.losses(self._told(evidence))

    @staticmethod
    def _told(evidence: Evidence) -> Evidence:
        moved = _bootstrap_names(evidence.classifiers)
        return replace(
            evidence,
            by_classifier={**evidence.by_classifier, "bootstrap": _bootstrap_errors(evidence)},
            by_dataset={name: v for name, v in evidence.by_dataset.items() if name not in moved},
        )


def _bootstrap_names(classifiers: Sequence[str]) -> list[str]:
    return [f"bootstrap632_{name}" for name in classifiers]


def _bootstrap_errors(evidence: Evidence) -> np.ndarray:
    """``errors[dataset, classifier]``. The CV error stands in for one that is undefined."""
    names = _bootstrap_names(evidence.classifiers)
    errors = np.column_stack([evidence.by_dataset[name] for name in names])
    return np.where(np.isnan(errors), evidence.cv, errors)


def open_question(setting: Setting) -> Reproduction:
    """Whether complexity measures or bootstrap errors improve selection beyond the CV errors."""
    study = Study(
        Subsample(setting.source(), two_classes=True, min_per_class=2, max_test=_MOST_TEST_ROWS),
        THESIS_CLASSIFIERS,
        n_train=Between(20, 100),
        measures=["simple", "complexity", *_bootstrap_names(THESIS_CLASSIFIERS)],
        **setting.options(_DRAWS_PER_TABLE),
    )
    results = setting.run("open-question", study)
    rules = {
        "cv": "cv",
        "lowest bootstrap error": _LowestBootstrap(1),
        "lowest mean of the two": _LowestBootstrap(0.5),
        "single_best": "single_best",
    }
    plain = evaluate(results, rules, seed=setting.seed)
    learned = {name: _additions(results, make, setting.seed) for name, make in _LEARNERS.items()}
    tables = {
        "Plain rules": score_table(plain, _COLUMNS),
        "Trained selectors on unseen families": pd.concat(learned, names=["selector", "added"]),
    }
    figures, notes = [], ["Used: 20 to 100 rows from the two largest classes of each table."]
    if int(plain["n_families"].max()) >= FEWEST_FAMILIES:
        found = competence(results, measures="complexity", seed=setting.seed)
        tables |= _competence_tables(found)
        notes.append(f"Neighbours share winners: Moran's I {found.morans_i:.3f}, p {found.p:.3f}.")
        figures.append(setting.save("competence", plot_competence(found).figure))
    title = f"Meta-features beyond the CV errors ({counted(plain)})"
    return Reproduction(title, tables, notes, figures)


def _additions(results: xr.Dataset, learner: Callable[..., Selector], seed: int) -> pd.DataFrame:
    selectors = {
        name: _ByClassifier(learner(features=[CV_ERROR, CV_SPREAD, *added]))
        for name, added in _ADDITIONS.items()
    }
    scores = evaluate(results, selectors, baseline=_BASELINE, seed=seed)
    return score_table(scores, {**_COLUMNS, "regret_vs_baseline": "change in regret"})


def _competence_tables(found: Competence) -> dict[str, pd.DataFrame]:
    return {
        "Domains of competence in the space of the complexity measures": spaced(found.classifiers),
        "Each classifier's most telling range": found.ranges.groupby("classifier").head(1),
        "The complexity measures": found.measures.drop(columns=["pc1", "pc2"]),
    }
