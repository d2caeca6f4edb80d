import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, log_loss, recall_score, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

import metadask as md
from metadask.common.model_files import load_arrays, save_arrays
from metadask.pretrained.pooling import validated


def patients(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "marker": rng.normal(50, 10, n_rows),
            "smoker": rng.choice(["yes", "no"], n_rows),
            "ward": rng.choice(["east", "west", "north"], n_rows),
            "noise": np.where(rng.random(n_rows) < 0.1, np.nan, rng.normal(size=n_rows)),
            "seen": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(rng.integers(900, size=n_rows), "D"),
        }
    )
    chance = expit((X.marker - 50) / 4 + 2.5 * (X.smoker == "yes") - 2.5)
    return X, np.where(rng.random(n_rows) < chance, "ill", "well")


X, y = patients(150, 0)
X_new, y_new = patients(1_500, 1)


@pytest.fixture(scope="module")
def model():
    return md.MetaEnsemble(random_state=0).fit(X, y)


@pytest.fixture(scope="module")
def sensitive():
    return md.MetaEnsemble(positive="ill", sensitivity=0.95, random_state=0).fit(X, y)


@pytest.fixture(scope="module")
def iris():
    X, y = load_iris(return_X_y=True)
    return md.MetaEnsemble(["default", "stump"], random_state=0).fit(X[::3], y[::3]), X, y


def test_the_intervals_hold_what_scikit_learn_measures_on_new_rows(sensitive):
    labels, chances = sensitive.predict(X_new), sensitive.predict_proba(X_new)
    truth = {
        "error": np.mean(labels != y_new),
        "balanced_error": 1 - recall_score(y_new, labels, average="macro"),
        "roc_auc": roc_auc_score(y_new, chances[:, 1]),
        "log_loss": log_loss(y_new, chances),
        "brier": brier_score_loss(y_new == "ill", chances[:, 0]),
        "sensitivity": recall_score(y_new, labels, pos_label="ill"),
        "specificity": recall_score(y_new, labels, pos_label="well"),
    }
    found = sensitive.estimates_
    assert found.index.tolist() == list(truth)
    assert found.columns.tolist() == ["estimate", "low", "high"]
    assert pd.Series(truth).between(found.low, found.high).all()
    assert found.estimate.between(found.low, found.high).all()
    assert (found.high - found.low).max() < 0.3


def test_a_threshold_changes_the_predictions_and_not_the_probabilities(model, sensitive):
    chances = sensitive.predict_proba(X_new)
    np.testing.assert_array_equal(chances, model.predict_proba(X_new))
    assert sensitive.threshold_ < model.threshold_ == 0.5
    assert sensitive.positive_ == model.positive_ == "ill"
    expected = np.where(chances[:, 0] >= sensitive.threshold_, "ill", "well")
    np.testing.assert_array_equal(sensitive.predict(X_new), expected)
    assert recall_score(y_new, expected, pos_label="ill") > 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "auc"}, "roc_auc"),
        ({"positive": "sick"}, "'ill', 'well'"),
        ({"sensitivity": 90}, "such as 0.9"),
        ({"sensitivity": 0.9, "costs": {"ill": 2}}, "one of them"),
        ({"costs": {"sick": 2}}, "the classes are"),
        ({"costs": {"ill": -1}}, "Every mistake"),
        ({"costs": 5}, "such as"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(md.MetadaskError, match=message):
        md.MetaEnsemble(**options).fit(X, y)


def test_it_finds_the_signal_and_the_columns_that_carry_it(model):
    assert model.signal().found
    found = model.importance()
    assert found.columns.tolist() == ["importance", "low", "high"]
    assert sorted(found.index) == sorted(X.columns)
    assert found.index[found.low > 0].tolist() == ["marker", "smoker"]


def test_repeated_rows_are_no_signal_and_no_precision_once_their_groups_are_given():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(20), 4)
    X = rng.normal(size=(20, 3))[groups] + rng.normal(0, 0.01, (80, 3))
    model = md.MetaEnsemble(random_state=0).fit(X, groups % 2, groups)
    assert not model.signal().found
    assert model.estimates_.loc["roc_auc", "low"] < 0.5
    _, low, high = model.estimates_.loc["error"]
    assert low < 0.5 < high
    assert high - low > 0.3


def test_the_forecast_starts_from_the_estimate_and_falls(model):
    found = model.forecast([75, 150, 300, 3_000])
    assert found.columns.tolist() == ["error", "low", "high"]
    np.testing.assert_allclose(found.loc[150], model.estimates_.loc["error"])
    assert (found.error.diff().dropna() < 0).all()
    pd.testing.assert_frame_equal(model.forecast(300), found.loc[[300]])


