"""How a stored identity differs from a study's, and how much each difference weighs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from importlib.metadata import version
from typing import Any, NamedTuple

from metadask.common.credentials import HIDDEN
from metadask.common.identity.notes import CONTENTS, LABEL, NOTES, without_notes

_WITHOUT_EFFECT = ("n_jobs", "pre_dispatch", "verbose")
_LONGEST_SHOWN = 120

# scikit-learn's defaults for a parameter that will go, and for one whose default will change.
_DEPRECATED, _WILL_CHANGE = "deprecated", "warn"

# Release 1 did not record which parameters were set. It ran on these versions of scikit-learn,
# between whose signatures only the following defaults changed, placeholders aside.
_SCIKIT_LEARNS = {"1.8", "1.9"}
_FORMER_DEFAULTS = {
    ("GradientBoostingClassifier", "criterion"): "friedman_mse",
    ("GradientBoostingRegressor", "criterion"): "friedman_mse",
    ("LogisticRegressionCV", "scoring"): None,
    ("NuSVC", "probability"): False,
    ("SVC", "probability"): False,
    ("TargetEncoder", "shuffle"): True,
}


class Severity(IntEnum):
    UNSEEDED = 0
    """Release 1 left a `random_state` open here, so nothing can repeat its cells."""
    UNRECORDED = 1
    """Release 1 recorded no digest of the user's code."""
    DOUBT = 2
    """The user set nothing else, but results may have changed."""
    AMBIGUOUS = 3
    """The store does not tell whether the user or a library made the change."""
    CONFLICT = 4


class Difference(NamedTuple):
    severity: Severity
    text: str


