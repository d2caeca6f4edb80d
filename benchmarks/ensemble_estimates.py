"""Judge `MetaEnsemble`'s intervals, sets and forecast on unseen families, and retrain them.

    python -m benchmarks.ensemble_estimates corpus/manifest.csv ... --work training-tasks

`--work` is the folder of tasks that ``metadask train`` fills. To ship what is learnt, add
``--out metadask/pretrained/meta_ensemble/estimates.npz``.
"""

import argparse
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from metadask.common.threads import one_thread
from metadask.pretrained.meta_ensemble.validation import Validation
from metadask.pretrained.pooling.evidence import N_MEMBERS
from metadask.pretrained.training.cache import training_tasks
from metadask.pretrained.training.estimates.draws import PooledDraw
from metadask.pretrained.training.estimates.evaluation import (
    forecast_figures,
    held_out_outcomes,
    interval_figures,
)
from metadask.pretrained.training.estimates.fitting import fit_estimates
from metadask.pretrained.training.families import SET_ASIDE, fold_of
from metadask.pretrained.training.recipe import Trainer
from metadask.pretrained.training.tasks import N_ROUNDS, REAL, TaskBlock
from metadask.tables import Table, load_tables


def pooled_draws(tables: Sequence[Table], tasks: pd.DataFrame) -> list[PooledDraw]:
    """Each real task with its rows, pooled by a network that never met its family."""
    by_name, draws = {table.name: table for table in tables}, []
    tasks = tasks.assign(pool=Trainer(tasks).unseen_pools)
    for (name, number), block in tasks[tasks["kind"] == REAL].groupby(["source", "round"]):
        table = by_name[name]
        redrawn = TaskBlock(REAL, table, int(number)).draws()
        for (drawn, _), task, pool in zip(redrawn, block["task"], block["pool"], strict=True):
            held, test = (
                pool.probabilities(s[:N_MEMBERS]) for s in (task.scores, task.test_scores)
            )
            groups = None if drawn.groups is None else pd.factorize(drawn.groups)[0]
            seen = drawn.train.coded, Validation(held, task.y, groups)
            draws.append(PooledDraw(table.family, (name, int(number)), *seen, test, task.test_y))
    return draws


def show(draws: Sequence[PooledDraw]) -> None:
    intervals, forecasts = held_out_outcomes(draws, np.array([fold_of(d.family) for d in draws]))
    for title, folds in {"All families": set(intervals["fold"]), "Set aside": {SET_ASIDE}}.items():
        chosen = intervals[intervals["fold"].isin(folds)]
        usual = chosen[chosen["rows"].isin([50, 150])]
        by_rows = chosen.query("metric == 'error' and rule == 'likeliest class'")
        print(f"\n{title}")
        print(interval_figures(usual, ["metric", "rule", "rows"]).unstack().round(3).to_string())
        print(interval_figures(by_rows, ["metric", "rows"]).round(3).to_string())
        print(forecast_figures(forecasts[forecasts["fold"].isin(folds)]).round(3).to_string())


@one_thread()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+")
    parser.add_argument("--work", type=Path, default=Path("training-tasks"))
    parser.add_argument("--rounds", type=int, default=N_ROUNDS)
    parser.add_argument("--out", type=Path)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    tables = load_tables(options.tables, bins=2)
    draws = pooled_draws(tables, training_tasks(tables, options.rounds, options.work, None))
    if options.out:
        fit_estimates(draws).save(options.out)
    show(draws)


if __name__ == "__main__":
    main()
