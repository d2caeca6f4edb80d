"""Computing blocks of training tasks with Dask, and keeping them so that training resumes."""

from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from tqdm.auto import tqdm

from metadask.common.model_files import Contents, load_arrays, save_arrays
from metadask.common.threads import one_thread
from metadask.pretrained.training.tasks import TaskBlock

_BLOCKS_AHEAD = 200


def shelved(
    blocks: Sequence[TaskBlock], folder: Path, client: Any, *, progress: bool
) -> Iterator[Contents]:
    """Each block's contents. Those that `folder` lacks are computed, here if `client` is None."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = {block: folder / f"{block.name}-v{block.evidence_version}.npz" for block in blocks}
    missing = [block for block in blocks if not paths[block].exists()]
    bar = partial(tqdm, desc="lessons", total=len(missing), unit="block", disable=not progress)
    for block, contents in bar(_computed(missing, client)):
        save_arrays(paths[block], block.file_kind, *contents)
    return (load_arrays(paths[block], block.file_kind) for block in blocks)


def _computed(blocks: Sequence[TaskBlock], client: Any) -> Iterator[tuple[TaskBlock, Contents]]:
    """In the order in which they finish, so that none waits unsaved behind a slow one."""
    if client is None:
        yield from ((block, _compute(block)) for block in blocks)
        return
    waiting = deque(blocks)
    flying: dict[Any, TaskBlock] = {}
    landed: SimpleQueue[Any] = SimpleQueue()
    while waiting or flying:
        while waiting and len(flying) < _BLOCKS_AHEAD:
            future = client.submit(_compute, waiting[0], pure=False)
            flying[future] = waiting.popleft()
            future.add_done_callback(landed.put)
        future = landed.get()
        yield flying.pop(future), future.result()


def _compute(block: TaskBlock) -> Contents:
    with one_thread():
        return block.contents()
