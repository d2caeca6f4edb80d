"""What the combination studies found, as tables."""

from itertools import product
from typing import Any, cast

import numpy as np
import pandas as pd
import xarray as xr

from metadask.analysis.results import families_of, labels_of, read_results, warn_of_pending
from metadask.analysis.score import Score, score_of
from metadask.common.checks import one_of, whole_number
from metadask.common.errors import MetadaskError
from metadask.engine import beside_studies
from metadask.stats import family_bootstrap, interval
from metadask.stats.significance import movement, sign_tests
from metadask.studies.transform.study import layer_name

_BAGGING_VERDICTS = {-1: "helps", 0: "unclear", 1: "hurts"}
_COMPLEXITY_VERDICTS = {-1: "harder", 0: "unclear", 1: "simpler"}
_DIRECTIONS = {-1: "falls", 0: "neither", 1: "rises"}


@beside_studies()
def compare_combiners(results: Any, *, score: str | None = None, seed: int = 0) -> pd.DataFrame:
    """Each ensemble against its base classifier alone, on the datasets where both have an error.

    The verdict comes from a two-sided sign test at 5% over families, each of which moves as most of
    its datasets do. It needs at least six families, and is not corrected for the number of
    comparisons.

    Parameters
    ----------
    results : the results of a `BaggingStudy`, or the path of its store
    score : a stored scorer, optional
        Instead of the error. The columns are then `base_score` and `score`, and more is better.
    seed : int
        For the intervals.

    Returns
    -------
    pandas.DataFrame
        By `n_train`, `classifier` and `combiner`: whether the combiner is `trained`; the mean
        `base_error`, `error` and `change`, with a 95% interval over families from `change_low` to
        `change_high`; sign tests over datasets (`n_datasets`, `n_up`, `n_down`, `p`) and over
        families (`n_families`, `families_up`, `families_down`, `family_p`); and a `verdict` from
        the latter: "helps", "hurts" or "unclear".

    Examples
    --------
    >>> md.compare_combiners("bagging.zarr")[["base_error", "error", "verdict"]].round(2)
                                 base_error  error  verdict
    n_train classifier combiner
    60      stump      vote             0.2   0.19  unclear
                       mean             0.2   0.19    helps
    """
    seed = whole_number("seed", seed, least=0)
    results = read_results(results, "bagging", score=score, whole=True)
    warn_of_pending(results["status"].values, "cells")
    names, known = labels_of(results, "classifier"), results.attrs["identities"]["classifier"]
    ensembles = [name for name in names if known[name]["combiner"] and known[name]["base"] in names]
    if not ensembles:
        raise MetadaskError("These results hold no ensemble together with its base classifier.")
    families, rows, judged = families_of(results), {}, score_of(results)
    for size in labels_of(results, "n_train"):
        values = cast(xr.DataArray, judged.stored(results, "true")).sel(n_train=size).compute()
        for name in ensembles:
            about = known[name]
            pair = (values.sel(classifier=each).values for each in (about["base"], name))
            found = _change(*_complete(*pair, families=families), judged, seed)
            rows[size, about["base"], about["combiner"]] = {"trained": about["trained"], **found}
    table = _table(rows, ["n_train", "classifier", "combiner"])
    table.attrs = {"score": judged.name, "units": judged.label}
    return table


def _change(
    base: np.ndarray, bagged: np.ndarray, families: np.ndarray, score: Score, seed: int
) -> dict[str, Any]:
    low, high = interval(family_bootstrap((bagged - base)[:, None], families, seed))[:, 0]
    tests = sign_tests(base, bagged, families)
    word = "score" if score.scorer else "error"
    means = pd.DataFrame({f"base_{word}": base, word: bagged, "change": bagged - base}).mean()
    verdict = _BAGGING_VERDICTS[score.signed(movement(tests))]
    return {**means, "change_low": low, "change_high": high, **tests, "verdict": verdict}


@beside_studies()
def compare_complexity(results: Any, *, against: str = "original") -> pd.DataFrame:
    """Each measure before and after each transform, on the datasets where it has both values.

    Parameters
    ----------
    results : the results of a `TransformStudy`, or the path of its store
    against : "original" or "previous_layer"
        What "before" is for a second or later layer.

    Returns
    -------
    pandas.DataFrame
        By `n_train`, `transform`, `layers`, `rows` and `measure`: `n_members`, the trees or
        classifiers of an ensemble; the means `before` and `after`, and their `change`; the medians
        `median_before` and `median_after`; sign tests as in `compare_combiners`; `if_simpler`, the
        measure's expected move ("rises", "falls" or "neither"); and a `verdict` from the test
        over families: "simpler", "harder", "unclear", or "" for a measure with no direction.

    Examples
    --------
    >>> found = md.compare_complexity("transform.zarr")
    >>> found[["before", "after", "verdict"]].round(2).to_dict("records")
    [{'before': 0.02, 'after': 0.0, 'verdict': 'unclear'}]
    """
    stepwise = one_of("against", against, ("original", "previous_layer")) == "previous_layer"
    results = read_results(results, "transform", whole=True)
    warn_of_pending(results["status"].values, "cells")
    known, measures = results.attrs["identities"]["transform"], results.attrs["definition"]
    families, table = families_of(results), {}
    labels = [list(enumerate(labels_of(results, dim))) for dim in ("rows", "feature")]
    for size, name in product(*(labels_of(results, dim) for dim in ("n_train", "transform"))):
        part, about = results.sel(n_train=size), known[name]
        earlier = _layer_below(part, about) if stepwise else part["before"]
        before, after = (
            each.transpose("rows", "feature", "dataset").values
            for each in (earlier, part["after"].sel(transform=name))
        )
        for (i, rows), (j, measure) in product(*labels):
            paired = _complete(before[i, j], after[i, j], families=families)
            table[size, about["base"], about["layers"], rows, measure] = {
                "n_members": about["n_members"] or np.nan,
                **_measure_change(*paired, measures["measures"][measure]["direction"]),
            }
    return _table(table, ["n_train", "transform", "layers", "rows", "measure"])


def _layer_below(results: xr.Dataset, about: dict[str, Any]) -> xr.DataArray:
    if about["layers"] == 1:
        return results["before"]
    name = layer_name(about["base"], about["layers"] - 1)
    if name not in results["transform"]:
        raise MetadaskError(f"These results lack the previous layer, {name!r}.")
    return results["after"].sel(transform=name)


def _measure_change(
    before: np.ndarray, after: np.ndarray, families: np.ndarray, direction: int
) -> dict[str, Any]:
    values = pd.DataFrame({"before": before, "after": after})
    means, tests = values.mean(), sign_tests(before, after, families)
    return {
        **means,
        "change": means["after"] - means["before"],
        **values.median().add_prefix("median_"),
        **tests,
        "if_simpler": _DIRECTIONS[direction],
        "verdict": _COMPLEXITY_VERDICTS[movement(tests) * direction] if direction else "",
    }


def _complete(
    before: np.ndarray, after: np.ndarray, *, families: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    both = ~np.isnan(before) & ~np.isnan(after)
    return before[both], after[both], families[both]


def _table(rows: dict[Any, dict[str, Any]], names: list[str]) -> pd.DataFrame:
    return pd.DataFrame(list(rows.values()), pd.MultiIndex.from_tuples(list(rows), names=names))
