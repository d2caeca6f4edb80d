import numpy as np
import pytest
import xarray as xr
from scipy.stats import rankdata, spearmanr, zscore
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.neighbors import kneighbors_graph

import metadask as md
from metadask.analysis.competence.regression import OutOfFamily
from metadask.store import Status


def results_of(errors, families=None, **measures):
    n, dims = len(errors), ("dataset", "classifier")
    names = (np.arange(n) if families is None else families).astype(str)
    return xr.Dataset(
        {
            "true_error": (dims, errors),
            "status": (dims, np.full(errors.shape, Status.OK)),
            "majority_true_error": ("dataset", np.full(n, 0.9)),
            "meta_feature": (("dataset", "feature"), np.column_stack(list(measures.values()))),
        },
        {
            "dataset": np.arange(n),
            "classifier": list("ba"),
            "feature": list(measures),
            "family": ("dataset", names),
            "source": ("dataset", names),
        },
    ).expand_dims(n_train=[50])


@pytest.fixture(scope="module")
def planted():
    """`side` decides the winner, `level` moves both errors, and `twin` repeats `side`."""
    rng = np.random.default_rng(0)
    side, level, idle = rng.random((3, 300))
    errors = 0.3 * level[:, None] + 0.2 + np.outer(side - 0.3, [0.1, -0.1])
    errors += rng.normal(0, 0.002, errors.shape)
    twin = np.exp(-20 * (side + rng.normal(0, 0.04, 300)))
    return results_of(errors, idle=idle, level=level, side=side, twin=twin, flat=np.ones(300))


@pytest.fixture(scope="module")
def found(planted):
    return md.competence(planted, permutations=99)


def test_planted_regions_are_found(found):
    assert found.p == 0.01
    assert (found.datasets["region"] == found.datasets["winner"]).mean() > 0.85
    best = found.ranges.loc["b"].iloc[0]
    assert best.name == "side"
    assert (best["low"], best["high"]) == pytest.approx((0, 0.3), abs=0.06)
    inside = found.values["side"].between(best["low"], best["high"])
    won = found.datasets["winner"] == "b"
    assert best["wins_inside"] == pytest.approx(won[inside].mean())
    assert best["wins_outside"] == pytest.approx(won[~inside].mean())
    assert "Redundant measures: twin" in repr(found)


def test_morans_i_follows_its_formula(found):
    weights = kneighbors_graph(zscore(rankdata(found.values, axis=0)), 17).toarray() / 17
    z = zscore((found.datasets["winner"] == "b").to_numpy(float))
    assert found.morans_i == pytest.approx(z @ weights @ z / len(z))


def test_the_measures_that_matter_and_the_redundant_are_told_apart(found):
    table = found.measures
    assert set(table.index) == {"idle", "level", "side", "twin"}
    assert (table["r2_lost"].idxmax(), table["gap_r2_alone"].idxmax()) == ("level", "side")
    assert table.loc["idle", ["r2_alone", "gap_r2_alone"]].abs().max() < 0.02
    assert table.index[table["redundant"]].tolist() == ["twin"]
    rho = spearmanr(found.values["side"], found.values["twin"]).statistic
    assert table.loc["twin", ["closest", "correlation"]].tolist() == ["side", pytest.approx(rho)]
    ranks, last = found.values.rank(), table.index[-1]
    kept = ranks.drop(columns=["twin", last])
    expected = LinearRegression().fit(kept, ranks[last]).score(kept, ranks[last])
    assert table.loc[last, "explained"] == pytest.approx(expected)


def test_the_regression_is_ridge_on_ranks(found):
    ridge = Ridge(alpha=5).fit(zscore(rankdata(found.values, axis=0)), found.errors)
    np.testing.assert_allclose(found.coefficients, ridge.coef_.T)
    scores = found.classifiers
    assert (scores[["r2", "gap_r2"]] > 0.95).all(axis=None)
    assert scores["r2"].between(scores["r2_low"], scores["r2_high"]).all()


