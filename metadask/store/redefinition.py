"""A name that has only ever failed, say for a mistyped parameter, may be given a new meaning."""

from dataclasses import replace
from uuid import uuid4

import numpy as np

from metadask.store.lanes import blocks_of
from metadask.store.layout import FAULTS, Layout
from metadask.store.location import Location
from metadask.store.manifest import Manifest, find_manifest
from metadask.store.reconcile import changed_units


def manifest_for(location: Location, layout: Layout) -> Manifest | None:
    """The store's manifest with such units as the layout has them."""
    stored = find_manifest(location)
    if stored is None:
        return None
    changed = {
        key: identity
        for key, identity in changed_units(stored, layout).items()
        if key in stored.redefined or _has_only_failed(location, stored, key)
    }
    if not changed:
        return stored
    units = [replace(unit, identity=changed.get(unit.key, unit.identity)) for unit in stored.units]
    redefined = sorted({*stored.redefined, *changed})
    # Under a new id, tasks that still carry the old meaning cannot save.
    return replace(stored, id=uuid4().hex, units=units, redefined=redefined, settled=False)


def _has_only_failed(location: Location, manifest: Manifest, key: str) -> bool:
    has_failed = False
    for block in blocks_of(location, manifest):
        if any(slot.unit.key == key for slot in block.lane.slots):
            marks = block.record().of(key)
            if marks["filled"].any():
                return False
            has_failed |= bool(np.isin(marks["outcome"], FAULTS).any())
    return has_failed
