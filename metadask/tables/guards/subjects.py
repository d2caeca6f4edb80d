"""Several rows from one subject, which let a model recognise the subject instead of the class."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from metadask.common.wording import counted, listed, quoted
from metadask.tables.guards import alike_rows
from metadask.tables.guards.caution import IDENTIFIER, NEAR_DUPLICATES, SUBJECTS, Caution, flag
from metadask.tables.guards.lumpy_columns import lumpy_columns
from metadask.tables.guards.screened import Screened
from metadask.tables.guards.shared_values import class_clustering, identifying_columns

_ID_NAME = re.compile(r"(?i:(^|[\W_])(h?h)?id\W*$|^id[\W_])|[a-z]I[dD]$")
_SUBJECT_NAME = re.compile(
    r"(pat(ient)?|pt|subj(ect)?|participant|person|individual|resp(ondent)?|volunteer|donor|animal"
    r"|mouse|rat|speaker|user|customer|client|student|player|specimen|mrn|nr|pid|uid|usubjid)"
    r"[\W_]*(id|no|nr|num|number|code|name)?\W*"
    r"|(case|child|family|household|record|study|sample|hospital)[\W_]*(id|no|nr|number|code)\W*",
    re.IGNORECASE,
)
_CODE = re.compile(r"([^\W\d]+[-_ #]?)\d[\d-]*")
_FEWEST_SUBJECTS = 8
_FEWEST_ROWS = 20
_HARM = "A model can then recognise a subject, so the estimates are too good for new subjects."


def repeated_subjects(table: Screened) -> list[Caution]:
    """The first sign of them: a column that names them, or else rows that betray them."""
    found = []
    for name, subjects in _subject_columns(table):
        if _is_kept_together(table, subjects):
            found.append(_grouping_column(name))
        else:
            return [_named(name, subjects), *found]
    return found + (_implied(table) if len(table) >= _FEWEST_ROWS else [])


def _subject_columns(table: Screened) -> Iterator[tuple[str, np.ndarray]]:
    """Names and codes, the likeliest first. A missing cell is a subject of its own."""
    names = table.X.columns.tolist()
    is_named = np.array([bool(_ID_NAME.search(n) or _SUBJECT_NAME.fullmatch(n)) for n in names])
    for place in [*np.flatnonzero(is_named), *np.flatnonzero(table.is_text & ~is_named)]:
        codes, values = pd.factorize(table.values[:, place])
        n_repeats = (codes >= 0).sum() - len(values)
        if len(values) < _FEWEST_SUBJECTS or n_repeats < 2 or (values % 1).any():
            continue
        codes[codes < 0] = len(values) + np.arange((codes < 0).sum())
        if is_named[place] or _holds_subjects(table, place, codes):
            yield names[place], codes


def _holds_subjects(table: Screened, place: int, codes: np.ndarray) -> bool:
    """Whether text is many small sets of rows, with labels like P017 or of one class each."""
    labels, sizes = table.X.iloc[:, place].cat.categories, np.bincount(codes)
    if sizes.max() > 0.15 * len(table) or sizes.max() > 8 * sizes.mean():
        return False
    stems = {match and match[1] for match in map(_CODE.fullmatch, labels[:200])}
    if None not in stems and len(stems) <= len(labels[:200]) / 4:
        return True
    strength, z = class_clustering(codes, table.y)
    return len(labels) >= min(len(table) / 10, 100) and strength > 0.5 and z > 3


def _is_kept_together(table: Screened, subjects: np.ndarray) -> bool:
    if table.groups is None:
        return False
    return len(np.unique(subjects * len(table) + table.groups)) == subjects.max() + 1


def _named(name: str, subjects: np.ndarray) -> Caution:
    return Caution(
        SUBJECTS,
        [name],
        f"Column {quoted(name)} seems to name {counted(subjects.max() + 1, 'subject')} in "
        f"{len(subjects):,} rows. {_HARM}",
        "Take the column out of X and pass it to fit as groups=.",
        f"Add {flag('group', [name])}.",
    )


def _grouping_column(name: str) -> Caution:
    problem = f"Column {quoted(name)} looks like an identifier."
    return Caution(
        IDENTIFIER, [name], problem, "Leave it out of X.", f"Add {flag('drop', [name])}."
    )


def _implied(table: Screened) -> list[Caution]:
    if n_rows := alike_rows.copies(table):
        return [_unnamed(NEAR_DUPLICATES, f"{n_rows:,} rows are exact copies of other rows")]
    if table.groups is None and (columns := identifying_columns(table) or lumpy_columns(table)):
        return [_unnamed(SUBJECTS, f"Small sets of rows share their values of {listed(columns)}")]
    if share := alike_rows.near_duplicates(table):
        return [_unnamed(NEAR_DUPLICATES, f"About {share:.0%} of the rows have a near duplicate")]
    if table.groups is None and (columns := alike_rows.alike_in_runs(table)):
        return [_unnamed(SUBJECTS, f"Rows that follow one another are alike in {listed(columns)}")]
    return []


def _unnamed(kind: str, sign: str) -> Caution:
    copies = "Remove any copies, and " if kind == NEAR_DUPLICATES else "If so, "
    return Caution(
        kind,
        [],
        f"{sign}, as when a subject is measured several times. {_HARM}",
        f"{copies}pass each row's subject to fit as groups=.",
        f"{copies}name the column that tells the subjects apart with --group.",
    )
