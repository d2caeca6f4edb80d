"""`MetaEnsemble` beside other classifiers, on the families that were set aside.

Run it with ``python -m benchmarks.ensemble --tables corpus --work DIR``, where DIR is the folder of
tasks of ``metadask reproduce selector`` on the same tables. It holds the weights that never saw
these families, and keeps this benchmark's outcomes, so that a second run resumes.
"""

import json
import time
import warnings
from pathlib import Path

import click
import numpy as np
import pandas as pd
from sklearn.base import clone
from threadpoolctl import threadpool_limits

import metadask as md
from benchmarks import rivals
from metadask.common.seeds import seed_for
from metadask.pretrained.scope import MOST_CLASSES
from metadask.pretrained.selector.losses import loss_of, unbounded
from metadask.pretrained.training.evaluation import model_without
from metadask.pretrained.training.families import SET_ASIDE, is_set_aside
from metadask.pretrained.training.summaries import regret_saved
from metadask.report.text import folded_intervals, table_text
from metadask.stats import confidence_scores as scores
from metadask.tables import load_tables
from metadask.universes import Subsample
from metadask.universes.base import Identity, LeftOut

RELEASE_1 = Path(__file__).parents[1] / "tests/compatibility/release-1/shipped-selector.npz"
RIVALS = ("release_1", "selector", "forest", "logistic", "catboost", "flaml")
OURS = "ensemble"
MOST_TEST_ROWS = 1_000
FLAML_TIME = 10


def draws(tables, n_rows, n_draws, n_families):
    """One table of a family a draw, with the classes coded from 0."""
    families = sorted({table.family for table in tables}, key=seed_for)
    for number in range(n_draws):
        found = (_drawn(tables, family, n_rows, number) for family in families)
        yield from list(filter(None, found))[:n_families]


def _drawn(tables, family, n_rows, number):
    relatives = [table for table in tables if table.family == family]
    table = relatives[number % len(relatives)]
    try:
        universe = Subsample([table], max_test=MOST_TEST_ROWS)
        drawn = universe.draw(Identity(1 + number, table.name, 1), n_rows, 0)
    except LeftOut:
        return None
    is_usable = drawn.groups is None or len(np.unique(drawn.groups)) > 1
    return (table, number, drawn) if is_usable and np.ptp(drawn.train.codes) else None


def outcome(method, drawn, weights, our_seconds):
    present, y = np.unique(drawn.train.codes, return_inverse=True)
    truth = drawn.test.codes[:, None] == present
    X, points, began, more = drawn.train.raw, drawn.test.raw, time.process_time(), {}
    if method in (OURS, "selector", "release_1"):
        make = md.MetaEnsemble if method == OURS else md.MetaSelector
        model = make(model=RELEASE_1 if method == "release_1" else weights, random_state=0)
        found = model.fit(X, y, drawn.groups).predict_proba(points)
    else:
        budget = [FLAML_TIME * our_seconds] if method == "flaml" else []
        found = getattr(rivals, method)(X, y, points, *budget)
    seconds = time.process_time() - began
    if method.startswith(("selector", "release")):
        more["width"] = model.ranking_.eval("error_high - error_low").iloc[0]
    if method == "release_1":
        more |= _cv_selection(model, X, y, points, truth)
    return {"seconds": seconds, **_figures(found, truth), **more}


def _figures(found, truth):
    """Rows of a class that training lacks are errors, and have no part in the other figures."""
    labels, known = found.argmax(axis=1), truth.any(axis=1)
    right = truth[np.arange(len(labels)), labels]
    given = labels[None, known], found[None, known], truth[known].astype(float)
    return {
        "error": 1 - right.mean(),
        "auc": 1 - loss_of("roc_auc", *given)[0],
        "log_loss": unbounded("log_loss", loss_of("log_loss", *given))[0],
        "calibration": scores.calibration_error(scores.binned(right, found.max(axis=1))),
    }


def _cv_selection(model, X, y, points, truth):
    """The test errors of the best of the 15 candidates, and of the pick by 5 x 10 folds."""
    errors = pd.Series(
        {
            name: 1 - truth[np.arange(len(truth)), clone(each).fit(X, y).predict(points)].mean()
            for name, each in model.candidates_.items()
        }
    )
    cv_error = model.ranking_["cv_error"]
    return {"best": errors.min(), "cv": errors[cv_error <= cv_error.min() + 1e-6].mean()}


def outcomes(tables, methods, sizes, work, **sample):
    folder, rows = work / "benchmark", []
    folder.mkdir(exist_ok=True)
    for n_rows in sizes:
        for table, number, drawn in draws(tables, n_rows, **sample):
            known = {}
            for method in methods:
                path = folder / f"{method}-{n_rows}-{number}-{table.digest()}.json"
                if not path.exists():
                    seconds = known.get(OURS, {}).get("seconds")
                    found = outcome(method, drawn, model_without(SET_ASIDE, work), seconds)
                    path.write_text(json.dumps(found))
                known[method] = json.loads(path.read_text())
                about = {"rows": n_rows, "family": table.family, "draw": number, "method": method}
                rows.append(about | known[method])
    return pd.DataFrame(rows)


def show(n_rows, found):
    wide = found.pivot(index=["family", "draw"], columns="method")
    means = wide.drop(columns="rows").groupby("family").mean()
    table = means.mean().unstack(0)[["error", "auc", "log_loss", "calibration", "seconds"]]
    for name in ("error", "log_loss"):
        gaps = means[name].rsub(means[name][OURS], axis=0)
        ends = scores.mean_and_interval(gaps.to_numpy(), means.index.to_numpy())
        for suffix, values in zip(("", " low", " high"), ends, strict=True):
            table[f"{name}, ours less theirs{suffix}"] = pd.Series(values, gaps.columns)
    print(f"\n{n_rows} rows, {len(means)} families\n{table_text(folded_intervals(table))}")
    if "best" in means:
        errors = means["error"].assign(
            **{name: means[name]["release_1"] for name in ("best", "cv")}
        )
        ours = [name for name in (OURS, "selector", "release_1") if name in errors]
        saved = pd.DataFrame({name: regret_saved(errors.reset_index(), name) for name in ours})
        print(table_text(folded_intervals(saved.T.infer_objects())))
        print("Width of the error's interval:", means["width"].mean().dropna().round(3).to_dict())


@click.command()
@click.option("--tables", "sources", required=True, multiple=True)
@click.option("--work", type=click.Path(exists=True, path_type=Path), required=True)
@click.option("--rows", "sizes", type=int, multiple=True, default=(50, 150), show_default=True)
@click.option("--rival", "chosen", type=click.Choice(RIVALS), multiple=True, default=RIVALS[:1])
@click.option("--draws", "n_draws", default=1, show_default=True)
@click.option("--families", "n_families", type=int, help="[default: all]")
def main(sources, work, sizes, chosen, **sample):
    warnings.simplefilter("ignore")
    tables = load_tables(sources, bins=2, max_classes=MOST_CLASSES)
    tables = [table for table in tables if is_set_aside(table.family)]
    with threadpool_limits(1):
        found = outcomes(tables, [OURS, *chosen], sizes, work, **sample)
    for n_rows, part in found.groupby("rows"):
        show(n_rows, part)


if __name__ == "__main__":
    main()
