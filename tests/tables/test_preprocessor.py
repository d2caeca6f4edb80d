import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from metadask import MetadaskError, MetadaskWarning
from metadask.tables import Preprocessor, code_columns, prepare_folds, read_rows, spreadsheet_safe
from tests.tables.people import PEOPLE, csv

X = PEOPLE.drop(columns="outcome")


def test_numbers_and_dates_are_imputed_and_standardised_as_scikit_learn_does():
    days = (X.visit - pd.Timestamp(0)).dt.days
    numbers = X.drop(columns="town").assign(visit=days)
    reference = make_pipeline(SimpleImputer(), StandardScaler()).fit(numbers[:16])
    found = Preprocessor().fit(X.drop(columns="town")[:16]).transform(X)
    np.testing.assert_allclose(found, reference.transform(numbers), atol=1e-12)


def test_categories_are_centred_indicators_with_missing_as_one_more():
    fitted = Preprocessor().set_output(transform="pandas").fit(X[["town"]])
    reference = pd.get_dummies(X.town, prefix="town", prefix_sep="=").assign(
        **{"town is missing": X.town.isna()}
    )
    found = fitted.transform(X)
    pd.testing.assert_frame_equal(found, reference - reference.mean(), check_like=True)
    unseen = fitted.transform(pd.DataFrame({"town": ["Bern"]})).iloc[0]
    pd.testing.assert_series_equal(unseen, -reference.mean(), check_names=False, check_like=True)


def test_two_categories_share_a_column_at_the_distance_of_two_indicators():
    found = Preprocessor().fit_transform([["a"], ["b"], ["a"]])
    assert found.shape == (3, 1)
    assert abs(found[0, 0] - found[1, 0]) == pytest.approx(np.sqrt(2))


def test_of_many_categories_the_commonest_are_kept():
    column = np.repeat([f"c{size}" for size in range(1, 51)], range(1, 51))
    names = Preprocessor().fit(pd.DataFrame({"x": column})).get_feature_names_out()
    assert names.tolist() == [f"x=c{size}" for size in range(50, 18, -1)]


def test_extreme_columns_come_out_finite():
    hard = np.array([[1e308, np.inf, np.nan, 0.1], [-1e308, 1, np.nan, 0.1], [0, 3, np.nan, 0.1]])
    unit = np.sqrt(1.5)
    expected = [[unit, 0, 0, 0], [-unit, -unit, 0, 0], [0, unit, 0, 0]]
    np.testing.assert_allclose(Preprocessor().fit_transform(hard), expected, atol=1e-12)


def test_the_folds_of_a_study_see_what_a_transformer_fitted_on_each_would_give():
    views = prepare_folds(code_columns(X), np.arange(24), np.array([0, 8, 16, 24]))
    for fold, view in enumerate(views):
        expected = Preprocessor().fit(X[X.index // 8 != fold]).transform(X)
        np.testing.assert_array_equal(view[:, : expected.shape[1]], expected)
        assert not view[:, expected.shape[1] :].any()


def test_scikit_learns_own_checks():
    check_estimator(Preprocessor(), on_skip=None)


def test_new_rows_are_found_by_name_and_typed_as_in_training(saved):
    trained = X.assign(zip=["0123", "A1"] * 12, smoker=["True", "False"] * 12)
    fitted = Preprocessor().fit(trained)
    new = trained[:1].assign(smoker="TRUE", other=1).iloc[:, ::-1].rename(columns=str.upper)
    found = read_rows(saved(csv(new)), fitted)
    np.testing.assert_array_equal(fitted.transform(found), fitted.transform(trained[:1]))
    with pytest.warns(MetadaskWarning, match="unseen in training: 'Bern'"):
        read_rows(saved(csv(trained.assign(town="Bern"))), fitted)
    with pytest.raises(MetadaskError, match="lacks columns that the model needs: 'age'"):
        read_rows(saved(csv(trained.drop(columns="age"))), fitted)
    with pytest.raises(MetadaskError, match="'age' should hold numbers, but has 'old'"):
        read_rows(saved(csv(trained.assign(age="old"))), fitted, header=True)


def test_text_that_a_spreadsheet_would_run_is_defused():
    safe = spreadsheet_safe(pd.DataFrame({"=a": ["=1+1", "-1", "@x", "ok"], "n": [-1, 2, 3, 4]}))
    assert safe.to_dict("list") == {"'=a": ["'=1+1", "-1", "'@x", "ok"], "n": [-1, 2, 3, 4]}
