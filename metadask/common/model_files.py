"""Trained meta-models on disk: named arrays and a JSON header in one ``.npz`` file.

Nothing in such a file is code, and nothing depends on the version of a library.
"""

import json
import zipfile
import zlib
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from tokenize import TokenError
from typing import Any, TypeVar

import numpy as np

from metadask.common.errors import MetadaskError
from metadask.common.files import drafts

FORMAT_VERSION = 1
MOST_BYTES = 2**30

Contents = tuple[dict[str, Any], dict[str, np.ndarray]]
"""The `about` and the arrays of a file."""

T = TypeVar("T")

_HEADER = "header.json"
_DAMAGE = (
    *(ValueError, KeyError, TypeError, OverflowError, EOFError, zipfile.BadZipFile, zlib.error),
    MemoryError,  # An array declares more values than it holds.
    RuntimeError,  # JSON nested too deeply, or a member with a password or an unknown compression.
    TokenError,  # NumPy's word for a damaged array header.
)


def save_arrays(
    path: str | PathLike[str], kind: str, about: Mapping[str, Any], arrays: Mapping[str, np.ndarray]
) -> None:
    """`kind` says what the model is for, and `about` is any JSON."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise MetadaskError(f"There is no folder {Path(path).parent} to save the {kind} in.")
    if target.exists() and not target.is_file():
        raise MetadaskError(f"{path} is not a file, so the {kind} cannot replace it.")
    header = json.dumps({"format": FORMAT_VERSION, "kind": kind, "about": about})
    named: dict[str, Any] = {**arrays, _HEADER: np.frombuffer(header.encode(), np.uint8)}
    with drafts() as draft, draft(path).open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **named)


def load_arrays(path: str | PathLike[str], kind: str) -> Contents:
    try:
        arrays = _read(path)
        header = json.loads(arrays.pop(_HEADER).tobytes())
        version, found, about = int(header["format"]), header["kind"], dict(header["about"])
    except _DAMAGE as error:
        raise MetadaskError(f"{path} is not a saved {kind}: {error}") from error
    if version > FORMAT_VERSION:
        raise MetadaskError(f"{path} has the newer model format {version}. Upgrade metadask.")
    if found != kind:
        raise MetadaskError(f"{path} holds a {found}, not a {kind}.")
    return about, arrays


def kind_of(path: Any) -> str | None:
    """None if the file is no model, for `load_arrays` to say why."""
    if not isinstance(path, str | PathLike) or not Path(path).is_file():
        return None
    try:
        return json.loads(_read(path, [_HEADER])[_HEADER].tobytes())["kind"]
    except _DAMAGE:
        return None


def load_meta_model(
    path: Any, kind: str, evidence_version: int, build: Callable[..., T], command: str
) -> T:
    """``build(about, arrays)``, for what a user passed as the `model` that `command` trains."""
    if not isinstance(path, str | PathLike) or not Path(path).is_file():
        raise MetadaskError(f"model must be a file from `{command}`, not {path!r}.")
    about, arrays = load_arrays(path, kind)
    if about.get("evidence") != evidence_version:
        raise MetadaskError(f"{path} was trained by another version of metadask. Retrain it.")
    try:
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise ValueError("some of its weights are not numbers")
        return build(about, arrays)
    except (LookupError, ValueError, TypeError) as error:
        raise MetadaskError(f"{path} is not a complete {kind}: {error}") from error


def _read(path: str | PathLike[str], names: list[str] | None = None) -> dict[str, np.ndarray]:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
            raise ValueError(f"it unpacks to more than {MOST_BYTES:,} bytes")
    with np.load(path, allow_pickle=False) as archive:
        return {name: np.asarray(archive[name]) for name in names or archive.files}
