"""Results as a laboratory reports them: beyond a limit, as ">200", or with a unit."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_BOUND = r"[<>]=?|[≤≥\x{ff1c}\x{ff1e}]"
_DIGITS = r"(?:\d[\d.,' ]*\d|[.,]?\d)(?:[eE][-+]?\d+)?"
_NUMBER = rf"(?P<sign>[-+\x{{2212}}])?(?P<currency>[$€£¥])?(?P<digits>{_DIGITS})"
# Of single letters only a few may touch the number, as "2a" is a stage and "2k" a multiple.
_UNIT = r" +/?\pL\S*| ?[%‰°$€£¥]\S*|[\pL/]\pL\S*|\pL[/²³]\S*|[gmsLlh]| ?[x\x{d7}*] ?10\S+| 10\^\S+"
_MEASUREMENT = rf"^(?P<bound>{_BOUND})? *{_NUMBER}(?P<unit>{_UNIT})?$"
_FEW_VALUES = 10


class Measurements(NamedTuple):
    """For each text its bare number, its bound and its unit. The last two may be ""."""

    numerals: pa.Array
    bounds: np.ndarray
    units: np.ndarray

    @property
    def is_censored(self) -> np.ndarray:
        return self.bounds != ""

    def are_levels(self, values: np.ndarray) -> bool:
        """Whether these are small counts such as 2, 3 and ">3", of which two would become one."""
        exact = values[~np.isnan(values) & ~self.is_censored]
        is_shared = np.isin(values[np.isin(self.bounds, ["<", ">"])], exact).any()
        return bool(is_shared and exact.max() < _FEW_VALUES and not is_scale(values))

    def are_numbers(self, values: np.ndarray, counts: np.ndarray) -> bool:
        """Not so the bands "<50" and ">=50", or the levels 3, 4 and "5more"."""
        is_number = ~np.isnan(values)
        if not (is_number & ~self.is_censored).any() or 2 * counts[is_number].sum() <= counts.sum():
            return False
        limits = values[is_number & self.is_censored]
        is_distinct = len(np.unique(limits)) == len(limits)
        has_unit = self.units[is_number & ~self.is_censored] != ""
        return is_scale(values) or bool(is_distinct and has_unit.all() == has_unit.any())

    def in_other_units(self, values: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Which texts do not share the column's usual unit. Case and a plural's s do not count."""
        has_unit = self.units != ""
        if not has_unit.any():
            return has_unit
        singular = pd.Series(self.units).str.lower().str.replace(r"(\w\w)s$", r"\1", regex=True)
        keys = pd.factorize(singular)[0]
        is_usual = keys == np.bincount(keys, counts * has_unit).argmax()
        exact = ~np.isnan(values) & ~self.is_censored
        bare, usual = abs(values[exact & ~has_unit]), abs(values[exact & is_usual])
        # Bare numbers share the unit only if they are of that size, which 0.55 and 55% are not.
        if len(bare) and len(usual) and (_is_below(bare, usual) or _is_below(usual, bare)):
            return has_unit
        return has_unit & ~is_usual


def _is_below(small: np.ndarray, large: np.ndarray) -> bool:
    return bool(3 * small.max() < np.median(large))


def is_scale(values: np.ndarray) -> bool:
    """A few whole numbers beside a word, as in 1, 2, 3 and "more", are categories instead."""
    if values.dtype.kind == "M":
        return True
    known = values[~np.isnan(values)]
    return len(known) > _FEW_VALUES or bool((known != np.floor(known)).any())


def measurements(texts: pa.Array, is_stray: np.ndarray) -> Measurements | None:
    """The texts taken apart, unless none of the stray ones is a measurement."""
    # The pattern takes milliseconds to compile, which a column of words can be spared.
    if not pc.any(pc.match_substring_regex(texts.filter(is_stray), "^[^A-Za-z]")).as_py():
        return None
    fits = pc.match_substring_regex(texts, _MEASUREMENT).to_numpy(zero_copy_only=False)
    if not (fits & is_stray).any():
        return None
    bound, sign, currency, digits, unit = pc.extract_regex(
        texts.filter(fits), _MEASUREMENT
    ).flatten()
    bounds, units = np.full((2, len(texts)), "", object)
    bounds[fits] = pc.utf8_normalize(bound, "NFKC")
    units[fits] = pc.binary_join_element_wise(currency, pc.utf8_trim_whitespace(unit), "")
    numerals = pc.binary_join_element_wise(sign, digits, "")
    return Measurements(pc.replace_with_mask(texts, pa.array(fits), numerals), bounds, units)
