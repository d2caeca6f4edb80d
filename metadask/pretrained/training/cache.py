"""Computing blocks of training tasks with Dask, and keeping them so that training resumes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from tqdm.auto import tqdm

from metadask.common.errors import MetadaskError
from metadask.common.model_files import Contents, load_arrays, save_arrays
from metadask.common.threads import one_thread
from metadask.engine import map_unordered
from metadask.pretrained.training.tasks import Task, TaskBlock, planned_blocks
from metadask.tables import Table

_KIND = "block of training tasks"


def training_tasks(
    tables: Sequence[Table], n_rounds: int, folder: Path, client: Any
) -> pd.DataFrame:
    """A row for each `Task`: kind, source, family, round, n_train, n_classes, and the task.

    The blocks that `folder` lacks are computed first, here if `client` is None.
    """
    folder.mkdir(parents=True, exist_ok=True)
    paths = {block: folder / f"{block.name}.npz" for block in planned_blocks(tables, n_rounds)}
    missing = [block for block, path in paths.items() if not path.exists()]
    computed = map_unordered(_compute, missing, client)
    for block, contents in tqdm(computed, "tasks", len(missing), unit="block"):
        save_arrays(paths[block], _KIND, *contents)
    rows = [
        (
            block.kind,
            block.table.name,
            block.table.family,
            block.round,
            *task.scores.shape[1:],
            task,
        )
        for block, path in paths.items()
        for task in _tasks_in(*load_arrays(path, _KIND))
    ]
    if not rows:
        raise MetadaskError("No table has enough rows to draw a training task from it.")
    columns = ["kind", "source", "family", "round", "n_train", "n_classes", "task"]
    return pd.DataFrame(rows, columns=columns)


@one_thread()
def _compute(block: TaskBlock) -> Contents:
    return contents_of(list(block.tasks()))


def contents_of(tasks: Sequence[Task]) -> Contents:
    arrays = {
        f"{number}/{name}": values
        for number, task in enumerate(tasks)
        for name, values in task._asdict().items()
    }
    return {"tasks": len(tasks)}, arrays


def _tasks_in(about: dict[str, Any], arrays: dict[str, Any]) -> list[Task]:
    numbers = range(about["tasks"])
    return [Task(*(arrays[f"{number}/{name}"] for name in Task._fields)) for number in numbers]
