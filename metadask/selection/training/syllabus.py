"""All the selector's lessons as arrays, computed on Dask and kept block by block in a folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits
from tqdm.auto import tqdm

from metadask.meta import load_arrays, save_arrays
from metadask.selection.advisor.portrait import Portrait, portrait_of
from metadask.selection.training.lessons import Block, Lesson, blocks_of_round
from metadask.tables import Table

N_ROUNDS = 17

_KIND = "block of lessons"


class Syllabus(NamedTuple):
    """Portraits and ``true_error[task, classifier]``.

    `tasks` has each one's kind, source, family, round, metric, n_train and n_classes.
    """

    tasks: pd.DataFrame
    cv_error: np.ndarray
    own: np.ndarray
    context: np.ndarray
    likeness: np.ndarray
    true_error: np.ndarray

    def take(self, chosen: Any) -> "Syllabus":
        chosen = np.asarray(chosen)
        tasks = self.tasks.iloc[chosen].reset_index(drop=True)
        return Syllabus(tasks, *(array[chosen] for array in self[1:]))


def gather_syllabus(tables: Sequence[Table], n_rounds: int, folder: Path, client: Any) -> Syllabus:
    """Compute the blocks that `folder` lacks, and read them all."""
    folder.mkdir(parents=True, exist_ok=True)
    paths: list[Path] = []
    for number in tqdm(range(n_rounds), unit="round"):
        blocks = {folder / f"{block.name}.npz": block for block in blocks_of_round(tables, number)}
        missing = [path for path in blocks if not path.exists()]
        futures = [client.submit(_compute, blocks[path], pure=False) for path in missing]
        for path, future in zip(missing, futures, strict=True):
            unfinished = path.with_suffix(".part")
            save_arrays(unfinished, _KIND, *future.result())
            unfinished.replace(path)
        paths += blocks
    return _joined([load_arrays(path, _KIND) for path in paths])


def _compute(block: Block) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    with threadpool_limits(1):
        return block_contents(block, list(block.lessons()))


def block_contents(
    block: Block, lessons: Sequence[Lesson]
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    origin = {
        "kind": block.kind,
        "source": block.source,
        "family": block.family,
        "round": block.round,
    }
    tasks = [
        origin | {"metric": metric, "n_train": len(seen.y), "n_classes": seen.logits.shape[-1]}
        for seen, metric, _ in lessons
    ]
    rows = [(*portrait_of(seen, metric), true_error) for seen, metric, true_error in lessons]
    names = (*Portrait._fields, "true_error")
    arrays = {name: np.array([row[n] for row in rows], "f4") for n, name in enumerate(names)}
    return {"tasks": tasks}, arrays


def _joined(blocks: Sequence[tuple[dict[str, Any], dict[str, np.ndarray]]]) -> Syllabus:
    tasks = pd.DataFrame([task for about, _ in blocks for task in about["tasks"]])
    filled = [arrays for about, arrays in blocks if about["tasks"]]
    names = Syllabus._fields[1:]
    return Syllabus(tasks, *(np.concatenate([each[name] for each in filled]) for name in names))
