"""Making a new store appear whole or not at all."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from metadask.common.errors import MetadaskError
from metadask.common.files import DRAFT
from metadask.store.location import LEDGER, Location
from metadask.store.locks import LOCKS, writer_lock
from metadask.store.manifest import MANIFEST
from metadask.store.schema import ROOT


def real_place(location: Location) -> str:
    return os.path.realpath(location.url) if location.is_local else location.url


def refuse_as_output(out: Location, inputs: Sequence[Location]) -> None:
    for each in inputs:
        if Path(real_place(out)).is_relative_to(real_place(each)):
            place = "is" if real_place(out) == real_place(each) else "lies inside"
            raise MetadaskError(
                f"The output {out} {place} the input {each}, and inputs are never changed. "
                "Give the new store another path."
            )
    if os.path.lexists(out.url) if out.is_local else _holds_more_than_locks(out):
        raise MetadaskError(f"The output {out} exists already. Remove it, or give another path.")


@contextmanager
def draft_store(out: Location) -> Iterator[Location]:
    """A local folder that becomes `out` if the block ends without an error."""
    if not out.is_local:
        with writer_lock(out, patience=1), TemporaryDirectory(DRAFT) as folder:
            yield Location(folder)
            _upload(Path(folder), out)
        return
    target = Path(out.url)
    target.parent.mkdir(parents=True, exist_ok=True)
    # A level down, as only its owner may enter a temporary folder.
    with TemporaryDirectory(DRAFT, f"{target.name}.", target.parent) as folder:
        yield (draft := Location(os.path.join(folder, target.name)))
        refuse_as_output(out, [])
        os.rename(draft.url, target)


def _holds_more_than_locks(out: Location) -> bool:
    locks = {LOCKS.removeprefix(f"{LEDGER}/")}
    return bool(out.names_in() - {LEDGER} or out.names_in(LEDGER) - locks)


def _upload(folder: Path, out: Location) -> None:
    """S3 cannot rename, so the files that make it a store, to xarray and to metadask, go last."""
    refuse_as_output(out, [])
    last = [ROOT, MANIFEST]
    every = [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]
    names = [name for name in every if name not in last and not name.startswith(f"{LOCKS}/")]
    try:
        for some in (names, last[:1], last[1:]):
            out.filesystem.put([str(folder / name) for name in some], [*map(out.path, some)])
    except BaseException:
        out.filesystem.rm([*map(out.path, [*last, *names])])
        raise
