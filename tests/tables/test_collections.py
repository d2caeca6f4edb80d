import numpy as np
import pandas as pd
import pytest

from metadask import MetadaskError, MetadaskWarning
from metadask.tables import Table, load_tables
from tests.tables.people import PEOPLE, assert_people, csv

pytestmark = pytest.mark.filterwarnings("error::metadask.MetadaskWarning")

MANIFEST = pd.DataFrame(
    {
        "File": ["people.csv", "people.csv", "sub\\bare.data"],
        "name": ["people", "towns", None],
        "target": ["Outcome", "outcome", "1.0"],
        "drop": [None, "income|visit", None],
        "family": ["survey", "survey", None],
        "group": [None, "age", None],
        "kind": ["real", "real", "artificial"],
        "header": [None, "yes", "no"],
        "skip_rows": [None, None, 1],
    }
)


@pytest.fixture
def folder(saved):
    saved(csv(), "people.csv")
    return saved("a title\n5,a,7\n6,b,3\n5,c,2\n7,c,3\n4,b,3\n", "sub/bare.data").parents[1]


@pytest.mark.parametrize(("name", "sep"), [("manifest.csv", ","), ("my tables.txt", ";")])
def test_a_manifest(name, sep, folder, saved):
    bare, people, towns = load_tables(saved(csv(MANIFEST, sep=sep), name))
    assert_people(people.X, people.y)
    assert (bare.name, bare.family, bare.y.tolist()) == ("bare", "bare", list("abccb"))
    assert (people.family, towns.family, list(towns.X)) == ("survey", "survey", ["ratio", "town"])
    np.testing.assert_array_equal(towns.groups, pd.factorize(PEOPLE.age)[0])


@pytest.mark.parametrize(
    ("filters", "names"),
    [
        ({"kind": "artificial"}, ["bare"]),
        ({"min_rows": 24}, ["people", "towns"]),
        ({"max_rows": 5}, ["bare"]),
        ({"min_features": 3}, ["people"]),
        ({"max_features": 2, "max_classes": 2}, ["towns"]),
    ],
)
def test_filters(filters, names, folder, saved):
    saved(csv(MANIFEST), "manifest.csv")
    assert [table.name for table in load_tables(folder, **filters)] == names


def test_reduction_keeps_the_two_largest_classes():
    X, y = np.arange(7.0)[:, None], list("abccbda")
    (table,) = load_tables({"t": (X, y, [1, 1, 2, 2, 3, 3, 4])}, two_classes=True)
    assert (table.X["0"].tolist(), table.y.tolist()) == ([0, 1, 4, 6], list("abba"))
    assert table.groups.tolist() == [0, 0, 1, 2]


def test_one_unreadable_file_is_named_and_the_rest_are_read(saved):
    for name in ("README.txt", "notes.md", ".hidden/a.csv", "~$open.xlsx", "broken.csv"):
        saved("x,y\n", name)
    with pytest.warns(MetadaskWarning, match=r"1 table that could not be read:\n.*broken\.csv"):
        (table,) = load_tables(saved(csv(), "deep/people.CSV").parents[1], target="outcome")
    assert table.name == "people"


def test_a_table_may_be_about_licences(saved):
    saved(csv(), "LICENSE.txt")
    saved(csv(), "LICENSES/MIT.txt")
    folder = saved(csv(), "licensed/licences.csv").parents[1]
    assert [table.name for table in load_tables(folder, target="outcome")] == ["licences"]


def test_files_of_one_stem_get_longer_names_and_one_family(saved):
    paths = [saved(csv(), "a.csv"), saved(PEOPLE.to_parquet(), "a.parquet")]
    with pytest.warns(MetadaskWarning, match="last column in 'a.csv', 'a.parquet'"):
        text, binary = load_tables(paths)
    assert (text.family, text.digest()) == ("a", binary.digest())


def test_copies_in_different_families_are_pointed_out():
    pair = PEOPLE.drop(columns="outcome"), PEOPLE.outcome
    with pytest.warns(MetadaskWarning, match="'a = b'"):
        load_tables({"a": pair, "b": pair})


def test_a_table_survives_the_store_and_its_hash_sees_any_cell():
    X = PEOPLE.drop(columns="outcome")
    table = Table("t", X, PEOPLE.outcome, "f", PEOPLE.age)
    again = Table.from_bytes(table.to_bytes())
    assert_people(again.X, again.y)
    assert (again.name, again.family, again.digest()) == ("t", "f", table.digest())
    for name in X:
        edited = X.assign(**{name: X[name].mask(X.index == 0)})
        assert Table("t", edited, PEOPLE.outcome, "f", PEOPLE.age).digest() != table.digest()


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("nowhere", {}, "no such file"),
        (PEOPLE, {}, "not a DataFrame"),
        ({"t": ([[1], [2]], [0, 1, 1])}, {}, "t: X has 2 rows, but there are 3 labels"),
        ({"t": ([[1], [2]], [0.5, 1])}, {}, "real-valued"),
        ("bundled", {"kind": "real"}, "needs a manifest"),
        ({"t": ([[1], [2]], [0, 1])}, {"min_rows": 3}, "passes the filters"),
        ("bundled", {"encodng": "x"}, "Did you mean 'encoding'"),
    ],
)
def test_refusals(source, options, message):
    with pytest.raises(MetadaskError, match=message):
        load_tables(source, **options)


@pytest.mark.parametrize(
    "families",
    [
        {"a/train.csv": "a", "a/test.csv": "a", "b/data/train.csv": "b"},
        {"x/v1/data.csv": "x/v1", "y/v1/data.csv": "y/v1"},
        {"a/survey.csv": "a/survey", "a/copy/survey.csv": "a/survey", "b/survey.csv": "b/survey"},
        {"a/survey.csv": "survey", "a/copy/survey.csv": "survey", "data.csv": "data"},
    ],
)
def test_default_families(families, saved):
    paths = [
        saved(f"{name[0]}1,{name[0]}2,class\n{place},2,p\n3,4,q\n5,1,p\n", name)
        for place, name in enumerate(families)
    ]
    tables = sorted(load_tables(paths, target="class"), key=lambda table: table.X.iloc[0, 0])
    assert [table.family for table in tables] == list(families.values())


def test_unrelated_tables_with_the_same_columns_are_pointed_out(saved):
    paths = [saved(csv(PEOPLE[year:]), f"202{year}/data.csv") for year in range(2)]
    with pytest.warns(MetadaskWarning, match="same columns"):
        load_tables(paths, target="outcome")


def test_bins_cut_a_quantity_and_leave_classes_alone(tmp_path):
    x = np.arange(90)
    targets = {"price": x * 1.5, "grade": x % 5, "capped": np.minimum(x, 30)}
    for name, y in targets.items():
        pd.DataFrame({"x": x % 7, "y": y}).to_csv(tmp_path / f"{name}.csv", index=False)
    with pytest.warns(MetadaskWarning, match="price: The target 'y' was cut above 43.5, 88.5"):
        found = {table.name: table.y for table in load_tables(tmp_path, bins=3, target="y")}
    assert found["price"].tolist() == (x // 30).tolist()
    assert found["grade"].tolist() == (x % 5).tolist()
    assert found["capped"].tolist() == (x >= 30).tolist()
