"""A score that is greater-is-better, and disagrees with the error, goes through every reader."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
import yaml
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression

import metadask as md
from metadask.analysis.selectors.base import Selector
from metadask.report.plots.canvas import offscreen
from tests.analysis.made_up import results_of
from tests.cli.commands import as_json, printed, refusal


@pytest.fixture(scope="module")
def scored():
    """By error "a" is the best classifier, and by AUC "c"."""
    rng = np.random.default_rng(0)
    errors = rng.uniform(0, 0.2, (2, 30, 3)) + np.array([0, 0.1, 0.2])
    cv, truth = rng.uniform(0.5, 0.7, (2, 1, 30, 3, 1)) + np.c_[[0, 0.05, 0.1]]
    dims = ("n_train", "dataset", "classifier")
    return (
        results_of(*errors, feature=rng.random(30))
        .assign(cv_score=((*dims, "repeat", "scorer"), cv[..., None]))
        .assign(true_score=((*dims, "scorer"), truth))
        .assign_coords(scorer=["auc"], source=("dataset", [f"t{i}" for i in range(30)]))
    )


@pytest.fixture(scope="module")
def store(run, tmp_path_factory):
    path = tmp_path_factory.mktemp("scored") / "study.zarr"
    options = {"n_datasets": 12, "n_train": 30, "n_test": 99, "repeats": 1, "scoring": "roc_auc"}
    run(md.Study("gaussian-banana", ["nearest_mean", "1nn"], **options), path)
    return path


def test_each_datasets_pick_and_regret_are_in_the_scores_units(scored):
    cv, truth = scored.cv_score.squeeze().values, scored.true_score.squeeze().values
    found = md.evaluate(scored, ["cv", "oracle"], score="auc", detail=True).squeeze("n_train")
    regrets = truth.max(axis=1) - truth[np.arange(30), cv.argmax(axis=1)]
    np.testing.assert_allclose(found.dataset_regret, [regrets, np.zeros(30)])
    np.testing.assert_allclose(found.regret, [regrets.mean(), 0])
    assert found["pick"].values.tolist() == [["abc"[i] for i in x.argmax(1)] for x in (cv, truth)]
    assert found.source.values.tolist() == scored.source.values.tolist()


def test_a_dataset_that_is_not_judged_has_no_pick():
    results = results_of([[0.1, 0.1]] * 2, [[0.1, 0.3]] * 2, status=[[1, 1], [1, 0]])
    with pytest.warns(md.MetadaskWarning, match="pending"):
        found = md.evaluate(results, "cv", classifiers=["b", "a"], detail=True).squeeze()
    assert found["pick"].values.tolist() == ["b", ""]
    np.testing.assert_allclose(found.dataset_regret, [0.1, np.nan])


def test_plots_show_the_score_itself(scored):
    cv, truth = scored.cv_score.squeeze().values, scored.true_score.squeeze().values
    with offscreen():
        curves = md.plots.learning_curves(scored, score="auc")
        space = md.plots.meta_space(scored, score="auc", selector="cv")
        ranks = md.plots.critical_difference(scored, score="auc")
        spread = md.plots.regret_distribution(scored, "random", score="auc")
    np.testing.assert_allclose([line.get_ydata()[0] for line in curves.lines], truth.mean(axis=0))
    first_wins = truth[:, 0] > truth[:, 1]
    np.testing.assert_allclose(space.collections[0].get_offsets(), cv[first_wins, :2])
    assert (curves.get_ylabel(), space.get_xlabel()) == ("Mean true auc", "CV auc of a")
    assert ranks.texts[0].get_text().startswith("c (1.")
    assert spread.get_xlabel() == "Regret in auc"
    assert f"{(truth.max(axis=1) - truth.mean(axis=1)).mean():.4f}" in str(
        spread.get_legend().texts[0]
    )


def test_competence_goes_by_the_score(scored):
    found, truth = md.competence(scored, score="auc"), scored.true_score.squeeze().values
    np.testing.assert_allclose(found.errors, truth)
    assert found.datasets["winner"].tolist() == ["abc"[i] for i in truth.argmax(axis=1)]


def test_a_scorer_may_be_lower_is_better(scored):
    truth = scored.true_score.squeeze().values
    results = scored.assign_attrs(score="auc", lower_is_better=["auc"])
    expected = (truth.mean(axis=1) - truth.min(axis=1)).mean()
    assert md.evaluate(results, "random").regret.item() == pytest.approx(expected)


def test_the_commands_take_a_score(store, tmp_path):
    truth = md.open_results(store).true_score.squeeze().to_pandas()
    score = ("--score", "roc_auc")
    printed("report", store, *score, "--selectors", "one_se", "--out", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert f"“{truth.mean().idxmax()}” has the highest mean true roc_auc" in page
    assert f"{truth.mean().max():.3f} (" in page
    assert "not shown" not in page
    printed("export", store, *score, "--out", tmp_path / "all.csv")
    np.testing.assert_allclose(pd.read_csv(tmp_path / "all.csv")["true_score"], truth.stack())
    printed("export", store, *score, "--format", "aslib", "--out", tmp_path)
    about = yaml.safe_load((tmp_path / "description.txt").read_text())
    assert (about["performance_measures"], about["maximize"]) == (["true_roc_auc"], [True])
    runs = (tmp_path / "algorithm_runs.arff").read_text().split("@DATA\n")[1].split()
    np.testing.assert_allclose([float(run.split(",")[3]) for run in runs], truth.stack())
    picks = as_json("evaluate", store, *score, "--selectors", "oracle", "--detail")["picks"]
    assert [each["pick"] for each in picks] == truth.idxmax(axis=1).tolist()
    compared = as_json("compare", "classifiers", store, *score)
    assert compared["ranks"] == pytest.approx(truth.rank(axis=1, ascending=False).mean().to_dict())
    assert "Mean true roc\\_auc" in printed("compare", "classifiers", store, *score, "--latex")
    [cv] = as_json("compare", "procedures", store, *score)["procedures"]
    estimates = md.open_results(store).cv_score
    assert cv["bias"] == pytest.approx(float(estimates.mean()) - truth.mean(axis=None))
    assert f"{cv['rmse']:.4f}" in printed("compare", "procedures", store, *score)
    assert "Did you mean 'roc_auc'" in refusal("export", store, "--score", "rocauc")


@pytest.mark.parametrize(
    ("words", "shown"),
    [
        (["evaluate", "--selectors", "cv,one_se"], []),
        (["evaluate", "--selectors", "single_best"], ["SingleBest"] * 10),
        (["report", "--selectors", "cv,single_best"], ["SingleBest"] * 10),
        (["export", "--format", "csv"], []),
        (["export", "--format", "aslib", "--out", "scenario"], []),
    ],
)
def test_only_selectors_that_are_shown_are_trained(words, shown, store, tmp_path, monkeypatch):
    trained, fitted_copy = [], Selector.fitted_copy

    def noting(self, experience):
        trained.append(type(self).__name__)
        return fitted_copy(self, experience)

    monkeypatch.setattr(Selector, "fitted_copy", noting)
    monkeypatch.chdir(tmp_path)
    printed(words[0], store, *words[1:])
    assert trained == shown  # Once for each fold.


def test_one_se_picks_the_first_listed_within_a_standard_error():
    # With 50 rows, an error of 0.2 has a standard error of 0.0566.
    results = results_of([[0.2, 0.25, 0.26], [0.3, 0.3, 0.2]], np.zeros((2, 3)))

    def picks(order):
        found = md.evaluate(results, "one_se", classifiers=list(order), detail=True)
        return "".join(found["pick"].values.ravel())

    assert [picks(order) for order in ("abc", "cba", "cab")] == ["ac", "bc", "ac"]


def test_one_se_takes_a_share_and_refuses_other_scores(scored):
    cv = scored.cv_score.squeeze().values
    best = cv.max(axis=1, keepdims=True)
    expected = (cv >= best - np.sqrt(best * (1 - best) / 50)).argmax(axis=1)
    found = md.evaluate(scored, "one_se", score="auc", detail=True)
    assert found["pick"].values.ravel().tolist() == ["abc"[i] for i in expected]
    with pytest.raises(md.MetadaskError, match="scores from 0 to 1"):
        md.evaluate(scored.assign_coords(scorer=["neg_log_loss"]), "one_se", score="neg_log_loss")


def test_a_function_or_any_object_is_a_selector(scored):
    def by_position(evidence):
        return evidence.cv.argmin(axis=1)

    def by_name(evidence):
        return [evidence.classifiers[i] for i in by_position(evidence)]

    class Mean:
        def fit(self, experience):
            self.means = experience.truth.mean(axis=0)

        def losses(self, evidence):
            return np.tile(self.means, (len(evidence), 1))

    own = md.evaluate(scored, [lambda known: known.cv, by_position, by_name, Mean()], score="auc")
    assert own.selector.values.tolist() == ["<lambda>", "by_position", "by_name", "Mean"]
    built_in = md.evaluate(scored, ["cv", "single_best"], score="auc")
    np.testing.assert_allclose(own.regret, built_in.regret[[0, 0, 0, 1]])
    with pytest.raises(md.MetadaskError, match="'stray' gave"):
        md.evaluate(scored, {"stray": lambda known: ["z"] * len(known)})


def test_a_regressor_is_a_selector():
    hint = np.linspace(-1, 1, 40)
    results = results_of(np.zeros((40, 2)), 0.3 + 0.1 * np.c_[hint, -hint], feature=hint)
    selectors = [LinearRegression(), ExtraTreesRegressor(2)]
    found = md.evaluate(results, selectors, folds=2)
    assert found.regret.sel(selector="LinearRegression") == 0
    xr.testing.assert_identical(found, md.evaluate(results, selectors, folds=2))
