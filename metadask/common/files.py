"""Writing files so that an error, a kill or a full disk leaves the old content or the new.

Symbolic links are followed, permissions are kept, and a pipe is written directly. A file that
cannot be replaced, as in a folder that the user may not write to, is overwritten from a finished
copy.
"""

import errno
import os
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

DRAFT = ".partial"  # as zarr names its own

# A file that is mounted by itself, or whose folder is not ours, can only be written over.
_NOT_REPLACEABLE = (errno.EBUSY, errno.EXDEV, errno.EACCES, errno.EPERM)

Draft = Callable[[str | os.PathLike[str]], Path]
"""From the path of a file to the path at which to write it."""


@contextmanager
def drafts() -> Iterator[Draft]:
    """For every file that a user asks for: write to ``draft(path)`` in place of `path`.

    The drafts replace their files when the block ends without an error, so after the last is
    written. Links, permissions and owners stay. A pipe or a device is written directly.
    """
    written: dict[Path, Path] = {}
    with ExitStack() as folders:

        def draft(path: str | os.PathLike[str]) -> Path:
            if _is_stream(Path(path)):
                return Path(path)
            target = Path(os.path.realpath(path))
            # In a folder, as a draft keeps the name from whose ending libraries choose a format.
            written[target] = Path(folders.enter_context(_folder_for(target)), Path(path).name)
            return written[target]

        yield draft
        for each in written.values():
            with each.open("r+b") as file:
                os.fsync(file.fileno())
        for target, each in written.items():
            _replace(target, each)


def write_whole(target: Path, content: bytes) -> None:
    """The quick way for the many files of a store or a cache, which are plain and our own."""
    draft = target.with_name(f"{target.name}.{uuid4().hex}{DRAFT}")
    try:
        draft.write_bytes(content)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _is_stream(path: Path) -> bool:
    """Also a file that the shell has opened for us, such as /dev/stdout under ``> file``."""
    if not path.exists():
        return False
    is_descriptor = any(
        each.parent in (Path("/dev/fd"), Path("/proc/self/fd"))
        for each in (path, path.readlink() if path.is_symlink() else path)
    )
    return is_descriptor or path in (Path("/dev/stdout"), Path("/dev/stderr")) or not path.is_file()


def _folder_for(target: Path) -> TemporaryDirectory[str]:
    if target.exists():
        os.close(os.open(target, os.O_WRONLY))  # Renaming would pass over a write protection.
    try:
        return TemporaryDirectory(DRAFT, ".", target.parent)
    except OSError as error:
        if isinstance(error, PermissionError) and target.exists():
            return TemporaryDirectory(DRAFT)
        raise OSError(error.errno, error.strerror, str(target)) from None


def _replace(target: Path, draft: Path) -> None:
    if not target.exists():
        draft.replace(target)
        return
    old = target.stat()
    for owner in (old.st_uid, -1) if hasattr(os, "chown") else ():
        with suppress(OSError):  # Only root may give a file away, and others keep its group.
            os.chown(draft, owner, old.st_gid)
    with suppress(OSError):  # Some filesystems have no permissions.
        draft.chmod(stat.S_IMODE(old.st_mode))
    try:
        draft.replace(target)
    except OSError as error:
        if error.errno not in _NOT_REPLACEABLE:
            raise
        shutil.copyfile(draft, target)
