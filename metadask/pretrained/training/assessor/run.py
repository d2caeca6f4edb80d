"""From tables to a saved meta-model and its figures on families that it has not seen."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from metadask.common.checks import whole_number
from metadask.pretrained.training.assessor.evaluation import marks
from metadask.pretrained.training.assessor.fitting import N_MEMBERS, fit_network
from metadask.pretrained.training.assessor.tasks import (
    AssessorBlock,
    AssessorTask,
    blocks_of,
    lessons_in,
)
from metadask.pretrained.training.cache import shelved
from metadask.pretrained.training.tasks import REAL
from metadask.stats import family_codes, family_folds
from metadask.tables import Table, load_tables
from metadask.tables.checked import MOST_CLASSES

FOLDS = 4
_MEMBERS_IN_FOLDS = 2


@dataclass(frozen=True)
class Trained:
    """`marks` has a row for each real task and classifier, with the `fold` that held it out."""

    n_tables: int
    n_families: int
    n_lessons: int
    marks: pd.DataFrame


def train_assessor(
    source: Any,
    out: Path,
    work: Path,
    *,
    rounds: int,
    seed: int = 0,
    client: Any = None,
    progress: bool = False,
) -> Trained:
    """Write the model to `out`. `work` keeps the lessons, and a model without each fold."""
    rounds = whole_number("rounds", rounds, least=1, most=100)
    tables = load_tables(source, max_classes=MOST_CLASSES)
    blocks = blocks_of(tables, rounds)
    kept = zip(blocks, shelved(blocks, work, client, progress=progress), strict=True)
    lessons = [(block, lesson) for block, contents in kept for lesson in lessons_in(contents)]
    sizes = len(tables), len({table.family for table in tables}), len(lessons)
    about = dict(zip(("tables", "families", "lessons"), sizes, strict=True))
    fit_network(lessons, N_MEMBERS, seed).save(out, {**about, "rounds": rounds, "seed": seed})
    return Trained(*sizes, _held_out_marks(lessons, folds_by_family(tables), work, seed))


def folds_by_family(tables: list[Table]) -> dict[str, int]:
    families = np.array([table.family for table in tables])
    folds = family_folds(family_codes(families), FOLDS, 0)
    return dict(zip(families.tolist(), folds.tolist(), strict=True))


def model_without(fold: int, work: Path) -> Path:
    return work / f"without-fold-{fold}.npz"


def _held_out_marks(
    lessons: list[tuple[AssessorBlock, AssessorTask]], folds: dict[str, int], work: Path, seed: int
) -> pd.DataFrame:
    found = []
    for fold in sorted({folds[block.family] for block, _ in lessons if block.kind == REAL}):
        seen = [pair for pair in lessons if folds.get(pair[0].family) != fold]
        unseen = [pair for pair in lessons if folds.get(pair[0].family) == fold]
        network = fit_network(seen, _MEMBERS_IN_FOLDS, seed)
        network.save(model_without(fold, work), {"without fold": fold})
        found.append(marks(network, unseen).assign(fold=fold))
    return pd.concat(found, ignore_index=True) if found else pd.DataFrame()
