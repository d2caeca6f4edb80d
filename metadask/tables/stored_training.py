"""A `TrainingTable` as JSON and plain arrays, with the very codes and readings that it had."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from metadask.common.model_files import Contents
from metadask.tables.checked import TrainingTable
from metadask.tables.columns import CATEGORY, DATE, NUMBER, assembled, label
from metadask.tables.guards import Caution
from metadask.tables.preprocessing.coding import Coded
from metadask.tables.training_columns import TrainingColumns


def table_contents(table: TrainingTable) -> Contents:
    columns, classes = table.columns, table.classes
    about = {
        "header": [name if type(name) in (int, float) else label(name) for name in columns.header],
        "kinds": list(map(str, columns.kinds)),
        "categories": columns.categories,
        "examples": [[int(place), list(texts)] for place, texts in columns.examples.items()],
        "classes_are_objects": classes.dtype == object,
        "cautions": list(map(asdict, table.cautions)),
    }
    arrays = {"cells": table.coded.values, "y": table.y}
    arrays["classes"] = np.array(classes.tolist()) if classes.dtype == object else classes
    return about, arrays if table.groups is None else arrays | {"groups": table.groups}


def stored_table(about: dict[str, Any], arrays: dict[str, np.ndarray]) -> TrainingTable:
    """Raises `ValueError` or the like if the parts do not fit, for kernels will index by them."""
    categories = [list(map(str, each)) for each in about["categories"]]
    examples = {int(place): list(map(str, texts)) for place, texts in about["examples"]}
    columns = TrainingColumns(pd.Index(about["header"]), list(about["kinds"]), categories, examples)
    cells = np.array(arrays["cells"], np.float64, order="C")
    coded = Coded(cells, np.array(list(map(len, categories)), np.int64))
    _check_cells(coded, columns)
    classes = (
        arrays["classes"].astype(object) if about["classes_are_objects"] else arrays["classes"]
    )
    y = checked_codes(arrays["y"], len(cells))
    if classes.shape != (y.max() + 1,):
        raise ValueError("its labels are not those of its classes")
    groups = checked_codes(arrays["groups"], len(cells)) if "groups" in arrays else None
    cautions = [Caution(**each) for each in about["cautions"]]
    return TrainingTable(_frame(coded, columns), coded, columns, y, classes, groups, cautions)


def checked_codes(codes: np.ndarray, n_rows: int) -> np.ndarray:
    """One for each row, counted from 0 with none left out."""
    ranks = np.unique(codes, return_inverse=True)[1]
    if codes.shape != (n_rows,) or not np.array_equal(ranks, codes) or not ranks.any():
        raise ValueError("its codes do not match its rows")
    return ranks.astype(np.int64)


def _check_cells(coded: Coded, columns: TrainingColumns) -> None:
    widths = {len(columns.header), len(columns.kinds), len(coded.levels)}
    if coded.values.ndim != 2 or widths != {coded.values.shape[1]}:
        raise ValueError("its cells do not match its columns")
    is_category = np.array(columns.kinds) == CATEGORY
    codes = coded.values[:, is_category]
    if np.any(codes < 0) or np.any(codes >= coded.levels[is_category]):
        raise ValueError("some cells are none of their column's categories")
    if coded.levels[~is_category].any() or set(columns.kinds) - {NUMBER, DATE, CATEGORY}:
        raise ValueError("some columns are of no known kind")


def _frame(coded: Coded, columns: TrainingColumns) -> pd.DataFrame:
    others: dict[int, Any] = {}
    for place, (kind, cells) in enumerate(zip(columns.kinds, coded.values.T, strict=True)):
        if kind == CATEGORY:
            codes = np.nan_to_num(cells, nan=-1).astype(np.int64)
            others[place] = pd.Categorical.from_codes(codes, columns.categories[place])
        elif kind == DATE:
            others[place] = (cells * 86_400e6).round().astype("datetime64[us]")
    numbers = coded.values[:, np.array(columns.kinds) == NUMBER]
    return assembled(numbers, others, list(columns.header))
