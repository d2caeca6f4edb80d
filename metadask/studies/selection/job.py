"""The layout of a classifier-selection study, and its cells for one dataset."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from typing import Any

import numpy as np

from metadask.common.errors import MetadaskError
from metadask.common.folds import assign_folds
from metadask.common.splitters import is_own_splitter
from metadask.crossval import TrainingSet
from metadask.crossval.procedures import BySplitter, Procedure
from metadask.engine import Address, Cell
from metadask.measures import Measure
from metadask.measures.base import Own
from metadask.store import Layout, Pair, Status, Unit
from metadask.studies.job import CLASSIFIER, FEATURE
from metadask.studies.measures import measure_cell, measure_unit, sample_of, stored_measures
from metadask.studies.routes import COMPILED, ClassifierJob
from metadask.studies.selection.cells import DatasetCells
from metadask.studies.selection.estimates import EstimateCells
from metadask.studies.selection.recording import (
    ADDABLE,
    ESTIMATE,
    MOST_PARAMS_BYTES,
    PROCEDURE,
    Recording,
)
from metadask.studies.timing import timed
from metadask.universes.base import Draw, LeftOut

LEAVE_ONE_OUT = "loo"

_EXAMPLES = 3
_SHARED_LANE = "compiled scikit-learn"
_PROCEDURE_STATUSES: dict[str | None, str] = {
    PROCEDURE: "procedure_status",
    ESTIMATE: "estimate_status",
}


@dataclass(eq=False)
class SelectionJob(ClassifierJob):
    classifiers: Mapping[str, Any]
    folds: int | str
    repeats: int
    procedures: Mapping[str, Procedure]
    measures: Sequence[Measure | Own]
    recording: Recording
    accelerate: bool

    def __post_init__(self) -> None:
        super().__post_init__()
        self._asked = self.recording, self.repeats

    # These two may run the user's code, so they wait for `layout`. Workers then get their values.
    @cached_property
    def features(self) -> dict[str, Measure]:
        sampling = self.sampling
        samples = (
            sample_of(drawn.train, sampling, sampling.seed, self._training(drawn))
            for _, drawn in self._examples(sampling.sizes[0])
        )
        return stored_measures(self.measures, samples)

    @cached_property
    def n_kept_classes(self) -> int:
        return min(self.sampling.universe.most_classes(), self.sampling.most_rows)

    def follow(self, stored: Layout | None) -> None:
        super().follow(stored)
        recording, self.repeats = self._asked
        stored = stored if stored and stored.kind == "selection" else None
        self.recording = recording.following(stored, self.sampling.universe)
        if stored and self.recording.adds_to(stored):
            self.repeats = max(self.repeats, stored.repeats)  # The cells are replaced whole.

    def layout(self) -> Layout:
        sampling, recording = self.sampling, self.recording
        self._refuse_unusable_splitters()
        definition = sampling.definition() | {
            "n_test": None if sampling.universe.holds_real_rows else sampling.n_test,
            "folds": self.folds,
            **recording.definition(),
        }
        # Compiled estimators share a task, and so the rows and folds. Each other one has its own.
        units = [
            self.classifier_unit(name, _SHARED_LANE if each.route == COMPILED else name)
            for name, each in self.routed.items()
        ]
        units += map(measure_unit, self.features.values())
        units += [Unit(PROCEDURE, name, "", p.definition()) for name, p in self.procedures.items()]
        return self._layout(
            "selection",
            definition,
            recording.variables(with_procedures=bool(self.procedures)),
            units,
            shares_user_code=recording.runs_user_code
            or any(is_own_splitter(each.splitter) for each in self._splitters().values()),
            more_statuses=_PROCEDURE_STATUSES if self.procedures else None,
            repeats=self.repeats,
            dims=self._dims(),
            growing_dims={"scorer": "scoring"},
            addable=ADDABLE,
            facts=recording.facts,
        )

    def folds_of(self, address: Address, drawn: Draw, repeats: range | None = None) -> np.ndarray:
        n_folds = len(drawn.train) if self.folds == LEAVE_ONE_OUT else int(self.folds)
        seed, repeats = self.sampling.seed_of(address, "folds"), repeats or range(self.repeats)
        return assign_folds(drawn.train.codes, n_folds, repeats, seed, drawn.groups)

    def cells(
        self, address: Address, drawn: Draw, units: Sequence[Unit], repeats: range
    ) -> list[Cell]:
        dataset = self._dataset(address, drawn, repeats)
        estimates = EstimateCells(dataset, partial(self.sampling.seed_of, address))
        found: dict[str | None, Iterator[Cell]] = {}
        if names := [unit.name for unit in units if unit.axis == CLASSIFIER]:
            found[CLASSIFIER] = iter(dataset.classifier_cells(names))
        if parts := [unit.parts for unit in units if isinstance(unit, Pair)]:
            pairs = [(first.name, self.procedures[second.name]) for first, second in parts]
            found[ESTIMATE] = iter(estimates.pair_cells(pairs))
        procedures = (self.procedures[unit.name] for unit in units if unit.axis == PROCEDURE)
        found[PROCEDURE] = map(estimates.procedure_cell, procedures)
        if measures := [self.features[unit.name] for unit in units if unit.axis == FEATURE]:
            found[FEATURE] = self._measure_cells(address, dataset, measures)
        return [next(found[unit.axis]) if unit.axis else dataset.dataset_cell() for unit in units]

    def _dataset(self, address: Address, drawn: Draw, repeats: range) -> DatasetCells:
        training, folds = self._training(drawn), self.folds_of(address, drawn, repeats)
        if drawn.groups is not None and not folds.any():
            raise LeftOut("all training rows are of one group, so nothing can be held out")
        if len(drawn.train) < 2:
            raise LeftOut("there is one training row, so nothing can be held out")
        if self.recording.keep_predictions and len(training.classes) > self.n_kept_classes:
            raise MetadaskError(
                f"keep_predictions made room for the {self.n_kept_classes} classes of the first "
                f"datasets, but dataset {address.draw} has {len(training.classes)}."
            )
        estimators = {name: each.classifier for name, each in self.routed.items()}
        with_truth = repeats.start == 0
        return DatasetCells(
            self.recording, estimators, address.series, drawn, training, folds, with_truth
        )

    def _measure_cells(
        self, address: Address, dataset: DatasetCells, measures: Sequence[Measure]
    ) -> Iterator[Cell]:
        seed = self.sampling.seed_of(address, "measures")
        new_sample = partial(sample_of, dataset.drawn.train, self.sampling, seed, dataset.training)
        sample = new_sample()

        def alone(measure: Measure) -> Cell:
            return measure_cell(measure, new_sample())

        for measure in measures:
            if not self.recording.timing:
                yield measure_cell(measure, sample)
                continue
            compiled = None if measure_unit(measure).lane else measure.name
            cell, seconds = timed(partial(alone, measure), compiled)
            times = {} if cell.status == Status.FAILED else {"measure_seconds": seconds}
            yield cell._replace(values={**cell.values, **times})

    def _dims(self) -> dict[str, list[str] | int]:
        recording = self.recording
        dims: dict[str, list[str] | int] = {}
        if recording.scoring:
            dims["scorer"] = list(recording.scoring)
        if recording.keep_predictions or self.procedures:
            dims["row"] = self.sampling.most_rows
        if recording.keep_predictions:
            dims["class"] = self.n_kept_classes
        if recording.keep_params:
            dims["byte"] = MOST_PARAMS_BYTES
        return dims

    def _training(self, drawn: Draw) -> TrainingSet:
        preprocess, with_decisions = self.sampling.preprocesses, self.recording.uses_decisions
        return TrainingSet(drawn.train, preprocess=preprocess, with_decisions=with_decisions)

    def _examples(self, size: int) -> Iterator[tuple[Address, Draw]]:
        def every() -> Iterator[tuple[Address, Draw]]:
            for index in range(min(self.sampling.n_datasets, _EXAMPLES + len(self.sampling.draws))):
                address = self.sampling.address(index, size)
                with suppress(LeftOut):
                    yield address, self.sampling.draw(address)

        return islice(every(), _EXAMPLES)

    def _splitters(self) -> dict[str, BySplitter]:
        return {name: p for name, p in self.procedures.items() if isinstance(p, BySplitter)}

    def _refuse_unusable_splitters(self) -> None:
        """One that fails on some datasets only, such as the smallest, fails in those cells."""
        for name, procedure in self._splitters().items():
            errors = []
            for address, drawn in self._examples(max(self.sampling.sizes)):
                try:
                    procedure.splits(
                        drawn.train, drawn.groups, partial(self.sampling.seed_of, address)
                    )
                    break
                except MetadaskError as error:
                    errors.append(error)
            else:
                if errors:
                    raise MetadaskError(
                        f"The procedure {name!r} fails on the first datasets. {errors[0]}"
                    )
