import numpy as np
import pytest
import xarray as xr
from scipy.stats import binomtest, mode
from sklearn.base import clone
from sklearn.datasets import load_iris, load_wine, make_classification
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import metadask as md
from metadask.ensemble.bagging.combiners import Bag
from metadask.ensemble.bagging.members import Member, bootstraps
from metadask.report.export.tidy import tidy_tables
from metadask.store import Status
from metadask.studies.job import prepared
from metadask.tables import Rows

X, Y = make_classification(240, 5, n_informative=3, n_classes=3, flip_y=0.1, random_state=0)
TRAIN, TEST = Rows.of(X[:90], Y[:90]), Rows.of(X[90:], Y[90:])


def refitted(estimator, count=7, train=TRAIN):
    return [
        clone(e).fit(rows.raw, rows.codes) for e, rows in bootstraps(estimator, train, count, 0)
    ]


@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("mean", np.mean),
        ("product", np.prod),
        ("median", np.median),
        ("min", np.min),
        ("max", np.max),
    ],
)
def test_fixed_combiners_follow_their_formulas(name, rule):
    confidences = [member.predict_proba(TEST.raw) for member in refitted(GaussianNB())]
    labels = Bag(GaussianNB(), TRAIN, TEST, 7, 0).combined(name)
    np.testing.assert_array_equal(labels, rule(confidences, axis=0).argmax(axis=1))


def test_the_vote_is_the_mode():
    train = Rows.of(X[:90], Y[:90] == 0)
    tree = DecisionTreeClassifier(random_state=0)
    votes = [member.predict(TEST.raw) for member in refitted(tree, train=train)]
    np.testing.assert_array_equal(Bag(tree, train, TEST, 7, 0).combined("vote"), mode(votes).mode)


def test_the_weighted_vote_uses_log_odds_on_the_training_rows():
    tree = DecisionTreeClassifier(max_depth=2, random_state=0)
    support = np.zeros((len(TEST), 3))
    for member in refitted(tree):
        right = (90 * member.score(TRAIN.raw, TRAIN.codes) + 0.5) / 91
        support += np.eye(3)[member.predict(TEST.raw)] * np.log(2 * right / (1 - right))
    labels = Bag(tree, TRAIN, TEST, 7, 0).combined("weighted_vote")
    np.testing.assert_array_equal(labels, support.argmax(axis=1))


def test_a_trained_combiner_learns_from_the_training_rows_confidences():
    members = refitted(GaussianNB())
    train, test = (
        np.hstack([m.predict_proba(rows.raw) for m in members]) for rows in (TRAIN, TEST)
    )
    expected = RidgeClassifier().fit(train, TRAIN.codes).predict(test)
    labels = Bag(GaussianNB(), TRAIN, TEST, 7, 0).combined(RidgeClassifier())
    np.testing.assert_array_equal(labels, expected)


@pytest.mark.parametrize(
    ("name", "reference"), [("1nn", KNeighborsClassifier(1)), ("nearest_mean", NearestCentroid())]
)
def test_built_in_members_vote_like_scikit_learns(name, reference):
    votes = np.column_stack([member.predict(TEST.raw) for member in refitted(reference)])
    outputs = Bag(md.classifiers.get(name), TRAIN, TEST, 7, 0).on_test
    np.testing.assert_array_equal(outputs.labels, votes)


@pytest.mark.parametrize("name", md.classifiers.names())
def test_every_classifier_gives_confidences(name):
    outputs = Bag(md.classifiers.get(name), TRAIN, TEST, 2, 0).on_test
    assert outputs.confidences.shape == (len(TEST), 2, 3)
    np.testing.assert_allclose(outputs.confidences.sum(axis=2), 1)
    assert (outputs.confidences.argmax(axis=2) == outputs.labels).mean() > 0.85


def test_decision_values_become_confidences_by_a_fitted_sigmoid():
    y = np.arange(90) % 2
    train = Rows.of(X[:90] + y[:, None], y)
    values = RidgeClassifier().fit(train.raw, y).decision_function(train.raw)[:, None]
    sigmoid = LogisticRegression(C=np.inf, fit_intercept=False, tol=1e-9).fit(values, y)
    confidences = Member(RidgeClassifier(), train).outputs(train).confidences[:, 0]
    np.testing.assert_allclose(confidences, sigmoid.predict_proba(values), atol=1e-4)


