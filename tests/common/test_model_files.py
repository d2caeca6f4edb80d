import errno

import numpy as np
import pytest

from metadask import MetadaskError
from metadask.common.model_files import load_arrays, save_arrays


def test_saved_arrays_come_back(tmp_path):
    save_arrays(tmp_path / "model", "selector", {"names": ["a"]}, {"w": np.eye(2)})
    about, arrays = load_arrays(tmp_path / "model", "selector")
    assert about == {"names": ["a"]}
    np.testing.assert_array_equal(arrays["w"], np.eye(2))
    with pytest.raises(MetadaskError, match="holds a selector"):
        load_arrays(tmp_path / "model", "assessor")


def test_a_pickle_is_refused(tmp_path):
    np.savez(tmp_path / "model.npz", w=np.array([{"any": "object"}]))
    with pytest.raises(MetadaskError, match="allow_pickle"):
        load_arrays(tmp_path / "model.npz", "selector")


def test_a_full_disk_leaves_the_model_that_was_there(tmp_path, monkeypatch):
    save_arrays(tmp_path / "model", "selector", {"edition": 1}, {})

    def fill_the_disk(file, **arrays):
        file.write(b"PK")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(np, "savez_compressed", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        save_arrays(tmp_path / "model", "selector", {"edition": 2}, {})
    assert load_arrays(tmp_path / "model", "selector")[0] == {"edition": 1}
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


@pytest.mark.parametrize(("name", "message"), [("a/model", "no folder"), (".", "not a file")])
def test_a_model_is_saved_only_as_a_file_in_a_folder(tmp_path, name, message):
    with pytest.raises(MetadaskError, match=message):
        save_arrays(tmp_path / name, "selector", {}, {})


@pytest.mark.parametrize("header", [b"[]", b'{"format": null, "kind": "selector", "about": {}}'])
def test_a_foreign_header_is_refused(tmp_path, header):
    np.savez(tmp_path / "model.npz", **{"header.json": np.frombuffer(header, np.uint8)})
    with pytest.raises(MetadaskError, match="not a saved selector"):
        load_arrays(tmp_path / "model.npz", "selector")
