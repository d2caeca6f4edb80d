import gzip
import io
import zipfile

import openpyxl
import pandas as pd
import pytest

from metadask import MetadaskError
from tests.tables.people import PEOPLE, assert_people

ROWS = [list(PEOPLE), *PEOPLE.astype(object).where(PEOPLE.notna(), None).to_numpy().tolist()]


def workbook(**sheets):
    book, content = openpyxl.Workbook(write_only=True), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("make", [PEOPLE.to_parquet, lambda: workbook(data=ROWS)])
def test_a_frame_comes_back(make, pack, read):
    X, y, said = read(pack(make()))
    assert_people(X, y)
    assert said == ""


def test_a_table_behind_a_cover_sheet_and_under_a_title(read):
    placed = [["Survey"], [], *([None, *row] for row in ROWS)]
    X, y, said = read(workbook(cover=[["Exported by us"], ["on Monday"]], data=placed))
    assert_people(X, y)
    assert "Read the sheet 'data', not 'cover'" in said
    assert "'Survey'" in said


def test_a_sheet_by_name_or_position(read):
    content = workbook(other=[["x", "y"], [1.234, "a"], [5.678, "b"]], People=ROWS)
    assert read(content)[0].x.tolist() == [1.234, 5.678]
    for sheet in ("people", 1, "1"):
        assert_people(*read(content, sheet=sheet)[:2])
    with pytest.raises(MetadaskError, match="Did you mean 'People'"):
        read(content, sheet="Peple")


def test_the_index_of_a_parquet_file_is_never_the_target(read):
    assert_people(*read(PEOPLE.set_index("age").to_parquet())[:2])
    assert_people(*read(PEOPLE.set_axis(PEOPLE.age.tolist()).to_parquet())[:2])


def test_parquet_types_are_trusted_and_doubts_are_voiced(read):
    frame = PEOPLE.assign(income=PEOPLE.income.astype(str), tags=[[1]] * 24)
    with pytest.raises(MetadaskError, match="'tags' holds lists"):
        read(frame.to_parquet(), "outcome")
    X, _, said = read(frame.to_parquet(), "outcome", drop="tags", missing=PEOPLE.age[0])
    assert X.income.dtype == "category"
    assert "look like numbers" in said
    assert X.age.isna().equals(PEOPLE.age == PEOPLE.age[0])


def test_nullable_and_zoned_columns(read):
    frame = pd.DataFrame(
        {
            "n": pd.array([1, None], "Int64"),
            "at": pd.to_datetime(["2024-01-01 01:00", None]).tz_localize("Europe/Oslo"),
            "y": [True, False],
        }
    )
    X, y, _ = read(frame.to_parquet())
    assert X.iloc[0].tolist() == [1.0, pd.Timestamp("2024-01-01")]
    assert X.iloc[1].isna().all()
    assert y.tolist() == ["True", "False"]


def test_damaged_files_and_other_archives(read):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        writer.writestr("table.csv", "x,y")
    for content, message in [
        (PEOPLE.to_parquet()[:-30], "Parquet file is damaged"),
        (workbook(data=ROWS)[:-30], "workbook is damaged"),
        (workbook(data=[]), "holds no table"),
        (archive.getvalue(), "Unpack it first"),
    ]:
        with pytest.raises(MetadaskError, match=message):
            read(content)
