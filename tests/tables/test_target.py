"""Which column is the target, what cannot be one, and columns that should not be features."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

from metadask import MetadaskError, read_table
from tests.tables.people import PEOPLE, assert_people, csv

TURNED = csv(PEOPLE[["outcome", *PEOPLE.columns[:-1]]])


@pytest.mark.parametrize("target", ["outcome", "OUTCOME", " Outcome", 0, "0", -6, np.int64(0)])
def test_by_name_in_any_case_or_by_position(target, read):
    assert_people(*read(TURNED, target)[:2])


def test_the_last_column_is_taken_aloud(read):
    X, y, said = read(csv(PEOPLE.assign(note="x")), None, drop=["note"])
    assert_people(X, y)
    assert "The target is the last column, 'outcome'" in said


@pytest.mark.parametrize("drop", [["age", "town"], "AGE,town", [0, "3"]])
def test_dropping(drop, read):
    assert_people(*read(csv(), drop=drop)[:2], PEOPLE.drop(columns=["age", "town"]))


def test_whole_numbers_are_classes_however_they_are_written(read):
    y = read("x,y\n1,2.0\n2,4\n3,2\n")[1]
    assert (y.tolist(), y.dtype) == ([2, 4, 2], np.int64)


def test_a_label_that_would_mean_no_number_is_a_class(read):
    assert read("x,y\n1,+\n2,-\n3,none\n")[1].tolist() == ["+", "-", "none"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "outcom"}, "Did you mean 'outcome'"),
        ({"target": 8}, "from 0 to 7"),
        ({"target": True}, "by name or position"),
        ({"target": "income"}, "real-valued"),
        ({"target": "visit"}, "dates"),
        ({"target": "number"}, "24 different values in 24 rows"),
        ({"target": None}, "only one class, 'x'.*It is the last column.*--target"),
        ({"target": "town", "drop": "town"}, "also dropped"),
        ({"target": "town", "drop": "incme"}, "Did you mean 'income'"),
    ],
)
def test_refusals(options, message, read):
    with pytest.raises(MetadaskError, match=message):
        read(csv(PEOPLE.assign(number=range(24), note="x")), **options)


def test_what_is_no_file(tmp_path):
    for path, message in {tmp_path: "not a file", "absent.csv": "no such", 3: "path of"}.items():
        with pytest.raises(MetadaskError, match=message):
            read_table(path)


RNG = np.random.default_rng(0)
LABELS = RNG.integers(2, size=200)
WORDS = ["the", "patient", "was", "well", "not", "today"]
SUSPECTS = {
    "row": (np.arange(200), "an identifier"),
    "patient_id": (RNG.choice(10**6, 200, replace=False), "an identifier"),
    "code": ([f"c{number}" for number in range(200)], "an identifier"),
    "remark": ([" ".join(RNG.choice(WORDS, 8)) for _ in range(200)], "free text"),
    "verdict": (np.array(["sick", "well"])[LABELS], "the target in another form"),
    "score": (LABELS + RNG.random(200) / 2, "the target in another form"),
}
HONEST = pd.DataFrame(
    {
        "strong": 3 * LABELS + RNG.normal(size=200),
        "salary": RNG.choice(10**6, 200, replace=False),
        "colour": RNG.choice(["red", "green"], 200),
        "y": LABELS,
    }
)


@pytest.mark.parametrize("name", SUSPECTS)
def test_suspect_columns_are_kept_and_named_and_honest_ones_are_not_named(name, read):
    values, what = SUSPECTS[name]
    X, _, said = read(csv(HONEST.assign(**{name: values})), "y")
    assert name in X
    assert said.startswith(f"table.csv: Column '{name}' looks like {what}")
    assert "\n" not in said


@pytest.mark.parametrize("first", range(3))
def test_a_good_measurement_in_a_small_table_is_no_leak(first, read):
    assert read(csv(load_iris(as_frame=True).frame[first::3]))[2] == ""
