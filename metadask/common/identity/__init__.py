"""What a store knows of an estimator, a function or a universe, and whether it is still the same.

Hashes of pickles change between processes for anything defined in a notebook, so an identity is
JSON: an object's class and parameters. Beside them stand *notes*, which results do not show: which
parameters the user set, and a digest of the user's code. A changed setting is a conflict. Any
other change is a doubt, which recomputing stored cells settles.

Only the parameters that differ from their defaults count, so an identity outlasts an upgrade that
adds or removes others. Arrays, pandas objects, sets and bytes are known by their contents, a path
by its text, and a random generator by its state. A function is known by its name and the values
that it captured. Any other object is known by its class, its public attributes, and the
constructor's arguments that it keeps as ``_name``.

Stores of release 1 do not say which parameters were set, and know some values by class alone, until
they next grow. The defaults of metadask and of scikit-learn 1.8 and 1.9 are known, so the user's
changes are still refused. For any other class, a stored value that differs from today's default is
accepted with a warning if the recomputed cells agree, and is refused under ``check_code=False``.
Cells from an unseeded splitter cannot be repeated, and are kept without comparison.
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
