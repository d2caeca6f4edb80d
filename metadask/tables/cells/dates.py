"""Dates as people write them."""

import re
from functools import reduce

import numpy as np
import pandas as pd

from metadask.common.errors import MetadaskError
from metadask.common.wording import option, quoted

_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|([A-Za-z]+day, )?"
    r"(\d\d?[-/ ]?[A-Za-z]{3,9}[-/ ]?\d{2,4}|[A-Za-z]{3,9} \d\d?,? \d{4}))"
    r"(?P<time>[T ]\d\d?:\d\d.*)?"
)
_DAYS = [
    *(f"%Y{mark}%m{mark}%d" for mark in "/."),
    *(f"%d{mark}%m{mark}{year}" for mark in "/-." for year in ("%Y", "%y")),
    *(f"%m{mark}%d{mark}{year}" for mark in "/-" for year in ("%Y", "%y")),
    *(f"%d{mark}%{month}{mark}%{year}" for mark in [*" -/", ""] for month in "bB" for year in "Yy"),
    *("%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y"),
    *("%A, %B %d, %Y", "%A, %d %B %Y"),
]
_TIMES = ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"]
_PROBE = 20

_DAY_ZERO = np.datetime64("1899-12-30", "us")
# From 1908 to 2064, which leaves out small counts and years.
_FIRST_DAY, _LAST_DAY, _LEAST_USUAL_DAY = 3000, 60_000, 15_000
_DATE_NAME = re.compile(r"(?i:(^|[\W_])(date|dob)($|[\W_\d])|birthdate|datum)|[a-z]Date$")

_JAVA_FIELDS = {
    **{"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "EEEE": "%A", "EEE": "%a"},
    **{"M": "%m", "d": "%d", "H": "%H", "h": "%I", "m": "%M", "s": "%S", "S": "%f", "a": "%p"},
    **{"y": "%Y", "D": "%j", "Z": "%z", "X": "%z", "z": "%Z"},
}


def parse_dates(texts: pd.Index, layout: str) -> np.ndarray:
    """datetime64[us], in UTC where a zone is given, and NaT for text that does not fit."""
    try:
        parsed = pd.to_datetime(texts, format=layout, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise MetadaskError(f"{layout!r} is not a date format: {error}.") from error
    return parsed.tz_localize(None).to_numpy("datetime64[us]")


def written_dates(name: str, texts: pd.Index, layout: str | None) -> np.ndarray | None:
    """The texts as dates, in the given `layout` or the one that fits most; None if few do."""
    probe = texts[:_PROBE]
    layouts = [layout] if layout and _fits_most(parse_dates(probe, layout)) else _layouts(probe)
    readings = [parse_dates(texts, each) for each in layouts]
    if len(layouts) > 1 and all("%b" in each.lower() for each in layouts):
        readings = [reduce(np.fmin, readings)]  # Months by name can be read in one way only.
    best = min(readings, key=_failures, default=None)
    if best is None or not _fits_most(best):
        return None
    for other in readings:
        differing = texts[best.view(np.int64) != other.view(np.int64)]
        if _failures(other) == _failures(best) and len(differing):
            raise MetadaskError(
                f"In column {quoted(name)}, {quoted(differing[0])} may have the day or the month "
                f"first. Give {option('date_format')}, such as {layouts[0]!r} or {layouts[1]!r}."
            )
    return best


def from_day_numbers(numbers: np.ndarray) -> np.ndarray:
    """The dates that a spreadsheet keeps as these numbers, and NaT for any that is no such day."""
    days = np.where((numbers > _FIRST_DAY) & (numbers < _LAST_DAY), numbers, np.nan)
    return _DAY_ZERO + np.round(days * 86_400).astype("timedelta64[s]")


def is_date_name(name: str) -> bool:
    return bool(_DATE_NAME.search(name))


def as_days(numbers: np.ndarray) -> np.ndarray | None:
    """The numbers as dates, if all of them can be one."""
    dates, known = from_day_numbers(numbers), ~np.isnan(numbers)
    fits = known.any() and not np.isnat(dates[known]).any()
    return dates if fits and np.median(numbers[known]) > _LEAST_USUAL_DAY else None


def _layouts(probe: pd.Index) -> list[str]:
    matches = [match for match in map(_DATE.fullmatch, probe) if match]
    if 2 * len(matches) < len(probe):
        return []
    if re.match(r"\d{4}-", matches[0][0]):
        return ["ISO8601"]
    times = _TIMES if any(match["time"] for match in matches) else [""]
    shown = pd.Index([match[0] for match in matches])
    every = [day + time for day in _DAYS for time in times]
    return [each for each in every if _failures(parse_dates(shown, each)) < len(shown)]


def _failures(dates: np.ndarray) -> int:
    return int(np.isnat(dates).sum())


def _fits_most(dates: np.ndarray) -> bool:
    return 2 * _failures(dates) <= len(dates)


def from_java(layout: str) -> str:
    """A SimpleDateFormat pattern, as ARFF declares it, in strptime's terms."""

    def translated(match: re.Match[str]) -> str:
        run = match[0]
        if run.startswith("'"):
            return run.strip("'") or "'"
        return _JAVA_FIELDS.get(run, _JAVA_FIELDS.get(run[0], run))

    return re.sub(r"'[^']*'|([A-Za-z])\1*", translated, layout.replace("%", "%%"))
