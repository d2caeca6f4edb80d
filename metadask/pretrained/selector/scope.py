"""The training sets that the shipped selector knows, and how far to trust it beyond them."""

import math

from metadask.common.errors import MetadaskError, warn

FEWEST_ROWS, MOST_ROWS = 12, 300
MOST_CLASSES = 30
MOST_COLUMNS = 12_000

# At this many times a bound, nothing is left of the trust.
_FADE = 8

_ROW_LIMIT = 20_000
_SCORE_LIMIT = 2_000_000


def trust_for(n_rows: int, n_columns: int, n_classes: int, panel_is_whole: bool) -> float:
    """The network's weight against plain CV. A warning gives the reasons why it is below 1."""
    excesses = {
        f"{n_rows:,} rows, not {FEWEST_ROWS} to {MOST_ROWS}": max(
            n_rows / MOST_ROWS, FEWEST_ROWS / n_rows
        ),
        f"{n_columns:,} columns, not up to {MOST_COLUMNS:,}": n_columns / MOST_COLUMNS,
        f"{n_classes:,} classes, not up to {MOST_CLASSES}": n_classes / MOST_CLASSES,
    }
    beyond = {reason: excess for reason, excess in excesses.items() if excess > 1}
    if not panel_is_whole:
        beyond = {"a size at which some of the default candidates fail": math.inf}
    weight = math.prod((max(0.0, 1 - math.log(each, _FADE)) for each in beyond.values()), start=1.0)
    if beyond:
        warn(
            f"The table is outside the range that the selector was trained on: it has "
            f"{'; '.join(beyond)}. The ranking falls back towards plain cross-validation, "
            f"which gets {1 - weight:.0%} of the weight."
        )
    return weight


def repeats_for(n_rows: int) -> int:
    """With many rows, the choice of folds matters little."""
    return 5 if n_rows <= 500 else 2 if n_rows <= 2_000 else 1


def check_size(n_rows: int, n_classes: int, repeats: int) -> None:
    if n_rows > _ROW_LIMIT:
        raise MetadaskError(
            f"The table has {n_rows:,} rows, and selection is limited to {_ROW_LIMIT:,}. With so "
            "many, a plain test split tells classifiers apart; or select on a sample of the rows."
        )
    if n_rows * n_classes * repeats > _SCORE_LIMIT:
        raise MetadaskError(
            f"{n_rows:,} rows times {n_classes:,} classes times {repeats} repeats pass the limit "
            f"of {_SCORE_LIMIT:,} scores for each candidate."
        )
