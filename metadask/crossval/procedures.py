"""`procedures=`: ways to estimate a classifier's error from its training rows alone."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import TimeSeriesSplit

from metadask.common.checks import one_of, whole_number
from metadask.common.errors import MetadaskError
from metadask.common.folds import assign_folds
from metadask.common.identity import identify
from metadask.common.names import by_name, look_up
from metadask.common.seeds import rng_for
from metadask.common.splitters import as_splitter, checked_splits, divides_a_group
from metadask.crossval.fold_loop import splits as fold_splits
from metadask.crossval.held_out import HeldOut
from metadask.tables import Rows

MOST_RESAMPLES = 10_000

Seeds = Callable[[str], int]
"""A dataset's seed for a purpose."""

# The names of selectors, since each procedure is a selector too.
_RESERVED = ("cv", "one_se")


class Procedure(ABC):
    @abstractmethod
    def splits(self, rows: Rows, groups: np.ndarray | None, seeds: Seeds) -> list[HeldOut]:
        """No group is on both sides of a split."""

    @abstractmethod
    def definition(self) -> Any:
        """What a store knows it by."""

    @property
    def splitting(self) -> Hashable:
        """Equal for procedures that make the same splits, and so can share their fits."""
        return self


@dataclass(frozen=True)
class Folds(Procedure):
    """Stratified folds, as in the first repeat of a study's own. With None, one for each row."""

    n_folds: int | None

    def splits(self, rows: Rows, groups: np.ndarray | None, seeds: Seeds) -> list[HeldOut]:
        n_folds = self.n_folds or len(rows)
        (folds,) = assign_folds(rows.codes, n_folds, range(1), seeds("folds"), groups)
        return [HeldOut(held) for _, held in fold_splits(folds, np.arange(len(rows)))]

    def definition(self) -> Any:
        return {"folds": self.n_folds or "loo"}


@dataclass(frozen=True)
class Resubstitution(Procedure):
    """The error on the very rows that the classifier was trained on."""

    def splits(self, rows: Rows, groups: np.ndarray | None, seeds: Seeds) -> list[HeldOut]:
        return []

    def definition(self) -> Any:
        return {"rule": "resubstitution"}


@dataclass(frozen=True)
class Bootstrap(Procedure):
    """A bootstrap estimate of the error, for `procedures=`. It resamples rows, or whole groups.

    Parameters
    ----------
    rule : "632+", "632" or "out_of_bag"
        The error on the rows that resamples leave out, or its blend with the resubstitution error
        by Efron's .632 rule or by Efron and Tibshirani's .632+ rule.
    resamples : int

    Notes
    -----
    The names "out_of_bag", "bootstrap632" and "bootstrap632+" stand for 100 resamples, and up to
    10,000 are allowed. Bootstraps with equally many resamples share their fits.

    The .632 rule takes 0.632 of the pooled out-of-bag error and 0.368 of the resubstitution error.
    The .632+ rule (1997) gives the first more weight the more the classifier overfits. For that
    rule, a score's no-information value is taken over all pairs of a prediction and a label, or
    above 100 rows over at least 10,000 pairs.

    Examples
    --------
    >>> procedures = {"quick": md.Bootstrap("632", resamples=10)}
    >>> study = md.Study("banana", ["lda"], n_datasets=2, n_test=100, procedures=procedures)
    >>> study.run("bootstrap.zarr").estimated_error.procedure.values.tolist()
    ['quick']
    """

    rule: str = "632+"
    resamples: int = 100

    def __post_init__(self) -> None:
        one_of("bootstrap rule", self.rule, ["632+", "632", "out_of_bag"])
        whole_number("resamples", self.resamples, least=1, most=MOST_RESAMPLES)

    def splits(self, rows: Rows, groups: np.ndarray | None, seeds: Seeds) -> list[HeldOut]:
        every = np.arange(len(rows))
        units = every if groups is None else np.unique(groups, return_inverse=True)[1]
        rng, n_units = rng_for(seeds("bootstrap")), units.max() + 1
        found: list[HeldOut] = []
        while len(found) < self.resamples and n_units > 1:
            times = np.bincount(rng.integers(n_units, size=n_units), minlength=n_units)[units]
            if not times.all():
                found.append(HeldOut(np.flatnonzero(times == 0), np.repeat(every, times)))
        if not found:
            raise MetadaskError("All training rows are of one group, so none can be held out.")
        return found

    def definition(self) -> Any:
        return {"rule": f"bootstrap {self.rule}", "resamples": int(self.resamples)}

    @property
    def splitting(self) -> Hashable:
        return Bootstrap(resamples=self.resamples)


