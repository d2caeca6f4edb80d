"""Evaluating selectors on the stored results of a study."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from metadask.analysis.results import (
    definition_of,
    families_of,
    has_estimates,
    labels_of,
    read_results,
    require_finished,
    warn_of_pending,
)
from metadask.analysis.score import score_of
from metadask.analysis.selection.detail import with_named_picks
from metadask.analysis.selection.held_out import FOLDS, EvaluationSettings, score_selectors
from metadask.analysis.selection.reading import (
    MAX_TRAIN,
    missing_a_size,
    resolve_features,
    size_readers,
    sorted_by_name,
    why_undefined,
)
from metadask.analysis.selectors.registry import named_selectors
from metadask.common.checks import one_of, whole_number
from metadask.common.errors import MetadaskError, warn
from metadask.common.names import look_up
from metadask.engine import beside_studies
from metadask.store import Status

DEFAULT_SELECTORS = ("cv", "single_best", "random", "lda", "regret", "oracle")


def applicable(results: xr.Dataset, defaults: Sequence[str]) -> list[str]:
    """Those of some default selectors that have what they need, which imported results may lack."""
    lacking = [] if has_estimates(results) else ["cv"]
    lacking += [] if resolve_features(results, None) else ["lda", "regret"]
    return [name for name in defaults if name not in lacking]


@beside_studies()
def evaluate(
    results: Any,
    selectors: Any = DEFAULT_SELECTORS,
    *,
    features: Sequence[str] | None = None,
    classifiers: Sequence[str] | None = None,
    score: str | None = None,
    split: str = "grouped",
    folds: int = FOLDS,
    ties: str = "expected",
    true_size: int | None = None,
    common_datasets: bool = True,
    baseline: str | None = None,
    detail: bool = False,
    max_train: int = MAX_TRAIN,
    seed: int = 0,
) -> xr.Dataset:
    """How well selectors pick classifiers, on datasets that they were not trained on.

    Parameters
    ----------
    results : the results of a `Study`, or the path of its store
    selectors : a list of selectors, or a dict of them by name
        Each is the name of a selector or of a stored procedure, a `selectors.Selector`, a function
        of the `selectors.Evidence`, or a scikit-learn classifier or regressor.
    features : names, optional
        What trained selectors see: "cv_error", "cv_spread", "n_train", stored measures, their
        groups, stored scorers and procedures, and "predictions", the evidence from kept out-of-fold
        scores. By default the first two, every stored measure, and "predictions" if they were kept.
    classifiers : names, optional
        The candidates. By default all.
    score : a stored scorer, optional
        Select and evaluate by this instead of the error. Regret is then in its units.
    split : "grouped", "plain", "half" or "given"
        Meta-level cross-validation that keeps families together, or one that ignores them, or one
        split of the families into a training and a test half, or an ASlib scenario's own folds.
    folds : int
        Of the meta-level cross-validation.
    ties : "expected" or "first"
        A tied pick counts as its expectation, or as the first classifier listed.
    true_size : int, optional
        Score the picks made at each size up to this one by the true errors at this one.
    common_datasets : bool
        Leave out of a sweep every dataset that is left out at any of its sizes.
    baseline : the name of one of the selectors, optional
        Also pair every selector with this one, as `regret_vs_baseline`.
    detail : bool
        Add, over `dataset`, each selector's `pick` and `dataset_regret`. `picked` marks all the
        classifiers of a tied pick, and `classifier_regret` is what each would cost. A dataset
        that was not judged has the pick "".
    max_train : int
        Selectors are trained on a random sample of at most this many datasets.
    seed : int

    Returns
    -------
    xarray.Dataset
        Over (selector, n_train): `selection_error` and `regret`; `selection_error_vs_cv`,
        `regret_vs_cv` and `regret_cut`, paired with plain cross-validation; each with the ends of
        a 95% interval over families as ``*_low`` and ``*_high``; `regret_variance` and
        `regret_max`. Also `best_share`, `pick_share`, and counts of the datasets. Results without
        CV estimates give nothing that is paired with cross-validation.

    Examples
    --------
    >>> scores = md.evaluate(results, ["cv", "single_best", "oracle"])
    >>> scores.selection_error.to_pandas().round(2)
    n_train        20    50
    selector
    cv           0.32  0.23
    single_best  0.50  0.37
    oracle       0.00  0.00

    With `detail`, you can see where a selector loses.

    >>> detail = md.evaluate(results, ["cv"], detail=True)
    >>> detail.pick.sel(selector="cv", n_train=50).values[:3].tolist()
    ['1nn', 'nearest_mean', '1nn']
    """
    results = read_results(results, "selection", classifiers=classifiers, score=score)
    if selectors is DEFAULT_SELECTORS:
        selectors = applicable(results, selectors)
    chosen = named_selectors(selectors, labels_of(results, "procedure"))
    procedures = list(dict.fromkeys(name for each in chosen.values() for name in each.procedures))
    places = {name: place for place, name in enumerate(chosen)}
    settings = EvaluationSettings(
        split=one_of("split", split, ("grouped", "plain", "half", "given")),
        n_folds=whole_number("folds", folds, least=2),
        max_train=whole_number("max_train", max_train, least=10),
        first_on_ties=one_of("ties", ties, ("expected", "first")) == "first",
        seed=whole_number("seed", seed, least=0),
        baseline=None if baseline is None else look_up("baseline", baseline, places),
        detail=bool(detail),
    )
    listed = labels_of(results, "classifier")
    results = results if settings.first_on_ties else sorted_by_name(results)
    names = resolve_features(results, features)
    if not any(selector.reads_features for selector in chosen.values()):
        names = []
    readers, statuses = size_readers(results, names, true_size, procedures)
    if common_datasets:
        statuses[:, missing_a_size(statuses)] = Status.LEFT_OUT
    require_finished(results, statuses)
    families = families_of(results, hashed=True)
    by_size = [
        score_selectors(
            reader, list(chosen.values()), np.flatnonzero(status == Status.OK), families, settings
        ).assign(
            n_pending=np.count_nonzero(status == Status.PENDING),
            n_left_out=np.count_nonzero(status == Status.LEFT_OUT),
        )
        for reader, status in zip(readers, statuses, strict=True)
    ]
    scores = xr.concat(by_size, "n_train", data_vars="all").assign_coords(
        n_train=[reader.n_train for reader in readers],
        selector=list(chosen),
        classifier=labels_of(results, "classifier"),
    )
    scores.attrs = {"score": score_of(results).name, "units": score_of(results).label}
    scores.attrs |= {"split": split, "ties": ties, "features": names}
    scores.attrs["trained"] = [name for name, selector in chosen.items() if selector.learns]
    if baseline is not None:
        scores.attrs["baseline"] = baseline
    if size_range := definition_of(results).get("size_range"):
        scores.attrs["size_range"] = size_range
    _check_undefined(scores, results, procedures)
    warn_of_pending(statuses)
    scores = scores.sel(classifier=listed).transpose("selector", "n_train", ..., "classifier")
    return with_named_picks(scores, results) if detail else scores


def _check_undefined(scores: xr.Dataset, results: xr.Dataset, procedures: list[str]) -> None:
    if undefined := int(scores["n_undefined"].sum()):
        message = why_undefined(results, undefined, procedures)
        if not scores["n_datasets"].any():
            raise MetadaskError(f"There is nothing to evaluate: {message}")
        warn(message)
