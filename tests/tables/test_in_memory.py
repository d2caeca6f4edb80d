"""Tables given in Python get the care that files get."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from metadask.points import audit_labels
from sklearn.linear_model import LogisticRegression

import metadask as md
from metadask.tables import Preprocessor, load_tables, read_rows
from tests.tables.people import csv

pytestmark = pytest.mark.filterwarnings("ignore::metadask.MetadaskWarning")

_rng = np.random.default_rng(0)
Y = np.array(["ill", "well"] * 20, object)
NUMBERS = _rng.normal(size=(40, 2)) * [1, 50] + 3 * (Y == "ill")[:, None]
CLEAN = pd.DataFrame(
    {
        "crp": (10 + NUMBERS[:, 0]).round(2),
        "age": [np.nan, *_rng.integers(30, 80, 39)],
        "town": _rng.choice(["Oslo", "Bern", "Rome"], 40),
        "seen": pd.date_range("2024-01-01", periods=40, unit="us"),
    }
)
TYPED = CLEAN.assign(
    crp=[f"{'>' * int(x == CLEAN.crp.max())}{x} mg/L" for x in CLEAN.crp],
    age=["pending", *CLEAN.age[1:].astype(int)],
    town=CLEAN.town + [" ", ""] * 20,
    seen=CLEAN.seen.dt.strftime("%d/%m/%Y"),
)
FORMS = {
    "as typed": TYPED,
    "pandas on Arrow": CLEAN.convert_dtypes(dtype_backend="pyarrow"),
    "Arrow": pa.table(CLEAN),
    "polars": pl.from_pandas(CLEAN).cast(
        {"age": pl.Int64, "town": pl.Categorical, "seen": pl.Date}
    ),
}
MODELS = {
    "MetaSelector": lambda: md.MetaSelector(["logistic"], folds=2, repeats=1, random_state=0),
    "PointAssessor": lambda: md.PointAssessor(LogisticRegression(), random_state=0),
    "DynamicSelector": lambda: md.DynamicSelector(["lda", LogisticRegression()], random_state=0),
    "SelfTrainer": lambda: md.SelfTrainer(LogisticRegression(), random_state=0),
}


def answers(model, X):
    return (
        getattr(model, "correct_proba", None)(X)
        if hasattr(model, "assess")
        else model.predict_proba(X)
    )


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_table_is_the_table_that_its_file_gives(form, read):
    X, (from_file, y, _) = FORMS[form], read(csv(TYPED.assign(y=Y)))
    expected = Preprocessor().fit_transform(from_file)
    np.testing.assert_array_equal(Preprocessor().fit_transform(X), expected)
    np.testing.assert_array_equal(Preprocessor().fit(CLEAN).transform(X), expected)
    given, filed = load_tables({"given": (X, pa.array(Y)), "read": (from_file, y)})
    assert given.digest() == filed.digest()
    assert md.complexity(X, pl.Series(Y.tolist())).equals(md.complexity(CLEAN, Y))


@pytest.mark.parametrize("name", MODELS)
def test_estimators_match_columns_categories_and_labels(name):
    expected = answers(MODELS[name]().fit(CLEAN, Y), CLEAN)
    misspelt = np.array(["Ill", "well ", *Y[2:]], object)
    with pytest.warns(md.MetadaskWarning) as caught:
        model = MODELS[name]().fit(TYPED, misspelt)
    said = [str(each.message) for each in caught]
    assert len(said) == len(set(said))
    assert "'Ill', 'well ' counted as 'ill', 'well'" in " ".join(said)
    assert "in Python" not in " ".join(said)
    shouted = TYPED.assign(town=TYPED.town.str.upper(), more=1).iloc[:, ::-1]
    for X in (shouted.rename(columns=str.upper), FORMS["polars"], FORMS["Arrow"]):
        np.testing.assert_allclose(answers(model, X), expected)
    assert model.score(CLEAN, misspelt) == model.score(CLEAN, Y)
    with pytest.warns(md.MetadaskWarning, match="unseen in training: 'Lima'"):
        model.predict(CLEAN.assign(town="Lima"))


@pytest.mark.parametrize("name", MODELS)
def test_numbered_columns_are_matched_and_a_first_gap_takes_the_mean(name):
    X = pd.DataFrame(NUMBERS, columns=[400, 410])
    model = MODELS[name]().fit(X, Y)
    np.testing.assert_array_equal(answers(model, X[[410, 400]]), answers(model, X))
    gappy = pd.DataFrame({400: [np.nan, 1], 410: [2, np.inf]})
    filled = pd.DataFrame({400: [X[400].mean(), 1], 410: [2, X[410].mean()]})
    np.testing.assert_allclose(answers(model, gappy), answers(model, filled))


def test_a_gap_in_training_changes_nothing_else_for_an_estimator():
    X = NUMBERS.copy()
    X[0, 1] = np.nan
    model = MODELS["PointAssessor"]().fit(X, Y)
    X[0, 1] = X[1:, 1].mean()
    np.testing.assert_allclose(
        model.predict_proba(X), LogisticRegression().fit(X, Y).predict_proba(X)
    )


def test_an_unlabelled_row_may_have_the_only_gap():
    X = NUMBERS.copy()
    X[35, 1] = np.nan
    model = MODELS["SelfTrainer"]().fit(X, np.where(np.arange(40) < 24, Y, None))
    assert model.transduction_[35] == Y[35]


def test_one_new_row_is_read_as_the_training_rows_were():
    fitted = Preprocessor().fit(TYPED)
    np.testing.assert_array_equal(fitted.transform(TYPED[:2]), fitted.transform(CLEAN[:2]))
    with pytest.warns(md.MetadaskWarning, match="'crp' should hold numbers, but has '9 g/L'"):
        assert fitted.transform(TYPED[1:2].assign(crp="9 g/L"))[0, 0] == 0
    with pytest.raises(md.MetadaskError, match="'crp' is not written as in training"):
        fitted.transform(pd.concat([TYPED] * 2).assign(crp="9 g/L"))
    with pytest.raises(md.MetadaskError, match="'age' should hold numbers"):
        Preprocessor().fit(CLEAN).transform(CLEAN.assign(age=CLEAN.seen))


def test_digits_and_the_category_dtype_stay_categories():
    X = pd.DataFrame({"zip": ["0123", "4567"] * 20, "crp": TYPED.crp.astype("category")})
    assert Preprocessor().fit(X).kinds_ == ["category", "category"]


def test_an_audit_warns_as_the_command_does():
    rows = "".join(
        f"P{row},{-999 if row == 3 else 30 + row},{row % 9},{row % 2}\n" for row in range(20)
    )
    frame = pd.read_csv(io.StringIO(f"id,age,stay,y\n{rows}Total,,73,10\n"))
    with pytest.warns(md.MetadaskWarning) as caught:
        audit_labels(frame, frame.pop("y"))
    said = " ".join(str(each.message) for each in caught)
    assert all(part in said for part in ("-999 lies far", "an identifier", "holds the sums"))


@pytest.mark.parametrize("names", [["0", "1"], ["dose", "sex"]])
def test_one_row_with_no_header_is_a_record(names, saved):
    fitted = Preprocessor().fit(pd.DataFrame([[1.0, "F"], [2.0, "M"]], columns=names))
    assert read_rows(saved("3.1,F\n"), fitted).to_numpy().tolist() == [[3.1, "F"]]
    with pytest.raises(md.MetadaskError, match="header but no rows"):
        read_rows(saved("dose,sex\n"), fitted)