@dataclass(frozen=True, eq=False)
class BySplitter(Procedure):
    """A scikit-learn splitter. One that would divide a group is given the groups to split."""

    splitter: Any

    def splits(self, rows: Rows, groups: np.ndarray | None, seeds: Seeds) -> list[HeldOut]:
        seed = seeds("splitter")
        pairs = checked_splits(self.splitter, rows.raw, rows.labels, groups, seed)
        found = [HeldOut.of(*pair, len(rows)) for pair in pairs]
        if groups is None or not any(divides_a_group(*s.sides(len(rows)), groups) for s in found):
            return found
        if isinstance(self.splitter, TimeSeriesSplit):
            return [_without_held_groups(*split.sides(len(rows)), groups) for split in found]
        firsts = np.sort(np.unique(groups, return_index=True)[1])
        heads = rows.take(firsts)
        try:
            pairs = checked_splits(self.splitter, heads.raw, heads.labels, groups[firsts], seed)
            sides = ([np.flatnonzero(np.isin(groups, groups[firsts[s]])) for s in p] for p in pairs)
            return [HeldOut.of(kept, held, len(rows)) for kept, held in sides]
        except MetadaskError as error:
            raise MetadaskError(f"Each group counts as one row. {error}") from error

    def definition(self) -> Any:
        return identify(self.splitter)


def _without_held_groups(kept: np.ndarray, held: np.ndarray, groups: np.ndarray) -> HeldOut:
    """Splitting whole groups would train on the future."""
    kept = kept[~np.isin(groups[kept], groups[held])]
    if not len(kept):
        raise MetadaskError(
            "TimeSeriesSplit leaves a training fold empty, as every earlier row shares its group "
            "with a test row. Read the table without groups, or use another splitter."
        )
    return HeldOut(held, kept)


PROCEDURES: dict[str, Procedure] = {
    "loo": Folds(None),
    "resubstitution": Resubstitution(),
    "bootstrap632": Bootstrap("632"),
    "bootstrap632+": Bootstrap("632+"),
    "out_of_bag": Bootstrap("out_of_bag"),
}


def named_procedures(specs: Any) -> dict[str, Procedure]:
    """From names, numbers of folds and splitters, or from ``{name: one of those}``."""
    if specs is None or (isinstance(specs, Mapping | list | tuple) and not specs):
        return {}
    named = by_name("procedure", specs, _default_name)
    for name in named:
        if name in _RESERVED or not name or "[" in name:
            raise MetadaskError(
                f"A procedure cannot be named {name!r}: a name is not empty, holds no '[', and is "
                f"neither {' nor '.join(map(repr, _RESERVED))}, which are selectors."
            )
    return {name: _procedure(spec) for name, spec in named.items()}


def _default_name(spec: Any) -> str:
    if isinstance(spec, Bootstrap):
        return next(name for name, each in PROCEDURES.items() if each == Bootstrap(spec.rule))
    return f"{spec}cv" if isinstance(spec, Integral) else type(spec).__name__


def _procedure(spec: Any) -> Procedure:
    if isinstance(spec, str):
        return look_up("procedure", spec, PROCEDURES)
    if isinstance(spec, Integral | float):
        return Folds(whole_number("A procedure's number of folds", spec, least=2))
    return spec if isinstance(spec, Procedure) else BySplitter(as_splitter(spec))
