"""Files as they are saved and typed give the clean file's result, or say what settles them."""

import gzip
from csv import QUOTE_ALL

import numpy as np
import pandas as pd
import pytest

from metadask import MetadaskError
from tests.tables.people import PEOPLE, assert_people, csv

CLEAN = csv()
HEADER, *ROWS = CLEAN.splitlines(keepends=True)


def respelt(column, spell, **options):
    return csv(PEOPLE.assign(**{column: PEOPLE[column].map(spell, na_action="ignore")}), **options)


def with_cell(column, row, text):
    frame = PEOPLE.astype({column: object})
    frame.loc[row, column] = text
    return csv(frame)


SILENT = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n"),
    "separators at the end": CLEAN + ",,,,,\n,,,,,\n",
    "spare separator": CLEAN.replace("\n", ",\n"),
    "tabs": csv(sep="\t"),
    "bars": csv(sep="|"),
    "decimal commas": csv(sep=";", decimal=","),
    "quoted decimal commas": csv(decimal=","),
    "Excel's hint": "sep=;\n" + csv(sep=";"),
    "padding": CLEAN.replace(",", " , "),
    "padded quotes": csv(quoting=QUOTE_ALL).replace(",", ", "),
    "blanks": csv(sep=" ", na_rep="?"),
    "no-break spaces": CLEAN.replace(" ", "\xa0"),
    "decomposed accents": CLEAN.replace("ü", "u\u0308"),
    "typographic minus": CLEAN.replace(",-", ",\u2212"),
    "thousands": respelt("income", "{:,.2f}".format),
    "thousands by spaces": respelt("income", lambda x: f"{x:,.2f}".replace(",", " ")),
    "currency": respelt("income", "${:,.2f}".format),
    "negatives in brackets": respelt("ratio", lambda x: f"({-x})" if x < 0 else x),
    "trailing minus": respelt("ratio", lambda x: f"{-x}-" if x < 0 else x),
    **{f"missing as {text}": csv(na_rep=text) for text in ("?", "NA", "N/A", "NaN", "null")},
    **{f"no number: {text}": with_cell("ratio", 3, text) for text in ("-", ".", "None", "n.a.")},
    **{form: csv(date_format=form) for form in ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y")},
}
SPOKEN = {
    "title": ("Survey of 2024\n\n" + CLEAN, "'Survey of 2024'"),
    "padded title": ("Survey,,,,,\n,,,,,\n" + CLEAN, "'Survey'"),
    "comments": ("# made by: a, b\n# on: Monday\n" + CLEAN, "2 lines of titles"),
    "units": (HEADER + "years,EUR,%,,,\n" + "".join(ROWS), "'years EUR %'"),
    "empty row": (HEADER + ROWS[0] + ",,,,,\n" + "".join(ROWS[1:]), "1 empty row"),
    "empty column": (CLEAN.replace(",", ",,"), "5 columns with no name"),
    "stray cell": (with_cell("ratio", 3, "#DIV/0!"), "'#DIV/0!' (1 cell, first in data row 4)"),
    "unlabelled row": (CLEAN + "1,2,3,Bern,2024-01-01,\n", "1 row with no 'outcome' label"),
}


@pytest.mark.parametrize("form", SILENT)
def test_forms_that_need_no_word(form, read):
    X, y, said = read(SILENT[form], "outcome")
    assert_people(X, y)
    assert said == ""


@pytest.mark.parametrize("form", SPOKEN)
def test_whatever_is_left_out_is_named(form, read):
    content, message = SPOKEN[form]
    X, y, said = read(content, "outcome")
    assert_people(X, y)
    assert message in said


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le", "mac-roman"])
def test_other_encodings_are_asked_for(encoding, read):
    with pytest.raises(MetadaskError, match="--encoding"):
        read(CLEAN.encode(encoding))
    assert_people(*read(CLEAN.encode(encoding), encoding=encoding)[:2])


def test_an_ambiguous_comma_is_asked_about(read):
    content = "x;y\n1,234;a\n5,678;b\n"
    with pytest.raises(MetadaskError, match=r"'1,234'.*--decimal"):
        read(content)
    assert read(content, decimal=",")[0].x.tolist() == [1.234, 5.678]
    assert read(content, decimal=".")[0].x.tolist() == [1234, 5678]


@pytest.mark.parametrize(
    "layout",
    ["%d-%B-%Y", "%d %b %y", "%d/%b/%Y", "%d%b%Y", "%d%b%y", "%A, %B %d, %Y", "%A, %d %B %Y"],
)
def test_dates_with_named_months_are_dates(layout, read):
    days = pd.to_datetime(["2024-01-02", "2023-05-31", "1999-12-09"])
    frame = pd.DataFrame({"day": days.strftime(layout), "x": [1, 2, 3], "y": list("aba")})
    assert read(csv(frame))[0].day.tolist() == days.tolist()


def test_dates_with_named_months_may_be_spelt_in_several_ways(read):
    content = "day,x,y\n1 Dec 24,1,a\n2 Dec 2024,2,b\n3 December 2024,3,a\n"
    assert read(content)[0].day.tolist() == list(pd.date_range("2024-12-01", periods=3))


