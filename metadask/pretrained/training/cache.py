"""Computing blocks of training tasks with Dask, and keeping them so that training resumes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tqdm.auto import tqdm

from metadask.common.model_files import Contents, load_arrays, save_arrays
from metadask.common.threads import one_thread
from metadask.engine import map_unordered
from metadask.pretrained.training.tasks import TaskBlock
from metadask.tables import Table


def training_data(
    block_type: type[TaskBlock], tables: Sequence[Table], n_rounds: int, folder: Path, client: Any
) -> Any:
    """Compute the blocks that `folder` lacks, here if `client` is None, and join them all."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = {block: folder / f"{block.name}.npz" for block in block_type.plan(tables, n_rounds)}
    missing = [block for block, path in paths.items() if not path.exists()]
    computed = map_unordered(_compute, missing, client)
    for block, contents in tqdm(computed, "tasks", len(missing), unit="block"):
        save_arrays(paths[block], block.file_kind, *contents)
    return block_type.joined(
        (block, load_arrays(path, block.file_kind)) for block, path in paths.items()
    )


@one_thread()
def _compute(block: TaskBlock) -> Contents:
    return block.contents()
