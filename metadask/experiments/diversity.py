"""The notes of Krijthe (2012), 4.1, 7.2.2 and 7.3: does diversity explain what bagging gains?"""

import numpy as np
import pandas as pd
import xarray as xr

from metadask.analysis.competence.domains import FEWEST_FAMILIES, competence
from metadask.experiments.comparison import correlation_columns, counted_results, mean_columns
from metadask.experiments.setting import TWO_CLASS_NOTE, Reproduction, Setting
from metadask.measures.member_diversity import DIVERSITY
from metadask.studies.bagging import BaggingStudy

_BASES = ["naive_bayes", "logistic", "1nn", "stump", "tree"]
_BAGS = [f"{base} + vote" for base in _BASES]


def diversity(setting: Setting) -> Reproduction:
    """Ten measures of diversity against the gain from a vote, and where one classifier wins."""
    study = BaggingStudy(
        setting.two_class_tables(),
        _BASES,
        combiners="vote",
        n_bootstraps=25,
        n_train=200,
        n_test=1_000,
        measures="complexity",
        diversity=True,
        **setting.options(1),
    )
    results = setting.run("diversity", study).compute()
    here = results.squeeze("n_train")
    bags = here.sel(classifier=_BAGS)
    gains = {
        "the mean member": (bags["member_error"].sel(rows="test") - bags["true_error"]).values,
        "the base": here["true_error"].sel(classifier=_BASES).values - bags["true_error"].values,
    }
    tables = {
        f"Rank correlation of diversity with the gain over {name}": _correlations(
            bags, gain, setting.seed
        )
        for name, gain in gains.items()
    }
    tables["The base against its ensemble"] = _bases(results, gains["the base"], setting.seed)
    notes = [
        TWO_CLASS_NOTE,
        "Correlations are within base classifiers, and signed so that positive means that more "
        "diverse members gain more. The columns are the rows on which diversity is measured.",
        "R2 is what the 22 complexity measures explain of the gain, on unseen families.",
    ]
    title = f"Diversity of 25 bootstraps of up to 200 rows ({counted_results(results)})"
    return Reproduction(title, tables, notes)


def _correlations(bags: xr.Dataset, gain: np.ndarray, seed: int) -> pd.DataFrame:
    table: dict[str, dict[str, float]] = {name: {} for name in DIVERSITY}
    for name, row in table.items():
        for rows in bags["rows"].values.tolist():
            values = bags["diversity"].sel(diversity_measure=name, rows=rows).values
            row |= correlation_columns(rows, DIVERSITY[name] * values, gain, bags, seed)
    return pd.DataFrame.from_dict(table, orient="index").rename_axis("measure")


def _bases(results: xr.Dataset, gain: np.ndarray, seed: int) -> pd.DataFrame:
    columns = mean_columns("gain", gain, results, seed)
    for name, wins in {"base wins": gain < 0, "ensemble wins": gain > 0}.items():
        columns |= mean_columns(name, np.where(np.isnan(gain), np.nan, wins), results, seed)
    table = pd.DataFrame(columns, pd.Index(_BASES, name="base"))
    if len(np.unique(results["family"])) < FEWEST_FAMILIES:
        return table
    for base, bag in zip(_BASES, _BAGS, strict=True):
        found = competence(results, classifiers=[base, bag], seed=seed)
        explained = found.classifiers.loc[base, ["gap_r2", "gap_r2_low", "gap_r2_high"]]
        table.loc[base, ["R2", "R2 low", "R2 high"]] = explained.to_numpy()
        table.loc[base, "p of domains"] = found.p
    return table
