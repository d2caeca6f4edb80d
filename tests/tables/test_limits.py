"""Small files that stand for huge tables are refused before the table is built."""

import gzip
import io
import tracemalloc
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import sparse

from metadask import MetadaskError, read_table
from metadask.tables import Preprocessor
from tests.tables.writers import edited, ods, xlsx

MEBIBYTE = b"0,1\n" * 2**18


def test_a_file_that_is_too_large_is_not_read(saved):
    path = saved("")
    with path.open("wb") as file:
        file.truncate(3 * 2**30)
    with pytest.raises(MetadaskError, match="limit of 2,048 MiB"):
        read_table(path)


def test_a_gzip_bomb_is_unpacked_only_up_to_the_limit(read):
    content = gzip.compress(MEBIBYTE) * 300
    tracemalloc.start()
    try:
        with pytest.raises(MetadaskError, match="unpacks to over 128 MiB"):
            read(content)
        assert tracemalloc.get_traced_memory()[1] < 200 * 2**20
    finally:
        tracemalloc.stop()


def test_a_workbook_bomb(read):
    content = io.BytesIO()
    with (
        zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open("xl/workbook.xml", "w") as member,
    ):
        member.writelines([MEBIBYTE] * 129)
    with pytest.raises(MetadaskError, match="unpacks to over"):
        read(content.getvalue())


SMALL = [["x", "y"], [1, "a"], [2, "b"]]


def test_a_vast_repeat_in_a_workbook_costs_only_its_reader(read):
    def repeated(text):
        text = text.replace(
            "<table:table-row>", '<table:table-row table:number-rows-repeated="9000">'
        )
        return text.replace(
            "<table:table-cell ", '<table:table-cell table:number-columns-repeated="900" '
        )

    with pytest.raises(MetadaskError, match="limit for a file of its size"):
        read(edited(ods(SMALL), repeated))


def test_a_stray_cell_in_the_far_corner_and_a_vast_merge(read):
    stray = '<row r="90000"><c r="ZZ90000" t="inlineStr"><is><t> </t></is></c></row></sheetData>'
    merge = '</sheetData><mergeCells><mergeCell ref="A3:XFD1048576"/></mergeCells>'
    for ending in (stray, merge):
        X, y, _ = read(
            edited(xlsx(SMALL), lambda text, new=ending: text.replace("</sheetData>", new))
        )
        assert (X.x.tolist(), y.tolist()) == ([1, 2], ["a", "b"])


def test_a_long_text_that_is_merged_over_many_rows(read, monkeypatch):
    monkeypatch.setattr("metadask.tables.limits.ALWAYS_UNPACKED", 2**20)
    rows = [["note", "x", "y"], ["n" * 30_000, 0, "a"], *([None, 1, "b"] for _ in range(200))]
    with pytest.raises(MetadaskError, match="unpacks to over"):
        read(xlsx(rows, [(1, 201, 0, 0)]))


def test_delta_encoded_text_that_repeats_itself(read, monkeypatch):
    monkeypatch.setattr("metadask.tables.limits.ALWAYS_UNPACKED", 2**20)
    content, texts = io.BytesIO(), ["x" * 1000] * 10_000
    options = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}
    pq.write_table(pa.table({"y": texts}), content, **options)
    with pytest.raises(MetadaskError, match="unpacks to over"):
        read(content.getvalue())


def test_a_long_value_that_sparse_rows_omit_is_held_once(read):
    head = "@attribute a {" + "x" * 20_000 + ",b}\n@attribute y {a,b}\n@data\n"
    tracemalloc.start()
    try:
        X, _, _ = read(head + "{1 a}\n{0 b, 1 b}\n" * 2000)
        assert tracemalloc.get_traced_memory()[1] < 10 * 2**20
    finally:
        tracemalloc.stop()
    assert X.a.value_counts().to_dict() == {"x" * 20_000: 2000, "b": 2000}


def test_a_parquet_bomb(read):
    content, nothing = io.BytesIO(), pa.nulls(9_000_000, pa.int8())
    pq.write_table(pa.table(dict.fromkeys("abcdefgh", nothing)), content)
    with pytest.raises(MetadaskError, match="unpacks to over"):
        read(content.getvalue())


def test_sparse_rows_count_as_the_cells_that_they_stand_for(read):
    head = "".join(f"@attribute a{number} numeric\n" for number in range(3000))
    with pytest.raises(MetadaskError, match="250,000,000 cells"):
        read(head + "@data\n" + "{}\n" * 100_000)
    with pytest.raises(MetadaskError, match="unpacks to over"):
        read(head + "@data\n" + "{}\n" * 50_000)
    with pytest.raises(MetadaskError, match="250,000,000 cells"):
        Preprocessor().fit(sparse.csr_array((100_000, 3000)))


def test_too_many_columns(read):
    with pytest.raises(MetadaskError, match="500,001 columns"):
        read("1," * 500_000 + "1\n")


def test_width_after_encoding(monkeypatch):
    monkeypatch.setattr("metadask.tables.limits.MOST_ENCODED_COLUMNS", 7)
    X = pd.DataFrame(np.tile(list("abcd"), (2, 3)).T)
    with pytest.raises(MetadaskError, match="12 rows of 8 columns"):
        Preprocessor().fit(X)


def test_ten_thousand_features(read):
    values = np.random.default_rng(0).integers(1000, size=(6, 10_000))
    X, _, _ = read(
        pd.DataFrame(values).add_prefix("g").assign(y=list("ababab")).to_csv(index=False)
    )
    np.testing.assert_array_equal(X, values)
