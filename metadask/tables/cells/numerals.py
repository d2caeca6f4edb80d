"""Numbers as people write them: with a decimal point or comma, grouped digits or a unit sign."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from metadask.common.errors import MetadaskError
from metadask.common.wording import option, quoted

_OTHER_MARK = {".": ",", ",": "."}
_UNIT_SIGNS = "$€£¥%"


def _pattern(mark: str) -> str:
    whole = rf"(\d+|[1-9]\d?\d?([{_OTHER_MARK[mark]} '\x{{2019}}]\d\d\d)+)"
    return rf"(?i)^[-+]?(({whole}([{mark}]\d*)?|[{mark}]\d+)(e[-+]?\d+)?|inf|infinity)$"


def _fits(texts: pa.Array, mark: str) -> np.ndarray:
    matches = pc.match_substring_regex(texts, _pattern(mark))
    return pc.fill_null(matches, False).to_numpy(zero_copy_only=False)


def plain_numbers(cells: pa.ChunkedArray, mark: str | None) -> np.ndarray | None:
    """The column as float64 if it holds nothing but plain numbers. This is the fast path."""
    if mark == ",":
        if pc.any(pc.match_substring(cells, ".")).as_py():
            return None
        cells = pc.replace_substring(cells, ",", ".")
    try:
        return cells.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return None


def evident_mark(texts: pa.Array) -> str | None:
    """The decimal mark that more of the texts need. Neither 12 nor 1,234 needs one."""
    point, comma = _fits(texts, "."), _fits(texts, ",")
    lead = int((point & ~comma).sum()) - int((comma & ~point).sum())
    return "." if lead > 0 else "," if lead < 0 else None


def written_numbers(name: str, texts: pa.Array, given: str | None, usual: str | None) -> np.ndarray:
    """The texts as float64, with NaN for any that is no number.

    The decimal mark is the `given` one, else what the texts show, else the table's `usual` one.
    """
    texts = _without_unit_sign(_minus_first(_ascii_forms(texts)))
    mark = given or evident_mark(texts) or usual
    if mark is None:
        mark = "."
        doubtful = texts.filter(pc.and_(_fits(texts, "."), pc.match_substring(texts, ",")))
        if 2 * _fits(texts, ".").sum() > len(texts) and len(doubtful):
            raise MetadaskError(
                f"In column {quoted(name)}, the comma of {quoted(doubtful[0])} may mark decimals "
                f"or thousands. Name the decimal mark with {option('decimal')}."
            )
    fits = _fits(texts, mark)
    bare = pc.replace_substring_regex(texts.filter(fits), f"[{_OTHER_MARK[mark]} '\u2019+]", "")
    numbers = np.full(len(texts), np.nan)
    numbers[fits] = pc.replace_substring(bare, ",", ".").cast(pa.float64()).to_numpy()
    return numbers


def _ascii_forms(texts: pa.Array) -> pa.Array:
    """Full-width digits, no-break spaces and the typographic minus as their plain selves."""
    if pc.all(pc.string_is_ascii(texts)).as_py():
        return texts
    # Compatibility forms would also turn a square or a half into digits.
    texts = pc.replace_substring_regex(texts, r"\p{No}", "x")
    return pc.replace_substring(pc.utf8_normalize(texts, "NFKC"), "\u2212", "-")


def _minus_first(texts: pa.Array) -> pa.Array:
    """The accountant's (12.5) and 12.5- as -12.5."""
    return pc.replace_substring_regex(texts, r"^(?:\(([^()+-]+)\)|([^()+-]+)-)$", r"-\1\2")


def _without_unit_sign(texts: pa.Array) -> pa.Array:
    for sign in _UNIT_SIGNS:
        if sign in texts[0].as_py() and pc.all(pc.match_substring(texts, sign)).as_py():
            return pc.replace_substring_regex(texts, f" ?[{sign}] ?", "", max_replacements=1)
    return texts
