"""Telling the user why the first run is slow. Unless logging is set up, this goes to stderr."""

import logging
from dataclasses import dataclass
from functools import cache
from time import monotonic

_LOG = logging.getLogger("metadask.compiler")
_QUIET_SECONDS, _SECONDS_BETWEEN_LINES = 1.0, 5.0


@dataclass
class Progress:
    """Counts only the time spent compiling, and says nothing of a short wait."""

    n_kernels: int = 0
    seconds: float = 0.0
    next_line: float = _QUIET_SECONDS
    since: float = 0.0

    def start(self) -> None:
        self.since = monotonic()

    def count_kernel(self) -> None:
        now = monotonic()
        self.n_kernels += 1
        self.seconds, self.since = self.seconds + now - self.since, now
        if self.seconds < self.next_line:
            return
        if self.next_line == _QUIET_SECONDS:
            _LOG.warning("Compiling metadask's kernels for this machine. Later runs reuse them.")
        else:
            _LOG.warning("Compiled %d kernels in %.0f s ...", self.n_kernels, self.seconds)
        self.next_line = self.seconds + _SECONDS_BETWEEN_LINES


def report_fallback(error: Exception) -> None:
    _report_once(f"{type(error).__name__}: {error}".splitlines()[0])


@cache
def _report_once(cause: str) -> None:
    _LOG.warning(
        "metadask cannot use its kernel cache with this numba, so every process compiles anew "
        "(%s). Results are not affected. Upgrade metadask, or install an earlier numba.",
        cause,
    )
