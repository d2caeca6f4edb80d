import numpy as np
import pytest
import xarray as xr

import metadask as md
from metadask.report.plots.canvas import offscreen
from metadask.stats.selection_bias import corrected_loss
from metadask.store import Status

N, K, ROWS = 150, 8, 40
DIMS = ("n_train", "dataset", "classifier")
PAIRED = (*DIMS, "procedure")


@pytest.fixture(scope="module")
def coins():
    """Classifiers that all toss coins, so that all of the winner's lead is optimism."""
    rng = np.random.default_rng(0)
    wrong = rng.integers(2, size=(1, N, K, 2, ROWS)).astype(np.float16)
    estimates = wrong.mean(axis=-1, dtype=float) * [1, 0.5]
    wrong[..., 1, :] = np.nan
    truth, by_row = rng.normal(0.5, 0.005, (1, N, K)), ("n_train", "dataset", "procedure", "row")
    variables = {
        "cv_error": ((*DIMS, "repeat"), estimates[..., :1]),
        "true_error": (DIMS, truth),
        "cv_score": ((*DIMS, "repeat", "scorer"), 1 - estimates[..., :1, None]),
        "true_score": ((*DIMS, "scorer"), 1 - truth[..., None]),
        "estimated_error": (PAIRED, estimates),
        "estimated_score": ((*PAIRED, "scorer"), 1 - estimates[..., None]),
        "estimate_status": (PAIRED, np.full(estimates.shape, Status.OK)),
        "procedure_seconds": (PAIRED, np.broadcast_to([0.5, 0.1], estimates.shape)),
        "row_loss": ((*PAIRED, "row"), wrong),
        "row_class": (by_row, np.broadcast_to(np.arange(ROWS) % 2, (1, N, 2, ROWS))),
        "row_group": (by_row, np.full((1, N, 2, ROWS), -1)),
    }
    labels = {"classifier": list("abcdefgh"), "procedure": ["loo", "resub"], "scorer": ["accuracy"]}
    return xr.Dataset(variables, {"n_train": [ROWS], **labels})


@pytest.fixture(scope="module")
def found(coins):
    return md.compare_procedures(coins, resamples=40)


def test_the_statistics_follow_their_definitions(coins, found):
    misses, over = coins.estimated_error - coins.true_error, ["dataset", "classifier"]
    picked = coins.estimated_error == coins.estimated_error.min("classifier")
    truth = coins.true_error.where(picked).mean("classifier")
    expected = {
        "bias": misses.mean(over),
        "sd": misses.std(over),
        "rmse": np.sqrt((misses**2).mean(over)),
        "regret": (truth - coins.true_error.min("classifier")).mean("dataset"),
        "optimism": (truth - coins.estimated_error.min("classifier")).mean("dataset"),
        "seconds": coins.procedure_seconds.sum("classifier").mean("dataset"),
    }
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values.transpose("procedure", "n_train"))
    np.testing.assert_allclose(md.evaluate(coins, ["loo", "resub"]).regret, found.regret)


def test_the_bootstrap_removes_the_winners_optimism(found):
    loo = found.sel(procedure="loo").squeeze()
    assert loo.optimism_low > 0.1
    assert loo.optimism_corrected_low < 0 < loo.optimism_corrected_high < 0.02
    assert found.optimism_corrected.sel(procedure="resub").isnull()


def test_a_score_turns_the_bias_and_nothing_else(coins, found):
    by_score = md.compare_procedures(coins, score="accuracy", resamples=40)
    np.testing.assert_allclose(by_score.bias, -found.bias)
    for name in ("sd", "rmse", "regret", "optimism", "optimism_corrected"):
        np.testing.assert_allclose(by_score[name], found[name])


def test_a_score_that_cannot_be_corrected_says_why(coins):
    with pytest.warns(md.MetadaskWarning, match="NaN, as roc_auc does not follow"):
        found = md.compare_procedures(coins.assign_coords(scorer=["roc_auc"]), score="roc_auc")
    assert found.optimism_corrected.isnull().all()
    assert found.attrs["uncorrected"] in md.summarise(found).notes


def test_the_correction_is_a_plain_loop_over_resampled_groups():
    rng = np.random.default_rng(0)
    losses, groups, y = rng.random((24, 3)), np.arange(24) // 2, np.arange(24) % 5 == 0

    def balanced(rows):
        return np.mean([losses[rows[y[rows] == c]].mean(axis=0) for c in set(y[rows])], axis=0)

    expected = []
    for drawn in np.random.default_rng(1).integers(12, size=(30, 12)):
        inside = np.concatenate([np.flatnonzero(groups == group) for group in drawn])
        expected.append(balanced(np.setdiff1d(range(24), inside))[balanced(inside).argmin()])
    corrected = corrected_loss(losses, groups, y, 30, np.random.default_rng(1))
    assert corrected == pytest.approx(np.mean(expected))


def test_a_pending_procedure_holds_up_only_what_needs_it(coins):
    results = coins.copy(deep=True)
    results["estimate_status"][0, :50, 0, 1] = Status.PENDING
    assert md.evaluate(results, "loo").n_datasets == N
    with pytest.warns(md.MetadaskWarning, match="50 datasets are still pending"):
        assert md.compare_procedures(results, resamples=1).n_datasets == N - 50
    with pytest.raises(md.MetadaskError, match="Did you mean 'loo'"):
        md.compare_procedures(results, ["lo"])


@pytest.mark.parametrize(
    ("regrets", "reach", "expected"),
    [
        ([0.05, 0.01, 0.09], 0.01, "The regret of “b” is clearly the lowest."),
        ([0.02, 0.01, 0.09], 0.01, "do not separate “b” from “a”."),
        ([0.0, 0.0, 0.09], 0.0, "do not separate “a” from “b”."),
        ([0.09, 0.01, 0.05], np.nan, "do not separate “b” from “c” and “a”."),
    ],
)
def test_the_summary_names_a_winner_only_if_it_is_clear(found, regrets, reach, expected):
    three = found.isel(procedure=[0, 0, 1]).assign_coords(procedure=list("abc"))
    regret = three.regret.copy(data=np.c_[regrets])
    three = three.assign(regret=regret, regret_low=regret - reach, regret_high=regret + reach)
    assert md.summarise(three).findings[0].endswith(expected)


def test_regret_is_drawn_against_cost(coins, found):
    with offscreen():
        marks = [line.get_xydata()[0] for line in md.plots.regret_against_cost(found).lines]
    np.testing.assert_allclose(marks, np.c_[found.seconds, found.regret])
    with pytest.raises(md.MetadaskError, match="timing=True"):
        md.plots.regret_against_cost(coins.drop_vars("procedure_seconds").isel(dataset=[0, 1]))


def test_a_real_study_has_all_that_the_comparison_reads(run):
    procedures = {"3cv": 3, "resub": "resubstitution"}
    options = {"n_datasets": 4, "n_train": 20, "n_test": 50, "repeats": 1, "folds": 3}
    results = run(md.Study("banana", ["1nn"], procedures=procedures, timing=True, **options))
    found = md.compare_procedures(results, ["cv", "3cv", "resub"]).squeeze("n_train")
    assert found.bias[0] == found.bias[1]
    # The nearest neighbour is never wrong on its own rows, and so claims an error of zero.
    truth = results.true_error.sel(classifier="1nn").mean()
    assert found.optimism[2] == pytest.approx(float(truth))
    assert found.optimism_corrected.notnull().values.tolist() == [False, True, False]
    assert (found.seconds > 0).all()