@dataclass(frozen=True)
class Comparison:
    """
    Attributes
    ----------
    seed : the study's, which stands in every `random_state` that the user left open
    versions : of the libraries that created the store
    sides : what messages call the holders of the stored identity and of the other
    """

    seed: int = 0
    versions: Mapping[str, str] = field(default_factory=dict)
    sides: tuple[str, str] = ("the store", "this study")

    def differences(self, where: str, stored: Any, asked: Any) -> Iterator[Difference]:
        if asked == HIDDEN:
            return
        if _has(asked, LABEL) and (isinstance(stored, str) or _has(stored, LABEL)):
            yield from self._labelled(where, stored, asked)
        elif isinstance(stored, Mapping) and isinstance(asked, Mapping):
            yield from self._mappings(where, stored, asked)
        elif _is_step(stored) and _is_step(asked) and stored[0] == asked[0]:
            yield from self.differences(f"{where} {stored[0]!r}", stored[1], asked[1])
        elif _nested_alike(stored, asked):
            for index, pair in enumerate(zip(stored, asked, strict=True)):
                yield from self.differences(f"{where}[{index}]", *pair)
        elif stored != asked:
            yield self._difference(Severity.CONFLICT, where, stored, asked)
        elif repr(stored) != repr(asked):  # C=1 is C=1.0, but max_features=1 is not 1.0.
            yield self._difference(Severity.DOUBT, where, stored, asked)

    def _labelled(self, where: str, stored: Any, asked: Any) -> Iterator[Difference]:
        if _has(stored, NOTES):
            was, now = stored[NOTES]["settings"], asked[NOTES]["settings"]
            if isinstance(was, str) is isinstance(now, str) or stored[LABEL] != asked[LABEL]:
                yield from self.differences(where, was, now)
        elif stored != asked[LABEL]:
            # A library prints the scorer behind a name as it likes.
            by_name = isinstance(asked[NOTES]["settings"], str)
            is_open = by_name and not self._knows_defaults("sklearn")
            yield self._difference(
                Severity.AMBIGUOUS if is_open else Severity.CONFLICT, where, stored, asked
            )
        yield from self._origins(where, stored, asked)

    def _mappings(self, where: str, stored: Any, asked: Any) -> Iterator[Difference]:
        names = stored.get("class"), asked.get("class")
        if names[0] != names[1]:
            is_private = all(str(name).startswith("_") for name in names)
            severity = Severity.DOUBT if is_private else Severity.CONFLICT
            yield self._difference(severity, f"{where} class", *names)
            if not is_private:
                return
        ignored = ("class", NOTES, *(_WITHOUT_EFFECT if "class" in stored else ()))
        for key in (key for key in {**stored, **asked} if key not in ignored):
            found = list(self.differences(f"{where} {key}", stored.get(key), asked.get(key)))
            if NOTES in asked and any(each.severity == Severity.CONFLICT for each in found):
                severity = self._severity(key, stored, asked)
                found = [each._replace(severity=min(each.severity, severity)) for each in found]
            yield from found
        yield from self._origins(where, stored, asked)

    def _severity(self, key: str, stored: Any, asked: Any) -> Severity:
        """Of an object's parameter whose value has changed, or that has come or gone."""
        was, now = stored.get(key, _DEPRECATED), asked.get(key, _DEPRECATED)
        if key == CONTENTS:
            return Severity.CONFLICT if NOTES in stored or key in stored else Severity.DOUBT
        if key == "random_state" and self.seed % 2**32 in (was, now):
            if was is None and NOTES not in stored:
                return Severity.UNSEEDED
            if _DEPRECATED in (was, now):
                return Severity.DOUBT
        if key in asked[NOTES].get("set", ()):
            # Spelling out what a changing default stood for is how one keeps it.
            return Severity.AMBIGUOUS if was == _WILL_CHANGE else Severity.CONFLICT
        if NOTES in stored:
            is_set = key in stored[NOTES].get("set", ())
            is_attribute = (
                key in stored and key in asked and key not in asked[NOTES].get("unset", ())
            )
            return Severity.CONFLICT if is_set or is_attribute else Severity.DOUBT
        return self._unrecorded_severity(key, stored, asked)

    def _unrecorded_severity(self, key: str, stored: Any, asked: Any) -> Severity:
        """The parameter is not set now, and the store does not say whether it was."""
        was, package = stored.get(key, _DEPRECATED), asked[NOTES].get("package")
        if was in (_DEPRECATED, _WILL_CHANGE):
            return Severity.DOUBT
        if key in asked and key not in asked[NOTES].get("unset", ()):
            return Severity.CONFLICT
        if (asked["class"], key) in _FORMER_DEFAULTS and package == "sklearn":
            is_default = was == _FORMER_DEFAULTS[asked["class"], key]
            return Severity.DOUBT if is_default else Severity.CONFLICT
        if key in asked and self._knows_defaults(package):
            return Severity.CONFLICT
        is_retired = asked.get(key, _DEPRECATED) in (_DEPRECATED, _WILL_CHANGE)
        return Severity.DOUBT if is_retired else Severity.AMBIGUOUS

    def _knows_defaults(self, package: str | None) -> bool:
        if package != "sklearn" or "scikit-learn" not in self.versions:
            return package == "metadask"
        both = self.versions["scikit-learn"], version("scikit-learn")
        minors = {".".join(each.split(".")[:2]) for each in both}
        return len(minors) == 1 or minors <= _SCIKIT_LEARNS

    def _origins(self, where: str, stored: Any, asked: Any) -> Iterator[Difference]:
        where, now = where.strip(), asked.get(NOTES, {})
        if _has(stored, NOTES) and stored[NOTES].get("unseeded"):
            yield Difference(Severity.UNSEEDED, f"{where}: some of its cells were not seeded")
        if not _has(stored, NOTES):
            if "code" in now:
                yield Difference(
                    Severity.UNRECORDED, f"{where}: the store has no record of its code"
                )
        elif stored[NOTES].get("package") != now.get("package"):
            packages = (notes.get("package", "your own code") for notes in (stored[NOTES], now))
            yield self._difference(Severity.DOUBT, f"{where} from", *packages)
        elif stored[NOTES].get("code") != now.get("code"):
            yield Difference(
                Severity.DOUBT, f"{where}: its code, or a value that it uses, is another"
            )

    def _difference(self, severity: Severity, where: str, stored: Any, asked: Any) -> Difference:
        was, now = (repr(without_notes(value))[:_LONGEST_SHOWN] for value in (stored, asked))
        first, second = self.sides
        return Difference(severity, f"{where.strip()}: {was} in {first}, {now} in {second}")


def _has(value: Any, key: str) -> bool:
    return isinstance(value, Mapping) and key in value


def _is_step(value: Any) -> bool:
    """A pipeline's ``(name, estimator)``."""
    return isinstance(value, list) and [type(part) for part in value] == [str, dict]


def _nested_alike(stored: Any, asked: Any) -> bool:
    return (
        isinstance(stored, list)
        and isinstance(asked, list)
        and len(stored) == len(asked)
        and any(isinstance(item, list | Mapping) for item in [*stored, *asked])
    )
