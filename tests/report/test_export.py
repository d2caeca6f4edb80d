import csv
import io

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from asf.scenario import read_aslib_scenario
from click.testing import CliRunner

import metadask as md
from metadask.cli import main
from metadask.report.export import tidy
from metadask.report.export.latex import latex_tables
from metadask.report.summary import Summary
from tests.report.names import FORMULA, MARKUP, MATHS, TABLES


def export(*arguments, status=0):
    done = CliRunner().invoke(main, ["export", *map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.stderr if status else done.stdout


def assert_holds(table, array):
    found = table.set_index(list(array.dims))[array.name]
    found = found[~found.index.duplicated()].astype(float).to_xarray()
    np.testing.assert_array_equal(found.reindex_like(array), array)


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_tidy_tables_hold_every_number_of_the_store(kind, sweep, tmp_path, monkeypatch):
    monkeypatch.setattr(tidy, "_ROWS_AT_ONCE", 200)
    export(sweep, "--format", kind, "--out", tmp_path)
    tables = [
        pd.read_csv(path, engine="pyarrow") if kind == "csv" else pd.read_parquet(path)
        for path in sorted(tmp_path.iterdir())
    ]
    assert list(map(len, tables)) == [2 * 60 * 2, 2 * 60 * 3 * 2, 2 * 60 * 3 * 2]
    for name, array in xr.open_zarr(sweep).data_vars.items():
        [table] = [each for each in tables if name in each]
        if name.endswith("status"):
            assert set(table[name]) == {"ok"}
        else:
            assert_holds(table, array)


@pytest.mark.parametrize(("kind", "name"), [("bagging", "true_error"), ("transform", "after")])
def test_other_kinds_go_to_one_file(kind, name, request, tmp_path):
    store = request.getfixturevalue(kind)
    export(store, "--out", tmp_path / "all.parquet")
    assert_holds(pd.read_parquet(tmp_path / "all.parquet"), md.open_results(store)[name])
    assert export(store, "--format", "latex").count(r"\toprule") >= 1


def test_points_have_a_row_each_without_the_padding(points, tmp_path):
    export(points, "--format", "parquet", "--out", tmp_path)
    results = md.open_results(points).isel(n_train=0, classifier=0).compute()
    table = pd.read_parquet(tmp_path / "results.parquet")
    assert sorted(table.groupby("source").size()) == [40, 45, 50, 55]
    np.testing.assert_allclose(table.groupby("dataset")["correct"].mean(), results.accuracy)
    wide = pd.read_parquet(tmp_path / "without_label.parquet").set_index(["dataset", "point"])
    features = results.without_label.sel(dataset=2, point=9).to_series()
    np.testing.assert_array_equal(wide.loc[(2, 9), features.index].astype(float), features)


def test_no_cell_is_a_formula_and_parquet_keeps_the_names(awkward, tmp_path):
    export(awkward, "--out", tmp_path)
    text = export(awkward) + (tmp_path / "measures.csv").read_text("utf-8")
    cells = {cell for row in csv.reader(io.StringIO(text)) for cell in row}
    assert {f"'{FORMULA}", "'+SUM(A1)", MARKUP, "a,b 'c'", "failed", "left_out"} <= cells
    assert not [cell for cell in cells if cell.startswith(("=", "+", "@"))]
    export(awkward, "--out", tmp_path / "all.parquet")
    table = pd.read_parquet(tmp_path / "all.parquet")
    assert set(table["source"]) == set(TABLES)
    assert table.loc[table["status"] == "left_out", "n_rows"].isna().all()


def test_latex_keeps_names_as_text():
    table = pd.DataFrame({"a&b": [-0.5, 1]}, pd.Index([MATHS, "[1]~{x}"], name="<name>"))
    lines = latex_tables(Summary("", tables={"#1": table})).splitlines()
    assert r"\caption{\#1}" in lines
    assert r"\textless{}name\textgreater{} & a\&b \\" in lines
    assert r"\_\$\textbackslash{}frac\$ 50\% & $-$0.500 \\" in lines
    assert r"{[}1]\textasciitilde{}\{x\} & 1.000 \\" in lines


def test_an_aslib_reader_finds_the_stored_values(sweep, tmp_path):
    export(sweep, "--format", "aslib", "--out", tmp_path)
    features, performance, _, folds, steps, maximize, *_ = read_aslib_scenario(tmp_path)
    assert (len(performance), maximize) == (120, False)
    assert sorted(features) == sorted(name for step in steps.values() for name in step["provides"])
    one = md.open_results(sweep).sel(n_train=60, dataset=7).compute()
    instance = f"{one.source.item()}/7/60"
    assert performance.loc[instance].to_dict() == one.true_error.to_series().to_dict()
    assert features.loc[instance, "N1"] == one.meta_feature.loc["N1"]
    assert features.loc[instance, "cv_error.1nn"] == one.cv_error.loc["1nn"].mean()
    assert set(folds["fold"]) == set(range(1, 11))


def test_aslib_with_odd_names_and_failures_keeps_families_together(awkward, tmp_path):
    export(awkward, "--format", "aslib", "--out", tmp_path)
    assert all(path.read_bytes().isascii() for path in tmp_path.iterdir())
    _, performance, _, folds, _, _, cutoff, _ = read_aslib_scenario(tmp_path)
    assert performance.shape == (18, 3)
    assert (performance > cutoff).all().sum() == 1  # The reader's penalty for failed runs.
    by_table = folds["fold"].groupby(folds.index.str.split("/").str[0])
    assert by_table.nunique().tolist() == [1] * len(TABLES)
    assert "a_b_ stands for 'a b'." in (tmp_path / "readme.txt").read_text()


def test_mistakes_are_explained(sweep, bagging, tmp_path):
    assert "no store" in export(tmp_path / "absent", status=1)
    assert "needs --out" in export(sweep, "--format", "parquet", status=2)
    assert "csv file" in export(sweep, "--format", "latex", "--out", tmp_path / "a.csv", status=2)
    assert "ending in" in export(sweep, "--out", tmp_path / "a.xlsx", status=2)
    assert "selection" in export(bagging, "--format", "aslib", "--out", tmp_path / "a", status=1)
    assert not list(tmp_path.iterdir())
