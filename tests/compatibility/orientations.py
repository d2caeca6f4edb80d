"""Which way the panel's oblique axes pointed on the processor that wrote the pins.

An eigenvector's sign is arbitrary. Where categories make columns collinear, LAPACK's choice follows
from rounding, and so differs between processors. Random trees then split the mirrored column at
other points. With the signs that release 1 met, every processor must give the pinned numbers.

Running this module records the signs. It needs OpenBLAS's SkylakeX kernels, as the pins had.
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import dask
import numpy as np

from metadask.ensemble import feature_spaces
from tests.compatibility import cases

SIGNS = cases.PINS / "orientations.json"


def oriented_as(known):
    """Rows that are `known` get their recorded signs, and those of any others are added."""
    discriminant_axes = feature_spaces.discriminant_axes

    def oriented(X, targets):
        whitening, axes = discriminant_axes(X, targets)
        signs = "".join(np.where(np.sqrt(np.arange(len(axes)) + 2) @ axes > 0, "+", "-"))
        wanted = known.setdefault(f"{X.shape} {np.abs(X).sum():.8g}", signs)
        return whitening, np.where(np.array([*signs]) == [*wanted], axes, -axes)

    return patch.object(feature_spaces, "discriminant_axes", oriented)


def as_pinned():
    return oriented_as(json.loads(SIGNS.read_text()))


if __name__ == "__main__" and not SIGNS.exists():
    with oriented_as(found := {}), TemporaryDirectory() as scratch:
        dask.compute(cases.points().to_delayed(Path(scratch) / "points"), scheduler="synchronous")
        for call in cases.MODELS.values():
            call()
    SIGNS.write_text(json.dumps(found) + "\n")
