"""The complexity of datasets before and after a transform."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from metadask.common.checks import one_of, whole_number
from metadask.common.errors import MetadaskError
from metadask.common.identity import identify
from metadask.common.names import as_list
from metadask.engine import Address, Cell
from metadask.ensemble.bagging.outputs import EnsembleOutputs, count_members
from metadask.measures import MEASURES, Measure, Sample, names, resolve_with_own
from metadask.store import Layout, Status, Unit
from metadask.studies.base import SampledStudy
from metadask.studies.job import StudyJob, cell_of_error, floats, integers, joined_causes, lane
from metadask.studies.measures import StudySample, measure_unit, sample_of, stored_measures
from metadask.studies.sampling import Sampling, WholeTables
from metadask.studies.transform.errors import ErrorMeasure, error_measures
from metadask.studies.transform.layers import ROWS, Split, Stack, measured_rows, pooled, splits_of
from metadask.studies.transform.transformers import is_built_in_transformer, named_transformers
from metadask.universes.base import Draw

MOST_LAYERS = 100
DCOL_MEASURES = tuple(names("complexity")[:14])

_VARIABLES = [
    floats("after", "transform", "measures of the output", "rows", "feature"),
    floats("before", None, "measures of the same rows", "rows", "feature"),
    integers("n_rows", None, "rows of the dataset"),
]


class TransformStudy(SampledStudy):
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
    classifiers : names and estimators, or ``{name: name or estimator}``
        Each one's error is stored as one more measure, "error_NAME". It is trained on the rows
        that the transform is fitted on, and tested on those that are measured.
    n_datasets, draws_per_table : int
        One or the other. By default as for `Study`, but a plain table is used once.
    n_train : one size, a list of sizes, or `Between`
        The rows of a dataset. For plain tables, the most rows.
    preprocess : "auto" or None
        As for `Study`. It is fitted on the rows that the transform is fitted on.
    seed : int

    Notes
    -----
    A second layer is fitted on the same rows as the first, and is stored as in "forest x2". Under
    "out_of_fold", a classifier's error is the cross-validated error of the whole pipeline, and
    under "training" it is the resubstitution error.

    Examples
    --------
    >>> study = md.TransformStudy(
    ...     "banana", "forest_labels", rows="training", measures=["N3"], n_datasets=8, n_train=60
    ... )
    >>> study.run("transform.zarr").sizes["dataset"]
    8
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
        classifiers: Any = (),
        n_datasets: int | None = None,
        draws_per_table: int | None = None,
        n_train: Any = 1_000,
        preprocess: str | None = "auto",
        seed: int = 0,
    ) -> None:
        seed = whole_number("seed", seed, least=0)
        wanted, errors = (
            stored_measures(resolve_with_own(measures)),
            error_measures(classifiers, seed),
        )
        if not (wanted or errors):
            raise MetadaskError("Give at least one measure.")
        for name in wanted.keys() & {each.name for each in errors}:
            raise MetadaskError(f"The measure {name!r} has the name of an error. Rename it.")
        job = TransformJob(
            transforms=named_transformers(transforms, seed),
            layers=whole_number("layers", layers, least=1, most=MOST_LAYERS),
            rows=_checked_rows(rows),
            folds=whole_number("folds", folds, least=2),
            measures=[*wanted.values(), *errors],
            sampling=Sampling(
                source, WholeTables, n_datasets, draws_per_table, n_train, preprocess, seed
            ),
        )
        super().__init__(job)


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


def _checked_rows(rows: Any) -> list[str]:
    wanted = {one_of("rows", each, ROWS) for each in as_list(rows)}
    if not wanted:
        raise MetadaskError(f"Give at least one of {', '.join(ROWS)} as rows.")
    return [each for each in ROWS if each in wanted]


def _unit(measure: Measure | ErrorMeasure) -> Unit:
    return measure.unit() if isinstance(measure, ErrorMeasure) else measure_unit(measure)


@dataclass(eq=False)
class TransformJob(StudyJob):
    transforms: Mapping[str, Any]
    layers: int
    rows: Sequence[str]
    folds: int
    measures: Sequence[Measure | ErrorMeasure]

    def __post_init__(self) -> None:
        self.measured = self.measures
        self.layered = {
            layer_name(base, count): Layered(base, transformer, count)
            for base, transformer in self.transforms.items()
            for count in range(1, self.layers + 1)
        }
        if len(self.layered) < len(self.transforms) * self.layers:
            raise MetadaskError("A transform has the name of another one's layer. Rename it.")

    def follow(self, stored: Layout | None) -> None:
        """A cell holds all of the store's measures, in its order. New ones come after them."""
        super().follow(stored)
        listed = {each.name: each for each in self.measures}
        kept = stored.definition.get("measures", {}) if stored else {}
        for name, about in kept.items():
            if name not in listed and (name not in MEASURES or about["function"] != name):
                raise MetadaskError(
                    f"The store holds your measure {name!r}, and a transform's measures are "
                    "computed together. Keep it in measures=, or its classifier in classifiers=, "
                    "or use another store."
                )
        self.measured = [
            listed.get(name) or MEASURES[name] for name in dict.fromkeys([*kept, *listed])
        ]

    def layout(self) -> Layout:
        ours = not any(_unit(each).lane for each in self.measured)
        units = []
        for name, each in self.layered.items():
            built_in = ours and is_built_in_transformer(each.transformer)
            units.append(Unit("transform", name, lane(built_in=built_in), each.identity()))
        measures = {
            each.name: {"function": _unit(each).identity, "direction": int(each.direction)}
            for each in self.measured
        }
        definition = {"study": "transform", "folds": self.folds, "measures": measures}
        return self._layout(
            "combination",
            definition | self.sampling.definition(),
            _VARIABLES,
            units,
            dataset_lane=lane(built_in=ours),
            dims={"rows": list(self.rows), "feature": list(measures)},
            growing_dims={"feature": "measures"},
        )

    def cells(
        self, address: Address, drawn: Draw, units: Sequence[Unit], repeats: range
    ) -> list[Cell]:
        data, preprocess = drawn.train, self.sampling.preprocesses
        seed = self.sampling.seed_of(address)

        @lru_cache
        def splits(rows: str) -> list[Split]:
            return splits_of(drawn, rows, self.folds, seed)

        # A transform's layers come one after another, and build on the same stacks.
        @lru_cache(maxsize=len(self.rows))
        def stacks(base: str | None, rows: str) -> list[Stack]:
            transformer = None if base is None else self.transforms[base]
            return [Stack(transformer, data, each, preprocess=preprocess) for each in splits(rows)]

        def sample(base: str | None, layer: int, rows: str) -> Sample:
            measured = measured_rows(splits(rows))
            if base is None:
                return sample_of(data.take(measured), self.sampling, seed)
            return StudySample(pooled(stacks(base, rows), layer), data.codes[measured], seed)

        def cell(name: str, base: str | None, layer: int, **others: int) -> Cell:
            sample_for = lru_cache(partial(sample, base, layer))

            def value(measure: Measure | ErrorMeasure, rows: str) -> float:
                if isinstance(measure, ErrorMeasure):
                    return measure.compute(stacks(base, rows), layer)
                return measure.compute(sample_for(rows))

            return self._measured(name, sample_for, value, **others)

        return [
            cell("after", self.layered[unit.name].base, self.layered[unit.name].layers)
            if unit.axis
            else cell("before", None, 0, n_rows=len(data))
            for unit in units
        ]

    def _measured(
        self,
        name: str,
        sample_for: Callable[[str], Sample],
        value: Callable[[Any, str], float],
        **others: int,
    ) -> Cell:
        """Whatever can be measured is kept. The status is that of the worst that happened."""
        values = np.full((len(self.rows), len(self.measured)), np.nan)
        outcomes = [Cell(Status.OK, {})]

        def attempt(about: str, function: Callable[..., Any], *arguments: Any) -> Any:
            try:
                return function(*arguments)
            except Exception as error:
                outcomes.append(cell_of_error(error, about))
                return np.nan

        for place, rows in enumerate(self.rows):
            # Errors need no pooled sample, which outputs of different widths do not give.
            has_sample = isinstance(attempt(rows, sample_for, rows), Sample)
            for column, each in enumerate(self.measured):
                if has_sample or isinstance(each, ErrorMeasure):
                    values[place, column] = attempt(each.name, value, each, rows)
        worst = max(outcomes, key=lambda cell: cell.status)
        if worst.status == Status.FALLBACK:
            worst = worst._replace(cause=joined_causes(cell.cause for cell in outcomes))
        return worst._replace(values={name: values, **others})
