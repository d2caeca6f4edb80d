"""Times of day and durations, as spreadsheets and pandas write them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_TIME = (
    r"(?i)^(?:(?P<days>-?\d{1,6}) days?,? \+?)?(?P<minus>-?)(?P<hours>\d{1,7}):(?P<minutes>[0-5]\d)"
    r"(?::(?P<seconds>[0-5]\d(?:\.\d+)?))?(?: ?(?P<half>[ap])m)?$"
)
# The usual dilutions that could also be minutes past one o'clock.
_TITRE = r"^[<>]?1:(?:10|16|20|25|32|40|50)$"


def written_times(texts: pa.Array) -> np.ndarray | None:
    """The texts in days, with NaN for words. None unless most, and all with a colon, are times."""
    n_colons = pc.sum(pc.match_substring(texts, ":"), min_count=0).as_py()
    if 2 * n_colons <= len(texts):
        return None
    found = pc.extract_regex(texts, _TIME)
    n_titres = pc.sum(pc.match_substring_regex(texts, _TITRE)).as_py()
    if len(found) - found.null_count < n_colons or n_titres == n_colons:
        return None
    days, minus, hours, minutes, seconds, half = (part.fill_null("") for part in found.flatten())
    hour, half = _number(hours), pc.ascii_lower(half).to_numpy(zero_copy_only=False)
    hour = np.where(half == "", hour, hour % 12 + 12 * (half == "p"))
    clock = 3600 * hour + 60 * _number(minutes) + _number(seconds)
    total = 86_400 * _number(days) + np.where(pc.equal(minus, "-"), -clock, clock)
    return np.where(found.is_valid(), total / 86_400, np.nan)


def _number(digits: pa.Array) -> np.ndarray:
    return pc.if_else(pc.equal(digits, ""), "0", digits).cast(pa.float64()).to_numpy()
