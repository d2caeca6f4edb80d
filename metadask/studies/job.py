"""A study as the engine sees it. Each kind declares its layout and fills its own cells."""

import copy
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from metadask.crossval import TrainingSet
from metadask.engine import Address, AssetReader, Cell, Job
from metadask.measures import Undefined
from metadask.store import Layout, Status, Unit, Variable
from metadask.studies.sampling import Sampling
from metadask.tables import Rows
from metadask.universes.base import Draw, LeftOut

CLASSIFIER, FEATURE = "classifier", "feature"


@dataclass(eq=False, kw_only=True)
class StudyJob(Job):
    """A subclass's fields are the checked options of its study, under the same names."""

    sampling: Sampling

    @abstractmethod
    def cells(
        self, address: Address, drawn: Draw, units: Sequence[Unit], repeats: range
    ) -> list[Cell]:
        """As `Job.compute`, for the rows that were drawn. It may raise `LeftOut`."""

    def compute(self, address: Address, units: Sequence[Unit], repeats: range) -> list[Cell]:
        try:
            return self.cells(address, self.sampling.draw(address), units, repeats)
        except LeftOut as reason:
            return [Cell(Status.LEFT_OUT, {}, str(reason))] * len(units)

    def folds_of(self, address: Address, drawn: Draw) -> np.ndarray | None:
        """``folds[repeat, row]``, in a kind of study that cross-validates classifiers."""
        return None

    def origins(self, series: str, draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.sampling.universe.origins(series, draws)

    def follow(self, stored: Layout | None) -> None:
        self.sampling.follow(stored.series if stored else {}, bool(stored and stored.release_1))

    def assets(self) -> Mapping[str, Callable[[], bytes]]:
        return self.sampling.universe.assets()

    def for_workers(self, read_asset: AssetReader) -> Self:
        light = copy.copy(self)
        light.sampling = self.sampling.for_workers(read_asset)
        return light

    def _layout(
        self,
        kind: str,
        definition: Mapping[str, Any],
        variables: Sequence[Variable],
        units: Sequence[Unit],
        *,
        dataset_lane: str = "",
        shares_user_code: bool = False,
        more_statuses: Mapping[str | None, str] | None = None,
        **dimensions: Any,
    ) -> Layout:
        """The first of the `units` is on the main axis. The dataset's own unit is added."""
        sampling, series = self.sampling, self.sampling.universe.series()
        status_names = {units[0].axis: "status"}
        if any(variable.axis == FEATURE for variable in variables):
            status_names[FEATURE] = "feature_status"
        status_names |= more_statuses or {}
        return Layout(
            kind=kind,
            definition=definition,
            series={name: series[name] for name in sampling.draws},
            draws=sampling.draws,
            sizes=sampling.sizes,
            units=[Unit(None, "dataset", dataset_lane), *units],
            variables=variables,
            status_names=status_names | {None: "dataset_status"},
            shares_user_code=shares_user_code or sampling.universe.runs_user_code,
            **dimensions,
        )


def floats(name: str, axis: str | None, about: str, *dims: str, dtype: str = "float64") -> Variable:
    return Variable(name, axis, dims, dtype, description=about)


def integers(name: str, axis: str | None, about: str, *dims: str, dtype: str = "int32") -> Variable:
    return Variable(name, axis, dims, dtype, -1, about)


def lane(name: str = "user", *, built_in: bool) -> str:
    return "" if built_in else name


def cell_of_error(error: Exception, about: str = "") -> Cell:
    """A value that is undefined is a fallback. Any other exception is a failure."""
    if isinstance(error, Undefined):
        return Cell(Status.FALLBACK, {}, f"{about} is undefined: {error}" if about else str(error))
    return Cell(Status.FAILED, {}, error)


def joined_causes(causes: Iterable[Any]) -> str | None:
    """Every distinct reason for a cell's fallback."""
    return "; ".join(dict.fromkeys(filter(None, causes))) or None


def prepared(train: Rows, others: Rows, *, preprocess: bool) -> tuple[Rows, Rows]:
    """Both as estimators get them. Preprocessing and class codes follow from `train` alone."""
    training = TrainingSet(train, preprocess=preprocess)

    def features() -> Any:
        return training.plan.apply(others.coded, order="F") if preprocess else others.raw

    return (
        Rows(lambda: training.X, training.y, training.classes),
        Rows(features, training.codes_of(others), training.all_classes),
    )
