"""The meta-features of imported datasets, as numbers."""

from typing import Any

import numpy as np
import pandas as pd

from metadask.analysis.imports.columns import column, described, flat, labels, numbers, one_each
from metadask.analysis.imports.grid import Grid
from metadask.common.errors import MetadaskError, warn
from metadask.common.names import as_list
from metadask.common.wording import counted, listed, quoted

_MOST_CATEGORIES = 100


def feature_values(frame: pd.DataFrame, features: Any, grid: Grid) -> tuple[list[str], np.ndarray]:
    """Their names, and ``values[size, dataset, feature]``, in which NaN is undefined."""
    if isinstance(features, pd.DataFrame):
        table = _encoded(_by_dataset(features, grid.datasets))
        values = np.tile(table.to_numpy(float), (len(grid.sizes), 1))
    else:
        names = [] if features is None else as_list(features)
        found = {name: one_each(column(frame, name), grid.draw_keys, grid.draws) for name in names}
        table = _encoded(pd.DataFrame(found)).reindex(range(grid.n_rows.size))
        values = table.to_numpy(float)
    return list(table), values.reshape(*grid.n_rows.shape, table.shape[1])


def _by_dataset(features: pd.DataFrame, datasets: pd.DataFrame) -> pd.DataFrame:
    """A row for each of `datasets`, found by the columns that name them or else by the index."""
    table = flat(features, "features")
    names = [name for name in datasets if name in table]
    if names:
        keys, table = pd.DataFrame({n: labels(table, n) for n in names}), table.drop(columns=names)
    else:
        names, table = list(datasets)[:1], features.reset_index(drop=True)
        keys = pd.DataFrame({names[0]: features.index.to_flat_index()})
    if (again := keys.astype(str).duplicated()).any():
        raise MetadaskError(f"features has duplicate rows for {described(keys, again.argmax())}.")
    known, wanted = (pd.MultiIndex.from_frame(each.astype(str)) for each in (keys, datasets[names]))
    rows = known.get_indexer(wanted)
    if (absent := rows < 0).any():
        raise MetadaskError(
            f"features is missing {counted(absent.sum(), 'dataset')}. The first is "
            f"{described(datasets, int(absent.argmax()))}. Index it by dataset, and add a row of "
            "NaN for one whose features are unknown."
        )
    return table.iloc[rows].reset_index(drop=True)


def _encoded(table: pd.DataFrame) -> pd.DataFrame:
    """A category becomes a column of 0 and 1, named ``feature=category``."""
    columns: list[tuple[str, pd.Series]] = []
    too_many = []
    for name, values in table.items():
        if not _holds_categories(values):
            columns.append((str(name), numbers(table, name)))
        elif len(categories := sorted(values.dropna().astype(str).unique())) > _MOST_CATEGORIES:
            too_many.append(name)
        else:
            marks = {each: values.astype(str) == each for each in categories}
            columns += [(f"{name}={each}", marks[each].where(values.notna())) for each in marks]
    if too_many:
        warn(f"Left out, as text with over {_MOST_CATEGORIES} values: {listed(too_many)}.")
    names = pd.Index([name for name, _ in columns])
    if not names.is_unique:
        raise MetadaskError(f"Two features are named {quoted(names[names.duplicated()][0])}.")
    return pd.DataFrame(dict(columns), table.index)


def _holds_categories(values: pd.Series) -> bool:
    """Text among numbers is a mistake, and not a category."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return True
    return values.notna().any() and pd.to_numeric(values, errors="coerce").isna().all()
