"""Each entry as a user runs it, with one of its figures worked out again from its store."""

from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

import metadask as md
from metadask.engine import BaseStudy, plan
from tests.cli.commands import as_json


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("reproduced")


@pytest.fixture
def reproduce(run, out, monkeypatch):
    """The command, with its studies in this process and in few tasks, as each task saves."""
    monkeypatch.setattr("metadask.engine.connect", lambda *_: nullcontext())
    monkeypatch.setattr("metadask.engine.sandbox.CAN_ISOLATE", False)
    # On 24 datasets the selector's networks learn nothing, and would be half of the cost.
    monkeypatch.setattr("metadask.analysis.selectors.regret._FEWEST_STEPS", 20)
    for name in ("_LEAST_DELAYED_TASKS", "_LEAST_DELAYED_USER_TASKS"):
        monkeypatch.setattr(plan, name, 1)
    monkeypatch.setattr(BaseStudy, "run", lambda study, store, *_, **__: run(study, store))

    def reproduce(name):
        found = as_json("reproduce", name, "--n-datasets", 24, "--out", out)
        assert all((out / path).stat().st_size for path in found["figures"])
        tables = map(pd.DataFrame, found["tables"].values())
        return [table.set_index(table.columns[0]) for table in tables]

    return reproduce


@pytest.fixture
def stored(out):
    def stored(name, *variables, **where):
        results = md.open_results(out / f"{name}.zarr")[list(variables)].sel(where)
        return results.squeeze(drop=True).compute().dropna("dataset", how="all")

    return stored


def regret(estimates, truth):
    picked = np.isclose(estimates, estimates.min("classifier").values[:, None], rtol=0, atol=1e-12)
    return (truth.where(picked).mean("classifier") - truth.min("classifier")).mean().item()


def test_estimators(reproduce, stored):
    table = reproduce("estimators")[0]
    loo = stored("estimators", "estimated_error", "true_error", procedure="loo")
    assert table.at["loo", "bias"] == pytest.approx((loo.estimated_error - loo.true_error).mean())
    assert table.at["loo", "regret"] == pytest.approx(regret(loo.estimated_error, loo.true_error))
    assert table.at["resubstitution", "bias high"] < 0


def test_cheaper_than_cv(reproduce, stored):
    (table,) = reproduce("cheaper-than-cv")
    times = stored("estimators", "procedure_seconds", "cv_seconds", procedure="holdout").sum()
    assert table.at["holdout", "time"] == pytest.approx(times.procedure_seconds / times.cv_seconds)
    for _, row in table.iterrows():
        is_beaten = ((table["time"] <= row["time"]) & (table["regret"] < row["regret"])).any()
        assert row["on the frontier"] != is_beaten


def test_meta_problem(reproduce, stored):
    complexity, learners = reproduce("meta-problem")
    others = stored("estimators", "meta_feature", feature="N3").meta_feature
    n3 = complexity.loc["N3"]
    assert n3["share simpler"] == pytest.approx((others < n3["meta-problem"]).mean())
    assert learners["picked"].sum() == pytest.approx(1)


def test_relatives(reproduce, stored):
    landscape, _, curve, by_size = reproduce("relatives")
    results = stored("relatives-landscape", "cv_error", "true_error")
    wrong = results.cv_error.mean("repeat").round(12).argmin("classifier") != (
        results.true_error.round(12).argmin("classifier")
    )
    by_cv = landscape.query("selector == 'cv'")["selection error"]
    assert by_cv.tolist() == pytest.approx([wrong.values.mean()] * 3)
    assert curve.loc["lda", "families"].tolist() == [5, 8]
    assert by_size.loc[2000, "thesis"].tolist() == [0.094, 0.243, 0.115]


def test_equal_complexity(reproduce, stored):
    shapes, rules = reproduce("equal-complexity")
    results = stored("equal-complexity-complex", "cv_error", "true_error")
    regrets = rules.loc["F1 0.5, N1 0.35"].set_index("rule")["regret"]
    by_cv = regret(results.cv_error, results.true_error)
    assert regrets["best by 10-fold CV"] == pytest.approx(by_cv)
    assert regrets["best for that shape there"] < regrets["best at that complexity"]
    assert shapes.groupby(level=0, sort=False)["N1"].mean().tolist() == pytest.approx(
        [0.2, 0.35], abs=0.04
    )


def test_lower_complexity(reproduce, stored):
    n3, errors, correlations = reproduce("lower-complexity")
    where = {"transform": "discriminant", "rows": "held_out", "feature": "error_tree"}
    tree = stored("lower-complexity", "before", "after", **where)
    assert errors.at["discriminant", "tree"] == pytest.approx((tree.after - tree.before).mean())
    assert n3.at["forest labels", "training high"] < 0
    assert correlations.at["N3", "held_out"] > 0


def test_diversity(reproduce, stored):
    over_members, _, bases = reproduce("diversity")
    errors = stored("diversity", "true_error").true_error.to_pandas()
    wins = errors["tree"] < errors["tree + vote"]
    assert bases.at["tree", "base wins"] == pytest.approx(wins.mean())
    where = {"rows": "test", "diversity_measure": "Q", "classifier": "tree + vote"}
    trees = stored("diversity", "diversity", "member_error", "true_error", **where)
    among_trees = spearmanr(
        trees.diversity, trees.member_error - trees.true_error, nan_policy="omit"
    )
    assert among_trees.statistic < 0 < over_members.at["Q", "test"]


def test_drift(reproduce, stored):
    estimates, kept, _ = reproduce("drift")
    results = stored("drift-0.9", "estimated_error", "true_error", n_train=50)
    found = kept.query("selector == 'forward'").at[0.9, "regret"]
    assert found == pytest.approx(regret(results.estimated_error, results.true_error))
    bias = estimates.query("procedure == 'cv'")["bias"]
    assert bias[0.9] < bias[0.0] - 0.03
