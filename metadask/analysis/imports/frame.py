"""`from_frame`: a long table as the results of a study."""

import re
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from metadask.analysis.imports.columns import flat, labels, numbers, one_each
from metadask.analysis.imports.features import feature_values
from metadask.analysis.imports.grid import Grid
from metadask.common.checks import one_of
from metadask.common.errors import MetadaskError, warn
from metadask.common.names import as_list
from metadask.common.wording import listed, quoted
from metadask.store import Status

CELL = ("n_train", "dataset", "classifier")
_NAME_OF_A_LOSS = re.compile(r"(?i)(?!.*neg).*(error|loss)(.?rate)?")


def from_frame(
    frame: pd.DataFrame,
    *,
    dataset: Any = "dataset",
    classifier: Any = "classifier",
    truth: Any,
    greater_is_better: bool | None = None,
    estimate: Any = None,
    features: Any = None,
    n_train: Any = None,
    family: Any = None,
    repeat: Any = None,
    incomplete: str = "raise",
) -> xr.Dataset:
    """Results from a table with a row for each dataset and classifier.

    A duplicate row is refused, and by default so is a dataset that has values for only some
    classifiers. A dataset may lack a whole size. A feature of text with up to 100 values becomes a
    column of 0 and 1 for each value. Sizes times datasets times classifiers times repeats may reach
    200 million.

    Parameters
    ----------
    frame : pandas.DataFrame
        It is not changed. The named levels of its index count as columns.
    dataset : a column, or a list of them
        Of several, the first names the table and the others its draws, such as outer folds.
    classifier : a column
    truth : the column of the performance to be judged by, in any unit
    greater_is_better : bool
        Needed unless the name of `truth` ends in "error" or "loss".
    estimate : a column, optional
        What cross-validation gave for the same measure, without the test rows.
    features : columns, or a DataFrame with a row for each dataset, optional
        Meta-features. NaN is undefined, and text is taken as categories.
    n_train : the column of the number of training rows, optional
    family : a column, optional
        Equal for related datasets, which stay on one side of a split. By default their table.
    repeat : a column, optional
        It tells apart the rows of one cell, such as seeds. Their mean is the cell's value.
    incomplete : "raise" or "drop"
        With "drop", analyses leave out a dataset that lacks a value for one of their classifiers.

    Returns
    -------
    xarray.Dataset
        As from `open_results`. The values are in `true_score` and `cv_score` if greater is
        better, and else in `true_error` and `cv_error`.

    Examples
    --------
    >>> import pandas as pd
    >>> frame = pd.DataFrame(
    ...     [["a", "svm", 0.1], ["a", "tree", 0.2], ["b", "svm", 0.2], ["b", "tree", 0.3]],
    ...     columns=["dataset", "classifier", "error"],
    ... )
    >>> md.compare_classifiers(md.from_frame(frame, truth="error")).ranks.to_dict()
    {'svm': 1.0, 'tree': 2.0}
    """
    frame, dataset = flat(frame, "frame"), as_list(dataset)
    one_of("incomplete", incomplete, ("raise", "drop"))
    if frame.empty or not dataset:
        raise MetadaskError("The frame needs rows, and a column that names their datasets.")
    _refuse_two_roles([*dataset, classifier, n_train, repeat, truth, estimate], truth, features)
    grid = Grid(frame, dataset, classifier, n_train, repeat)
    given = {"true": truth} | ({} if estimate is None else {"cv": estimate})
    cells = {stage: grid.spread(numbers(frame, name)) for stage, name in given.items()}
    maximise = _maximised(truth, greater_is_better)
    for stage, name in given.items():
        _report_gaps(grid.gaps(cells[stage], name), incomplete)
    results = _values(grid, cells, str(truth) if maximise else None)
    names, values = feature_values(frame, features, grid)
    results["meta_feature"] = (*CELL[:2], "feature"), values
    if n_train is not None:
        results["n_rows"] = CELL[:2], grid.n_rows
    results = results.assign_coords(
        n_train=grid.sizes,
        classifier=np.array(grid.classifiers, str),
        feature=np.array(names, str),
        **_origins(frame, grid, family),
    )
    definition = {"metric": None if maximise else str(truth), "size_range": grid.size_range}
    return results.assign_attrs(attributes(len(grid.datasets), definition))


def _refuse_two_roles(columns: list[Any], truth: Any, features: Any) -> None:
    named = pd.Index([str(name) for name in columns if name is not None])
    if not named.is_unique:
        raise MetadaskError(f"The column {listed(named[named.duplicated()])} is given two roles.")
    if features is not None and truth in as_list(features):
        raise MetadaskError(f"{quoted(truth)} is what selectors predict, so it is no feature.")


def _maximised(truth: Any, greater_is_better: bool | None) -> bool:
    if isinstance(greater_is_better, bool | np.bool_):
        return bool(greater_is_better)
    if greater_is_better is None and _NAME_OF_A_LOSS.fullmatch(str(truth)):
        return False
    raise MetadaskError(
        f"Is a greater {quoted(truth)} better? Pass greater_is_better=True or False."
    )


def _report_gaps(gaps: str | None, incomplete: str) -> None:
    if gaps and incomplete == "raise":
        raise MetadaskError(f'{gaps} Fill them in, or pass incomplete="drop".')
    if gaps:
        warn(f"{gaps} Such a dataset is left out wherever that classifier is compared.")


def _values(grid: Grid, cells: dict[str, np.ndarray], scorer: str | None) -> xr.Dataset:
    means = {stage: grid.mean(values) for stage, values in cells.items()}
    known = np.isfinite(list(means.values())).all(axis=0)
    kind = "error" if scorer is None else "score"
    results = xr.Dataset({f"true_{kind}": (CELL, means["true"])})
    if "cv" in cells:
        by_repeat = cells["cv"] if grid.has_even_repeats else means["cv"][..., None]
        results[f"cv_{kind}"] = (*CELL, "repeat"), by_repeat
        results = results.assign_coords(repeat=np.arange(by_repeat.shape[-1]))
    results = results.where(xr.DataArray(known, dims=CELL))
    if scorer is not None:
        results = results.expand_dims(scorer=np.array([scorer]), axis=-1).copy(deep=True)
    return results.assign(status=(CELL, np.where(known, Status.OK, Status.LEFT_OUT).astype("i1")))


def _origins(frame: pd.DataFrame, grid: Grid, family: Any) -> dict[str, Any]:
    sources = families = grid.datasets.iloc[:, 0].astype(str)
    if family is not None:
        keys = grid.keys[list(grid.datasets)]
        families = one_each(labels(frame, family), keys, grid.dataset_codes).astype(str)
    return {
        "dataset": np.arange(len(sources)),
        "source": ("dataset", np.array(sources, str)),
        "family": ("dataset", np.array(families, str)),
        "draw": ("dataset", sources.groupby(sources).cumcount().to_numpy()),
    }


def attributes(n_datasets: int, settings: dict[str, Any]) -> dict[str, Any]:
    """Those of a store, for results of which little is known."""
    known = {name: value for name, value in settings.items() if value is not None}
    return {
        "kind": "selection",
        "definition": {"study": "selection", "imported": "a frame", **known},
        "series": {},
        "draws": {"": n_datasets},
        "identities": {},
        "versions": {},
    }