def test_a_familys_errors_do_not_reach_its_own_predictions():
    rng = np.random.default_rng(0)
    values, errors, families = rng.random((60, 3)), rng.random((60, 2)), np.arange(60) // 5
    moved = errors + (families == 0)[:, None]
    predicted = [
        e - OutOfFamily(values, e, families, 4, 0).misses(range(3)) for e in (errors, moved)
    ]
    np.testing.assert_allclose(predicted[0][:5], predicted[1][:5])
    assert not np.allclose(*predicted)


def unrelated(seed, *, grouped):
    """Families of near copies, of unequal sizes, whose winners owe nothing to their measures."""
    rng = np.random.default_rng(seed)
    families = np.arange(20).repeat(rng.integers(2, 12, 20))
    x, y, *errors = rng.random((4, 20))[:, families] + rng.normal(0, 0.01, (4, len(families)))
    return results_of(np.transpose(errors), families if grouped else None, x=x, y=y)


def test_copies_within_families_do_not_pass_for_regions():
    honest = [
        md.competence(unrelated(s, grouped=True), permutations=39, folds=2) for s in range(20)
    ]
    assert 0.3 < np.mean([each.p for each in honest]) < 0.7
    assert sum(each.p <= 0.05 for each in honest) <= 3
    assert np.mean([each.classifiers["r2"].mean() for each in honest]) < 0.02
    assert md.competence(unrelated(0, grouped=False), permutations=99).p == 0.01


def test_wins_are_those_of_evaluate_on_an_ordinary_study(run):
    options = {"n_datasets": 40, "n_test": 200, "repeats": 1, "measures": ["complexity", "simple"]}
    results = run(md.Study("gaussian-banana", ["nearest_mean", "1nn", "lda"], **options))
    found = md.competence(results, measures="complexity", permutations=99)
    shares = md.evaluate(results, ["cv"])["best_share"].squeeze()
    np.testing.assert_allclose(found.classifiers["win_share"], shares)
    assert set(found.values) <= set(md.measures.names("complexity"))
    assert found.p == 0.01


def test_pending_failed_and_undefined_cells(planted):
    results = planted.copy(deep=True)
    results["status"][0, :2, 0] = [Status.PENDING, Status.FAILED]
    results["true_error"][0, :2, 0] = np.nan
    results["meta_feature"][0, 2:40, 2] = [np.inf, *[np.nan] * 37]
    with pytest.warns(md.MetadaskWarning, match="1 datasets are still pending"):
        found = md.competence(results, permutations=9)
    assert (found.errors.index[0], found.errors.loc[1, "b"]) == (1, 0.9)
    assert (found.classifiers["r2"] > 0.6).all()
    assert found.ranges.notna().all(axis=None)


def test_one_classifier_one_measure_and_a_sample(planted):
    found = md.competence(planted, measures="level", classifiers="a", max_datasets=100)
    assert (len(found.datasets), found.p) == (100, 1)
    assert found.classifiers.loc["a", "r2"] > 0.8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"measures": ["sied"]}, "Did you mean 'side'"),
        ({"measures": "flat"}, "None of the measures varies"),
        ({"classifiers": []}, "at least one classifier"),
        ({"n_train": 20}, "stored sizes"),
        ({"permutations": 0}, "at least 1"),
    ],
)
def test_bad_arguments_are_refused(planted, options, message):
    with pytest.raises(md.MetadaskError, match=message):
        md.competence(planted, **options)


def test_unfit_results_are_refused(planted):
    for results, message in [
        (planted.isel(dataset=slice(4)), "at least 5 families"),
        (planted.drop_vars("meta_feature"), "no measures"),
        (planted.drop_vars("true_error"), "not the results"),
    ]:
        with pytest.raises(md.MetadaskError, match=message):
            md.competence(results)
