"""Computing blocks of training tasks with Dask, and keeping them so that training resumes."""

from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits
from tqdm.auto import tqdm

from metadask.meta.blocks import TaskBlock
from metadask.meta.saved import Contents, load_arrays, save_arrays

# Enough to keep the other workers busy while one has a slow table.
_BLOCKS_AHEAD = 200


def shelved(
    blocks: Sequence[TaskBlock], folder: Path, client: Any, *, progress: bool
) -> Iterator[Contents]:
    """Each block's contents. Those that `folder` lacks are computed, here if `client` is None."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = {block: folder / f"{block.name}-v{block.evidence_version}.npz" for block in blocks}
    missing = [block for block in blocks if not paths[block].exists()]
    bar = tqdm(missing, desc="lessons", unit="block", disable=not progress)
    for block, contents in zip(bar, _computed(missing, client), strict=True):
        save_arrays(paths[block], block.file_kind, *contents)
    return (load_arrays(paths[block], block.file_kind) for block in blocks)


def _computed(blocks: Sequence[TaskBlock], client: Any) -> Iterator[Contents]:
    if client is None:
        yield from map(_compute, blocks)
        return
    flying: deque[Any] = deque()
    for block in blocks:
        flying.append(client.submit(_compute, block, pure=False))
        if len(flying) > _BLOCKS_AHEAD:
            yield flying.popleft().result()
    while flying:
        yield flying.popleft().result()


def _compute(block: TaskBlock) -> Contents:
    with threadpool_limits(1):
        return block.contents()
