"""Imported by the process that the others are forked from: a tiny study loads what they need."""

import gc
import tempfile
from pathlib import Path

from benchmarks.kills.site import run_here, study

with tempfile.TemporaryDirectory() as folder:
    run_here(study(1, stage=0.9), Path(folder) / "warm.zarr")
gc.freeze()
