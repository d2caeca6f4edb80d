"""Input that defeats a library, as by exhausting the memory or the stack, is a user's mistake."""

import io
import threading
import zipfile

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

import metadask as md
from metadask.cli.study_file import read_study


def test_a_model_that_declares_more_than_it_holds(tmp_path):
    header = io.BytesIO()
    declared = {"descr": "<f8", "fortran_order": False, "shape": (10**15,)}
    np.lib.format.write_array_header_1_0(header, declared)
    with zipfile.ZipFile(path := tmp_path / "model.npz", "w") as archive:
        archive.writestr("table.npy", header.getvalue())
    with pytest.raises(md.MetadaskError, match="is not a saved"):
        md.load_model(path)


def test_endless_nesting(tmp_path):
    np.savez(model := tmp_path / "m.npz", **{"header.json": np.full(100_000, ord("["), np.uint8)})
    with pytest.raises(md.MetadaskError, match="is not a saved"):
        md.load_model(model)
    (study := tmp_path / "study.toml").write_text("universe = " + "[" * 2000 + "]" * 2000)
    with pytest.raises(md.MetadaskError, match="too deeply"):
        read_study(study)


def test_a_parameter_that_cannot_be_copied():
    locked = KNeighborsClassifier(metric_params={"lock": threading.Lock()})
    with pytest.raises(md.MetadaskError, match="KNeighborsClassifier cannot be copied"):
        md.Study("banana", [locked], n_datasets=2)


def test_an_endless_sweep():
    with pytest.raises(md.MetadaskError, match="n_train"):
        md.Study("banana", ["1nn"], n_train=range(10, 10**15))
