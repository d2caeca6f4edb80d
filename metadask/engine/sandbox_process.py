"""The far side of a sandbox: a supervisor, and the runner that it forks to call the job.

The supervisor has imported what the job needs and runs nothing, so it is safe to fork and a dead
runner is replaced in milliseconds. It ends the runner when the worker goes away.
"""

import os
import signal
import sys
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle
from pathlib import Path
from typing import Any

import cloudpickle
from numba.core import event

from metadask.engine.computing import compute_here, unpack


def supervise(control: Connection) -> None:
    """Start a runner on each request, and end it on the next message with its exit code."""
    with suppress(EOFError, ConnectionError):
        while True:
            packed = _adopt(*control.recv())
            runner = _fork(control, Connection(recv_handle(control)), packed)
            try:
                control.send(runner)
                control.recv()
            finally:
                exit_code = _end(runner)
            control.send(exit_code)


def _adopt(packed: bytes, path: list[str], environment: dict[str, str]) -> bytes:
    sys.path[:] = path
    os.environ.clear()
    os.environ.update(environment)
    with suppress(Exception):  # The runner tries again, and reports the error.
        unpack(packed)
    return packed


def _fork(control: Connection, channel: Connection, packed: bytes) -> int:
    runner = os.fork()
    if runner:
        channel.close()
        return runner
    try:
        control.close()
        os.setpgid(0, 0)
        with suppress(OSError):  # Linux, out of memory, should take this process first.
            Path("/proc/self/oom_score_adj").write_text("1000")
        _serve(channel, packed)
    finally:
        os._exit(1)


def _end(runner: int) -> int:
    for kill in (os.killpg, os.kill):
        with suppress(ProcessLookupError, PermissionError):
            kill(runner, signal.SIGKILL)
    return os.waitstatus_to_exitcode(os.waitpid(runner, 0)[1])


def _serve(channel: Connection, packed: bytes) -> None:
    event.register("numba:compiler_lock", _StopClockWhileCompiling())
    while True:
        time_limit, raise_errors, *request = channel.recv()
        try:
            job = unpack(packed)
            # The signal's default action ends the process, even inside compiled code.
            signal.setitimer(signal.ITIMER_REAL, time_limit or 0)
            reply: Any = compute_here(job, raise_errors, *request)
        except Exception as error:
            reply = _portable(error)
        signal.setitimer(signal.ITIMER_REAL, 0)
        channel.send_bytes(cloudpickle.dumps(reply))


def _portable(error: Exception) -> Exception:
    """The error with its traceback as a note, or a stand-in if it does not survive pickling."""
    trace = "".join(traceback.format_tb(error.__traceback__))
    try:
        copy = cloudpickle.loads(cloudpickle.dumps(error))
    except Exception:
        copy = RuntimeError(f"{type(error).__name__}: {error}")
    copy.add_note(f"Traceback in the process that ran it:\n{trace}")
    return copy


class _StopClockWhileCompiling(event.Listener):
    """Compiling happens once and is no part of a cell's time."""

    def __init__(self) -> None:
        self._time_left: list[float] = []

    def on_start(self, event: Any) -> None:
        self._time_left.append(signal.setitimer(signal.ITIMER_REAL, 0)[0])

    def on_end(self, event: Any) -> None:
        signal.setitimer(signal.ITIMER_REAL, self._time_left.pop())


if __name__ == "__main__":
    supervise(Connection(int(sys.argv[1])))
    os._exit(0)  # Nothing needs tidying, and the worker is waiting.
