"""SplitMix64, for kernels: a stream is one number, so it costs nothing to start."""

import numpy as np

from metadask.common.jit import inline_kernel, kernel

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@inline_kernel
def random_bits(seed: int, position: int) -> np.uint64:
    """The 64 bits at a position of a seed's stream."""
    z = np.uint64(seed) + np.uint64(position + 1) * _GOLDEN
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@inline_kernel
def random_below(seed: int, position: int, limit: int) -> np.int64:
    """A whole number in [0, limit), for a limit under 2**32."""
    high = random_bits(seed, position) >> np.uint64(32)
    return np.int64((high * np.uint64(limit)) >> np.uint64(32))


@kernel
def shuffled(n: int, seed: int) -> np.ndarray:
    """A random order of 0 .. n - 1."""
    order = np.empty(n, np.int64)
    for i in range(n):
        j = random_below(seed, i, i + 1)
        order[i] = order[j]
        order[j] = i
    return order