def test_an_ambiguous_date_is_asked_about_unless_it_is_dropped(read):
    content = "day,x,y\n01/02/2024,1,a\n03/04/2024,2,b\n"
    with pytest.raises(MetadaskError, match=r"'01/02/2024'.*--date-format"):
        read(content)
    assert read(content, date_format="%d/%m/%Y")[0].day.dt.month.tolist() == [2, 4]
    assert list(read(content, drop="day")[0]) == ["x"]


@pytest.mark.parametrize("sep", [",", " ", "\t", ";"])
def test_a_file_with_no_header_keeps_its_first_row(sep, read):
    frame = PEOPLE[["age", "income", "ratio", "outcome"]]
    X, y, said = read(csv(frame, header=False, sep=sep, na_rep="?"), 3)
    assert list(X) == ["0", "1", "2"]
    assert_people(X.set_axis(frame.columns[:3], axis=1), y, frame)
    assert said == ""


def test_a_stray_cell_does_not_turn_the_first_row_into_names(read):
    X, _, said = read("7,#DIV/0!,0.5,no\n" + "1,2.5,3.5,yes\n2,1.5,0.1,no\n" * 5)
    assert X.iloc[0].tolist() == pytest.approx([7, np.nan, 0.5], nan_ok=True)
    assert "--no-header" in said


def test_a_stray_cell_far_below_the_rows_that_are_sampled(read):
    X, _, said = read("x,z,y\n" + "1.5,2,a\n2.5,3,b\n" * 2000 + "oops,4,a\n")
    assert (X.x.count(), X.x.sum(), X.z.sum()) == (4000, 8000, 10_004)
    assert "first in data row 4,001" in said


def test_an_empty_column_does_not_shift_positions(read):
    assert read("1,,0,7\n2,,1,8\n3,,0,9\n", 2)[1].tolist() == [0, 1, 0]


@pytest.mark.parametrize("names", ["0,1,2,3", "2021,2022,2023,class", "400.5,401.0,401.5,class"])
def test_figures_can_be_names(names, read):
    X, _, _ = read(f"{names}\n" + "0.5,0.25,0.75,1\n0.1,0.9,0.3,0\n" * 6)
    assert (list(X), len(X)) == (names.split(",")[:3], 12)


def test_options_overrule_the_guesses(read):
    X, _, _ = read("a,b,c\nx~y\n-999~p\n2~q\n", skip_rows=1, sep="~", missing=-999)
    assert X.x.isna().tolist() == [True, False]
    X, _, _ = read("zip,land,y\n01,NA,a\n1,NL,b\n", categorical="zip", not_missing="NA")
    assert X.to_numpy().tolist() == [["01", "NA"], ["1", "NL"]]
    assert len(read("1,2\n3,0\n4,1\n", header=True)[0]) == 2


def test_a_few_whole_numbers_beside_a_word_are_categories(read):
    X, _, said = read("doors,y\n" + "2,a\n3,b\n4,b\n5more,a\n2,b\n4,a\n" * 3)
    assert X.doors.cat.categories.tolist() == ["2", "3", "4", "5more"]
    assert "read as categories" in said


def test_near_twins_among_categories_are_pointed_out(read):
    assert "'OSLO'" in read(with_cell("town", 0, "OSLO"))[2]


def test_repeated_names_and_the_row_names_of_r(read):
    X, _, said = read('"x","x","y"\n"r1",1,2,"a"\n"r2",3,4,"b"\n')
    assert list(X) == ["0", "x", "x.2"]
    assert "renamed 'x.2'" in said


def test_quoted_cells_hold_separators_quotes_and_line_ends(read):
    text = 'a, "b"\nc'
    assert read(with_cell("town", 0, text))[0].town[0] == text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no table"),
        (HEADER, "header but no rows"),
        (CLEAN + "1,2\n" + ROWS[0], "Line 26 has 2 cells where the others have 6"),
        (CLEAN + ROWS[0].replace("\n", ",extra\n"), "Line 26 has 7 cells"),
        (CLEAN.replace(",no\n", ',"no\n', 1), "quote"),
        ("y\na\nb\n", "No column is left"),
        (gzip.compress(CLEAN.encode())[:-20], "damaged or incomplete"),
        ("<!DOCTYPE html><html>", "a web page"),
        ('[{"a": 1}]', "JSON"),
        (b"\xd0\xcf\x11\xe0", "xls workbook is damaged"),
    ],
    ids=lambda value: value if len(value) < 25 and isinstance(value, str) else "file",
)
def test_broken_files_are_refused_with_their_name_and_the_cause(content, message, read):
    with pytest.raises(MetadaskError, match=rf"table\.csv: .*{message}"):
        read(content)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"encodng": "utf-8"}, "Did you mean 'encoding'"),
        ({"encoding": "klingon"}, "no text encoding"),
        ({"sep": "::"}, "one character"),
        ({"decimal": ";"}, "--decimal"),
        ({"header": 0}, "True or False"),
        ({"skip_rows": 99}, "holds no table"),
        ({"date_format": "%Q"}, "not a date format"),
    ],
)
def test_bad_options(options, message, read):
    with pytest.raises(MetadaskError, match=message):
        read(CLEAN, **options)