def test_bootstraps_keep_the_class_sizes_and_about_632_of_the_rows():
    drawn = [rows for _, rows in bootstraps(GaussianNB(), TRAIN, 60, 0)]
    assert {tuple(np.bincount(rows.codes)) for rows in drawn} == {tuple(np.bincount(Y[:90]))}
    shares = [len(np.unique(rows.raw, axis=0)) / 90 for rows in drawn]
    assert np.mean(shares) == pytest.approx(1 - (1 - 1 / 30) ** 30, abs=0.015)


def test_ties_between_rows_favour_no_class():
    alike = Rows.of(np.zeros((40, 1)), np.arange(40) % 2)
    labels = Bag(md.classifiers.get("1nn"), alike, alike, 100, 0).on_test.labels
    assert labels.mean() == pytest.approx(0.5, abs=0.15)


def test_a_table_is_split_70_30_and_scaled_on_its_training_rows(run):
    study = md.BaggingStudy({"wine": load_wine(return_X_y=True)}, "1nn", n_bootstraps=3)
    results = run(study).squeeze()
    data = study.dataset(0)
    model = make_pipeline(StandardScaler(), KNeighborsClassifier(1))
    accuracy = model.fit(data.X_train, data.y_train).score(data.X_test, data.y_test)
    assert (results["n_rows"], results["n_test_rows"]) == (125, 53)
    assert results["true_error"].sel(classifier="1nn") == pytest.approx(1 - accuracy)


def bagged(classifiers=("tree",), combiners=("vote", "fisher"), n_datasets=12):
    return md.BaggingStudy(
        md.universes.Gaussian(n_features=5, separation=2.0),
        classifiers,
        combiners=combiners,
        n_bootstraps=11,
        n_datasets=n_datasets,
        n_train=60,
        n_test=500,
        measures=["F1", "N3"],
    )


@pytest.fixture(scope="module")
def results(run):
    return run(bagged())


def test_bagging_helps_trees(results):
    found = md.compare_combiners(results).loc[60, "tree"]
    errors = results["true_error"].sel(n_train=60).to_pandas()
    changes = errors["tree + vote"] - errors["tree"]
    vote = found.loc["vote"]
    assert found["trained"].tolist() == [False, True]
    assert vote["change_low"] < vote["change"] == pytest.approx(changes.mean())
    assert vote["change"] < vote["change_high"] < 0
    test = binomtest(int((changes > 0).sum()), int((changes != 0).sum()))
    assert (vote["p"], vote["verdict"]) == (pytest.approx(test.pvalue), "helps")


def test_combiners_are_compared_by_any_score(run, tmp_path):
    table = {"t": (X, np.where(Y == 0, "ill", "well"))}

    def study(**options):
        combiners = ["mean", "product", "vote", RidgeClassifier()]
        sizes = {"n_bootstraps": 5, "draws_per_table": 2, "preprocess": None}
        return md.BaggingStudy(table, {"nb": GaussianNB()}, combiners=combiners, **sizes, **options)

    plain = run(study(), tmp_path / "s")
    results = run(study(scoring=["roc_auc", "f1", "accuracy"]), tmp_path / "s")
    assert study().to_delayed(tmp_path / "s") == []
    np.testing.assert_array_equal(results.true_error, plain.true_error)
    np.testing.assert_allclose(results.true_score.sel(scorer="accuracy"), 1 - plain.true_error)

    data, sampling = study().dataset(0), study()._job().sampling
    seed = sampling.seed_of(sampling.address(0, 700))
    resamples = bootstraps(GaussianNB(), Rows.of(data.X_train, data.y_train), 5, seed)
    members = [GaussianNB().fit(rows.raw, rows.labels) for _, rows in resamples]
    ill = np.array([member.predict_proba(data.X_test)[:, 0] for member in members])
    alone = GaussianNB().fit(data.X_train, data.y_train).predict_proba(data.X_test)[:, 0]
    leads = {
        "nb": alone - 0.5,
        "nb + mean": ill.mean(axis=0) - 0.5,
        "nb + vote": (ill > 0.5).mean(axis=0) - 0.5,
        "nb + product": np.log(ill / (1 - ill)).sum(axis=0),
    }
    for name, lead in leads.items():
        stored, truth = results.true_score[0, 0].sel(classifier=name), data.y_test == "ill"
        expected = [f1_score(truth, lead > 0), roc_auc_score(truth, lead)]
        np.testing.assert_allclose(stored.sel(scorer=["f1", "roc_auc"]), expected, err_msg=name)
    assert (results.true_score.sel(classifier="nb + RidgeClassifier", scorer="roc_auc") > 0.6).all()
    assert "base score" in str(md.summarise(results, score="roc_auc"))
    assert list(tidy_tables(results)) == ["results", "scores"]


