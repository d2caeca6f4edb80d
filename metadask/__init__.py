"""The best classifier for a small table, and meta-learning studies on a Dask cluster.

``__init__.pyi`` lists the public names. Each loads on first use, so that ``metadask --help`` does
not wait for the numeric stack.
"""

from importlib.metadata import version

import lazy_loader

from metadask._names import forward_former_packages

__version__ = version("metadask")

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

globals().update(forward_former_packages())
