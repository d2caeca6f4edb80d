"""The meta-problem of a study, as a classification table of its own."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from metadask.analysis.results import (
    chosen_size,
    families_of,
    read_results,
    require_finished,
    warn_of_pending,
)
from metadask.analysis.selection.reading import (
    read_sample,
    resolve_features,
    size_readers,
    sorted_by_name,
    why_undefined,
)
from metadask.common.checks import whole_number
from metadask.common.errors import MetadaskError, warn
from metadask.engine import beside_studies
from metadask.store import Status


@beside_studies()
def meta_table(
    results: Any,
    *,
    features: Sequence[str] | None = None,
    classifiers: Sequence[str] | None = None,
    score: str | None = None,
    n_train: int | None = None,
    seed: int = 0,
) -> tuple[pd.DataFrame, pd.Series, pd.Series]:
    """A study's results as ``(X, y, groups)``, with a row for each finished dataset.

    Parameters
    ----------
    results : the results of a `Study`, or the path of its store
    features, classifiers, score
        As for `evaluate`.
    n_train : int, optional
        By default the smallest size.
    seed : int
        For the choice between classifiers that tie.

    Returns
    -------
    X : what a trained selector sees, in columns such as "cv_error lda" and "N3"
        Under `score`, the estimates are negated if more is better, so that less always is.
    y : the name of the classifier that is truly best
    groups : the family, which must stay on one side of any split

    Examples
    --------
    >>> X, y, groups = md.meta_table(results, features=["cv_error"])
    >>> X.columns.tolist()
    ['cv_error 1nn', 'cv_error nearest_mean']
    """
    seed = whole_number("seed", seed, least=0)
    results = read_results(results, "selection", classifiers=classifiers, score=score)
    results = sorted_by_name(results.sel(n_train=[chosen_size(results, n_train)]))
    (reader,), statuses = size_readers(results, resolve_features(results, features))
    require_finished(results, statuses)
    warn_of_pending(statuses)
    done, families = np.flatnonzero(statuses[0] == Status.OK), families_of(results)
    sample, kept = read_sample(reader, done, families, len(done), seed)
    if not len(kept):
        raise MetadaskError(why_undefined(results, len(done)))
    if len(kept) < len(done):
        warn(why_undefined(results, len(done) - len(kept)))
    evidence, index = sample.evidence, pd.Index(results["dataset"].values[kept], name="dataset")
    names = [f"{each} {name}" for each in evidence.by_classifier for name in evidence.classifiers]
    families = results["family"].values if "family" in results.coords else families
    return (
        pd.DataFrame(evidence.matrix(), index, [*names, *evidence.by_dataset]),
        pd.Series(np.array(evidence.classifiers)[sample.winners()], index, name="winner"),
        pd.Series(families[kept].tolist(), index, name="family"),
    )
