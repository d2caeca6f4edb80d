"""Tasks, their submission and their failures. A study supplies a `Job` and inherits the rest."""

from metadask.engine.cluster import connect
from metadask.engine.estimate import Estimate
from metadask.engine.handle import Run
from metadask.engine.job import Address, AssetReader, Job
from metadask.engine.study import BaseStudy
from metadask.store.layout import Cell

__all__ = ["Address", "AssetReader", "BaseStudy", "Cell", "Estimate", "Job", "Run", "connect"]
