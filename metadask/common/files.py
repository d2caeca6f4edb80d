"""Writing a file so that a kill or a full disk leaves the old content or the new."""

from pathlib import Path
from uuid import uuid4

DRAFT = ".partial"  # as zarr names its own


def write_whole(target: Path, content: bytes) -> None:
    draft = target.with_name(f"{target.name}.{uuid4().hex}{DRAFT}")
    try:
        draft.write_bytes(content)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
