import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

import metadask as md
from metadask.tables.checked import TrainingTable


def cautions(X, y, groups=None):
    with warnings.catch_warnings(action="ignore"):
        return TrainingTable.of(X, y, groups, guarded=True).cautions


def found(*table):
    return [(each.kind, *each.columns) for each in cautions(*table)]


def ordinary(n_rows=150, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=n_rows)
    X = pd.DataFrame(rng.normal(size=(n_rows, 5)) + y[:, None] / 2).add_prefix("lab")
    X["age"], X["sex"] = rng.integers(20, 80, n_rows), rng.choice(["f", "m"], n_rows)
    return X.assign(ward=rng.choice(list("abcdefghij"), n_rows)), y


def visits(noise, n_rows=150, n_columns=8):
    """Rows in no order, whose measurements and class belong to their patient."""
    rng = np.random.default_rng(1)
    patients = rng.integers(2 * n_rows // 5, size=n_rows)
    own, per_visit = rng.normal(size=(2, n_rows, n_columns))
    X = pd.DataFrame(own[patients] + noise * per_visit).add_prefix("lab")
    return X, rng.integers(2, size=n_rows)[patients], patients


@pytest.mark.parametrize("n_rows", [50, 150, 3000])
def test_independent_rows_draw_no_caution(n_rows):
    assert [found(*ordinary(n_rows, seed)) for seed in range(8)] == [[]] * 8


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits"])
def test_the_classic_tables_draw_no_caution(name):
    assert found(*getattr(datasets, f"load_{name}")(return_X_y=True)) == []


def test_a_table_that_is_only_sorted_draws_no_caution():
    X, y = ordinary()
    X["weight"] = X["lab0"] + X["lab1"] / 5
    for order in (np.argsort(X["lab0"]), np.argsort(y), np.lexsort([X["lab0"], y])):
        assert found(X.iloc[order], y[order]) == []
    for sites in (np.arange(150) // 75, np.repeat(list("abc"), 50)):
        sites[[10, 140]] = sites[[140, 10]]
        assert found(X.assign(site=sites), y) == []


def test_a_table_that_is_sorted_by_size_in_blocks_draws_no_caution():
    rng = np.random.default_rng(0)
    size = np.sort(rng.normal(size=(8, 25))).reshape(-1, 1)
    X = np.c_[size, size + rng.normal(size=(200, 4)) / 3]
    assert found(X, np.arange(200) // 100) == []


@pytest.mark.parametrize(
    ("name", "written"),
    [("Patient ID", int), ("subject", int), ("x", "P{:03d}".format), ("who", "{:x}y z".format)],
)
def test_a_subject_column_is_named_until_it_is_the_group(name, written):
    X, y, patients = visits(noise=5)
    with_column = X.assign(**{name: list(map(written, patients))})
    assert found(with_column, y) == [("subjects", name)]
    assert found(with_column, y, patients) == [("identifier", name)]
    assert found(with_column, y, np.arange(150) % 3) == [("subjects", name)]
    assert found(X, y, patients) == []


@pytest.mark.parametrize("n_rows", [50, 150, 3000])
def test_near_duplicates_are_found_unless_groups_hold_them(n_rows):
    X, y, patients = visits(0.2, n_rows)
    assert found(X, y) == [("near_duplicates",)]
    assert found(X, y, patients) == []


def test_a_few_exact_copies_are_counted():
    X, y = ordinary()
    rows = np.random.default_rng(0).permutation(np.r_[:150, :10])
    [caution] = cautions(X.iloc[rows], y[rows])
    assert caution.problem.startswith("10 rows are exact copies")


@pytest.mark.parametrize("n_rows", [150, 3000])
def test_subjects_are_found_by_what_stays_the_same(n_rows):
    X, y, patients = visits(5, n_rows)
    at_entry = np.random.default_rng(2).integers(40, size=(n_rows, 3))[patients]
    [caution] = cautions(X.join(pd.DataFrame(at_entry, columns=["age", "height", "weight"])), y)
    assert caution.kind == "subjects"
    assert "lab" not in caution.problem


def test_copies_that_cannot_flatter_draw_no_caution():
    X, y = ordinary()
    twice = pd.concat([X, X], ignore_index=True).sample(frac=1, random_state=0)
    assert found(twice, np.r_[y, y][twice.index]) == [("near_duplicates",)]
    assert found(twice, np.r_[y, 1 - y][twice.index]) == []
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(150, 8)))
    wide.iloc[::15], y[::15] = 0, 0
    assert found(wide, y) == []


def test_even_visits_are_found_by_one_column_but_replicates_are_not():
    X, y = ordinary()
    rng = np.random.default_rng(0)
    patients = rng.permutation(150) // 5
    [caution] = cautions(X.assign(age=rng.integers(50, 70, 30)[patients]), y)
    assert "values of 'age'," in caution.problem
    assert found(X.assign(dose=patients), y) == []


def test_uneven_visits_are_found_by_rough_lumps_but_smooth_ones_are_not():
    rng = np.random.default_rng(0)
    patients = rng.integers(15, size=150)
    own, noise = rng.normal(size=(15, 4)), rng.normal(size=(150, 4))
    for levels, expected in ((own, [("subjects",)]), (np.sort(own, axis=0), [])):
        X = pd.DataFrame(levels[patients] + noise).add_prefix("lab").assign(age=20 + patients)
        assert found(X, X["lab0"] + rng.normal(size=150) > 0) == expected


def test_noisy_visits_are_found_where_they_follow_one_another():
    X, y, patients = visits(0.5, n_columns=4)
    order = np.argsort(patients)
    assert found(X.iloc[order], y[order]) == [("subjects",)]


def test_leaks_and_identifiers_are_named_with_their_remedy():
    X, y = ordinary(60)
    nearly = np.where(np.arange(60) == 7, 1 - y, y)
    days = np.where(y == 1, np.random.default_rng(0).random(60), np.nan)
    for leak in (y, nearly, days):
        [caution] = cautions(X.assign(**{"sent home": leak}), y)
        assert (caution.kind, caution.columns) == ("leak", ["sent home"])
        assert caution.text(command_line=True).endswith("--drop 'sent home'.")
        assert "--" not in caution.text()
    assert found(X.assign(number=range(60)), y) == [("identifier", "number")]


def test_drift_of_values_of_classes_and_of_their_link():
    X, y = ordinary(200)
    time = np.linspace(-1, 1, 200)
    changes = {
        "values of 'lab2'": (X.assign(lab2=X["lab2"] + 3 * time), y),
        "classes drift": (X, np.random.default_rng(3).random(200) < 0.5 + 0.45 * time),
        "class and 'lab1'": (X.assign(lab1=X["lab1"] + 2 * np.sign(time) * (y - 0.5)), y),
    }
    for words, (changed, labels) in changes.items():
        [caution] = cautions(changed, labels)
        assert words in caution.problem
        dated = changed.assign(seen=pd.date_range("2020-01-01", periods=200))
        assert found(dated, labels) == [("drift",)]


def test_a_rare_class_is_counted_in_rows_or_in_subjects():
    X, y = ordinary()
    [caution] = cautions(X, np.where(np.arange(150) % 50 == 0, "odd", y.astype(str)))
    assert caution.problem.startswith("Class 'odd' has only 3 rows")
    patients = np.arange(150) % 30
    [caution] = cautions(X, patients < 3, patients)
    assert caution.problem.startswith("Class 'True' has only 3 subjects")


def test_an_estimator_warns_once_and_keeps_the_column():
    X, y, patients = visits(0.1)
    with pytest.warns(md.MetadaskWarning, match="'patient_id' .* groups=") as caught:
        model = md.MetaSelector(["lda"], repeats=1).fit(X.assign(patient_id=patients), y)
    assert [str(each.message) for each in caught] == [each.text() for each in model.cautions_]
    assert "patient_id" in model.feature_names_in_


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("n_rows", [4, 20, 45])
def test_odd_tables_pass_through(n_rows):
    y = np.arange(n_rows) % 2
    for cell in (0.0, np.nan, np.inf, 1e308, "text"):
        X = pd.DataFrame(cell, range(n_rows), list("abcd"))
        for groups in (None, y, np.arange(n_rows) == 0):
            with warnings.catch_warnings(action="ignore", category=md.MetadaskWarning):
                table = TrainingTable.of(X, y, groups, guarded=True)
            assert {each.kind for each in table.cautions} <= {"rare_class"}
