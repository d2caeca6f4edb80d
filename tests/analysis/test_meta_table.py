import numpy as np
import pytest
from sklearn.datasets import make_classification

import metadask as md


@pytest.fixture(scope="module")
def results(run):
    tables = {
        f"t{i}": make_classification(rows, 4, random_state=i)
        for i, rows in enumerate([200, 60, 200, 200])
    }
    options = {"draws_per_table": 3, "repeats": 2, "measures": "N3", "procedures": {"3cv": 3}}
    return run(md.Study(tables, ["stump", "lda"], **options))


def test_a_row_holds_a_finished_datasets_evidence_and_its_winner(results):
    X, y, groups = md.meta_table(results)
    assert [*X] == ["cv_error lda", "cv_error stump", "cv_spread lda", "cv_spread stump", "N3"]
    assert groups.tolist() == ["t0", "t2", "t3"] * 3
    rows = results.squeeze("n_train").sel(dataset=X.index)
    np.testing.assert_allclose(X["cv_error stump"], rows["cv_error"][:, 0].mean("repeat"))
    np.testing.assert_array_equal(X["N3"], rows["meta_feature"][:, 0])
    errors = rows["true_error"].to_pandas()
    assert [errors.at[pair] for pair in y.items()] == errors.min(axis=1).tolist()


def test_a_selector_that_is_given_no_cv_cannot_tell_what_it_was(results):
    def picks(results, estimate):
        selector = md.selectors.Regret(estimate=estimate, features=["N3"])
        return md.evaluate(results, [selector], folds=2, detail=True)["pick"].values.tolist()

    truth = results["true_error"]
    telling = results.assign(cv_error=truth + 0 * results["cv_error"])
    misleading = results.assign(
        cv_error=0 * results["cv_error"], estimated_error=truth + 0 * results["estimated_error"]
    )
    assert picks(telling, None) == picks(misleading, None)
    assert picks(telling, "cv") == picks(misleading, "3cv") != picks(telling, None)
