"""What bagging and transform studies found, and domains of competence."""

from functools import partial
from itertools import islice

import pandas as pd
import xarray as xr

from metadask.analysis.comparisons import compare_combiners, compare_complexity
from metadask.analysis.competence.domains import competence
from metadask.analysis.score import score_of
from metadask.common.errors import MetadaskError
from metadask.report.plots import domains
from metadask.report.plots.changes import combiner_change, complexity_change
from metadask.report.settings import size_name
from metadask.report.summary import Summary, listed, optional
from metadask.report.text import INTERVALS, folded_intervals, p_clause, p_value, spaced

_SIGN_TESTS = "A verdict is from a two-sided sign test over families, at 5% for each row alone."
_MOVES = ("simpler", "harder", "unclear")
_MOST_SHOWN = 6


def add_bagging(summary: Summary, results: xr.Dataset) -> None:
    table = _with_data(compare_combiners(results))
    summary.findings.append(f"Bagging {_helps_and_hurts(table)}.")
    if table["trained"].nunique() == 2:
        fixed, trained = (_helps_and_hurts(rows) for _, rows in table.groupby("trained"))
        summary.findings.append(f"A fixed combiner {fixed}. A trained one {trained}.")
    score, word = score_of(results), "score" if "score" in table else "error"
    size, base, combiner = best = score.signed(table["change"]).idxmin()
    if score.signed(table.loc[best, "change"]) < 0:
        move = f"{score.label} rises" if score.greater_is_better else "error falls"
        summary.findings.append(
            f"The largest gain is for “{base}” under “{combiner}” {_at(results, size)}: the {move} "
            f"from {table.loc[best, f'base_{word}']:.3f} to {table.loc[best, word]:.3f}."
        )
    shown = table[[f"base_{word}", word, "change", "change_low", "change_high"]]
    shown = folded_intervals(spaced(shown)).join(_tests(table))
    summary.add_table("Ensembles against their base classifier", _sizes_named(shown, results))
    summary.notes += [INTERVALS, _SIGN_TESTS]
    sizes = table.index.unique("n_train")
    for each in sizes[:_MOST_SHOWN]:
        caption = f"The effect of bagging {_at(results, each)}, with 95% intervals."
        summary.pictures[caption] = partial(combiner_change, table, n_train=each)
    add_competence(summary, results, int(sizes[0]))


def add_transforms(summary: Summary, results: xr.Dataset) -> None:
    table = _with_data(compare_complexity(results))
    levels = ["n_train", "transform", "layers"]
    verdicts = pd.DataFrame({word: table["verdict"] == word for word in _MOVES})
    counts = verdicts.groupby([*levels, "rows"], sort=False).sum()
    summary.add_table("Measures by verdict", _sizes_named(counts, results))
    shown = table[["median_before", "median_after", "if_simpler"]]
    shown = shown.set_axis(["before", "after", "if simpler"], axis=1)
    summary.add_table("Medians of the measures", _sizes_named(shown.join(_tests(table)), results))
    summary.notes.append(_SIGN_TESTS)
    for (size, name, layers), rows in islice(counts.groupby(levels, sort=False), _MOST_SHOWN):
        about = f"{f'{layers} layers of ' if layers > 1 else ''}“{name}” {_at(results, size)}"
        summary.findings.append(f"After {about}, {_simpler(rows.droplevel(levels))}.")
        draw = partial(complexity_change, table, name, layers=layers, n_train=size)
        summary.pictures[f"Complexity before and after {about}."] = draw


def add_competence(summary: Summary, results: xr.Dataset, size: int) -> None:
    if results.sizes.get("feature", 0) < 2:
        return
    with optional(summary, "Domains of competence"):
        found = competence(results, n_train=size)
        clearly = "do" if found.p < 0.05 else "do not clearly"
        summary.findings.append(
            f"Datasets with like measures {clearly} share their best classifier (Moran's I = "
            f"{found.morans_i:.2f}, {p_clause(found.p)}, {_at(results, size)})."
        )
        caption = f"Domains of competence {_at(results, size)}. Each mark is a dataset."
        summary.pictures[caption] = partial(domains.competence, found)


def _at(results: xr.Dataset, size: int) -> str:
    return f"at n_train = {size_name(results, size)}"


def _sizes_named(table: pd.DataFrame, results: xr.Dataset) -> pd.DataFrame:
    """Fixed sizes stay numbers, so that a table's rows can be looked up by them."""
    if not results.attrs["definition"].get("size_range"):
        return table
    return table.rename(partial(size_name, results), level="n_train")


def _with_data(table: pd.DataFrame) -> pd.DataFrame:
    if not table["n_datasets"].any():
        raise MetadaskError("No dataset has both values to compare.")
    return table[table["n_datasets"] > 0]


def _helps_and_hurts(table: pd.DataFrame) -> str:
    helps, hurts = ((table["verdict"] == word).sum() for word in ("helps", "hurts"))
    return f"clearly helps in {helps} of {len(table)} cases and hurts in {hurts}"


def _simpler(counts: pd.DataFrame) -> str:
    parts = [
        f"{row['simpler']} of {row.sum()} on {str(rows).replace('_', '-')} rows"
        + (f" ({row['harder']} harder)" if row["harder"] else "")
        for rows, row in counts.iterrows()
    ]
    return f"the measures that find the data clearly simpler are {listed(parts)}"


def _tests(table: pd.DataFrame) -> pd.DataFrame:
    columns = {
        "families up": table["families_up"],
        "down": table["families_down"],
        "p": table["family_p"].map(p_value),
        "verdict": table["verdict"],
    }
    return pd.DataFrame(columns)
