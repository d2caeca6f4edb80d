"""What a selection study records of each classifier, and how that fits in with a store."""

from dataclasses import dataclass, replace
from typing import Any, Self

from metadask.store import Layout, Variable
from metadask.studies.job import CLASSIFIER, FEATURE, floats, integers
from metadask.studies.measures import META_FEATURE
from metadask.studies.scoring import TRUE_SCORE, Scoring, scorers_of
from metadask.studies.timing import seconds
from metadask.universes.base import Universe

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
    TRUE_SCORE,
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
class Recording(Scoring):
    """The options of `Study` under these names."""

    metric: str
    closed_form: bool
    keep_predictions: bool
    keep_params: bool
    timing: bool

    def variables(self, *, with_procedures: bool) -> list[Variable]:
        found = _ALWAYS + _WITH_SCORERS * bool(self.scoring)
        found += _WITH_PREDICTIONS * self.keep_predictions + _WITH_TIMES * self.timing
        found += [_BEST_PARAMS] * self.keep_params
        return [each for each in found if with_procedures or each.axis not in (ESTIMATE, PROCEDURE)]

    def definition(self) -> dict[str, Any]:
        return {
            "metric": self.metric,
            "scoring": self.identities(),
            "closed_form": self.closed_form,
            "keep_predictions": self.keep_predictions,
        }

    def following(self, stored: Layout | None, universe: Universe) -> Self:
        """A cell holds all that the store records."""
        held = {variable.name for variable in stored.variables} if stored else set()
        return replace(
            super().following(stored, universe),
            timing=self.timing or "fit_seconds" in held,
            keep_params=self.keep_params or _BEST_PARAMS.name in held,
        )

    def adds_to(self, stored: Layout) -> bool:
        """Whether the store's cells lack something that this records."""
        held = {variable.name for variable in stored.variables}
        is_new = any(each.name not in held for each in self.variables(with_procedures=False))
        return is_new or len(self.scoring) > len(scorers_of(stored))
