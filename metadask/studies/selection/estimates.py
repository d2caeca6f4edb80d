"""The cells of one dataset that hold what the procedures estimate."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from metadask.classifiers import Predictions
from metadask.common.seeds import rng_for
from metadask.crossval import OutOfFold, error_rate
from metadask.crossval.adaptor import gives_probabilities
from metadask.crossval.estimates import (
    estimated_loss,
    row_losses,
    standard_error,
    uninformed_error,
    unrelated_pairs,
)
from metadask.crossval.held_out import HeldOut, predict_held_out
from metadask.crossval.procedures import Procedure, Seeds
from metadask.engine import Cell
from metadask.store import Status
from metadask.studies.job import joined_causes
from metadask.studies.selection.cells import ONE_CLASS, DatasetCells


class _Splits(NamedTuple):
    """A procedure's splits, their held-out `rows` in a row, and ``counts[split, class]`` kept."""

    splits: list[HeldOut]
    rows: np.ndarray
    counts: np.ndarray


@dataclass(eq=False)
class EstimateCells:
    """Procedures with the same splits share their fits, and all share the fit on every row."""

    dataset: DatasetCells
    seeds: Seeds

    def __post_init__(self) -> None:
        self._options, self._training = self.dataset.options, self.dataset.training
        self._splits: dict[Hashable, _Splits] = {}
        self._apparent: dict[str, tuple[Predictions, float]] = {}

    def procedure_cell(self, procedure: Procedure) -> Cell:
        """Facts about the splits, and the majority-class rule's estimate."""
        try:
            found, y = self._splits_of(procedure), self._training.y
        except Exception as error:
            return Cell(Status.FAILED, {}, error)
        certain = np.eye(len(self._training.classes))
        lengths = np.array([len(split.rows) for split in found.splits], np.int64)
        labels = np.repeat(found.counts.argmax(axis=1), lengths)
        majority = np.full(len(y), np.bincount(y).argmax())
        held_out, apparent = (Predictions(each, certain[each]) for each in (labels, majority))
        estimates, _ = self._estimates(procedure, held_out, lambda: apparent, probabilities=True)
        values = {f"majority_{name}": value for name, value in estimates.items()}
        values |= {"n_splits": len(found.splits), "row_class": y}
        if self.dataset.drawn.groups is not None:
            values["row_group"] = self.dataset.drawn.groups
        return Cell(Status.OK, values)

    def pair_cells(self, pairs: Sequence[tuple[str, Procedure]]) -> list[Cell]:
        """For some classifiers, by name, each under a procedure."""
        alike: dict[Hashable, list[tuple[str, Procedure]]] = defaultdict(list)
        for name, procedure in pairs:
            alike[procedure.splitting].append((name, procedure))
        cells: dict[tuple[str, Procedure], Cell] = {}
        for members in alike.values():
            cells |= self._alike_cells(members)
        return [cells[pair] for pair in pairs]

    def _alike_cells(self, pairs: Sequence[tuple[str, Procedure]]) -> Mapping[Any, Cell]:
        try:
            splits = self._splits_of(pairs[0][1]).splits
        except Exception as error:
            return dict.fromkeys(pairs, Cell(Status.FAILED, {}, error))
        scored = bool(self._options.scoring)
        predict = partial(predict_held_out, self._training, splits=splits, with_scores=scored)
        names = list(dict.fromkeys(name for name, _ in pairs))
        stage = all(split.kept is None for split in splits)
        found = self.dataset.each(names, predict, stage) if splits else {}
        return {pair: self._pair_cell(*pair, *found.get(pair[0], (None, 0.0))) for pair in pairs}

    def _pair_cell(
        self, name: str, procedure: Procedure, result: OutOfFold | None, seconds: float
    ) -> Cell:
        if result and result.error is not None:
            return Cell(Status.FAILED, {}, result.error)
        found, y, caveats = self._splits_of(procedure), self._training.y, []

        @cache
        def apparent() -> Predictions:
            nonlocal seconds
            predictions, own_seconds = self._apparent_of(name)
            seconds += own_seconds
            caveats.append(predictions.caveat)
            return predictions

        held_out = None
        if result:
            held_out = result.pooled(0)
            caveats += [result.caveat, ONE_CLASS * int((found.counts > 0).sum(axis=1).min() < 2)]
        try:
            probabilities = gives_probabilities(self.dataset.estimators[name])
            values, reasons = self._estimates(procedure, held_out, apparent, probabilities)
        except Exception as error:
            return Cell(Status.FAILED, {}, error)
        if held_out:
            losses = row_losses(held_out.labels != y[found.rows], found.rows, len(y))
            values["row_loss"] = losses
        else:
            losses = (apparent().labels != y).astype(float)
        values["estimated_se"] = standard_error(losses, y, self._options.metric)
        if self._options.timing:
            values["procedure_seconds"] = seconds
        caveat = joined_causes([*caveats, *reasons])
        return Cell(Status.FALLBACK if caveat else Status.OK, values, caveat)

    def _estimates(
        self,
        procedure: Procedure,
        held_out: Any,
        apparent: Callable[[], Predictions],
        probabilities: bool,
    ) -> tuple[dict[str, Any], list[str]]:
        """`held_out` has the predictions of the procedure's splits, if it makes any."""
        y, metric, reasons = self._training.y, self._options.metric, []
        held_y = y[self._splits_of(procedure).rows]

        def losses(predictions: Predictions, truth: np.ndarray, error: Any = None) -> np.ndarray:
            """The error, and then each score negated."""
            error = error_rate(predictions.labels, truth, metric) if error is None else error
            if not self._options.scoring:
                return np.array([error])
            scores, why = self.dataset.scores(predictions, truth, probabilities)
            reasons.extend(why)
            return np.r_[error, -scores]

        def uninformed() -> np.ndarray:
            error = uninformed_error(apparent().labels, y, metric)
            if not self._options.scoring:
                return np.array([error])
            rows, others = unrelated_pairs(len(y), rng_for(self.seeds("unrelated pairs")))
            return losses(apparent().take(rows), y[others], error)

        found = estimated_loss(
            procedure, lambda: losses(held_out, held_y), lambda: losses(apparent(), y), uninformed
        )
        scores = {"estimated_score": 0 - found[1:]} if self._options.scoring else {}
        return {"estimated_error": found[0], **scores}, reasons

    def _apparent_of(self, name: str) -> tuple[Predictions, float]:
        """The predictions for the training rows, and the seconds that they and the fit took."""
        if name not in self._apparent:
            fitted, fit_seconds = self.dataset.fitted(name)
            predictions, seconds = self.dataset.predicted(name, fitted, self._training.train)
            self._apparent[name] = predictions, fit_seconds + seconds
        return self._apparent[name]

    def _splits_of(self, procedure: Procedure) -> _Splits:
        if procedure.splitting not in self._splits:
            drawn, y = self.dataset.drawn, self._training.y
            splits = procedure.splits(drawn.train, drawn.groups, self.seeds)
            count = partial(np.bincount, minlength=len(self._training.classes))
            every = count(y)
            counts = [
                every - count(y[s.rows]) if s.kept is None else count(y[s.kept]) for s in splits
            ]
            self._splits[procedure.splitting] = _Splits(
                splits,
                np.concatenate([np.empty(0, np.int64), *(split.rows for split in splits)]),
                np.reshape(counts, (len(splits), len(every))),
            )
        return self._splits[procedure.splitting]
