"""What a selection study records of each classifier, and how that fits in with a store."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from metadask.classifiers import Predictions
from metadask.common.errors import MetadaskError
from metadask.crossval.positive import positive_classes
from metadask.crossval.scorers import (
    Scorer,
    apply_scorers,
    identify_scorer,
    is_listed,
    is_ratio,
    named_scorers,
    takes_decisions,
    takes_positive,
)
from metadask.store import Layout, Variable
from metadask.studies.job import CLASSIFIER, FEATURE, floats, integers
from metadask.studies.measures import META_FEATURE
from metadask.studies.timing import seconds
from metadask.universes.base import LeftOut, Universe

PROCEDURE = "procedure"
ESTIMATE = f"{CLASSIFIER}/{PROCEDURE}"
MOST_PARAMS_BYTES = 1024

_ALWAYS = [
    floats("cv_error", CLASSIFIER, "mistakes pooled over the folds of a repeat", "repeat"),
    floats("true_error", CLASSIFIER, "error after training on all the training rows"),
    integers("truth_kind", CLASSIFIER, "1: measured on test rows, 2: closed form", dtype="int8"),
    META_FEATURE,
    integers("n_rows", None, "training rows"),
    integers("n_test_rows", None, "test rows"),
    integers("n_folds", None, "folds used"),
    floats("majority_cv_error", None, "cv_error of the majority-class rule", "repeat"),
    floats("majority_true_error", None, "true_error of the majority-class rule"),
    floats("estimated_error", ESTIMATE, "a procedure's estimate of true_error"),
    floats("estimated_se", ESTIMATE, "standard error of estimated_error, over rows"),
    floats("row_loss", ESTIMATE, "share of wrong held-out predictions", "row", dtype="float16"),
    floats("majority_estimated_error", PROCEDURE, "estimated_error of the majority-class rule"),
    integers("n_splits", PROCEDURE, "splits made"),
    integers("row_class", PROCEDURE, "position among the sorted classes", "row", dtype="int16"),
    integers("row_group", PROCEDURE, "a code for each group", "row"),
]
_WITH_SCORERS = [
    floats("cv_score", CLASSIFIER, "score of a repeat's pooled predictions", "repeat", "scorer"),
    floats("true_score", CLASSIFIER, "score on the test rows", "scorer"),
    floats("majority_cv_score", None, "cv_score of the majority-class rule", "repeat", "scorer"),
    floats("majority_true_score", None, "true_score of the majority-class rule", "scorer"),
    floats("estimated_score", ESTIMATE, "a procedure's estimate of true_score", "scorer"),
    floats("majority_estimated_score", PROCEDURE, "that of the majority-class rule", "scorer"),
]
_WITH_PREDICTIONS = [
    integers(
        "train_label", None, "position among the sorted training classes", "row", dtype="int16"
    ),
    integers("cv_label", CLASSIFIER, "out-of-fold prediction", "repeat", "row", dtype="int16"),
    integers("gives_probabilities", CLASSIFIER, "1: probabilities, 0: decisions", dtype="int8"),
    floats(
        "cv_class_score",
        CLASSIFIER,
        "out-of-fold probabilities or decision values",
        *("repeat", "row", "class"),
        dtype="float32",
    ),
]
_WITH_TIMES = [
    seconds("fit_seconds", CLASSIFIER, "to fit on all the training rows"),
    seconds("predict_seconds", CLASSIFIER, "to predict the test rows"),
    seconds("cv_seconds", CLASSIFIER, "for one repeat of the cross-validation", "repeat"),
    seconds("procedure_seconds", ESTIMATE, "for the fits and predictions that it needs"),
    seconds("measure_seconds", FEATURE, "to compute this measure alone"),
]
_BEST_PARAMS = Variable("best_params", CLASSIFIER, ("byte",), "uint8", 0, "a search's, as JSON")

ADDABLE = [variable.name for variable in [*_WITH_SCORERS, *_WITH_TIMES, _BEST_PARAMS]]


@dataclass(eq=False, kw_only=True)
class Recording:
    """The options of `Study` under these names.

    `positives` has each table's positive class. A store of `release_1` keeps that release's rules,
    so that its cells stay comparable: likelihood ratios take the last label for the positive one,
    and an estimator that has probabilities is not asked for decision values.
    """

    metric: str
    scoring: Mapping[str, Scorer]
    positive: Any
    closed_form: bool
    keep_predictions: bool
    keep_params: bool
    timing: bool
    positives: Mapping[str, Any] = field(default_factory=dict, repr=False)
    release_1: bool = field(default=False, repr=False)

    @property
    def uses_decisions(self) -> bool:
        return not self.release_1 and any(map(takes_decisions, self.scoring.values()))

    def variables(self, *, with_procedures: bool) -> list[Variable]:
        found = _ALWAYS + _WITH_SCORERS * bool(self.scoring)
        found += _WITH_PREDICTIONS * self.keep_predictions + _WITH_TIMES * self.timing
        found += [_BEST_PARAMS] * self.keep_params
        return [each for each in found if with_procedures or each.axis not in (ESTIMATE, PROCEDURE)]

    def definition(self) -> dict[str, Any]:
        return {
            "metric": self.metric,
            "scoring": {name: identify_scorer(name, each) for name, each in self.scoring.items()},
            "closed_form": self.closed_form,
            "keep_predictions": self.keep_predictions,
        }

    def following(self, stored: Layout | None, universe: Universe) -> Self:
        """A cell holds all that the store records, with the store's scorers first."""
        held = {variable.name for variable in stored.variables} if stored else set()
        names = _scorers_of(stored) if stored else []
        kept = {name: self.scoring.get(name) or _stored_scorer(name) for name in names}
        found = replace(
            self,
            scoring=kept | {**self.scoring},
            timing=self.timing or "fit_seconds" in held,
            keep_params=self.keep_params or _BEST_PARAMS.name in held,
            release_1=bool(stored and stored.release_1),
        )
        found.positives = found._positives(universe, self.positive)
        if stored and stored.release_1:
            found._refuse_other_positives(kept, stored, universe)
        return found

    def adds_to(self, stored: Layout) -> bool:
        """Whether the store's cells lack something that this records."""
        held = {variable.name for variable in stored.variables}
        is_new = any(each.name not in held for each in self.variables(with_procedures=False))
        return is_new or len(self.scoring) > len(_scorers_of(stored))

    def scores(
        self,
        series: str,
        predictions: Predictions,
        y: np.ndarray,
        classes: np.ndarray,
        probabilities: bool,
    ) -> tuple[np.ndarray, list[str]]:
        label = self.positives.get(series)
        applies = len(classes) == 2 and label in classes.tolist()
        names = [name for name, s in self.scoring.items() if not (self.release_1 and is_ratio(s))]
        return apply_scorers(
            self.scoring,
            predictions.with_decisions(None) if self.release_1 else predictions,
            y,
            classes,
            probabilities=probabilities,
            positives=dict.fromkeys(names, label) if applies else None,
        )

    def _positives(self, universe: Universe, asked: Any) -> dict[str, Any]:
        counts = {}
        if asked is not None or any(
            takes_positive(s) or is_ratio(s) for s in self.scoring.values()
        ):
            for series in universe.series():
                with suppress(LeftOut):
                    counts[series] = universe.class_counts(series)
        return positive_classes(counts, asked)

    def _refuse_other_positives(
        self, kept: Mapping[str, Scorer], stored: Layout, universe: Universe
    ) -> None:
        """Release 1 recorded no positive class, and took 1."""
        if self.positive is None or not any(map(takes_positive, kept.values())):
            return
        unrecorded = stored.series.keys() - stored.facts.get("positive", {}).keys()
        for series, label in self._positives(universe, None).items():
            if series in unrecorded and label == 1 != self.positives[series]:
                raise MetadaskError(
                    "The store's scores take 1 for the positive class. For another class, use "
                    "another store, or name a scorer made with make_scorer(..., pos_label=...)."
                )


def _scorers_of(stored: Layout) -> list[str]:
    names = stored.dims.get("scorer")
    return names if isinstance(names, list) else []


def _stored_scorer(name: str) -> Scorer:
    """One that the study does not name. If the name meant another, the store will object."""
    if not is_listed(name):
        raise MetadaskError(
            f"The store holds your scorer {name!r}, and a classifier's scores are computed "
            "together. Keep it in scoring=, or use another store."
        )
    return named_scorers(name)[name]