def test_sets_cover_what_they_state(model):
    for coverage in (0.9, 0.97):
        sets = model.predict_set(X_new, coverage=coverage)
        assert sets.dtype == bool
        assert sets.any(axis=1).all()
        assert sets[y_new[:, None] == model.classes_].mean() == pytest.approx(coverage, abs=0.04)
    assert model.predict_set(X_new[:20], coverage=0.999).all()


def test_an_absurd_value_rules_out_no_class(model):
    rows = X.iloc[[4, 5, 6, 7]].assign(marker=[80, 80_000, 20, -80_000], smoker="no")
    assert (model.predict_proba(rows).max(axis=1) > 0.8).all()
    assert model.predict_set(rows).tolist() == [[1, 0], [1, 1], [0, 1], [1, 1]]


def test_assess_marks_rows_unlike_any_in_training(model):
    found = model.assess(X_new)
    assert found.correct_proba.mean() == pytest.approx(np.mean(found.prediction == y_new), abs=0.05)
    assert found.unusual.mean() < 0.03
    rows = X.iloc[[4, 5, 6]].assign(
        marker=[80, 80_000, 50], smoker="no", ward=["east", "east", "x"]
    )
    with pytest.warns(md.MetadaskWarning, match="unseen in training") as caught:
        found = model.assess(rows)
    assert len(caught) == 1
    assert found.index.tolist() == [4, 5, 6]
    assert found.unusual.tolist() == [False, True, True]
    assert found.correct_proba[5] < 0.5 < found.correct_proba[4]


def test_the_formula_is_in_the_units_of_the_columns(model):
    formula = model.formula()
    weights = formula.coefficients["ill"]
    assert weights["marker"] == pytest.approx(1 / 4, rel=0.4)
    assert weights["[smoker is yes]"] - weights["[smoker is no]"] == pytest.approx(2.5, rel=0.4)
    assert formula.extra_error.low < 0 < formula.extra_error.high
    terms = X.assign(intercept=1.0).join(
        pd.get_dummies(X, prefix_sep=" is ").add_prefix("[").add_suffix("]")
    )
    terms["seen (days since 1970)"] = (X.seen - pd.Timestamp(0)).dt.days
    chances = expit(terms[weights.index].fillna(formula.fill).astype(float) @ weights)
    # A logistic regression with a free intercept gets the share of each class exactly right.
    assert chances.mean() == pytest.approx(np.mean(y == "ill"), abs=1e-3)
    assert f"+ {weights['marker']:.6g} * marker" in str(formula)


def test_with_three_classes_there_is_no_threshold(iris):
    model, X, y = iris
    assert (model.positive_, model.threshold_) == (None, None)
    assert "sensitivity" not in model.estimates_.index
    assert model.weights_.sum() == pytest.approx(1)
    assert model.score(X, y) > 0.9
    assert model.formula().coefficients.columns.tolist() == [0, 1, 2]
    assert "* column 3" in str(model.formula())
    with pytest.raises(md.MetadaskError, match="needs two classes"):
        md.MetaEnsemble(sensitivity=0.9).fit(X, y)


def test_a_saved_model_answers_as_before(sensitive, iris, tmp_path):
    for model, rows in [(sensitive, X_new[:200]), iris[:2]]:
        model.save(tmp_path / "model.npz")
        loaded = md.load_model(tmp_path / "model.npz")
        assert loaded.holds_training_rows
        assert loaded.sensitivity == model.sensitivity
        np.testing.assert_array_equal(loaded.predict_proba(rows), model.predict_proba(rows))
        np.testing.assert_array_equal(loaded.predict_set(rows), model.predict_set(rows))
        pd.testing.assert_frame_equal(loaded.assess(rows), model.assess(rows))
        pd.testing.assert_frame_equal(loaded.estimates_, model.estimates_)


