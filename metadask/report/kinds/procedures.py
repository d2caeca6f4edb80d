"""What `compare_procedures` found."""

from functools import partial

import pandas as pd
import xarray as xr

from metadask.analysis.results import with_dims
from metadask.report.plots.cost import regret_against_cost
from metadask.report.summary import Summary, listed
from metadask.report.text import INTERVALS, number, size_label, units_of, with_interval


def add_procedures(summary: Summary, found: xr.Dataset) -> None:
    found = with_dims(found, "procedure", "n_train")
    sizes = [found.sel(n_train=size) for size in found["n_train"].values]
    by_size = {size_label(each): each for each in sizes if each["n_datasets"]}
    for caption, row in (("Procedures' estimates", _estimates), ("Procedures' picks", _picks)):
        rows = {
            (label, name): row(each.sel(procedure=name))
            for label, each in by_size.items()
            for name in found["procedure"].values.tolist()
        }
        index = pd.MultiIndex.from_tuples(list(rows), names=["n_train", "procedure"])
        summary.add_table(caption, pd.DataFrame(list(rows.values()), index))
    label, first = next(iter(by_size.items()))
    if found.sizes["procedure"] > 1:
        summary.findings.append(
            f"Of the procedures at n_train = {label}, the lowest RMSE is that of "
            f"{_lowest(first['rmse'])}. {_regret_finding(first)}"
        )
    if "seconds" in found:
        caption = f"Regret against cost at n_train = {label}, with 95% intervals."
        summary.pictures[caption] = partial(regret_against_cost, first)
    summary.notes.append(
        f"Bias is the estimated less the true {units_of(found)}. Optimism is how much better the "
        "winner's estimate is than its truth, before and after the bootstrap correction."
    )
    if reason := found.attrs.get("uncorrected"):
        summary.notes.append(reason)
    summary.notes += [INTERVALS] * (INTERVALS not in summary.notes)


def _lowest(values: xr.DataArray) -> str:
    return listed(f"“{name}”" for name in values["procedure"].values[values == values.min()])


def _regret_finding(found: xr.Dataset) -> str:
    table = found[["regret", "regret_low", "regret_high"]].to_dataframe()
    table = table.sort_values("regret", kind="stable")
    best, others = f"“{table.index[0]}”", table.iloc[1:]
    # One family gives NaN for the intervals, and so separates nothing.
    apart = others["regret_low"] > table["regret_high"].iloc[0]
    if apart.all():
        return f"The regret of {best} is clearly the lowest."
    rivals = listed(f"“{name}”" for name in others.index[~apart])
    return f"No regret is clearly the lowest: the intervals do not separate {best} from {rivals}."


def _estimates(one: xr.Dataset) -> dict[str, str]:
    spreads = {name: number(float(one[name]), 4) for name in ("sd", "rmse")}
    cost = {"seconds": f"{float(one['seconds']):.3g}"} if "seconds" in one else {}
    return {"bias": with_interval(one, "bias", 4, signed=True), **spreads, **cost}


def _picks(one: xr.Dataset) -> dict[str, str]:
    return {
        "regret": with_interval(one, "regret", 4),
        "optimism": with_interval(one, "optimism", signed=True),
        "corrected": with_interval(one, "optimism_corrected", signed=True),
    }
