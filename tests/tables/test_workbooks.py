import re
from datetime import time, timedelta

import numpy as np
import pandas as pd
import pytest

from metadask import MetadaskError
from tests.tables.people import PEOPLE, assert_people
from tests.tables.writers import Percent, edited, ods, rows_of, strict_xlsx, xls, xlsb, xlsx

ROWS = rows_of(PEOPLE)
VISITS = [
    ["age", "crp", "y"],
    *([None if i % 2 else 40 + i, i + 0.5, "ab"[i % 2]] for i in range(8)),
]
PAIRS = [(row, row + 1, 0, 0) for row in (1, 3, 5, 7)]
SHARES = [["ef", "y"], *([Percent(share), "ab"[i % 2]] for i, share in enumerate([0.55, 0.07, 1]))]
DOUBLED = [["x", "twice", "y"], *([i, f"=2*A{i + 2}", "ab"[i % 2]] for i in range(6))]


def test_a_table_behind_a_cover_sheet_and_under_a_title(read):
    placed = [["Survey"], [], *([None, *row] for row in ROWS)]
    X, y, said = read(xlsx(cover=[["Exported by us"], ["on Monday"]], data=placed))
    assert_people(X, y)
    assert "Read the sheet 'data', not 'cover'" in said
    assert "'Survey'" in said


def test_a_sheet_by_name_or_position(read):
    content = xlsx(other=[["x", "y"], [1.234, "a"], [5.678, "b"]], People=ROWS)
    assert read(content)[0].x.tolist() == [1.234, 5.678]
    assert read(content, decimal=",")[0].x.tolist() == [1.234, 5.678]
    for sheet in ("people", 1, "1"):
        assert_people(*read(content, sheet=sheet)[:2])
    with pytest.raises(MetadaskError, match="Did you mean 'People'"):
        read(content, sheet="Peple")


def test_messages_name_the_sheets_that_were_not_read(read):
    with pytest.raises(MetadaskError, match=r"Unknown column.*not 'People'\. Choose with --sheet"):
        read(xlsx(visits=VISITS, People=ROWS), "outcome")
    with pytest.raises(MetadaskError, match=r"no table\. Choose one of 'secret' with --sheet"):
        read(xlsx(empty=[], secret=ROWS, hidden=["secret"]))


@pytest.mark.parametrize("write", [xlsx, xls, ods])
def test_a_merged_cell_holds_for_each_row(write, read):
    X, _, said = read(write(VISITS, PAIRS))
    assert X.age.tolist() == [40, 40, 42, 42, 44, 44, 46, 46]
    assert "Merged cells gave their value to 4 cells" in said


def test_merged_titles_are_no_header_and_a_tall_record_is_one_row(read):
    rows = [["Clinic"], ["left", "right", "y"], [1, None, "a"], [2, 3, "b"], [], [4, 5, "a"]]
    X, y, _ = read(xlsx(rows, [(0, 0, 0, 2), (2, 2, 0, 1), *((3, 4, j, j) for j in range(3))]))
    assert X.to_dict("list") == {"left": [1, 2, 4], "right": [1, 3, 5]}
    assert y.tolist() == ["a", "b", "a"]


@pytest.mark.parametrize("write", [xlsx, strict_xlsx, xls, ods])
def test_a_percentage_is_the_number_that_its_csv_holds(write, read):
    from_csv = read("ef,y\n55%,a\n7%,b\n100%,a\n")[0]
    assert read(write(SHARES))[0].ef.tolist() == from_csv.ef.tolist() == [55, 7, 100]


def test_a_percent_sign_that_is_only_a_label_scales_nothing(read):
    content = edited(xlsx(SHARES), lambda text: text.replace("0.0%", "0.0&quot;%&quot;"))
    assert read(content)[0].ef.tolist() == [0.55, 0.07, 1]


def test_markup_that_cannot_be_seen_is_admitted(read):
    unplaced = edited(xlsx(SHARES), lambda text: re.sub(r'<c r="\w+"', "<c", text))
    for content in (xlsb(SHARES), unplaced):
        assert "shown as 55% is 0.55" in read(content)[2]


@pytest.mark.parametrize("write", [xlsx, xls, ods])
def test_durations_are_days_and_errors_are_named(write, read):
    stays = [timedelta(hours=hours) for hours in (6, 30, 12, 48)]
    rows = zip(stays, [1.5, "#DIV/0!", 2.5, 3.5], "abab", strict=True)
    X, _, said = read(write([["stay", "ratio", "y"], *rows]))
    assert X.stay.tolist() == [0.25, 1.25, 0.5, 2]
    assert X.ratio.isna().tolist() == [False, True, False, False]
    assert "'#DIV/0!'" in said


def test_a_time_of_day_is_the_same_in_a_workbook_its_csv_and_parquet(read):
    frame = pd.DataFrame({"at": [time(6), time(18), None, time(0)], "y": list("abab")})
    for content in (xlsx(rows_of(frame)), frame.to_csv(index=False), frame.to_parquet()):
        np.testing.assert_array_equal(read(content)[0]["at"], [0.25, 0.75, np.nan, 0])


@pytest.mark.parametrize("saved_value", ["", "<v></v>", "<v>0</v>"])
def test_formulas_that_were_never_calculated(saved_value, read):
    content = edited(xlsx(DOUBLED), lambda text: re.sub("<v ?/>|<v></v>", saved_value, text))
    X, _, said = read(content)
    assert X.twice.isna().all()
    assert "no saved value for 6 formulas, under 'twice'" in said
    with pytest.raises(MetadaskError, match="Recalculate it"):
        read(content, "twice")


def test_the_saved_values_of_formulas(read):
    content = edited(
        xlsx(DOUBLED), lambda text: re.sub(r"(\d)</f><v.*?</c>", r"\1</f><v>\1</v></c>", text)
    )
    X, _, said = read(content)
    assert X.twice.tolist() == [2, 3, 4, 5, 6, 7]
    assert "formula" not in said


def test_release_1s_reading_is_still_there(read):
    assert read(xlsx(SHARES), release_1=True)[0].ef.tolist() == [0.55, 0.07, 1]
    assert read(xlsx(VISITS, PAIRS), release_1=True)[0].age.isna().sum() == 4
