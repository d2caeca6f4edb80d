"""Computing blocks of lessons with Dask, and keeping them in a folder so that training resumes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import dask
import numpy as np
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from metadask.meta import load_arrays, save_arrays
from metadask.points.network import EVIDENCE_VERSION
from metadask.points.training.lessons import Block, Lesson

_KIND = "block of assessor lessons"
_BLOCKS_AT_ONCE = 64
_N_SCALARS = 3


def lessons_of(
    blocks: Sequence[Block], folder: Path, client: Any, progress: bool
) -> list[tuple[Block, Lesson]]:
    """Without a `client`, the missing blocks are computed in this process."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = {block: folder / f"{block.name}-v{EVIDENCE_VERSION}.npz" for block in blocks}
    missing = [block for block in blocks if not paths[block].exists()]
    with tqdm(total=len(missing), desc="lessons", unit="block", disable=not progress) as bar:
        for start in range(0, len(missing), _BLOCKS_AT_ONCE):
            batch = missing[start : start + _BLOCKS_AT_ONCE]
            tasks = [dask.delayed(_compute)(dask.delayed(b, traverse=False)) for b in batch]
            computed = dask.compute(*tasks, scheduler=client or "synchronous")
            for block, lessons in zip(batch, computed, strict=True):
                _save(paths[block], lessons)
            bar.update(len(batch))
    return [(block, lesson) for block in blocks for lesson in _load(paths[block])]


def _compute(block: Block) -> list[Lesson]:
    with threadpool_limits(1):
        return list(block.lessons())


def _save(path: Path, lessons: Sequence[Lesson]) -> None:
    arrays = {
        f"{number}-{name}": np.asarray(getattr(lesson, name))
        for number, lesson in enumerate(lessons)
        for name in Lesson._fields[_N_SCALARS:]
    }
    unfinished = path.with_suffix(".part")
    save_arrays(unfinished, _KIND, {"lessons": [each[:_N_SCALARS] for each in lessons]}, arrays)
    unfinished.replace(path)


def _load(path: Path) -> list[Lesson]:
    about, arrays = load_arrays(path, _KIND)
    return [
        Lesson(*scalars, *(arrays[f"{number}-{name}"] for name in Lesson._fields[_N_SCALARS:]))
        for number, scalars in enumerate(about["lessons"])
    ]
