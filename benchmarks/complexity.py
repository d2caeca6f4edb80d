"""Time ``md.complexity`` beside pymfe's complexity group, and measure its memory on 20,000 rows.

Needs the `benchmark` extra. Both libraries get the same arrays and one thread.
"""

import argparse
import resource
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from statistics import median

import numpy as np
from threadpoolctl import threadpool_limits

import metadask as md

N_FEATURES = 15


def dataset(n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Two Gaussian classes that overlap."""
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=n_rows)
    return rng.normal(size=(n_rows, N_FEATURES)) + 0.5 * y[:, None], y


def with_pymfe(X: np.ndarray, y: np.ndarray) -> None:
    from pymfe.mfe import MFE  # The process whose memory is measured must not load it.

    with warnings.catch_warnings(action="ignore"):
        MFE(groups=["complexity"], random_state=0).fit(X, y).extract()


def seconds(call: partial) -> float:
    start = time.process_time()
    call()
    return time.process_time() - start


def compare(n_rows: int, rounds: int) -> None:
    """The two take turns, so that a busy machine slows both. The first round warms them up."""
    ours, theirs = (partial(call, *dataset(n_rows)) for call in [md.complexity, with_pymfe])
    times = [(median(seconds(ours) for _ in range(10)), seconds(theirs)) for _ in range(rounds + 1)]
    fast, slow = np.median(times[1:], axis=0)
    print(
        f"{n_rows:>6,} x {N_FEATURES}: metadask {1000 * fast:.2f} ms, "
        f"pymfe {1000 * slow:.0f} ms, {slow / fast:.0f} times faster"
    )


def time_and_peak(n_rows: int) -> tuple[float, float]:
    with threadpool_limits(1):
        md.complexity(*dataset(100))
        elapsed = seconds(partial(md.complexity, *dataset(n_rows)))
    unit = 1 if sys.platform == "darwin" else 1024
    return elapsed, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--large", type=int, default=20_000, help="rows for the memory run")
    options = parser.parse_args()
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        elapsed, peak = fresh.submit(time_and_peak, options.large).result()
    with threadpool_limits(1):
        for n_rows in [100, 1000]:
            compare(n_rows, options.rounds)
    print(
        f"{options.large:>6,} x {N_FEATURES}: metadask {elapsed:.1f} s, "
        f"{peak / 1e6:.0f} MB at the peak for the whole process"
    )


if __name__ == "__main__":
    main()
