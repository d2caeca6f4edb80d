"""Compiled kernels on disk.

Every signature has a file of its own, named after the source of all the kernels that it reaches.
An edit to a callee in another file therefore compiles its callers again.
"""

import inspect
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from hashlib import blake2b
from numbers import Number
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

import llvmlite
import numba
import numpy as np
from numba.extending import is_jitted

T = TypeVar("T")

_CONSTANTS = Number, str, tuple, np.generic, np.ndarray
_CHECKSUM_BYTES = 16
# A process that was suspended while it compiled holds up the others for no longer than this.
_MOST_SECONDS_WAITING = 120


@cache
def source_digest(path: str) -> str:
    """First asked for on import, since the file may be replaced while its old code still runs."""
    return blake2b(Path(path).read_bytes(), digest_size=8).hexdigest()


_TOOLS = (
    sys.implementation.cache_tag,
    numba.__version__,
    llvmlite.__version__,
    [source_digest(str(path)) for path in sorted(Path(__file__).parent.glob("*.py"))],
    source_digest(str(Path(__file__).parents[1] / "jit.py")),
)


def kernel_digest(function: Any, *variant: Any) -> str:
    """A name for all that decides the machine code of `function` in one `variant`."""
    place = function.__module__, function.__qualname__, function.__code__.co_firstlineno
    everything = place, variant, _TOOLS, sorted(_ingredients(function, set()))
    return blake2b(repr(everything).encode(), digest_size=8).hexdigest()


def cached(function: Any, digest: str, build: Callable[[], T]) -> T:
    """The stored result of `build`. Of processes that lack it, one builds and the others wait."""
    source = Path(inspect.getfile(function))
    name = f"{source.stem}.{function.__name__}.{digest}.nbc"
    paths = [folder / name for folder in _folders(source)]
    if (found := _read(paths)) is not None:
        return found
    with _locked(paths) as path:
        if (found := _read(paths)) is None:
            found = build()
            if path:
                _write(path, found)
    return found


def _ingredients(function: Any, seen: set[Any]) -> set[str]:
    """The sources and constants that a kernel reaches through bare names, at any depth.

    Nothing is followed through ``module.name``, so kernels write that only for NumPy and `math`.
    """
    seen.add(function)
    found = {source_digest(inspect.getfile(function))}
    for name in function.__code__.co_names:
        value: Any = function.__globals__.get(name)
        callee = value.py_func if is_jitted(value) else getattr(value, "__wrapped__", None)
        if isinstance(value, _CONSTANTS):
            found.add(f"{name}={_spelled(value)}")
        elif isinstance(value, type) and issubclass(value, tuple):
            found.add(f"{name}{getattr(value, '_fields', ())}")
        elif inspect.isfunction(callee) and callee not in seen:
            found |= _ingredients(callee, seen)
    return found


def _spelled(value: Any) -> str:
    """A constant in full. The `repr` of an array is cut short, and rounded."""
    if isinstance(value, np.ndarray):
        return f"{value.dtype}{value.shape}{blake2b(value.tobytes(), digest_size=8).hexdigest()}"
    if isinstance(value, tuple):
        return f"{getattr(value, '_fields', '')}{[*map(_spelled, value)]}"
    return repr(value) if isinstance(value, _CONSTANTS) else type(value).__name__


def _folders(source: Path) -> list[Path]:
    """The usual folder, and the user's own for when that one is read-only."""
    chosen = numba.config.CACHE_DIR
    users = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    usual = Path(chosen, "metadask") if chosen else source.parent / "__pycache__"
    return [usual, Path(users, "metadask", "kernels")]


def _read(paths: list[Path]) -> Any:
    """The first that is whole. Damaged machine code would crash the process, or do worse."""
    for path in paths:
        with suppress(OSError):
            content = path.read_bytes()
            if _checksum(content[_CHECKSUM_BYTES:]) == content[:_CHECKSUM_BYTES]:
                return pickle.loads(content[_CHECKSUM_BYTES:])
    return None


def _write(path: Path, value: Any) -> None:
    content, partial = pickle.dumps(value), path.with_suffix(f".{uuid4().hex}")
    with suppress(OSError):
        try:
            partial.write_bytes(_checksum(content) + content)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def _checksum(content: bytes) -> bytes:
    return blake2b(content, digest_size=_CHECKSUM_BYTES).digest()


@contextmanager
def _locked(paths: list[Path]) -> Iterator[Path | None]:
    """The first of the paths that can be written, if any. The lock only saves time."""
    from filelock import FileLock

    with ExitStack() as stack:
        path = next(filter(_is_writable, paths), None)
        if path:
            lock = path.with_suffix(".lock")
            stack.callback(_remove, lock)
            with suppress(OSError, NotImplementedError):
                stack.enter_context(FileLock(lock, timeout=_MOST_SECONDS_WAITING))
        yield path


def _is_writable(path: Path) -> bool:
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
    return os.access(path.parent, os.W_OK, effective_ids=os.access in os.supports_effective_ids)


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
