"""Users' own classifiers, fitted and cross-validated on a table as they were given."""

import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from metadask.common.errors import MetadaskError, warn
from metadask.crossval import full_pipeline, is_built_in
from metadask.crossval.adaptor import DECISIONS, Answers, OrdinaryModel, answers_of, score_kind
from metadask.crossval.fold_loop import refit_folds
from metadask.tables.checked import TrainingTable, take
from metadask.tables.columns import as_frame, number_block
from metadask.tables.in_memory import already_reported
from metadask.tables.preprocessing.gap_filler import GapFiller


def fitted_to(estimator: Any, X: Any, labels: np.ndarray, *, preprocess: bool = False) -> Any:
    """Without `preprocess`, the estimator gets the least that makes it take the table."""
    filled = Pipeline([("preprocess", GapFiller()), ("classifier", estimator)])
    forms = [estimator, filled, full_pipeline(estimator, preprocess=True)]
    errors = []
    for form in forms[2 if preprocess else 0 :]:
        try:
            return clone(form).fit(X, labels)
        except (ValueError, TypeError) as error:
            errors.append(error)
            if _is_plain(X):
                break
    message = f"{type(estimator).__name__} could not be fitted: {errors[0]}"
    if preprocess and not is_built_in(estimator):
        message += " It was given standardised columns. A Pipeline gets the table as it is."
    raise MetadaskError(message) from errors[0]


def holds_pipeline(estimator: Any) -> bool:
    """Whether it is one, or has one inside as a search may."""
    return any(isinstance(part, Pipeline) for part in (estimator, *estimator.get_params().values()))


def answers_for(
    fitted: Iterable[Any], X: Any, classes: np.ndarray, gap_filler: GapFiller
) -> list[Answers]:
    """Each classifier's, for rows that have been coded once and so have drawn their warnings."""
    with already_reported():
        return [asked(partial(answers_of, each, classes=classes), X, gap_filler) for each in fitted]


def asked(method: Callable[[Any], Any], X: Any, gap_filler: GapFiller) -> Any:
    """New rows may have gaps that an estimator never met in training, and cannot take."""
    try:
        return method(X)
    except (ValueError, TypeError):
        if not _is_plain(X):
            filled = gap_filler.transform(X)
            with suppress(ValueError, TypeError):
                return method(in_form_of(X, filled))
        raise


def in_form_of(X: Any, frame: pd.DataFrame) -> Any:
    """An estimator that is given arrays may be unable to index a frame."""
    return frame.to_numpy() if isinstance(X, np.ndarray) else frame


def refitting(fitted: Any, table: TrainingTable) -> Callable[[np.ndarray, np.ndarray], Answers]:
    """A function from the rows to train on and those to predict to a refit's answers."""

    def answer(kept: np.ndarray, held: np.ndarray) -> Answers:
        model = OrdinaryModel(fitted, take(table.X, kept), table.y[kept], table.classes)
        return model.answers(take(table.X, held))

    return answer


def cross_validated(name: str, fitted: Any, table: TrainingTable, folds: np.ndarray) -> Answers:
    """Its answers out of fold. In a fold where it fails, it gets those of the majority rule."""
    shares = np.bincount(table.y, minlength=len(table.classes)) / len(table.y)
    rows, kind, errors = np.arange(len(folds)), score_kind(fitted), []
    labels = np.full(len(rows), shares.argmax())
    scores = np.tile(shares * (kind != DECISIONS), (len(rows), 1))
    with warnings.catch_warnings(action="ignore"):
        for held, found in refit_folds(refitting(fitted, table), folds, rows):
            if isinstance(found, Exception):
                errors.append(found)
            else:
                labels[held], scores[held] = found.labels, found.scores
    report_failed_folds(name, errors)
    return Answers(labels, scores, kind)


def report_failed_folds(name: str, errors: list[Exception]) -> None:
    if errors:
        warn(
            f"{name} failed in {len(errors)} of the folds that measure its accuracy, so the "
            f"result rests more on other classifiers. {type(errors[0]).__name__}: {errors[0]}"
        )


def _is_plain(X: Any) -> bool:
    frame = as_frame(X)
    is_numeric = all(dtype.kind in "biuf" for dtype in frame.dtypes)
    return is_numeric and not sparse.issparse(X) and np.isfinite(number_block(frame)).all()
