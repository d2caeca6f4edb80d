"""What results are judged by: their error, or one of their scorers.

`read_results` notes the choice in ``attrs["score"]``, so it travels with the results. Analyses
work on losses, of which less is better, and turn them back into the score's own units to show them.
"""

from dataclasses import dataclass
from typing import Any

import xarray as xr

from metadask.common.checks import one_of
from metadask.common.errors import MetadaskError

ERROR = "error"


@dataclass(frozen=True)
class Score:
    """`scorer` is None for the error. `label` is for people to read."""

    scorer: str | None
    label: str
    greater_is_better: bool

    @property
    def name(self) -> str:
        return self.scorer or ERROR

    @property
    def best(self) -> str:
        return "highest" if self.greater_is_better else "lowest"

    def signed(self, values: Any) -> Any:
        """Losses from values in the score's own units, or those values from losses."""
        return -values if self.greater_is_better else values

    def stored(self, results: xr.Dataset, stage: str) -> xr.DataArray | None:
        """The values of a stage such as "true", "cv" or "majority_cv", if the results have it."""
        values = results.get(f"{stage}_error" if self.scorer is None else f"{stage}_score")
        return values if values is None or not self.scorer else values.sel(scorer=self.scorer)


def score_of(results: xr.Dataset) -> Score:
    """The chosen score. By default the error, or the first scorer of results that have no error.

    A scorer is greater-is-better unless ``attrs["lower_is_better"]`` lists it.
    """
    name = results.attrs.get("score") or next(iter(_names(results)), ERROR)
    if name == ERROR:
        return Score(None, _metric(results).replace("_", " "), greater_is_better=False)
    return Score(name, name, name not in results.attrs.get("lower_is_better", ()))


def with_score(results: xr.Dataset, score: str | None) -> xr.Dataset:
    if score is None:
        return results
    names = _names(results) or [ERROR]
    if ERROR in names and score not in names and score == _metric(results):
        score = ERROR
    try:
        return results.assign_attrs(score=one_of("score", score, names))
    except MetadaskError as error:
        raise MetadaskError(f"{error} A Study stores those that its scoring= names.") from None


def _names(results: xr.Dataset) -> list[str]:
    scorers = results["scorer"].values.ravel().tolist() if "scorer" in results.coords else []
    return [ERROR] * ("true_error" in results) + scorers


def _metric(results: xr.Dataset) -> str:
    return str(results.attrs.get("definition", {}).get("metric", ERROR))
