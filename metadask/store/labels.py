"""Adding labels to a dimension inside the cells, such as a measure to those of each transform."""

import json
from dataclasses import replace
from uuid import uuid4

from metadask.store.layout import Layout
from metadask.store.manifest import Manifest


def with_added_labels(stored: Manifest, layout: Layout) -> Manifest:
    """The manifest with the labels that `layout` appends. Cells that lack them become pending."""
    for dim, key in layout.growing_dims.items():
        old, asked = stored.dims.get(dim), layout.dims[dim]
        if not isinstance(old, list) or not isinstance(asked, list):
            continue
        if len(asked) <= len(old) or asked[: len(old)] != old:
            continue
        added = {label: layout.definition[key][label] for label in asked[len(old) :]}
        axes = {variable.axis for variable in stored.variables if dim in variable.dims}
        reopened = {unit.key for unit in stored.units if unit.axis in axes}
        stored = replace(
            stored,
            id=uuid4().hex,  # So that tasks that still carry the old labels cannot save.
            definition={
                **stored.definition,
                key: {**stored.definition[key], **json.loads(json.dumps(added))},
            },
            dims={**stored.dims, dim: asked},
            redefined=sorted({*stored.redefined, *reopened}),
            settled=False,
        )
    return stored
