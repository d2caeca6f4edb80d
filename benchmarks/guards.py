"""How often the guards fire on draws from real tables, and whether they fire where they should.

    python -m benchmarks.guards corpus-more/manifest.csv corpus/manifest.csv

The first collection names the subject column of some tables, and its rows are shuffled. The second
keeps its rows in the published order. Choose thresholds on the design families alone.
"""

import argparse
import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from metadask import classifiers
from metadask.common.folds import assign_folds
from metadask.common.seeds import rng_for
from metadask.crossval.training_set import TrainingSet
from metadask.pretrained.training.families import is_set_aside
from metadask.tables import Rows, Table, load_tables
from metadask.tables.checked import TrainingTable

SIZES = 50, 150
DRAWS = {"no groups": 3, "whole subjects": 5, "1 to 6 rows each": 5, "random rows": 5}
# A table is flattered if ungrouped folds lower a forest's error by this much, over its draws.
FLATTERED = 0.03
SUBJECT_KINDS = {"subjects", "near_duplicates"}


@dataclass
class Draw:
    table: str
    part: str
    rows: int | str
    way: str
    X: pd.DataFrame
    y: np.ndarray
    groups: np.ndarray | None


def draws(table: Table) -> Iterator[Draw]:
    part = "set aside" if is_set_aside(table.family) else "design"
    ways = [way for way in DRAWS if (way == "no groups") == (table.groups is None)]
    for size in (size for size in SIZES if size <= len(table.y)):
        for way, number in ((each, n) for each in ways for n in range(DRAWS[each])):
            rng = rng_for(table.name, size, way, number)
            rows = rng.permutation(len(table.y))
            if way == "whole subjects":
                rows = of_whole_subjects(rows, table.groups[rows], size // 10, rng)
            if way == "1 to 6 rows each":
                most = rng.integers(1, 7, len(rows))[table.groups[rows]]
                rows = of_whole_subjects(rows, table.groups[rows], most, rng)
            rows = np.sort(rows[:size])
            X = table.X.iloc[rows].reset_index(drop=True)
            y = pd.factorize(table.y.iloc[rows])[0]
            groups = None if table.groups is None else table.groups[rows]
            if y.any():
                yield Draw(table.name, part, size, way, X, y, groups)
    if table.groups is None:
        yield Draw(table.name, part, "all", "no groups", table.X, pd.factorize(table.y)[0], None)


def of_whole_subjects(
    rows: np.ndarray, groups: np.ndarray, most: int | np.ndarray, rng
) -> np.ndarray:
    """Subject after subject, with at most `most` rows of each. One limit makes them even."""
    kept = pd.Series(groups).groupby(groups).cumcount().to_numpy() < most
    return rows[kept][np.argsort(rng.permutation(groups.max() + 1)[groups[kept]], kind="stable")]


def flattery(draw: Draw) -> float:
    """A forest's error with subjects kept together, minus its error with rows dealt freely."""
    folds = [assign_folds(draw.y, 5, range(2), 0, groups) for groups in (draw.groups, None)]
    forest = classifiers.get("random_forest", n_estimators=40, random_state=0)
    training = TrainingSet(Rows.of(draw.X, draw.y), preprocess=True)
    [found] = training.out_of_fold([forest], np.vstack(folds))
    grouped, ungrouped = (found.labels != draw.y).reshape(2, -1).mean(axis=1)
    return grouped - ungrouped


def kinds(X: pd.DataFrame, y: np.ndarray) -> set[str]:
    return {each.kind for each in TrainingTable.of_any_size(X, y, guarded=True).cautions}


def with_subject_columns(draw: Draw, name: str) -> dict[str, pd.DataFrame]:
    """The draw with and without its subject column. Only the last has subjects in runs."""
    shuffled = rng_for(draw.table).permutation(draw.groups.max() + 1)
    return {
        "column kept": draw.X.assign(**{name: [f"g{each}" for each in draw.groups]}),
        "as numbers": draw.X.assign(**{name: draw.groups}),
        "removed": draw.X,
        "removed, in runs": draw.X.iloc[np.argsort(shuffled[draw.groups], kind="stable")],
    }


def detections(found: list[Draw], names: dict[str, str]) -> pd.DataFrame:
    records = []
    for draw in found:
        forms = with_subject_columns(draw, names[draw.table])
        fired = {form: bool(kinds(X, draw.y[X.index]) & SUBJECT_KINDS) for form, X in forms.items()}
        records.append(vars(draw) | fired | {"flattery": flattery(draw)})
    keys = ["way", "rows", "part"]
    means = pd.DataFrame(records).groupby([*keys, "table"])[["flattery", *forms]].mean()
    flattered = means[means.pop("flattery") >= FLATTERED].groupby(keys)
    return flattered.mean().assign(tables=flattered.size())


def alarms(found: list[Draw]) -> pd.DataFrame:
    records = []
    for draw in found:
        fired = kinds(draw.X, draw.y)
        fired = fired - SUBJECT_KINDS | ({"subjects"} if fired & SUBJECT_KINDS else set())
        totals = {"any": bool(fired), "any but rare_class": bool(fired - {"rare_class"})}
        keys = {"rows": draw.rows, "part": draw.part, "table": draw.table}
        records.append(keys | totals | dict.fromkeys(fired, 1))
    tables = pd.DataFrame(records).fillna(0).groupby(["rows", "part", "table"]).mean()
    groups = tables.groupby(["rows", "part"])
    return groups.mean().sort_index(axis=1).assign(tables=groups.size())


def cost(n_rows: int) -> float:
    """Processor milliseconds that the guards add to the check of a table with 20 columns."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(n_rows, 20)), rng.integers(2, size=n_rows)
    spent = []
    for guarded in [True, False] * 5:
        start = time.process_time()
        TrainingTable.of_any_size(X, y, guarded=guarded)
        spent.append(time.process_time() - start)
    return 1000 * (min(spent[::2]) - min(spent[1::2]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifests", nargs="+")
    warnings.simplefilter("ignore")
    for manifest in parser.parse_args().manifests:
        found = [draw for table in load_tables(manifest, kind="real") for draw in draws(table)]
        if grouped := [draw for draw in found if draw.groups is not None]:
            listing = pd.read_csv(manifest)
            names = dict(zip(listing["file"].str.split(".").str[0], listing["group"], strict=True))
            print(f"{manifest}: draws of flattered tables that are warned of")
            print(detections(grouped, names).round(2).to_string(), end="\n\n")
        print(f"{manifest}: draws of tables with no groups that are warned of")
        ungrouped = [draw for draw in found if draw.groups is None]
        print(alarms(ungrouped).round(3).to_string(), end="\n\n")
    print(*(f"{n_rows:,} rows: {cost(n_rows):.0f} ms" for n_rows in (200, 2000, 20000)), sep="; ")


if __name__ == "__main__":
    main()
