"""SPSS, Stata and SAS store dates and times as numbers, which only a display format tells apart."""

import re

import numpy as np
import pandas as pd

from metadask.common.errors import MetadaskError
from metadask.common.wording import quoted

_DAY = 86_400
_ORIGINS = {"SPSS": "1582-10-14", "Stata": "1960-01-01", "SAS": "1960-01-01"}
_SAS_DATES = "DATE|DDMMYY|MMDDYY|YYMMDD|WEEKDAT|WORDDAT|MONYY|YYMM|JULIAN|NLDATE|EURDFD[DE]"

# The start of a format, the seconds in its unit, and whether it counts from the origin.
_FORMATS: dict[str, list[tuple[str, float, bool]]] = {
    "SPSS": [("[AEJS]?DATE|YMDHMS|QYR|MOYR|WKYR", 1, True), ("[DM]?TIME", 1, False)],
    "Stata": [
        (r"%-?t[cC][hH][hH:.MmSsAa_]*$", 0.001, False),
        ("%-?t[cC]", 0.001, True),
        ("%-?t?d", _DAY, True),
    ],
    "SAS": [
        ("DATETIME|DATEAMPM|MDYAMPM|DTDATE|NLDATM|(E|B|IS)8601D[TNZ]", 1, True),
        (f"{_SAS_DATES}|(E|B|IS)8601DA", _DAY, True),
        (r"(TIME|TIMEAMPM|TOD|HHMM|MMSS|(E|B|IS)8601TM)[\d.]*$", 1, False),
    ],
}


def with_dates(package: str, display: str | None, name: str, numbers: np.ndarray) -> pd.Series:
    """The numbers as dates, as days if they are times or durations, or else as they are."""
    for pattern, unit, is_date in _FORMATS[package]:
        if not re.match(pattern, display or ""):
            continue
        microseconds = np.round(numbers * (unit * 1e6))
        if not is_date:
            return pd.Series(microseconds / (_DAY * 1e6), name=name)
        if (np.abs(microseconds) > 10_000 * 366 * _DAY * 1e6).any():
            raise MetadaskError(f"Column {quoted(name)} has impossible dates. Mend it or drop it.")
        origin = np.datetime64(_ORIGINS[package], "us")
        return pd.Series(origin + microseconds.astype("timedelta64[us]"), name=name)
    return pd.Series(numbers, name=name)
