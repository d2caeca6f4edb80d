"""What a store knows of an estimator, a function or a universe, and whether it is still the same.

Hashes of pickles change between processes for anything defined in a notebook, so an identity is
JSON: an object's class and parameters. Beside them stand *notes*, which results do not show: which
parameters the user set, and a digest of the user's code. A changed setting is a conflict. Any
other change is a doubt, which recomputing stored cells settles.
"""

from metadask.common.identity.comparison import Comparison, Difference, Severity
from metadask.common.identity.description import identify, identify_as
from metadask.common.identity.notes import with_note, without_notes

__all__ = [
    "Comparison",
    "Difference",
    "Severity",
    "identify",
    "identify_as",
    "with_note",
    "without_notes",
]
