"""The complexity of datasets before and after a transform."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from metadask.common.checks import one_of, whole_number
from metadask.common.errors import MetadaskError
from metadask.common.identity import identify
from metadask.engine import BaseStudy, Cell
from metadask.ensemble.bagging.outputs import EnsembleOutputs, count_members
from metadask.measures import Measure, Sample, Undefined, names
from metadask.store import Layout, Status, Unit, Variable
from metadask.studies.array_measures import identify_measure, is_built_in_measure, resolve_measures
from metadask.studies.job import CombinationJob, count_variable, lane
from metadask.studies.sampling import Sampling, as_universe
from metadask.studies.transform.layers import ROWS, Split, Stack, measured_rows, pooled, splits_of
from metadask.studies.transform.transformers import is_built_in_transformer, named_transformers
from metadask.universes.base import Draw

MOST_LAYERS = 100
DCOL_MEASURES = tuple(names("complexity")[:14])

_VARIABLES = [
    Variable("after", "transform", ("rows", "feature"), description="measures of the output"),
    Variable("before", None, ("rows", "feature"), description="measures of the same rows"),
    count_variable("n_rows", "rows of the dataset"),
]


class TransformStudy(BaseStudy):
    """Measures of datasets before and after transforms.

    Parameters
    ----------
    source : a universe as for `Study`, or tables: a folder, a manifest or ``{name: (X, y)}``
    transforms : names and scikit-learn transformers, or ``{name: name or transformer}``
        "forest_labels" and "forest_confidences" are the outputs of 100 trees. `EnsembleOutputs`
        gives those of other ensembles.
    layers : int
        Also apply each transform to its own output, up to so many times in all.
    rows : some of "training", "held_out" and "out_of_fold"
        Measure the rows that the transform was fitted on; one half after fitting on the other; or
        all rows, each fold transformed by a copy that was fitted on the rest.
    folds : int
        For "out_of_fold".
    measures : names, group names, `Measure` objects and functions ``f(X, y) -> float``
        By default the fourteen from F1 to T2.
    n_datasets, draws_per_table : int
        One or the other. By default as for `Study`, but a plain table is used once.
    n_train : one size, a list of sizes, or `Between`
        The rows of a dataset. For plain tables, the most rows.
    preprocess : "auto" or None
        As for `Study`. It is fitted on the rows that the transform is fitted on.
    seed : int
    """

    def __init__(
        self,
        source: Any,
        transforms: Any = "forest_labels",
        *,
        layers: int = 1,
        rows: str | Sequence[str] = ROWS,
        folds: int = 5,
        measures: Any = DCOL_MEASURES,
        n_datasets: int | None = None,
        draws_per_table: int | None = None,
        n_train: Any = 1_000,
        preprocess: str | None = "auto",
        seed: int = 0,
    ) -> None:
        transformers = named_transformers(transforms, whole_number("seed", seed, least=0))
        settings = (
            _layered(transformers, whole_number("layers", layers, least=1, most=MOST_LAYERS)),
            _checked_rows(rows),
            whole_number("folds", folds, least=2),
            resolve_measures(measures),
        )
        if not settings[-1]:
            raise MetadaskError("Give at least one measure.")
        universe = as_universe(source, test_share=0)
        sampling = Sampling.of(universe, n_datasets, draws_per_table, n_train, 1, preprocess, seed)
        self._declared: TransformJob = TransformJob(sampling, *settings)

    def __repr__(self) -> str:
        job = self._declared
        return job.sampling.described(
            self,
            transforms=[name for name, each in job.transforms.items() if each.layers == 1],
            layers=max(each.layers for each in job.transforms.values()),
            rows=job.rows,
            measures=[each.name for each in job.measures],
        )

    def _job(self) -> "TransformJob":
        return self._declared


class Layered(NamedTuple):
    base: str
    transformer: Any
    layers: int

    def identity(self) -> Any:
        is_ensemble = isinstance(self.transformer, EnsembleOutputs)
        n_members = count_members(self.transformer) if is_ensemble else None
        return identify({**self._asdict(), "n_members": n_members})


def layer_name(base: str, layers: int) -> str:
    return base if layers == 1 else f"{base} x{layers}"


def _layered(transformers: Mapping[str, Any], layers: int) -> dict[str, Layered]:
    named = {
        layer_name(base, count): Layered(base, transformer, count)
        for base, transformer in transformers.items()
        for count in range(1, layers + 1)
    }
    if len(named) < len(transformers) * layers:
        raise MetadaskError("A transform has the name of another one's layer. Rename it.")
    return named


def _checked_rows(rows: Any) -> list[str]:
    listed = rows if isinstance(rows, Iterable) and not isinstance(rows, str) else [rows]
    wanted = {one_of("rows", each, ROWS) for each in listed}
    if not wanted:
        raise MetadaskError(f"Give at least one of {', '.join(ROWS)} as rows.")
    return [each for each in ROWS if each in wanted]


@dataclass(frozen=True, eq=False)
class TransformJob(CombinationJob):
    transforms: Mapping[str, Layered]
    rows: Sequence[str]
    folds: int
    measures: Sequence[Measure]

    def layout(self) -> Layout:
        ours = all(map(is_built_in_measure, self.measures))
        units = [Unit(None, "dataset", lane(built_in=ours))]
        for name, each in self.transforms.items():
            built_in = ours and is_built_in_transformer(each.transformer)
            units.append(Unit("transform", name, lane(built_in=built_in), each.identity()))
        measures = {
            each.name: {"function": identify_measure(each), "direction": int(each.direction)}
            for each in self.measures
        }
        return self._layout(
            {"study": "transform", "folds": self.folds, "measures": measures},
            units=units,
            variables=_VARIABLES,
            status_names={"transform": "status", None: "dataset_status"},
            dims={"rows": list(self.rows), "feature": list(measures)},
        )

    def _cells(self, drawn: Draw, seed: int, units: Sequence[Unit]) -> list[Cell]:
        data, preprocess = drawn.train, self.sampling.preprocesses

        @lru_cache
        def splits(rows: str) -> list[Split]:
            return splits_of(drawn, rows, self.folds, seed)

        # A transform's layers come one after another, and build on the same stacks.
        @lru_cache(maxsize=len(self.rows))
        def stacks(base: str, rows: str) -> list[Stack]:
            transformer = self.transforms[base].transformer
            return [Stack(transformer, data, each, preprocess=preprocess) for each in splits(rows)]

        def before(rows: str) -> Sample:
            return self._sample(data.take(measured_rows(splits(rows))), seed)

        def after(transform: Layered, rows: str) -> Sample:
            X = pooled(stacks(transform.base, rows), transform.layers)
            return Sample(X, data.codes[measured_rows(splits(rows))], seed)

        return [
            self._measured("after", partial(after, self.transforms[unit.name]))
            if unit.axis
            else self._measured("before", before, n_rows=len(data))
            for unit in units
        ]

    def _measured(self, name: str, sample_of: Callable[[str], Sample], **others: int) -> Cell:
        """Whatever can be measured is kept. The status is that of the worst that happened."""
        values = np.full((len(self.rows), len(self.measures)), np.nan)
        setbacks: list[tuple[Status, Exception | str]] = []

        def attempt(about: str, function: Callable[[Any], Any], argument: Any) -> Any:
            try:
                return function(argument)
            except Undefined as reason:
                setbacks.append((Status.FALLBACK, f"{about} is undefined: {reason}"))
            except Exception as error:
                setbacks.append((Status.FAILED, error))
            return np.nan

        for place, rows in enumerate(self.rows):
            if isinstance(sample := attempt(rows, sample_of, rows), Sample):
                values[place] = [attempt(each.name, each.compute, sample) for each in self.measures]
        status, cause = max(setbacks, key=lambda pair: pair[0], default=(Status.OK, None))
        return Cell(status, {name: values, **others}, cause)
