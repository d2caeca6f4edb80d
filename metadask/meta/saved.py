"""Trained meta-models on disk: named arrays and a JSON header in one ``.npz`` file.

Nothing in such a file is code, and nothing depends on the version of a library.
"""

import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from metadask.common.errors import MetadaskError

FORMAT_VERSION = 1
MOST_BYTES = 2**30

_HEADER = "header.json"


def save_arrays(
    path: str | PathLike[str], kind: str, about: Mapping[str, Any], arrays: Mapping[str, np.ndarray]
) -> None:
    """`kind` says what the model is for, and `about` is any JSON."""
    header = json.dumps({"format": FORMAT_VERSION, "kind": kind, "about": about})
    named: dict[str, Any] = {**arrays, _HEADER: np.frombuffer(header.encode(), np.uint8)}
    buffer = io.BytesIO()
    np.savez_compressed(buffer, allow_pickle=False, **named)
    Path(path).write_bytes(buffer.getvalue())


def load_arrays(
    path: str | PathLike[str], kind: str
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The `about` and the arrays of a saved model of this `kind`."""
    try:
        arrays = _read(path)
        header = json.loads(arrays.pop(_HEADER).tobytes())
        version, found, about = header["format"], header["kind"], header["about"]
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise MetadaskError(f"{path} is not a saved {kind}: {error}") from error
    if version > FORMAT_VERSION:
        raise MetadaskError(f"{path} has the newer model format {version}. Upgrade metadask.")
    if found != kind:
        raise MetadaskError(f"{path} holds a {found}, not a {kind}.")
    return about, arrays


def _read(path: str | PathLike[str]) -> dict[str, np.ndarray]:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
            raise ValueError(f"it unpacks to more than {MOST_BYTES:,} bytes")
    with np.load(path, allow_pickle=False) as archive:
        return {name: np.asarray(archive[name]) for name in archive.files}