def test_a_higher_score_helps(results):
    scored = results.assign(true_score=(1 - results.true_error).expand_dims(scorer=["accuracy"]))
    by_error, by_score = (md.compare_combiners(scored, score=s) for s in (None, "accuracy"))
    np.testing.assert_allclose(by_score["score"], 1 - by_error["error"])
    np.testing.assert_allclose(by_score["change_low"], -by_error["change_high"])
    assert by_score["verdict"].tolist() == by_error["verdict"].tolist()
    assert "the accuracy rises from" in " ".join(md.summarise(scored, score="accuracy").findings)
    with pytest.raises(md.MetadaskError, match="scoring="):
        md.compare_combiners(results, score="f1")


def test_one_family_is_no_evidence(results):
    related = results.assign_coords(family=("dataset", ["one"] * 12))
    vote = md.compare_combiners(related).loc[60, "tree", "vote"]
    assert vote["p"] < 0.05
    assert (vote["family_p"], vote["verdict"]) == (1, "unclear")
    assert np.isnan(vote["change_low"])


def test_competence_takes_the_ensembles_as_rivals(results):
    shares = md.competence(results, permutations=9).classifiers["win_share"]
    assert shares.sum() == pytest.approx(1)
    assert shares["tree + vote"] > shares["tree"]


def test_a_grown_store_equals_one_made_at_once(run, results, tmp_path):
    run(bagged(["stump", "tree"], ["fisher"], n_datasets=5), tmp_path / "grown.zarr")
    grown = run(bagged(), tmp_path / "grown.zarr").sel(classifier=results["classifier"])
    xr.testing.assert_equal(grown["true_error"], results["true_error"])


def test_a_failing_classifier_spoils_only_its_own_cells(run):
    broken = LogisticRegression(C=-1)
    study = md.BaggingStudy(
        {"iris": load_iris(return_X_y=True)},
        {"bad": broken, "good": "lda"},
        combiners="mean",
        n_bootstraps=2,
    )
    results = run(study)
    assert results["status"].squeeze().values.tolist() == [Status.FAILED] * 2 + [Status.OK] * 2
    assert md.compare_combiners(results)["n_datasets"].tolist() == [0, 1]


@pytest.mark.parametrize("combiner", ["vote", "mean", RidgeClassifier()])
def test_a_class_that_training_lacks_counts_as_wrong(combiner):
    rows = Rows.of(X + 50 * Y[:, None], Y)
    train, test = prepared(rows.take(np.flatnonzero(Y > 0)), rows, preprocess=True)
    labels = Bag(md.classifiers.get("lda"), train, test, 3, 0).combined(combiner)
    np.testing.assert_array_equal(labels != test.codes, Y == 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"combiners": ["prodcut"]}, "Did you mean 'product'"),
        ({"combiners": []}, "at least one combiner"),
        ({"combiners": ["mean", "mean"]}, "Two combiners are named"),
        ({"n_bootstraps": 0}, "at least 1"),
        ({"test_share": 1}, "between 0 and 1"),
        ({"classifiers": {"a": "lda", "a + vote": "qda"}}, "name of an ensemble"),
        ({"measures": 3}, "A measure is a name"),
    ],
)
def test_bad_arguments_are_refused(options, message):
    with pytest.raises(md.MetadaskError, match=message):
        md.BaggingStudy(**{"source": "banana", "classifiers": "lda", **options})


def test_other_results_are_refused(results):
    with pytest.raises(md.MetadaskError, match="TransformStudy"):
        md.compare_complexity(results)
    with pytest.raises(md.MetadaskError, match="no ensemble together with its base"):
        md.compare_combiners(results.sel(classifier="tree + vote"))
