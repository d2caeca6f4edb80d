"""False alarms and power of `MetaEnsemble.signal` and `.importance`, beside a forest's tests.

    python -m benchmarks.ensemble_signals corpus/manifest.csv corpus-more/manifest.csv ...

It draws from one table of each family that was set aside. Power is that of the permutation test
alone, to which the test of the ensemble's AUC can only add.
"""

import argparse
import warnings
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.stats import rankdata, zscore

import metadask as md
from benchmarks.forest_tests import forest_finds_columns, forest_finds_signal
from metadask.common.folds import assign_folds
from metadask.common.seeds import rng_for
from metadask.common.threads import one_thread
from metadask.pretrained.meta_ensemble.importance import importance
from metadask.pretrained.meta_ensemble.signal import permutation_p_value
from metadask.pretrained.novelty import NoveltyCheck
from metadask.pretrained.training.families import is_set_aside
from metadask.pretrained.training.tasks import REAL, TaskBlock
from metadask.stats.significance import LEVEL
from metadask.tables import Coded, Table, fit_plan, load_tables
from metadask.universes.base import Draw

MOST_COLUMNS, MOST_CLASSES, SHUFFLES = 100, 10, 4
# The costly steps take one draw in so many, by its rows.
EVERY = {50: 1, 150: 3}


def draws(tables: Sequence[Table], n_families: int | None) -> Iterator[tuple[int, Draw]]:
    usable = {
        table.family: table
        for table in tables
        if is_set_aside(table.family)
        and table.X.shape[1] <= MOST_COLUMNS
        and table.y.nunique() <= MOST_CLASSES
    }
    for number, table in enumerate(list(usable.values())[:n_families]):
        yield from ((number, drawn) for drawn, _ in TaskBlock(REAL, table, 0).draws())


def shuffled(y: np.ndarray, groups: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
    """Runs of labels move together, so that a group's rows stay as alike as they were."""
    if groups is None:
        return rng.permutation(y)
    moved = np.empty_like(y)
    places = [np.argsort(rng.permutation(groups.max() + 1)[groups], kind="stable") for _ in "ab"]
    moved[places[0]] = y[places[1]]
    return moved


def planted_labels(coded: Coded, kind: int, rng: np.random.Generator) -> np.ndarray:
    """A weak signal in one column, in all, in the product of two, or in the size of one."""
    X = fit_plan(coded).apply(coded)
    Z = rng.permutation(zscore(rankdata(X[:, X.any(axis=0)], axis=0)), axis=1)
    scores = [Z[:, 0], Z @ rng.normal(size=Z.shape[1]), Z[:, 0] * Z[:, -1], np.abs(Z[:, 0])][kind]
    strength = (0.75, 0.75, 1.5, 1.5)[kind] * np.sqrt(50 / len(Z))
    noisy = strength * np.nan_to_num(zscore(scores)) + rng.normal(size=len(Z))
    return (noisy > np.quantile(noisy, rng.uniform(0.5, 0.75))).astype(np.int64)


def with_planted_columns(coded: Coded, y: np.ndarray, rng: np.random.Generator) -> Coded:
    """Three of noise (normal, a shuffled real column, five categories), and one weak signal."""
    n_rows, copied = len(y), rng.integers(len(coded.levels))
    shift = (y == np.bincount(y).argmax()) * 8 / np.sqrt(n_rows)
    noise = rng.normal(size=n_rows), rng.permutation(coded.values[:, copied])
    planted = np.c_[*noise, rng.integers(5, size=n_rows), rng.normal(size=n_rows) + shift]
    return Coded(np.c_[coded.values, planted], np.r_[coded.levels, 0, coded.levels[copied], 5, 0])


def outcomes(number: int, drawn: Draw) -> Iterator[tuple[str, str, float]]:
    """What was asked, by which method, and the answer."""
    coded, y = drawn.train.coded, np.unique(drawn.train.codes, return_inverse=True)[1]
    groups = None if drawn.groups is None else pd.factorize(drawn.groups)[0]
    rng, is_chosen = rng_for(number, len(y)), number % EVERY[len(y)] == 0
    for seed in range(SHUFFLES):
        p_value = permutation_p_value(coded, shuffled(y, groups, rng), groups, seed)
        yield "shuffled labels: signal", "permutations alone", p_value <= LEVEL
    if is_chosen:
        model = md.MetaEnsemble(random_state=0).fit(
            drawn.train.raw, shuffled(y, groups, rng), groups
        )
        yield "shuffled labels: signal", "ours", model.signal().found
        _, low, high = model.estimates_.loc["roc_auc"]
        yield "shuffled labels: the AUC's interval holds 0.5", "ours", low <= 0.5 <= high
    if is_chosen and groups is None:
        for name, labels in {"real": y, "planted": planted_labels(coded, number % 4, rng)}.items():
            found = permutation_p_value(coded, labels, None, 0) <= LEVEL
            found = found, *forest_finds_signal(coded, labels, rng)
            for method, each in zip(("ours", "forest", "forest by AUC"), found, strict=True):
                yield f"{name} labels: signal", method, each
    yield (
        "new rows: unusual",
        "ours",
        NoveltyCheck(coded, groups, 0).unusual(drawn.test.coded).mean(),
    )
    coded, folds = with_planted_columns(coded, y, rng), assign_folds(y, 10, range(1), 0, groups)[0]
    ours = importance(coded, y, groups, folds, 0)["low"].to_numpy() > 0
    for method, found in {"ours": ours, "forest": forest_finds_columns(coded, y, folds)}.items():
        yield "noise columns: important", method, found[-4:-1].mean()
        yield "planted column: important", method, found[-1]
        yield "real columns: number important", method, found[:-4].sum()


@one_thread()
def figures(tables: Sequence[Table], n_families: int | None) -> pd.DataFrame:
    with warnings.catch_warnings(action="ignore"):
        rows = [
            (len(d.train), *each) for n, d in draws(tables, n_families) for each in outcomes(n, d)
        ]
    found = pd.DataFrame(rows, columns=["rows", "figure", "method", "value"]).astype(
        {"value": float}
    )
    return found.groupby(["figure", "method", "rows"])["value"].agg(["mean", "count"]).unstack()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+")
    parser.add_argument("--families", type=int, help="Only the first so many.")
    options = parser.parse_args()
    print(figures(load_tables(options.tables, bins=2), options.families).round(3).to_string())
