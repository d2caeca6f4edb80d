"""Repeating a study on one new table, so that its evidence is made by the very same code."""

from collections.abc import Mapping, Sequence
from tempfile import TemporaryDirectory
from typing import Any, NotRequired, TypedDict

import dask
import numpy as np
import xarray as xr

from metadask import classifiers as built_in
from metadask.analysis.results import has_estimates, labels_of
from metadask.analysis.score import score_of, with_score
from metadask.common.errors import MetadaskError
from metadask.common.identity import Comparison, Severity, identify
from metadask.crossval import named_estimators
from metadask.measures import MEASURES
from metadask.store import open_results
from metadask.studies.selection.study import Study
from metadask.tables import Rows, Table
from metadask.tables.in_memory import as_read
from metadask.tables.target import as_labels
from metadask.universes.base import Draw, GeneratedUniverse, Identity

_SETTINGS = ("folds", "metric", "preprocess", "keep_predictions", "seed")


class StudySettings(TypedDict):
    """How a study made its evidence, as JSON. Classifiers and measures map to their identities."""

    settings: dict[str, Any]
    classifiers: dict[str, Any]
    measures: dict[str, Any]
    scorers: list[str]
    real_rows: bool
    score: NotRequired[str | None]  # None, or absent from a file, for the error.


def settings_of(results: xr.Dataset, measures: Sequence[str]) -> StudySettings:
    if "definition" not in results.attrs:
        raise MetadaskError("These results have lost their attributes. Use `open_results`.")
    definition, known = results.attrs["definition"], results.attrs["identities"]
    if "classifier" not in known:  # Imported, so there is nothing to repeat.
        sign = score_of(results).signed(1) if has_estimates(results) else None
        return StudySettings(
            settings={"sign_of_estimates": sign},
            classifiers=dict.fromkeys(labels_of(results, "classifier")),
            measures={},
            scorers=[],
            real_rows=True,
        )
    return StudySettings(
        settings={name: definition[name] for name in _SETTINGS}
        | {"repeats": results.sizes.get("repeat", 1)},
        classifiers={name: known["classifier"][name] for name in labels_of(results, "classifier")},
        measures={name: known["feature"][name] for name in measures},
        scorers=labels_of(results, "scorer"),
        real_rows=definition["n_test"] is None,
        score=score_of(results).scorer,
    )


def results_for(
    study: StudySettings,
    X: Any,
    y: Any,
    groups: Any,
    *,
    classifiers: Any,
    measures: Any,
    scoring: Any,
    positive: Any,
) -> xr.Dataset:
    """Results with one dataset. Its true errors mean nothing, as no rows are set aside."""
    if "sign_of_estimates" in study["settings"]:
        raise MetadaskError(
            "This selector learned from imported results, whose features it cannot compute. Give "
            "them to `expected_regrets`."
        )
    table = Table("table", *as_read(X, as_labels(y)), groups=groups)
    if table.y.nunique() < 2:
        raise MetadaskError("The table needs two or more classes.")
    is_plain = not study["real_rows"] and Rows.of(table.X, table.y).matrix is not None
    kind = _GeneratedRows if is_plain else _RealRows
    remembered = [name for name in study["measures"] if name in MEASURES]
    repeated = Study(
        kind(table),
        _estimators(study, classifiers),
        n_datasets=1,
        n_train=len(table.y),
        measures=[*remembered, *(measures if isinstance(measures, list | tuple) else [measures])],
        scoring=scoring or study["scorers"],
        positive=positive,
        **study["settings"],
    )
    with TemporaryDirectory() as store, dask.config.set(scheduler="sync"):
        dask.compute(*repeated.to_delayed(store))
        results = open_results(store).load()
    for name in sorted(set(study["measures"]) - set(labels_of(results, "feature")) - {*MEASURES}):
        raise MetadaskError(f"The measure {name!r} is your own code. Pass it in measures=.")
    return with_score(results, study.get("score"))


def _estimators(study: StudySettings, given: Any) -> dict[str, Any]:
    seed = study["settings"]["seed"]
    own = named_estimators(given, seed) if given else {}
    found = {}
    for name, identity in study["classifiers"].items():
        found[name] = own[name] if name in own else _rebuilt(name, identity)
        differences = Comparison(seed).differences(name, identity, identify(found[name]))
        if any(each.severity >= Severity.AMBIGUOUS for each in differences):
            raise MetadaskError(
                f"The classifier {name!r} is not the study's, which was {identity}."
            )
    return found


def _rebuilt(name: str, identity: Mapping[str, Any]) -> Any:
    parameters = {key: value for key, value in identity.items() if key != "class"}
    for make in built_in.CLASSIFIERS.values():
        if type(make()).__name__ == identity["class"] and set(make().get_params()) == {*parameters}:
            return make().set_params(**parameters)
    raise MetadaskError(
        f"The classifier {name!r} is not built in. Pass it as classifiers={{{name!r}: estimator}}."
    )


class _RealRows(GeneratedUniverse):
    holds_real_rows = True

    def __init__(self, table: Table) -> None:
        self._table = table

    def draw(self, identity: Identity, n_train: int, n_test: int) -> Draw:
        rows = Rows.of(self._features(), self._table.y)
        return Draw(rows, rows.take(np.arange(2)), self._table.groups)

    def most_classes(self) -> int:
        return int(self._table.y.nunique())

    def _features(self) -> Any:
        return self._table.X


class _GeneratedRows(_RealRows):
    """A study on generated data used its features as they were, so a table of numbers is too."""

    holds_real_rows = False

    def _features(self) -> Any:
        return self._table.X.to_numpy(np.float64, copy=True)
