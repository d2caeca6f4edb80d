import numpy as np
import pytest
from sklearn.datasets import make_classification

import metadask as md
from metadask.experiments import EXPERIMENTS, Setting, open_question


@pytest.fixture
def reproduce(run, tmp_path, monkeypatch):
    """An experiment on a few small tables, without a cluster, and the results behind it."""
    monkeypatch.setattr(Setting, "run", lambda self, name, study: run(study, tmp_path / "s.zarr"))

    def reproduce(name, n_tables, n_rows):
        tables = {
            f"t{i}": make_classification(n_rows, 4, flip_y=0.2, random_state=i)
            for i in range(n_tables)
        }
        found = EXPERIMENTS[name](Setting(tmp_path, n_datasets=n_tables, tables=tables))
        assert all(caption in str(found) for caption in found.tables)
        assert all(path.stat().st_size for path in found.figures)
        return list(found.tables.values()), md.open_results(tmp_path / "s.zarr").squeeze("n_train")

    return reproduce


def test_bagging(reproduce):
    (changes, _, outcomes), results = reproduce("bagging", 2, 60)
    errors = results["true_error"].to_pandas()
    gaps = np.array([errors[f"{base} + product"] - errors[base] for base in changes])
    np.testing.assert_allclose(changes.loc["product"], 100 * gaps.mean(axis=1), atol=1e-9)
    assert outcomes.loc["product", "share worse"] == pytest.approx((gaps > 0).mean())


def test_forest_complexity(reproduce):
    (training, held_out, *_), _ = reproduce("forest-complexity", 1, 60)
    assert training.loc["T2", ["before", "after", "rose"]].tolist() == [60 / 4, 60 / 100, 0]
    assert held_out.loc["T2", ["before", "after"]].tolist() == [30 / 4, 30 / 100]


def test_layering(reproduce):
    (training, *_), _ = reproduce("layering", 1, 60)
    assert training.loc["T2"].tolist() == [60 / 4, *[60 / 100] * 4]


def test_open_question_with_enough_families_for_domains(reproduce, monkeypatch):
    monkeypatch.setattr(open_question, "_LEARNERS", {"lda": open_question._LEARNERS["lda"]})
    (*_, classifiers, ranges, _), results = reproduce("open-question", 5, 200)
    errors = results["true_error"].to_pandas()
    best = errors.sub(errors.min(axis=1), axis=0) < 1e-12
    shares = best.div(best.sum(axis=1), axis=0).mean()
    np.testing.assert_allclose(classifiers["win share"], shares[classifiers.index])
    assert ranges.index.unique("classifier").tolist() == classifiers.index.tolist()


def test_open_question(reproduce, monkeypatch):
    two = {name: open_question._ADDITIONS[name] for name in ("nothing", "all three")}
    monkeypatch.setattr(open_question, "_ADDITIONS", two)
    (plain, learned, *_), results = reproduce("open-question", 2, 200)
    names = [f"bootstrap632_{name}" for name in results["classifier"].values]
    estimates, truth = (
        results["meta_feature"].sel(feature=names).values,
        results["true_error"].values,
    )
    picked = np.isclose(estimates, estimates.min(axis=1, keepdims=True), rtol=0, atol=1e-12)
    regrets = truth.mean(axis=1, where=picked) - truth.min(axis=1)
    assert plain.loc["lowest bootstrap error", "regret"] == pytest.approx(regrets.mean())
    regret = learned.loc["regret"]
    expected = regret["regret"] - regret.loc["nothing", "regret"]
    np.testing.assert_allclose(regret["change in regret"], expected, atol=1e-12)
