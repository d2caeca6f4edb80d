"""Running a compiled reader in a process of its own, with a limit on its memory.

These readers build whatever a file declares. One stray cell far down a sheet makes calamine ask for
gigabytes, and abort if it cannot have them. That would take the user's notebook with it.
"""

import os
import pickle
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any

from metadask.common.errors import MetadaskError
from metadask.tables.limits import reader_memory

_PROGRAM = Path(__file__).with_name("reader_process.py")


class ReaderMemoryError(MetadaskError):
    """The file stands for more cells than a file of its size may."""


def require(package: str, what: str) -> None:
    if find_spec(package.replace("-", "_")) is None:
        raise MetadaskError(f"Reading this {what} needs a package: pip install {package}")


@contextmanager
def reader(content: bytes, suffix: str, what: str, packed: int) -> Iterator[Callable[[Any], Any]]:
    """A function that sends a request to `reader_process` and gives its reply.

    `what` names the kind of file in messages, and `packed` is its size on disk. The reader gets a
    private copy with the right `suffix`, without which calamine hides the cause of a failure.
    """
    memory = reader_memory(packed)
    # Each thread of NumPy's BLAS reserves memory that would count against the limit.
    settings = {"PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "OPENBLAS_NUM_THREADS": "1"}
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w+b") as log:
        (copy := Path(folder, f"table.{suffix}")).write_bytes(content)
        child: Any = subprocess.Popen(
            # A library's warning would stand in the log before the cause of a crash.
            [sys.executable, "-S", "-P", "-Wignore", _PROGRAM, copy, str(memory)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            env=os.environ | settings,
        )

        def ask(request: Any) -> Any:
            try:
                pickle.dump(request, child.stdin)
                child.stdin.flush()
                failure, reply = pickle.load(child.stdout)
            except (BrokenPipeError, EOFError, pickle.UnpicklingError):
                failure, reply = "crash", _last_words(log)
            if failure:
                raise _refusal(what, failure, reply, memory)
            return reply

        try:
            yield ask
        finally:
            child.kill()
            with suppress(BrokenPipeError), child:
                pass  # Leaving closes the pipes and waits.


def _last_words(log: IO[bytes]) -> str:
    log.seek(0)
    return log.read(300).decode(errors="replace").strip() or "its reader crashed"


def _refusal(what: str, failure: str, cause: str, memory: int) -> MetadaskError:
    if re.search("(?i)memory|cell limit|PyObject pointer is null", f"{failure} {cause}"):
        return ReaderMemoryError(
            f"The {what} needs over {memory // 2**20:,} MiB of memory, which is the limit for a "
            "file of its size. Delete any stray cells far from the table, or save it as CSV."
        )
    if failure == "PasswordError":
        return MetadaskError(f"The {what} has a password. Save a copy without one.")
    return MetadaskError(f"The {what} is damaged or incomplete: {cause[:200].rstrip('.')}.")
