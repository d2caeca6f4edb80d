"""Stores and models that release 1 made from files which are now read otherwise."""

import io
import shutil

import numpy as np
import pandas as pd
import pytest

import metadask as md
from tests.cli.commands import printed
from tests.compatibility.typed_files import ARCHIVE, predicted, study

pytestmark = pytest.mark.filterwarnings("ignore::metadask.MetadaskWarning")


@pytest.fixture
def folder(tmp_path):
    shutil.unpack_archive(ARCHIVE, tmp_path)
    return tmp_path


def test_an_old_store_grows_as_it_did_and_a_new_one_gets_the_new_reading(folder, run):
    grown = study(folder, 3)
    with pytest.warns(md.MetadaskWarning, match="'given', 'ward' as release 1 read"):
        found = run(grown, folder / "store")
    expected = md.open_results(folder / "grown")
    for name in ("cv_error", "true_error"):
        np.testing.assert_allclose(found[name], expected[name], atol=1e-6)
    assert grown.dataset(1).X_train.dose.dtype == "category"
    assert not np.allclose(run(grown, folder / "new").true_error, expected.true_error)
    assert grown.dataset(1).X_train.dose.dtype == float


def test_an_edited_file_still_conflicts(folder):
    (folder / "ward.csv").write_text((folder / "ward.csv").read_text().replace("10 mg", "9 mg", 1))
    with pytest.raises(md.MetadaskError, match="table 'ward'"):
        study(folder, 1).to_delayed(folder / "store")


def test_an_old_model_reads_new_rows_as_it_did_and_a_new_one_does_not(folder):
    expected = pd.read_csv(folder / "predicted.csv")
    found = pd.read_csv(io.StringIO(predicted(folder)))
    pd.testing.assert_frame_equal(found[expected.columns], expected)
    options = ["--drop", "id", "--candidates", "lda", "--save", folder / "model.npz"]
    printed("select", folder / "ward.csv", *options)
    assert (len(expected), len(pd.read_csv(io.StringIO(predicted(folder))))) == (9, 8)
