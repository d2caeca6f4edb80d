"""What the jobs of both combination studies share."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from metadask.crossval import TrainingSet
from metadask.engine import Address, AssetReader, Cell, Job
from metadask.measures import Sample
from metadask.store import Layout, Status, Unit, Variable
from metadask.studies.sampling import Sampling
from metadask.tables import Rows
from metadask.universes.base import Draw, LeftOut

DATASET = Unit(None, "dataset")


@dataclass(frozen=True, eq=False)
class CombinationJob(Job):
    sampling: Sampling

    @abstractmethod
    def _cells(self, drawn: Draw, seed: int, units: Sequence[Unit]) -> list[Cell]:
        """A cell for each unit. `seed` belongs to this dataset at this size."""

    def origins(self, series: str, draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.sampling.universe.origins(series, draws)

    def assets(self) -> Mapping[str, Callable[[], bytes]]:
        return self.sampling.universe.assets()

    def for_workers(self, read_asset: AssetReader) -> Self:
        light = replace(self.sampling, universe=self.sampling.universe.for_workers(read_asset))
        return replace(self, sampling=light)

    def compute(self, address: Address, units: Sequence[Unit], repeats: range) -> list[Cell]:
        try:
            return self._cells(self.sampling.draw(address), self.sampling.seed_of(address), units)
        except LeftOut as reason:
            return [Cell(Status.LEFT_OUT, {}, str(reason))] * len(units)

    def _layout(self, settings: Mapping[str, Any], **parts: Any) -> Layout:
        sampling, series = self.sampling, self.sampling.universe.series()
        return Layout(
            kind="combination",
            definition={**settings, **sampling.definition()},
            series={name: series[name] for name in sampling.draws},
            draws=sampling.draws,
            sizes=sampling.sizes,
            shares_user_code=sampling.universe.runs_user_code,
            **parts,
        )

    def _sample(self, rows: Rows, seed: int) -> Sample:
        """The rows as they are before any preprocessing, for the measures."""
        X = rows.coded if self.sampling.universe.holds_real_rows else rows.raw
        return Sample(X, rows.codes, seed)


def count_variable(name: str, description: str) -> Variable:
    return Variable(name, None, dtype="int32", fill=-1, description=description)


def lane(*, built_in: bool) -> str:
    return "" if built_in else "user"


def prepared(train: Rows, others: Rows, *, preprocess: bool) -> tuple[Rows, Rows]:
    """Both as estimators get them. Preprocessing and class codes follow from `train` alone."""
    trial = TrainingSet(train, preprocess=preprocess)

    def features() -> Any:
        return trial.plan.apply(others.coded, order="F") if preprocess else others.raw

    return (
        Rows(lambda: trial.X, trial.y, trial.classes),
        Rows(features, trial.codes_of(others), trial.all_classes),
    )
