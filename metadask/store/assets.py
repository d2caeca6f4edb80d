"""Bulky inputs such as source tables, kept once under their content hash."""

import gzip
from collections.abc import Callable, Mapping

from metadask.store.damage import UNREADABLE, damaged
from metadask.store.location import LEDGER, Location
from metadask.store.records import DAMAGE

ASSETS = f"{LEDGER}/assets"


def write_assets(location: Location, assets: Mapping[str, Callable[[], bytes]]) -> None:
    for key in assets.keys() - location.names_in(ASSETS):
        location.write(f"{ASSETS}/{key}", gzip.compress(assets[key](), compresslevel=1, mtime=0))


def read_asset(location: Location, key: str) -> bytes:
    content = location.read(f"{ASSETS}/{key}")
    if not content:
        raise damaged(location, f"the source table {key}", "is missing")
    try:
        return gzip.decompress(content)
    except DAMAGE as error:
        raise damaged(location, f"the source table {key}", UNREADABLE) from error
