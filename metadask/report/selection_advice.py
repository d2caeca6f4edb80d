"""What a fitted `MetaSelector` has to say, in words and as a record."""

from typing import Any

import pandas as pd

from metadask.crossval.guessing import guessing_loss
from metadask.report.cautions import among_cautions, are_flattering, caution_records, wrapped
from metadask.report.text import table_text

# A difference matters if it is at least this large and this likely to be real.
_LEAST_GAIN, _LEAST_CHANCE = 0.005, 0.6


def advice_record(model: Any, y: pd.Series) -> dict[str, Any]:
    best, by_cv = model.ranking_.loc[model.best_name_], model.ranking_.loc[model.cv_name_]
    gain = by_cv["expected_regret"] - best["expected_regret"]
    guessing = guessing_loss(y, model.metric)
    return {
        "target": y.name,
        "rows": len(y),
        "features": model.n_features_in_,
        "classes": len(model.classes_),
        "metric": model.metric,
        "best": model.best_name_,
        **best[["expected_error", "error_low", "error_high"]].to_dict(),
        "majority_error": guessing,
        "beats_guessing": bool(best["error_high"] < guessing),
        "cautions": caution_records(model.cautions_),
        "cv_choice": model.cv_name_,
        "expected_gain": gain,
        "chance_better": best["beats_cv"],
        "difference_matters": bool(gain >= _LEAST_GAIN and best["beats_cv"] >= _LEAST_CHANCE),
        "trust": model.trust_,
        "ranking": model.ranking_.reset_index().to_dict("records"),
    }


def advice_text(model: Any, y: pd.Series) -> str:
    found = advice_record(model, y)
    metric = "1 - AUC" if model.metric == "roc_auc" else model.metric.replace("_", " ")
    columns = {"cv_error": f"CV {metric}", "expected_regret": "expected regret"}
    is_flattered = are_flattering(model.cautions_)
    paragraphs = [_estimate(found, metric, is_flattered)]
    if found["beats_guessing"] and not is_flattered:
        paragraphs.append(_against_cv(found, metric))
    return "\n\n".join(
        [
            "{rows:,} rows, {features:,} features, {classes} classes of {target!r}".format(**found),
            table_text(model.ranking_[list(columns)].rename(columns=columns)),
            *among_cautions(list(map(wrapped, paragraphs)), model.cautions_),
        ]
    )


def _estimate(found: dict[str, Any], metric: str, is_flattered: bool) -> str:
    """It recommends and promises only what beats guessing, and what no guard doubts."""
    loss, low, high = (found[key] for key in ("expected_error", "error_low", "error_high"))
    figure = f"{loss:.3f} (95% interval {low:.3f} to {high:.3f})"
    rule = "Always naming the commonest class" if "error" in metric else "Guessing"
    guessing = f"{rule} gives {found['majority_error']:.3f}."
    if not found["beats_guessing"]:
        return (
            "No classifier is clearly better than guessing, so none is recommended. The first, "
            f"{found['best']}, has an estimated {metric} of {figure}. {guessing} `metadask fit` "
            "tests whether the columns hold any signal."
        )
    if is_flattered:
        return (
            f"No promise can be made yet. As the table stands, {found['best']} ranks first, with "
            f"an estimated {metric} of {figure}, but new rows may fare much worse. {guessing}"
        )
    return (
        f"Use {found['best']}. Its {metric} on new rows will be about {figure}, allowing for its "
        f"having been picked. {guessing}"
    )


def _against_cv(found: dict[str, Any], metric: str) -> str:
    if found["best"] == found["cv_choice"]:
        return "Plain cross-validation would have chosen the same."
    return (
        f"Plain cross-validation would have chosen {found['cv_choice']}. The difference "
        f"{'matters' if found['difference_matters'] else 'hardly matters'}: {found['best']} is "
        f"expected to have {found['expected_gain']:.3f} less {metric}, and is the "
        f"better of the two with a chance of {found['chance_better']:.0%}."
    )
