"""When two spellings are one name, one category or one class."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property

import pandas as pd

from metadask.common.errors import MetadaskError
from metadask.common.wording import listed, quoted
from metadask.tables.columns import label

PADDING = " \t\n\0\xa0\u2007\u202f\u3000\u200b\ufeff"

# Case tells apart single letters, and genotypes such as "Aa" and "aa".
_CASE_COUNTS = re.compile(r"(?i).|(?:([a-z])\1)+")


def clean(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip(PADDING).replace("\xa0", " "))


def folded(text: str) -> str:
    """What is left of a name or a label when case, width and a final stop do not count."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")


class Names:
    """Finds a column by its name, or else by that name in another case."""

    def __init__(self, names: list[str]) -> None:
        self.names = names
        self.exact = {name: place for place, name in enumerate(names)}

    @cached_property
    def loose(self) -> dict[str, list[int]]:
        places = defaultdict(list)
        for place, name in enumerate(self.names):
            places[folded(name)].append(place)
        return places

    def named(self, name: str) -> int | None:
        places = [self.exact[name]] if name in self.exact else self.loose.get(folded(name), [])
        if len(places) > 1:
            alike = listed(self.names[place] for place in places)
            raise MetadaskError(f"The name {quoted(name)} could mean any of {alike}.")
        return places[0] if places else None


def essence(text: str) -> str:
    """What all spellings of a category share, as TRUE and True do, or 1.0 and 1."""
    try:
        return label(float(text))
    except ValueError:
        text = clean(text)
        return text if _CASE_COUNTS.fullmatch(text) else folded(text)


def known_spellings(texts: Iterable[str], known: Collection[str]) -> dict[str, str]:
    """The `known` spelling of each text that is not known itself, where it has one."""
    novel = set(texts).difference(known)
    spellings = {essence(text): text for text in known} if novel else {}
    return {text: spellings[essence(text)] for text in novel if essence(text) in spellings}


def near_twins(name: object, texts: Iterable[str]) -> list[str]:
    """A warning, if two of the texts are probably one category."""
    spellings: dict[str, str] = {}
    for text in texts:
        if (first := spellings.setdefault(folded(text), text)) != text and len(text) > 1:
            return [
                f"Column {quoted(name)} has both {quoted(first)} and {quoted(text)}, which "
                "differ only in case or spelling. They were kept apart."
            ]
    return []


def merged_classes(y: pd.Series, notes: list[str], remedy: str) -> pd.Series:
    """Labels that differ only in case or padding, all in the commonest of their spellings."""
    sizes = y.value_counts(sort=False).to_dict()
    if not all(isinstance(text, str) for text in sizes):
        return y
    usual: dict[str, str] = {}
    ranked = sorted(sizes, key=lambda text: (text != clean(text), -sizes[text], text))
    meant = {text: usual.setdefault(_class_key(text), text) for text in ranked}
    rare = [text for text in meant if meant[text] != text]
    name = "y" if y.name is None else y.name
    notes += near_twins(name, usual.values() if len(usual) > 1 else ranked)
    if not rare or len(usual) < 2:
        return y
    notes.append(
        f"Among the labels, {listed(rare)} counted as {listed(meant[text] for text in rare)}. "
        f"To keep them apart, {remedy}."
    )
    return y.astype(object).map(meant).astype("category" if y.dtype == "category" else y.dtype)


def _class_key(text: str) -> str:
    """As classes, "1.1" and "1.10" differ, and so do "had" and "hAd"."""
    text = clean(text)
    is_word = text.islower() or text.isupper() or text in (text.capitalize(), text.title())
    return essence(text) if is_word and any(map(str.isalpha, text)) else text
