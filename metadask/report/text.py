"""Results as aligned text."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import pandas as pd

from metadask.common.wording import printable

# Commands on one table print with this module, and start sooner without xarray and the store.
if TYPE_CHECKING:
    import xarray as xr

INTERVALS = "In brackets: 95% intervals that resample whole families."


def number(value: Any, digits: int = 3, *, signed: bool = False) -> str:
    if value is None or math.isnan(value):
        return "-"
    return f"{float(value):{'+' if signed else ''}z.{digits}f}"


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else number(p)


def p_clause(p: float) -> str:
    return f"p = {p_value(p)}".replace("= <", "<")


def with_interval(scores: xr.Dataset, name: str, digits: int = 3, *, signed: bool = False) -> str:
    """One value of `evaluate` and its interval, as "0.160 (0.149, 0.171)"."""
    values = (float(scores[name + end]) for end in ("", "_low", "_high"))
    return _bracketed(*(number(value, digits, signed=signed) for value in values))


def table_text(table: pd.DataFrame) -> str:
    """The index on the left and the columns on the right. Floats get three decimals."""
    aligned = [
        [
            (str.ljust if place < table.index.nlevels else str.rjust)(cell, max(map(len, column)))
            for cell in column
        ]
        for place, column in enumerate(zip(*table_cells(table), strict=True))
    ]
    return "\n".join("  ".join(row).rstrip() for row in zip(*aligned, strict=True))


def table_cells(table: pd.DataFrame) -> list[list[str]]:
    """The header and the rows as text, each starting with the index."""
    flat = table.reset_index().astype(object)
    return [[_cell(value) for value in row] for row in [flat.columns, *flat.to_numpy()]]


def _cell(value: Any) -> str:
    return printable(number(value) if value is None or isinstance(value, float) else str(value))


def selector_table(scores: xr.Dataset) -> pd.DataFrame:
    """The selectors' scores at one size, with their intervals."""
    rows, paired = {}, {}
    if "regret_vs_cv" in scores:
        paired["regret minus CV's"] = "regret_vs_cv"
    elif "baseline" in scores.attrs:
        paired[f"regret minus {scores.attrs['baseline']}'s"] = "regret_vs_baseline"
    for name in scores["selector"].values.tolist():
        one = scores.sel(selector=name)
        rows[name] = {
            "selection error": with_interval(one, "selection_error"),
            "regret": with_interval(one, "regret", 4),
            **{label: with_interval(one, each, 4, signed=True) for label, each in paired.items()},
            "variance": number(float(one["regret_variance"]), 5),
            "worst": number(float(one["regret_max"])),
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("selector")


def scores_text(scores: xr.Dataset) -> str:
    """What `evaluate` found, size by size."""
    sections = [_size_text(scores.sel(n_train=size)) for size in scores["n_train"].values]
    if "pick" in scores:
        sections.append(table_text(_picks(scores)))
    return "\n\n".join([*sections, f"Regret is in {_cell(units_of(scores))}. {INTERVALS}"])


def _picks(scores: xr.Dataset) -> pd.DataFrame:
    picks = scores[["pick", "dataset_regret"]].to_dataframe(["n_train", "dataset", "selector"])
    return picks[picks["pick"] != ""]


def _size_text(scores: xr.Dataset) -> str:
    counts = [f"{int(scores['n_datasets']):,} datasets in {int(scores['n_families']):,} families"]
    asides = {"n_pending": "pending", "n_left_out": "left out", "n_undefined": "undefined"}
    counts += [f"{int(scores[key]):,} {words}" for key, words in asides.items() if scores[key]]
    if 0 < scores["n_meta_train"] < scores["n_datasets"]:
        counts.append(f"selectors trained on a sample of {int(scores['n_meta_train']):,}")
    lines = [f"n_train = {size_label(scores)}: {', '.join(counts)}"]
    if scores["n_datasets"]:
        lines += [table_text(selector_table(scores)), f"Truly best: {_shares(scores)}"]
    failed = scores["n_failed"].to_series()
    if failed.any():
        counted = ", ".join(f"{_cell(name)} {n:,}" for name, n in failed[failed > 0].items())
        lines.append(f"Failed, and counted as the majority-class rule: {counted}")
    return "\n".join(lines)


def units_of(scores: xr.Dataset) -> str:
    """The score that an analysis went by, in words."""
    return str(scores.attrs.get("units", scores.attrs.get("score", "error")))


def size_label(scores: xr.Dataset) -> str:
    from metadask.store import size_names

    return size_names([int(scores["n_train"])], scores.attrs)[0]


def _shares(scores: xr.Dataset) -> str:
    shares = scores["best_share"].to_series().sort_values(ascending=False, kind="stable")
    return ", ".join(f"{_cell(name)} {share:.0%}" for name, share in shares.items())


def spaced(table: pd.DataFrame) -> pd.DataFrame:
    return table.rename(columns=lambda name: name.replace("_", " "))


def folded_intervals(table: pd.DataFrame) -> pd.DataFrame:
    """Each column "x" that has "x low" and "x high" as text, with the interval in brackets."""
    table = table.copy()
    for name in [name for name in table if f"{name} low" in table]:
        digits = 4 if table[name].abs().max() < 0.05 else 3
        rows = zip(table[name], table.pop(f"{name} low"), table.pop(f"{name} high"), strict=True)
        table[name] = [_bracketed(*(number(value, digits) for value in row)) for row in rows]
    return table


def _bracketed(value: str, low: str, high: str) -> str:
    return value if low == "-" else f"{value} ({low}, {high})"


def scores_records(scores: xr.Dataset) -> dict[str, Any]:
    """What `evaluate` found, as plain lists of records."""

    def records(*dims: str) -> list[dict[Any, Any]]:
        names = [name for name, array in scores.data_vars.items() if set(array.dims) == set(dims)]
        return scores[names].to_dataframe(dims).reset_index().to_dict("records")

    return {
        **scores.attrs,
        "selectors": records("n_train", "selector"),
        "classifiers": records("n_train", "classifier"),
        "datasets": records("n_train"),
        **({"picks": _picks(scores).reset_index().to_dict("records")} if "pick" in scores else {}),
    }
