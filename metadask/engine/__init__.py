"""Tasks, their submission and their failures. A study supplies a `Job` and inherits the rest."""

from metadask.engine.attaching import attach
from metadask.engine.cluster import beside_studies, connect
from metadask.engine.estimate import Estimate
from metadask.engine.handle import Run
from metadask.engine.job import AssetReader, Job
from metadask.engine.study import BaseStudy
from metadask.engine.window import map_unordered
from metadask.store import Address, Cell

__all__ = [
    "Address",
    "AssetReader",
    "BaseStudy",
    "Cell",
    "Estimate",
    "Job",
    "Run",
    "attach",
    "beside_studies",
    "connect",
    "map_unordered",
]
