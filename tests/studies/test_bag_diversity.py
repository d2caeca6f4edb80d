import numpy as np
import pytest
import xarray as xr
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB

import metadask as md
from metadask.ensemble.bagging.members import bootstraps
from metadask.report.export.tidy import tidy_tables


def study(n_datasets=2, **options):
    sizes = {"n_bootstraps": 5, "n_datasets": n_datasets, "n_train": 30, "n_test": 200}
    return md.BaggingStudy("banana", "naive_bayes", combiners="vote", **sizes | options)


@pytest.fixture(scope="module")
def results(run):
    return run(study(diversity=True))


@pytest.mark.parametrize("rows", ["training", "test"])
def test_it_is_that_of_the_members_refitted_by_scikit_learn(results, rows):
    sampling = study()._sampling
    address = sampling.address(1, 30)
    drawn, seed = sampling.draw(address), sampling.seed_of(address)
    judged = drawn.test if rows == "test" else drawn.train
    members = [
        clone(e).fit(r.raw, r.codes) for e, r in bootstraps(GaussianNB(), drawn.train, 5, seed)
    ]
    correct = np.column_stack([member.predict(judged.raw) == judged.codes for member in members])
    found = results.sel(n_train=30, dataset=1, rows=rows, classifier="naive_bayes + vote")
    np.testing.assert_allclose(found["diversity"], md.measures.diversity(correct))
    assert found["member_error"] == pytest.approx(1 - correct.mean())
    assert results["diversity"].sel(classifier="naive_bayes").isnull().all()


def test_it_is_added_to_a_store_and_then_kept_unasked(results, run, tmp_path):
    assert "diversity" not in run(study(1), tmp_path / "store")
    run(study(1, diversity=True), tmp_path / "store")
    xr.testing.assert_equal(run(study(), tmp_path / "store"), results)
    assert md.compare_combiners(results.sel(n_train=30, rows="test"))["n_datasets"].item() == 2
    assert len(next(tidy_tables(results)["diversity"])) == results["diversity"].size


def test_one_member_is_refused():
    with pytest.raises(md.MetadaskError, match="two or more"):
        study(diversity=True, n_bootstraps=1)
