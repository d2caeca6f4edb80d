"""Running the user's code in a process of its own, so that whatever it does costs one cell.

Sandboxes outlive tasks, which spares each task the imports and keeps the job's caches warm.
"""

import atexit
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from multiprocessing.reduction import send_handle

import cloudpickle
import psutil
from dask.utils import format_bytes
from distributed import get_worker
from distributed.system import MEMORY_LIMIT

from metadask.common.errors import MetadaskError
from metadask.common.threads import one_thread
from metadask.engine.computing import Compute, PackedJob, compute_here, describe, unpack
from metadask.store import Address, Cell, Status, Unit

CAN_ISOLATE = hasattr(os, "fork")

_WATCH_SECONDS = 0.1
_SHARE_OF_MEMORY = 0.8
_FROM_OUTSIDE = (-15, -9)  # SIGTERM and SIGKILL, which Windows cannot name
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


class Stopped(Exception):
    """A cell was cut short through no fault of its own, and stays pending."""


class _Sandbox:
    def __init__(self, edited: float) -> None:
        self.edited, self.is_mid_message = edited, False
        self._control, far_end = Pipe()
        self._supervisor = subprocess.Popen(
            [sys.executable, "-u", "-m", f"{__package__}.sandbox_process", str(far_end.fileno())],
            stdin=subprocess.DEVNULL,
            pass_fds=[far_end.fileno()],
            env={**os.environ, **_ONE_THREAD, "PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,
        )
        far_end.close()
        self._packed: bytes | None = None
        self._channel: Connection
        self._runner: psutil.Process

    @property
    def is_alive(self) -> bool:
        return self._supervisor.poll() is None

    def compute(
        self,
        job: PackedJob,
        should_stop: Callable[[], bool],
        address: Address,
        units: Sequence[Unit],
        repeats: range,
    ) -> list[Cell]:
        self.is_mid_message = True
        self._start_runner(job.content)
        reply = self._ask((job.time_limit, job.raise_errors, address, units, repeats), should_stop)
        self.is_mid_message = False
        if isinstance(reply, Exception):
            raise reply
        if not isinstance(reply, Cell):
            return reply
        if len(units) > 1:  # Find out whose fault it was.
            alone = partial(self.compute, job, should_stop, address)
            return [alone([unit], repeats)[0] for unit in units]
        if job.raise_errors:
            raise MetadaskError(f"{describe(units[0], address)}: {reply.cause}")
        return [reply]

    def close(self) -> None:
        self._control.close()
        with suppress(subprocess.TimeoutExpired):
            self._supervisor.wait(timeout=1)

    def _ask(
        self, request: tuple, should_stop: Callable[[], bool]
    ) -> list[Cell] | Cell | Exception:
        """The runner's reply, or one cell that says how it died."""
        with suppress(EOFError, ConnectionError, psutil.NoSuchProcess):
            self._channel.send(request)
            while not self._channel.poll(_WATCH_SECONDS):
                if should_stop():
                    self._end_runner()
                    self.is_mid_message = False
                    raise Stopped
                limit, taken = _memory_budget()
                if taken + self._runner.memory_info().rss > limit:
                    self._end_runner()
                    return Cell(Status.CRASHED, {}, f"used over {format_bytes(limit)} of memory")
                if self._runner.status() == psutil.STATUS_ZOMBIE and not self._channel.poll():
                    raise EOFError  # Its own children may be holding the channel open.
            return cloudpickle.loads(self._channel.recv_bytes())
        exit_code = self._end_runner()
        if exit_code in _FROM_OUTSIDE:
            self._check_supervisor()
        return _cause_of_death(exit_code, time_limit=request[0])

    def _check_supervisor(self) -> None:
        """At its time limit a batch system signals every process of a job, one after another."""
        with suppress(subprocess.TimeoutExpired):
            exit_code = self._supervisor.wait(timeout=1)
            if exit_code in _FROM_OUTSIDE:
                raise Stopped("The process that computes cells was ended from outside.")
            raise MetadaskError(f"The process that computes cells ended with status {exit_code}.")

    @contextmanager
    def _supervised(self) -> Iterator[None]:
        try:
            yield
        except (EOFError, ConnectionError):
            self._check_supervisor()
            raise

    def _start_runner(self, packed: bytes) -> None:
        if packed == self._packed and self._runner_lives():
            return
        if self._packed is not None:
            self._end_runner()
        self._channel, far_end = Pipe()
        with far_end, self._supervised():
            self._control.send((packed, sys.path, {**os.environ, **_ONE_THREAD}))
            send_handle(self._control, far_end.fileno(), self._supervisor.pid)
            self._runner = psutil.Process(self._control.recv())
        self._packed = packed

    def _runner_lives(self) -> bool:
        """Linux may take an idle one for its memory, which is no fault of the next cell."""
        with suppress(psutil.NoSuchProcess):
            return self._runner.status() != psutil.STATUS_ZOMBIE
        return False

    def _end_runner(self) -> int:
        self._packed = None
        with self._channel, self._supervised():
            self._control.send("end")
            return self._control.recv()


_idle: list[_Sandbox] = []


@contextmanager
def computer(
    job: PackedJob, *, isolate: bool, should_stop: Callable[[], bool] = lambda: False
) -> Iterator[Compute]:
    """A way to compute the job's cells: in a sandbox if `isolate`, and else in this process."""
    if not (isolate and CAN_ISOLATE):
        compute = partial(compute_here, unpack(job.content), job.raise_errors)
        with one_thread():
            yield compute
        return
    sandbox = _take_idle(job.edited) or _Sandbox(job.edited)
    try:
        yield partial(sandbox.compute, job, should_stop)
    finally:
        if sandbox.is_mid_message:
            sandbox.close()
        else:
            _idle.append(sandbox)


@atexit.register
def close_idle_sandboxes() -> None:
    while sandbox := _take_idle():
        sandbox.close()


def _take_idle(edited: float = 0.0) -> _Sandbox | None:
    """One that lives and has no outdated module. Others that it comes across are closed."""
    with suppress(IndexError):
        while not (sandbox := _idle.pop()).is_alive or sandbox.edited < edited:
            sandbox.close()
        return sandbox
    return None


def _memory_budget() -> tuple[int, int]:
    """The limit that a runner shares with its Dask worker, and what the worker takes of it.

    A nanny does not count child processes, but a container or a batch job does. The worker counts
    for at most half, so that one that is full of other work does not fail every cell.
    """
    most = int(MEMORY_LIMIT * _SHARE_OF_MEMORY)
    try:
        limit = min(get_worker().memory_manager.memory_limit or most, most)
    except ValueError:
        return most, 0
    return limit, min(psutil.Process().memory_info().rss, limit // 2)


def _cause_of_death(exit_code: int, time_limit: float | None) -> Cell:
    if time_limit and exit_code == -signal.SIGALRM:
        return Cell(Status.TIMED_OUT, {}, f"took longer than the time limit of {time_limit:g} s")
    if exit_code >= 0:
        return Cell(Status.CRASHED, {}, f"its process exited with status {exit_code}")
    hint = ", perhaps for lack of memory" if exit_code == -signal.SIGKILL else ""
    return Cell(Status.CRASHED, {}, f"its process died: {signal.strsignal(-exit_code)}{hint}")
