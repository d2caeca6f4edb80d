"""A study that is running in the background."""

import sys
import threading
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, Self

import xarray as xr
from tqdm import TqdmWarning

from metadask.common.errors import MetadaskError, warn
from metadask.store import (
    FAULTS,
    Progress,
    RunToken,
    Status,
    Store,
    keep_reads_local,
    summarise_failures,
)

with warnings.catch_warnings():
    warnings.simplefilter("ignore", TqdmWarning)  # A notebook without widgets gets a text bar.
    from tqdm.auto import tqdm

Work = Callable[[Callable[[Progress], None]], Progress]
"""Does a run's work, reporting as it goes."""


class Run:
    """A running study, as returned by ``study.start`` and `attach`.

    The time left appears once each size and estimator has been timed on three datasets, not
    counting a worker's first. It assumes that the study has the present workers to itself.

    Attributes
    ----------
    progress : Progress
        Cells `done` of a `total`, their `rate` a second, `seconds_left`, `workers` and `paused`.
    """

    def __init__(
        self,
        store: Store,
        token: RunToken | None,
        progress: Progress,
        work: Work,
        held: ExitStack,
        show: bool | None,
    ) -> None:
        keep_reads_local()
        self.progress, total = progress, progress.total
        self._store, self._token = store, token
        self._error: BaseException | None = None
        self._cancelled = self._summarised = False
        self._ended = threading.Event()
        self._bar = held.enter_context(_progress_bar(total, show if total else False))
        threading.Thread(target=self._work, args=(work, held.pop_all()), daemon=True).start()

    @classmethod
    def ended(
        cls,
        store: Store,
        pending: int = 0,
        error: Exception | None = None,
        held: ExitStack | None = None,
    ) -> Self:
        """The handle for a store on which nothing runs."""
        progress = Progress(0, pending, seconds_left=None if pending else 0.0)
        run = cls(store, None, progress, lambda report: progress, held or ExitStack(), show=False)
        run.wait()
        run._error = run._error or error
        return run

    def __repr__(self) -> str:
        state = "finished" if self.progress.done >= self.progress.total else "stopped"
        state = "failed" if self._error else "cancelled" if self._cancelled else state
        cells = f"{self.progress.done:,} of {self.progress.total:,} cells"
        return f"<Run on {self._store}: {state if self.done() else 'running'}, {cells}>"

    def done(self) -> bool:
        """Whether the run has finished, failed or been cancelled."""
        return self._ended.is_set()

    def wait(self, timeout: float | None = None) -> bool:
        """Wait for the end, for at most `timeout` seconds, and say whether it came."""
        return self._ended.wait(timeout)

    def cancel(self) -> None:
        """Stop within seconds. Finished cells are saved and the rest stay pending."""
        if not self.done():
            self._cancelled = True
            if self._token:
                self._token.revoke()
            self.wait()

    def partial(self) -> xr.Dataset:
        """The results so far, at once. Cells still to come are pending."""
        return self._store.results()

    def result(self, timeout: float | None = None) -> xr.Dataset:
        """Wait for the results, and raise the run's error or summarise its failed cells."""
        if not self.wait(timeout):
            raise TimeoutError(f"The study is still running after {timeout} seconds.")
        if self._error is not None:
            raise self._error
        if not self._summarised:
            _summarise(self._store, cancelled=self._cancelled)
            self._summarised = True
        return self.partial()

    def _work(self, work: Work, held: ExitStack) -> None:
        try:
            with held:
                self._show(work(self._show))
        except BaseException as error:
            self._error = error
        finally:
            self._ended.set()

    def _show(self, progress: Progress) -> None:
        self.progress = progress
        left = progress.seconds_left
        speed = f"{progress.rate:,.{0 if progress.rate >= 100 else 2}f} cells/s"
        outlook = "" if left is None else f"{tqdm.format_interval(left)} left, "
        outlook += f"{speed}, " if progress.rate else ""
        workers = f"workers: {progress.workers}" if progress.workers else "waiting for workers"
        paused = f", paused for memory: {progress.paused}" if progress.paused else ""
        self._bar.set_postfix_str(outlook + workers + paused, refresh=False)
        self._bar.total = progress.total  # A detached driver that starts again counts anew.
        self._bar.update(progress.done - self._bar.n)


def _progress_bar(total: int, show: bool | None) -> Any:
    on_screen = sys.stderr.isatty() or "ipykernel" in sys.modules
    return tqdm(
        total=total,
        disable=not (on_screen if show is None else show),
        bar_format="{percentage:3.0f}%|{bar}| {n:,}/{total:,} cells [{elapsed}{postfix}]",
        mininterval=0.2 if on_screen else 10,
        miniters=0,
    )


def _summarise(store: Store, *, cancelled: bool) -> None:
    counts = store.count_statuses()
    failures = counts.failures()
    main, every = counts.total(next(iter(store.layout.status_names))), counts.total()
    causes, advice = summarise_failures(failures, store.manifest.definition), ""
    if every[list(FAULTS)].any():
        advice = "\nraise_errors=True shows the first error in full; retry=True tries them again."
    if main.any() and not main[: Status.FAILED].any():
        raise MetadaskError(f"Every cell failed or was left out:\n{causes}{advice}")
    if len(failures):
        warn(f"Not every cell went as planned:\n{causes}{advice}")
    if every[Status.PENDING] and not cancelled:
        warn(
            f"{every[Status.PENDING]:,} cells are still pending, because the run was stopped or "
            "their workers kept being lost. Run the study again to compute them."
        )
    if store.layout.repeats < store.manifest.repeats:
        _warn_of_missing_repeats(store)
    _warn_of_unasked_draws(store, every[Status.PENDING])


def _warn_of_unasked_draws(store: Store, n_asked: int) -> None:
    """With a fixed `n_datasets`, a new table takes draws from the others, which stay stored."""
    stored = store.manifest.draws
    draws = {series: stored[series] for series in store.layout.draws}
    if draws == dict(store.layout.draws):
        return
    if pending := store.count_statuses(draws=draws).total()[Status.PENDING] - n_asked:
        option = "n_datasets" if list(draws) == [""] else "draws_per_table"
        warn(
            f"The store holds more datasets than this study asks for, and {pending:,} of their "
            f"cells are pending. Run it with {option}={max(draws.values())} to fill them."
        )


def _warn_of_missing_repeats(store: Store) -> None:
    repeats = store.manifest.repeats
    if pending := store.count_statuses(repeats=repeats).total()[Status.PENDING]:
        warn(
            f"The store has {repeats} repeats and this study {store.layout.repeats}, so "
            f"{pending:,} of its cells count as pending. Run it with repeats={repeats}."
        )
