"""What a fitted `MetaSelector` has to say, in words and as a record."""

from textwrap import fill
from typing import Any

import pandas as pd

from metadask.report.text import table_text

# A difference matters if it is at least this large and this likely to be real.
_LEAST_GAIN, _LEAST_CHANCE = 0.005, 0.6


def advice_record(model: Any, y: pd.Series) -> dict[str, Any]:
    best, by_cv = model.ranking_.loc[model.best_name_], model.ranking_.loc[model.cv_name_]
    gain = by_cv["expected_regret"] - best["expected_regret"]
    return {
        "target": y.name,
        "rows": len(y),
        "features": model.n_features_in_,
        "classes": len(model.classes_),
        "metric": model.metric,
        "best": model.best_name_,
        **best[["expected_error", "error_low", "error_high"]].to_dict(),
        "majority_error": _majority_error(y, model.metric),
        "cv_choice": model.cv_name_,
        "expected_gain": gain,
        "chance_better": best["beats_cv"],
        "difference_matters": bool(gain >= _LEAST_GAIN and best["beats_cv"] >= _LEAST_CHANCE),
        "trust": model.trust_,
        "ranking": model.ranking_.reset_index().to_dict("records"),
    }


def advice_text(model: Any, y: pd.Series) -> str:
    found = advice_record(model, y)
    metric = model.metric.replace("_", " ")
    columns = {"cv_error": f"CV {metric}", "expected_regret": "expected regret"}
    estimate = (
        f"Use {found['best']}. Its {metric} on new rows will be about "
        f"{found['expected_error']:.3f} (95% interval {found['error_low']:.3f} to "
        f"{found['error_high']:.3f}), allowing for its having been picked. Always naming the "
        f"commonest class gives {found['majority_error']:.3f}."
    )
    return "\n\n".join(
        [
            "{rows:,} rows, {features:,} features, {classes} classes of {target!r}".format(**found),
            table_text(model.ranking_[list(columns)].rename(columns=columns)),
            fill(estimate, 88),
            fill(_against_cv(found, metric), 88),
        ]
    )


def _majority_error(y: pd.Series, metric: str) -> float:
    return 1 - (y.value_counts(normalize=True).max() if metric == "error" else 1 / y.nunique())


def _against_cv(found: dict[str, Any], metric: str) -> str:
    if found["best"] == found["cv_choice"]:
        return "Plain cross-validation would have chosen the same."
    return (
        f"Plain cross-validation would have chosen {found['cv_choice']}. The difference "
        f"{'matters' if found['difference_matters'] else 'hardly matters'}: {found['best']} is "
        f"expected to have up to {found['expected_gain']:.3f} less {metric}, and is the "
        f"better of the two with a chance of {found['chance_better']:.0%}."
    )
