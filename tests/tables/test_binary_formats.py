import gzip
import io
import zipfile

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from metadask import MetadaskError
from tests.tables.people import PEOPLE, assert_people
from tests.tables.writers import rows_of, xlsx

ROWS = rows_of(PEOPLE)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("make", [PEOPLE.to_parquet, lambda: xlsx(data=ROWS)])
def test_a_frame_comes_back(make, pack, read):
    X, y, said = read(pack(make()))
    assert_people(X, y)
    assert said == ""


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


@pytest.mark.parametrize("encoding", ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_delta_encoded_text(encoding, read):
    encodings = {"town": encoding, "age": "DELTA_BINARY_PACKED"}
    content = PEOPLE.to_parquet(use_dictionary=["outcome"], column_encoding=encodings)
    assert_people(*read(content)[:2])


def test_parquet_as_polars_types_it(read):
    columns = {
        "seen": pa.array([19_723, None], pa.date32()),
        "age": pa.array([None, 7], pa.uint8()),
        "y": pa.array(["a", "b"], pa.large_string()),
    }
    pq.write_table(pa.table(columns), content := io.BytesIO())
    X, _, _ = read(content.getvalue())
    assert (X.seen[0], X.age[1], X.isna().sum().sum()) == (pd.Timestamp("2024-01-01"), 7, 2)


def test_damaged_files_and_other_archives(read):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        writer.writestr("table.csv", "x,y")
    for content, message in [
        (PEOPLE.to_parquet()[:-30], "Parquet file is damaged"),
        (xlsx(data=ROWS)[:-30], "workbook is damaged"),
        (xlsx(data=[]), "holds no table"),
        (archive.getvalue(), "Unpack it first"),
    ]:
        with pytest.raises(MetadaskError, match=message):
            read(content)