@pytest.mark.filterwarnings("ignore::metadask.MetadaskWarning")
def test_a_saved_model_keeps_its_cautions_its_options_and_its_reading_of_text(tmp_path):
    table = X[:40].assign(seen=X.seen.dt.strftime("%d/%m/%Y"), patient_id=np.arange(40) // 2)
    fitted = md.MetaEnsemble(["lda", "fisher"], random_state=0).fit(table, y[:40])
    fitted.set_params(candidates=None, costs={"ill": 9}).save(tmp_path / "model.npz")
    loaded, new = md.load_model(tmp_path / "model.npz"), table.assign(seen="02/11/2020")
    assert [each.columns for each in loaded.cautions_] == [["patient_id"]]
    assert (loaded.cautions_, loaded.costs) == (fitted.cautions_, None)
    np.testing.assert_array_equal(loaded.predict_proba(new), fitted.predict_proba(new))


@pytest.mark.parametrize("name", ["cells", "y", "classes", "folds", "pool/weights"])
def test_a_damaged_file_is_refused(model, tmp_path, name):
    model.save(path := tmp_path / "model.npz")
    about, arrays = load_arrays(path, "ensemble")
    assert json.dumps(about["holds_training_rows"]) == "true"
    arrays[name] = arrays[name][:1] if name in ("classes", "pool/weights") else arrays[name] + 7
    save_arrays(path, "ensemble", about, arrays)
    with pytest.raises(md.MetadaskError, match="damaged"):
        md.load_model(path)


def test_a_model_with_an_estimator_of_the_user_says_that_it_cannot_be_saved(tmp_path):
    model = md.MetaEnsemble({"mine": LogisticRegression()}, random_state=0).fit(X[:30], y[:30])
    with pytest.raises(md.MetadaskError, match=r"'mine'.*cannot be saved as data"):
        model.save(tmp_path / "model.npz")
    assert not list(tmp_path.iterdir())
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))


def test_a_search_over_a_pipeline_gets_the_table_as_it_is():
    pipeline = make_pipeline(make_column_transformer(("passthrough", ["marker"])), MultinomialNB())
    search = GridSearchCV(pipeline, {"multinomialnb__alpha": [1]}, cv=2)
    assert md.MetaEnsemble([search], random_state=0).fit(X[:30], y[:30]).weights_.tolist() == [1]
    with pytest.raises(md.MetadaskError, match=r"MultinomialNB could not.*A Pipeline gets"):
        md.MetaEnsemble([MultinomialNB()]).fit(X[["marker"]], y)


def test_a_pipeline_that_takes_only_arrays_is_given_arrays_with_wild_or_missing_cells():
    pipeline = make_pipeline(FunctionTransformer(lambda X: X[:, :1]), LogisticRegression())
    fitted = md.MetaEnsemble([pipeline], random_state=0).fit(X[["marker"]].to_numpy(), y)
    near, wild, missing = fitted.assess(np.array([[80], [80_000], [np.nan]])).correct_proba
    assert wild == pytest.approx(1 - missing)
    assert wild < 0.5 < near


def test_a_notebook_shows_the_estimates_and_keeps_text_as_text(model):
    assert "roc_auc" in model._repr_mimebundle_()["text/html"]
    assert "<b>" not in md.MetaEnsemble(positive="<b>")._repr_html_()


@pytest.mark.filterwarnings("ignore::metadask.MetadaskWarning")
@parametrize_with_checks([md.MetaEnsemble(random_state=0)])
def test_passes_the_checks_of_scikit_learn(estimator, check, monkeypatch):
    monkeypatch.setattr(validated, "folds_for", lambda n_rows: 2)
    check(estimator)


@pytest.mark.filterwarnings("ignore::metadask.MetadaskWarning")
@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    ("X", "y", "groups"),
    [
        (np.ones((4, 1)), [0, 0, 1, 1], None),
        (np.c_[np.arange(9.0) * 1e200, np.full(9, np.nan)], [True] + [False] * 8, None),
        (np.arange(12.0).reshape(6, 2), list("aaabbc"), [0, 0, 0, 1, 1, 1]),
        (pd.DataFrame({7: list("abcdefgh"), "none": None}), [0, 1] * 4, None),
    ],
    ids=["constant", "huge and empty", "two groups", "text"],
)
def test_a_hopeless_table_gets_numbers_and_no_promise(X, y, groups, tmp_path):
    fitted = md.MetaEnsemble(random_state=0).fit(X, y, groups)
    fitted.save(tmp_path / "model.npz")
    model = md.load_model(tmp_path / "model.npz")
    assert not model.signal().found
    for found in (model.estimates_, model.importance(), model.forecast([2, 10**6])):
        assert found.iloc[:, 0].between(found.low, found.high).all()
    assert model.estimates_.loc["roc_auc", "low"] <= 0.5
    assert np.isfinite(model.formula().coefficients.to_numpy()).all()
    assert model.assess(X).correct_proba.between(0, 1).all()
    np.testing.assert_array_equal(model.predict(X), fitted.predict(X), strict=True)
