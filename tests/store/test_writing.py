import numpy as np
import pytest
import zarr
from zarr.codecs import Crc32cCodec, ZstdCodec

from metadask.store.damage import StoreDamagedError
from metadask.store.location import Location
from metadask.store.writing import FolderArray

SHAPE = 2, 11, 3, 5


def created(folder, dtype, fill):
    codecs = ZstdCodec(level=1), Crc32cCodec()
    options = {"dtype": dtype, "fill_value": fill, "compressors": codecs}
    return zarr.create_array(folder / "a", shape=SHAPE, chunks=(1, 4, 1, 3), **options)


def files(folder):
    return {each.relative_to(folder): each.read_bytes() for each in folder.rglob("c/*/*/*/*")}


@pytest.mark.parametrize(("dtype", "fill"), [("float16", np.nan), ("int32", -1), ("uint8", 0)])
def test_it_writes_the_files_that_zarr_writes(tmp_path, dtype, fill):
    theirs, _ = (created(tmp_path / name, dtype, fill) for name in ("theirs", "ours"))
    ours, rng = FolderArray(Location.of(tmp_path / "ours"), "a"), np.random.default_rng(0)
    for step in range(12):
        rows = np.sort(rng.choice(11, 5, replace=False)) if step % 2 else slice(step // 2, 11)
        region = slice(step % 2, 2), rows, rng.permutation(3)[:2], slice(step % 3, 5)
        shape = theirs.oindex[region].shape
        region, values = (region, rng.random(shape) * 9) if step % 3 else (region[:3], fill)
        for array in (theirs, ours):
            array.set_orthogonal_selection(region, values)
        assert files(tmp_path / "ours") == files(tmp_path / "theirs")
    assert files(tmp_path / "ours")


def test_a_damaged_chunk_can_only_be_replaced_whole(tmp_path):
    stored = created(tmp_path, "int8", 0)
    stored[:] = 1
    (tmp_path / "a/c/0/2/0/0").write_bytes(b"not a chunk")
    array = FolderArray(Location.of(tmp_path), "a")
    with pytest.raises(StoreDamagedError, match="a/c/0/2/0/0"):
        array.set_orthogonal_selection((slice(0, 1), slice(9, 11)), 2)
    array.set_orthogonal_selection((slice(0, 1), slice(8, 11)), 2)
    assert stored[0, :, 0, 0].tolist() == [1] * 8 + [2] * 3
