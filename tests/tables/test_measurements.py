"""Measurements as people type them."""

import numpy as np
import pandas as pd
import pytest

from metadask import MetadaskError
from metadask.tables import Preprocessor, read_rows
from tests.tables.people import csv

LEVELS = [1.5 + step for step in range(20)]


def table(cells, name="x", **options):
    return csv(pd.DataFrame({name: cells, "y": (["a", "b"] * 30)[: len(cells)]}), **options)


NUMBERS = {
    "censored": (["<0.05", "> 200", "≥90", *LEVELS], [0.05, 200, 90, *LEVELS], "at the limit"),
    "mostly censored": (["<0.01"] * 9 + ["0.4"], [0.01] * 9 + [0.4], "'<0.01' (9 cells"),
    "small limits": (["<1", "<5", ">9", *LEVELS], [1, 5, 9, *LEVELS], "at the limit"),
    "a unit": ([f"{x} mg/L" for x in LEVELS], LEVELS, "in 'mg/L'"),
    "a unit that touches": ([f"{x}kg" for x in LEVELS], LEVELS, "in 'kg'"),
    "a unit in some cells": (["9.5 kg", *LEVELS], [9.5, *LEVELS], "in 'kg', the unit assumed"),
    "ms is no plural": (["2 m", *(f"{x} ms" for x in LEVELS)], [np.nan, *LEVELS], "in 'm' "),
    "degrees": (["36.6°C", "38°C", "37.2 °C"], [36.6, 38, 37.2], "in '°C'"),
    "powers": (["4.5 x10^9/L", "11 x10^9/L"], [4.5, 11], "in 'x10^9/L'"),
    "doses": (["1 tablet", "2 tablets", "4 tablets"], [1, 2, 4], "in 'tablet"),
    "both": (["<0,5 µg/l", "1,25 µg/l", "3 µg/L"], [0.5, 1.25, 3], "at the limit"),
    "percentages": (["55%", ">70%", "42.5 %"], [55, 70, 42.5], "in '%'"),
    "a word too": (["lost", *(f"{x} cm" for x in LEVELS)], [np.nan, *LEVELS], "'lost'"),
    "one in another unit": (["2 g", *(f"{x} mg" for x in LEVELS)], [np.nan, *LEVELS], "in 'g'"),
    "a share among percentages": (["55%", *np.divide(LEVELS, 50)], None, "not all in one unit"),
    "infinite": (["inf", "-inf", *LEVELS], [np.inf, -np.inf, *LEVELS], "Infinite cells in 'x'"),
    "a code": ([-999, *range(30, 50)], [-999, *range(30, 50)], "-999 lies far"),
    "a high code": ([999, *range(30, 50)], [999, *range(30, 50)], "--missing"),
}


@pytest.mark.parametrize("case", NUMBERS)
def test_what_becomes_numbers_is_reported(case, read):
    cells, expected, message = NUMBERS[case]
    X, _, said = read(table(cells), header=True)
    np.testing.assert_array_equal(X.x, expected or [np.nan, *cells[1:]])
    assert message in said
    assert all(line.startswith("table.csv: ") for line in said.splitlines())


@pytest.mark.parametrize(
    "cells",
    [
        ["<50", ">=50"],
        ["<18", "18-65", ">65"],
        ["0", "<200", ">=200"],
        ["1a", "2a", "3a"],
        ["1st", "2nd", "3rd"],
        ["$5", "€7"],
        ["120/80", "135/85"],
        ["1:10", "1:20", "1:40"],
    ],
    ids=" ".join,
)
def test_bands_levels_and_stages_stay_categories(cells, read):
    assert read(table(cells * 3))[0].x.tolist() == cells * 3


def test_counts_with_one_open_level_stay_categories(read):
    cells = ["1", "2", "3"] * 9 + [">3"]
    X, _, said = read(table(cells))
    assert (X.x.tolist(), "read as categories" in said) == (cells, True)


def test_two_units_are_not_mixed(read):
    X, _, said = read(table([f"{x} {unit}" for x in LEVELS for unit in ("mg/L", "g/L")]))
    assert X.x.dtype == "category"
    assert "not all in one unit: cells in 'g/L'" in said


def test_a_target_and_a_column_that_is_named_keep_their_text(read):
    content = table(["5 mg", "10 mg"] * 3)
    assert (
        set(read(content, "x")[1]) == set(read(content, categorical="x")[0].x) == {"5 mg", "10 mg"}
    )


def test_a_first_row_with_units_is_no_header(read):
    assert read(table([f"{x} mg" for x in LEVELS], header=False))[0]["0"].tolist() == LEVELS


def test_a_code_is_missing_however_it_was_saved(read):
    X, _, said = read(table([-999, *LEVELS]), missing=-999)
    assert (X.x.count(), said) == (20, "")
    assert read(table([99, *range(20, 90, 2)]))[2].count("lies far") == 0


def test_a_few_fractions_can_be_declared_classes(read):
    content = "x,y\n" + "1,0\n2,0.5\n3,1\n" * 3
    with pytest.raises(MetadaskError, match="--categorical"):
        read(content)
    assert read(content, categorical="y")[1].tolist()[:3] == ["0", "0.5", "1"]


def test_spellings_of_a_class_are_merged_but_not_genotypes(read):
    _, y, said = read("x,y\n1,ill\n2,Ill\n3,well\n4,ill\n")
    assert (y.tolist(), "'Ill' counted as 'ill'" in said) == (["ill", "ill", "well", "ill"], True)
    assert read("x,y\n1,ill\n2,Ill\n3,well\n", categorical="y")[1].nunique() == 3
    assert read("x,y\n1,AA\n2,Aa\n3,aa\n")[1].nunique() == 3
    _, y, said = read("x,y\n1,had\n2,hAd\n3,hid\n")
    assert (y.nunique(), "kept apart" in said) == (3, True)


def test_day_numbers_are_dates_under_such_a_name_among_dates_and_for_a_model(read, saved):
    days = pd.to_datetime(["2024-01-01", "2024-01-02", "2024-01-03"]).tolist()
    X, _, said = read(table([45292, 45293, 45294], "visit_date"))
    assert (X.visit_date.tolist(), "day numbers" in said) == (days, True)
    assert read(table([45292, 45293, 45294], "salary"))[0].salary.dtype == float
    X, _, said = read(table(["2024-01-01", 45293, "2024-01-03"]))
    assert (X.x.tolist(), "day numbers" in said) == (days, True)
    with pytest.warns(UserWarning, match="day numbers"):
        assert read_rows(saved("x\n45292\n"), Preprocessor().fit(X)).x.tolist() == days[:1]
