"""Apart from the tests, which workers need not import."""

import os
import time
from dataclasses import dataclass

from tests.engine.toy import Toy


@dataclass(frozen=True)
class Paced(Toy):
    """As slow as the worker that computes it is told to be."""

    def compute(self, *arguments):
        time.sleep(float(os.environ.get("PAUSE", 0)))
        return super().compute(*arguments)
