"""What a study asks a store to hold.

A *cell* is one unit of work (a classifier, a measure) on one dataset at one size. It is the
smallest thing that is computed, marked and retried.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple


class Status(IntEnum):
    """The state of a cell. Of two outcomes for one cell, the higher one stands."""

    PENDING = 0
    OK = 1
    FALLBACK = 2
    FAILED = 3
    TIMED_OUT = 4
    CRASHED = 5
    LEFT_OUT = 6


FAULTS = (Status.FAILED, Status.TIMED_OUT, Status.CRASHED)
"""The outcomes that can be retried."""


class Address(NamedTuple):
    """One dataset at one size."""

    series: str
    draw: int
    n_train: int


class Cell(NamedTuple):
    """One unit's results by variable name. Variables left out keep their fill value.

    `cause` is the exception behind a failure, or a sentence about a fallback or a dataset that
    is left out. Causes are summarised once, at the end of a run.
    """

    status: Status
    values: Mapping[str, Any]
    cause: BaseException | str | None = None


@dataclass(frozen=True)
class Variable:
    """An array over ``(n_train, dataset, axis, *dims)``; with no `axis`, one for the dataset.

    One that `varies`, such as a time, need not come out the same when its cell is computed again.
    """

    name: str
    axis: str | None
    dims: tuple[str, ...] = ()
    dtype: str = "float64"
    fill: float | int = float("nan")
    description: str = ""
    varies: bool = False


@dataclass(frozen=True)
class Unit:
    """One label on an axis, such as the classifier "1nn". It fills that axis's variables.

    The unit with no `axis` fills the variables that describe the dataset itself. Units of one
    `lane` share a task. The empty lane holds metadask's own code; the others run the user's.
    `route` names the way in which the job computes it, where there are several.
    """

    axis: str | None
    name: str
    lane: str = ""
    identity: Any = field(default=None, compare=False)
    route: str = field(default="", compare=False)

    @property
    def key(self) -> str:
        return f"{self.axis or ''}/{self.name}"

    @property
    def base(self) -> str:
        """The name of the unit that it is built on, such as an ensemble's member; else its own."""
        is_plain = isinstance(self.identity, Mapping) and "class" not in self.identity
        return self.identity.get("base", self.name) if is_plain else self.name


@dataclass(frozen=True, kw_only=True)
class Pair(Unit):
    """A unit of a paired axis, such as "classifier/procedure", with a label from each of the two.

    Such an axis has a unit for every two labels, in the lane of the first. So no layout lists them.
    """

    parts: tuple[Unit, Unit]

    @classmethod
    def of(cls, first: Unit, second: Unit) -> "Pair":
        axis, name = f"{first.axis}/{second.axis}", f"{first.name} [{second.name}]"
        return cls(axis, name, first.lane, parts=(first, second))


def dims_of(axis: str | None) -> list[str]:
    """None for the dataset's own variables, one as a rule, and two for a paired axis."""
    return axis.split("/") if axis else []


@dataclass(frozen=True)
class Layout:
    """The axes and variables of a study, and what must not change when they grow.

    Attributes
    ----------
    kind : "selection", "points" or "combination"
    definition : JSON that must be equal whenever the store is written again
    series : for each source of datasets (a table's name; "" for generated data), JSON that must
        be equal whenever that source is used again
    draws : how many datasets each series has; a dataset is ``(series, draw)``
    sizes : the `n_train` axis
    status_names : the name of each axis's status variable. The first axis is the main one: a run
        in which none of its cells succeeds is an error.
    repeats : the length of the `repeat` dimension, which can grow
    dims : other trailing dimensions: fixed labels, or a length that can grow. A cell may fill
        only the start of a dimension given by length.
    growing_dims : those with labels that may get more, at the end. For each, the key under which
        the definition describes its labels.
    addable : the names of variables that an axis may get later. Its cells are then computed again.
    facts : for each of some attributes of the results, JSON by series
    shares_user_code : whether the user's code, such as a universe or a scorer, runs in every lane
    release_1 : whether this is what a store from that release holds
    """

    kind: str
    definition: Mapping[str, Any]
    series: Mapping[str, Any]
    draws: Mapping[str, int]
    sizes: Sequence[int]
    units: Sequence[Unit]
    variables: Sequence[Variable]
    status_names: Mapping[str | None, str]
    repeats: int = 1
    dims: Mapping[str, Sequence[str] | int] = field(default_factory=dict)
    shares_user_code: bool = False
    growing_dims: Mapping[str, str] = field(default_factory=dict)
    addable: Collection[str] = ()
    facts: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    release_1: bool = False
