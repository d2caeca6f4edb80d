"""A paragraph on how the model was made and judged, for the methods of a paper."""

from importlib.metadata import version

from metadask.common.wording import counted, listed, quoted
from metadask.report.model.verdict import Verdict
from metadask.report.text import number, p_clause

_REPORTED = {
    "error": "error rate",
    "roc_auc": "area under the ROC curve",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "brier": "Brier score",
}


def methods_paragraph(verdict: Verdict) -> str:
    parts = [_data, _model, _validation, _threshold, _results, _limits]
    return " ".join(filter(None, (part(verdict) for part in parts)))


def _data(verdict: Verdict) -> str:
    found = verdict.found
    groups = "" if found.n_groups is None else f" in {found.n_groups:,} groups"
    sizes = f"{found.sizes.min():,} to {found.sizes.max():,} rows each"
    if len(found.classes) <= 5:
        pairs = zip(found.classes, found.sizes, strict=True)
        sizes = ", ".join(f"{quoted(label)}: {size:,}" for label, size in pairs)
    text = (
        f"We predicted {verdict.outcome} ({len(found.classes)} classes; {sizes}) from "
        f"{counted(verdict.model.n_features_in_, 'variable')}, using {found.n_rows:,} rows{groups}."
    )
    if found.n_missing:
        text += (
            f" Of the values, {found.n_missing:,} were missing; a missing number was replaced by "
            "the training mean, and a missing category was a category of its own."
        )
    return text


def _model(verdict: Verdict) -> str:
    model = verdict.model
    seed = f", seed {model.random_state}" if isinstance(model.random_state, int) else ""
    members = counted(len(model.weights_), "classifier")
    if model.candidates is not None:
        members += f" ({listed(model.weights_.index)})"
    return (
        f"The model was MetaEnsemble of metadask {version('metadask')}{seed}, which pools the "
        f"probabilities of {members}. Their weights and calibration were set from out-of-fold "
        "predictions, by a rule that was learned on other tables."
    )


def _validation(verdict: Verdict) -> str:
    found = verdict.found
    together = ""
    if found.n_groups is not None:
        by = f"the same {quoted(verdict.group)}" if verdict.group else "the same group"
        together = f" that kept rows of {by} together"
    return (
        f"Performance was estimated by stratified {found.n_folds}-fold cross-validation{together}, "
        "with all preprocessing fitted within the training folds. The estimates and their 95% "
        "intervals allow for the choices that were made on the same rows."
    )


def _threshold(verdict: Verdict) -> str:
    model, aim = verdict.model, ""
    if model.sensitivity is not None:
        aim = f"for a sensitivity of {model.sensitivity:g}"
    elif model.costs is not None:
        aim = "to minimise the expected cost of mistakes"
    elif model.metric == "balanced_error":
        aim = "to minimise the balanced error"
    if model.positive_ is None:
        return aim and f"Classes were assigned {aim}."
    return (
        f"Rows were assigned to {quoted(model.positive_)} at a probability of at least "
        f"{model.threshold_:.3g}{aim and f', chosen {aim}'}."
    )


def _results(verdict: Verdict) -> str:
    estimates, signal = verdict.model.estimates_, verdict.model.signal()
    figures = [
        "{} {} ({} to {})".format(name, *(number(value, 2) for value in estimates.loc[metric]))
        for metric, name in _REPORTED.items()
        if metric in estimates.index
    ]
    averaged = " The area is the mean over classes of one against the rest."
    return (
        f"The estimates were: {', '.join(figures)}.{averaged * (len(verdict.found.classes) > 2)} "
        "A permutation test, combined with a test of that area, found "
        f"{'an' if signal.found else 'no'} association between the variables and the class "
        f"({p_clause(signal.p_value)})."
    )


def _limits(verdict: Verdict) -> str:
    problems = [each.problem for each in verdict.model.cautions_]
    checks = ["Automatic checks left the following unresolved.", *problems] if problems else []
    return " ".join([*checks, "The model was not validated on external data."])
