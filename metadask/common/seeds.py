"""Random streams named by labels, so that no result depends on the order of execution.

Stored results rest on these functions: changing them changes every dataset.
"""

from hashlib import blake2b

import numpy as np


def seed_for(*labels: str | int) -> int:
    """A 63-bit seed that depends on the labels alone."""
    text = "\x1f".join(map(str, labels))
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), "little") >> 1


def rng_for(*labels: str | int) -> np.random.Generator:
    return np.random.Generator(np.random.SFC64(seed_for(*labels)))
