"""Which of two classes a scorer such as F1 takes for the positive one."""

from collections.abc import Mapping
from typing import Any

from metadask.common.errors import MetadaskError
from metadask.common.names import unknown_name
from metadask.common.wording import listed

ClassCounts = Mapping[Any, int]


def positive_classes(counts: Mapping[str, ClassCounts], asked: Any) -> dict[str, Any]:
    """For each table of two classes, by name. `asked` is None, a label or ``{table: label}``.

    Where nothing is asked of a table, it is the label 1 or True, and else the rarer class.
    """
    binary = {name: own for name, own in counts.items() if len(own) == 2}
    if isinstance(asked, Mapping):
        for name in asked.keys() - binary.keys():
            raise unknown_name("table of two classes in positive=", name, binary)
        for name, label in asked.items():
            _require_label(label, {name: binary[name]})
    elif asked is not None:
        _require_label(asked, binary)
    return {
        name: _positive(own, asked.get(name) if isinstance(asked, Mapping) else asked)
        for name, own in binary.items()
    }


def _positive(counts: ClassCounts, asked: Any) -> Any:
    usual = [label for label in counts if str(label).casefold() in ("1", "1.0", "true")]
    rarer = min(sorted(counts, reverse=True), key=counts.__getitem__)  # The last, if they tie.
    return [*_matches(asked, counts), *usual, rarer][0]


def _matches(asked: Any, counts: ClassCounts) -> list[Any]:
    """A table's labels are whole numbers or text, whatever type the user gave them."""
    return [
        each for each in counts if asked is not None and (each == asked or f"{each}" == f"{asked}")
    ]


def _require_label(asked: Any, binary: Mapping[str, ClassCounts]) -> None:
    if not any(_matches(asked, own) for own in binary.values()):
        labels = dict.fromkeys(label for own in binary.values() for label in own)
        known = f"Their labels are {listed(labels)}." if labels else "The study has none."
        raise MetadaskError(f"positive={asked!r} is no label of the data with two classes. {known}")
