"""Growth inside the cells: another scorer, say, or times. Cells that lack it become pending."""

from collections.abc import Collection
from dataclasses import replace
from uuid import uuid4

from metadask.common.errors import warn
from metadask.common.wording import listed
from metadask.store.conflicts import as_stored
from metadask.store.layout import Layout, dims_of
from metadask.store.manifest import Manifest


def with_additions(stored: Manifest, layout: Layout) -> Manifest:
    """The manifest with the labels that `layout` appends, and without the cells that lack any."""
    for dim, key in layout.growing_dims.items():
        stored = _with_labels(stored, layout, dim, key)
    new = [variable for variable in layout.variables if variable.name not in stored.chunks]
    axes = {variable.axis for variable in new if variable.name in layout.addable}
    return _reopened(stored, axes & stored.status_names.keys())


def warn_of_unasked(stored: Manifest, layout: Layout) -> None:
    """Of the cells that an addition makes pending, and that this study will not compute."""
    asked = {unit.key for unit in layout.units}
    names = [unit.name for unit in stored.units if unit.key in {*stored.redefined} - asked]
    if names:
        warn(
            f"The cells of {listed(names)} lack what this study adds to the store. They are "
            "pending until a study that names them is run."
        )


def _with_labels(stored: Manifest, layout: Layout, dim: str, key: str) -> Manifest:
    old, asked = stored.dims.get(dim, []), layout.dims.get(dim)
    if not (isinstance(old, list) and isinstance(asked, list)):
        return stored
    if len(asked) <= len(old) or asked[: len(old)] != old:
        return stored
    added = {label: layout.definition[key][label] for label in asked[len(old) :]}
    grown = replace(
        stored,
        definition={**stored.definition, key: stored.definition.get(key, {}) | as_stored(added)},
        dims={**stored.dims, dim: asked},
    )
    return _reopened(grown, {each.axis for each in stored.variables if dim in each.dims})


def _reopened(stored: Manifest, axes: Collection[str | None]) -> Manifest:
    # A pair is reopened with either of its parts.
    own = {dims_of(axis)[-1] if axis else None for axis in axes}
    if not (keys := {unit.key for unit in stored.units if unit.axis in own}):
        return stored
    # Under a new id, tasks that still carry the old layout cannot save.
    redefined = sorted({*stored.redefined, *keys})
    return replace(stored, id=uuid4().hex, redefined=redefined, settled=False)
