"""Published files, against counts that were made without this reader."""

import pandas as pd
import pytest

from metadask import MetadaskError, read_table
from metadask.tables import load_tables

pytestmark = pytest.mark.filterwarnings("ignore::metadask.MetadaskWarning")


def counts(X, y):
    return {
        "rows": len(X),
        "features": X.shape[1],
        "classes": y.nunique(),
        "missing_cells": X.isna().to_numpy().sum(),
    }


def test_the_corpus_matches_its_manifest(shared):
    manifest = pd.read_csv(shared / "corpus/manifest.csv").to_dict("records")
    tables = {table.name: table for table in load_tables(shared / "corpus")}
    assert len(tables) == len(manifest) == 153
    for row in manifest:
        table = tables[row["file"].rsplit(".", 2)[0]]
        found = counts(table.X, table.y)
        found["nominal_features"] = sum(dtype == "category" for dtype in table.X.dtypes)
        found |= {"target": table.y.name, "family": table.family}
        if row["rows_missing_target"]:  # The manifest counts the rows that have no label too.
            raw = pd.read_csv(shared / "corpus" / row["file"])
            unlabelled = raw.loc[raw[row["target"]].isna(), table.X.columns]
            found["rows"] += len(unlabelled)
            found["missing_cells"] += unlabelled.isna().to_numpy().sum()
        assert found == {key: row[key] for key in found}, row["file"]


def test_the_noisier_corpus_matches_its_manifest(shared):
    manifest = pd.read_csv(shared / "corpus-more/manifest.csv").to_dict("records")
    tables = {table.name: table for table in load_tables(shared / "corpus-more")}
    assert len(tables) == len(manifest) == 231
    # This manifest counts empty cells alone: not "?", nor "other" among the grades 9 to 12.
    words_for_missing = {"pva-donors": 230, "yrbss-texting": 9}
    for row in manifest:
        table = tables[row["file"].rsplit(".", 2)[0]]
        row["missing_cells"] += words_for_missing.get(table.name, 0)
        found = counts(table.X, table.y)
        assert found == {key: row[key] for key in found}, row["file"]


def test_awkward_files(shared):
    expected = pd.read_csv(shared / "awkward/expected.csv").to_dict("records")
    assert len(expected) == 15
    for row in expected:
        path, options = shared / "awkward" / row["file"], {}
        if "not UTF-8" in row["what_is_awkward"]:
            with pytest.raises(MetadaskError, match="--encoding"):
                read_table(path, row["target"])
            options = {"encoding": "latin-1"}
        found = counts(*read_table(path, row["target"], **options))
        assert found == {key: row[key] for key in found}, row["file"]
