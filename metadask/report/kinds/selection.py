"""What a selection study found: whether learning to select beats cross-validation."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from metadask.analysis.results import (
    failure_counts,
    has_estimates,
    labels_of,
    read_results,
    with_dims,
)
from metadask.analysis.score import Score, score_of
from metadask.analysis.selection.evaluation import DEFAULT_SELECTORS, applicable, evaluate
from metadask.analysis.selection.procedures import CV, compare_procedures
from metadask.analysis.selection.reading import MAX_TRAIN
from metadask.analysis.selection.summaries import at_every_size, mean_scores
from metadask.analysis.selectors.registry import named_selectors
from metadask.report.kinds.combination import add_competence
from metadask.report.kinds.procedures import add_procedures
from metadask.report.plots import curves
from metadask.report.plots.meta_space import meta_space
from metadask.report.plots.ranks import critical_difference
from metadask.report.settings import size_name
from metadask.report.summary import Summary, listed, optional
from metadask.report.text import (
    INTERVALS,
    folded_intervals,
    selector_table,
    size_label,
    spaced,
    units_of,
)

_UNTRAINED = ("cv", "random", "oracle")
_WITH_BOUNDARY = ("linear_svm", "lda", "knn")
_MOST_CURVES = 8
_FAILED = "A classifier that failed counts as the majority-class rule."
_COUNTS = {
    "judged": "n_datasets",
    "families": "n_families",
    "pending": "n_pending",
    "left out": "n_left_out",
    "undefined": "n_undefined",
}


def add_selection(summary: Summary, results: xr.Dataset, selectors: Any = None) -> None:
    score, means = score_of(results), mean_scores(read_results(results, "selection"))
    size, losses = int(means.index[0][0]), score.signed(means["true"])
    best_first = losses.loc[size].sort_values(kind="stable").index.tolist()
    selectors = selectors or named_selectors(applicable(results, DEFAULT_SELECTORS))
    if len(best_first) > 1:
        selectors = _add_selectors(summary, results, selectors, size)
    summary.findings.append(_best_classifiers(losses, score))
    if len(failures := failure_counts(results)):
        summary.notes += [_FAILED] * (_FAILED not in summary.notes)
        summary.notes.append(
            f"Failed cells: {listed(f'{n:,} of “{c}”' for c, n in failures.items())}."
        )
    sizes = {n: size_name(results, n) for n in means.index.unique("n_train")}
    table = folded_intervals(spaced(means)).rename(sizes, level="n_train")
    table = table.add_suffix(f" {score.scorer or 'error'}")
    summary.add_table(f"Classifiers' mean {score.label}", table)
    if procedures := labels_of(results, "procedure"):
        with optional(summary, "Procedures"):
            add_procedures(summary, compare_procedures(results, [CV, *procedures]))
    if len(sizes) > 1:
        shown = best_first[:_MOST_CURVES]
        which = f" of the {len(shown)} best at first" if shown != best_first else ""
        caption = f"Learning curves{which}, with 95% bands."
        summary.pictures[caption] = partial(curves.learning_curves, results, shown)
    if len(best_first) > 1:
        # The same datasets as in the tables, so that no plot contradicts them.
        results, at = at_every_size(results), f"at n_train = {sizes[size]}"
        caption = (
            f"Mean ranks {at}. A bar joins classifiers that Nemenyi's test does not tell apart. "
            "The command “compare classifiers” uses Wilcoxon's test instead, and may disagree."
        )
        summary.pictures[caption] = partial(critical_difference, results, n_train=size)
        caption = f"The meta-space of the two best classifiers {at}. Each mark is a dataset."
        rule = next((name for name in _WITH_BOUNDARY if name in selectors), None)
        if has_estimates(results):
            summary.pictures[caption] = partial(
                meta_space, results, best_first[:2], selector=rule, n_train=size
            )
        add_competence(summary, results, size)


def add_scores(summary: Summary, scores: xr.Dataset) -> None:
    scores = with_dims(scores, "selector", "n_train")
    sizes = [scores.sel(n_train=n) for n in scores["n_train"].values]
    by_size = {size_label(each): each for each in sizes if each["n_datasets"]}
    summary.findings += _findings(by_size, scores.attrs.get("trained", []))
    selectors = {label: selector_table(each) for label, each in by_size.items()}
    summary.add_table("Selectors", pd.concat(selectors, names=["n_train"]))
    counts = pd.DataFrame(map(_counts, sizes), pd.Index(map(size_label, sizes), name="n_train"))
    summary.add_table("Datasets", counts)
    summary.pictures |= {
        "Regret, with 95% intervals.": partial(curves.regret, scores),
        "Selection error, with 95% intervals.": partial(curves.selection_error, scores),
    }
    summary.notes += [
        "Selection error is the share of picks that are not truly the best. Regret is what a pick "
        f"loses against the best one, in true {units_of(scores)}.",
        INTERVALS,
    ]
    if len(set(scores["selector"].values) - set(_UNTRAINED)) > 1:
        summary.notes.append("The finding names the best of several selectors, which flatters it.")
    if scores["n_failed"].any():
        summary.notes.append(_FAILED)


def _add_selectors(summary: Summary, results: xr.Dataset, selectors: Any, size: int) -> Any:
    """Returns the selectors that are shown."""
    # The detail spares the plot a second training, but grows with the number of datasets.
    scores, detail = None, results.sizes["dataset"] <= MAX_TRAIN
    usual, baseline = ("cv", None) if has_estimates(results) else ("single_best",) * 2
    with optional(summary, "Selectors that learn"):
        scores = evaluate(results, {usual: usual, **selectors}, baseline=baseline, detail=detail)
    if scores is None:
        selectors = named_selectors(applicable(results, _UNTRAINED))
        scores = evaluate(results, selectors, detail=detail)
    add_scores(summary, scores.sel(selector=list(selectors)))
    rival = _best_rival(scores.sel(n_train=size, selector=list(selectors)))
    usual = usual if usual in scores["selector"] else "random"
    shown = {usual: usual} | ({rival: selectors[rival]} if rival else {})
    source = scores.sel(selector=list(shown)) if detail else at_every_size(results)
    caption = f"The spread of regret at n_train = {size_name(results, size)}."
    summary.pictures[caption] = partial(curves.regret_distribution, source, shown, n_train=size)
    return selectors


def _findings(by_size: dict[str, xr.Dataset], trained: list[str]) -> list[str]:
    rivals = {label: name for label, each in by_size.items() if (name := _best_rival(each))}
    if not rivals:
        return []
    best = {label: by_size[label].sel(selector=name) for label, name in rivals.items()}
    if "regret_vs_cv" not in next(iter(best.values())):
        return [_against_baseline(label, best) for label in best]
    wins = [label for label, each in best.items() if each["regret_vs_cv_high"] < 0]
    if not wins:
        closest = min(best, key=lambda label: float(best[label]["regret_vs_cv"]))
        return [
            "No selector is clearly better than cross-validation.",
            f"The strongest challenger is {_against_cv(closest, best)}.",
        ]
    others = [label for label in best if label not in wins]
    rest = f" At {listed(others)}, none clearly does." if others else ""
    gain = _gain(max(wins, key=lambda label: float(best[label]["regret_cut"])), best)
    kind = "A trained selector" if all(rivals[label] in trained for label in wins) else "A selector"
    return [f"{kind} beats cross-validation at n_train = {listed(wins)}.{rest}", gain]


def _gain(label: str, best: dict[str, xr.Dataset]) -> str:
    cut, low, high = (float(best[label][f"regret_cut{end}"]) for end in ("", "_low", "_high"))
    interval = f" (95% interval {low:z.0%} to {high:z.0%})" if np.isfinite(low + high) else ""
    return f"The best is {_against_cv(label, best)}: a cut of {cut:.0%}{interval}."


def _against_cv(label: str, best: dict[str, xr.Dataset]) -> str:
    regret, change = float(best[label]["regret"]), float(best[label]["regret_vs_cv"])
    where = f" at n_train = {label}" if len(best) > 1 else ""
    return (
        f"“{best[label]['selector'].item()}”{where}, with a mean regret of {regret:.4f} against "
        f"cross-validation's {regret - change:z.4f}"
    )


def _against_baseline(label: str, best: dict[str, xr.Dataset]) -> str:
    """For results without CV estimates."""
    scores, where = best[label], f" at n_train = {label}" if len(best) > 1 else ""
    name, regret = scores["selector"].item(), float(scores["regret"])
    lowest = f"The selector with the lowest mean regret{where} is “{name}”, with {regret:.4f}"
    if (baseline := scores.attrs.get("baseline", name)) == name:
        return f"{lowest}."
    clearly = "clearly" if scores["regret_vs_baseline_high"] < 0 else "not clearly"
    usual = regret - float(scores["regret_vs_baseline"])
    return f"{lowest}. That is {clearly} less than the {usual:z.4f} of “{baseline}”."


def _best_rival(scores: xr.Dataset) -> str | None:
    regrets = scores["regret"].to_series().drop(list(_UNTRAINED), errors="ignore").dropna()
    return None if regrets.empty else str(regrets.idxmin())


def _best_classifiers(losses: pd.Series, score: Score) -> str:
    lowest, best = losses.groupby("n_train").idxmin(), f"{score.best} mean true {score.label}"
    winners = pd.Series(dict(list(lowest)))
    if winners.nunique() == 1:
        where = " at every size" if len(winners) > 1 else ""
        return f"The classifier “{winners.iloc[0]}” has the {best}{where}."
    spans = winners.groupby(winners, sort=False)
    parts = [f"“{name}” at n_train = {listed(sizes.index)}" for name, sizes in spans]
    return f"The {best} is that of {', and of '.join(parts)}."


def _counts(scores: xr.Dataset) -> dict[str, str]:
    counts = {label: f"{int(scores[name]):,}" for label, name in _COUNTS.items()}
    shares = scores["best_share"].to_series().dropna()
    most_often = "-" if shares.empty else f"{shares.idxmax()} ({shares.max():.0%})"
    return {**counts, "most often best": most_often}
