import numpy as np
import pandas as pd
import pytest

import metadask as md
from tests.cli.commands import as_json, command, printed, refusal
from tests.tables.people import PEOPLE, csv


@pytest.fixture
def people(tmp_path):
    (tmp_path / "people.csv").write_text(csv(sep=";", decimal=","), encoding="utf-8")
    return tmp_path / "people.csv"


def test_columns_and_measures_agree_with_pandas_and_the_library(people):
    found = as_json("describe", people, "--target", "OUTCOME", "--drop", "age,visit")
    X = PEOPLE[["income", "ratio", "town"]]
    assert (found["rows"], found["features"], found["dropped"]) == (24, 3, ["age", "visit"])
    assert found["class_sizes"] == PEOPLE.outcome.value_counts().to_dict()
    columns = pd.DataFrame(found["columns"]).set_index("name")
    assert columns.kind.to_dict() == {"income": "number", "ratio": "number", "town": "category"}
    assert columns.missing.to_dict() == X.isna().sum().to_dict()
    assert columns.distinct.to_dict() == X.nunique().to_dict()
    assert columns["max"]["ratio"] == X.ratio.max()
    expected = md.measures.measure(X, PEOPLE.outcome, ["simple", "complexity"])
    assert found["measures"] == pytest.approx(expected.to_dict())


def test_the_text_says_which_target_was_taken(people):
    text = printed("describe", people, "--measures", "n_classes")
    assert "text separated by semicolons" in text
    assert "outcome (the last column)" in text
    assert f"{PEOPLE.visit.min():%Y-%m-%d} to {PEOPLE.visit.max():%Y-%m-%d}" in text
    assert text.endswith("n_classes  2\n")


def test_a_long_table_is_measured_on_a_sample_that_has_every_class(tmp_path):
    frame = pd.DataFrame({"x": np.random.default_rng(0).random(500), "y": [1] * 498 + [0] * 2})
    frame.to_parquet(tmp_path / "long")
    found = as_json("describe", tmp_path / "long", "--max-rows", 20, "--measures", "n_train,T2")
    assert (found["measures"], found["measured_rows"]) == ({"n_train": 500, "T2": 20}, 20)


def test_warnings_go_to_standard_error_and_escape_sequences_nowhere(tmp_path):
    (tmp_path / "t.csv").write_bytes("x\x1b[2J,y\n1,é\n2,b\n3,\n".encode("cp1252"))
    assert "--encoding" in refusal("describe", tmp_path / "t.csv")
    outcome = command("describe", tmp_path / "t.csv", "--encoding", "cp1252", "--measures", "none")
    assert outcome.stderr == "Warning: Left out 1 row with no 'y' label.\n"
    assert r"x\x1b[2J" in outcome.stdout


def test_misspelt_names(people):
    assert "Did you mean 'outcome'" in refusal("describe", people, "--target", "outcom")
    assert "Did you mean 'complexity'" in refusal("describe", people, "--measures", "complexty")
