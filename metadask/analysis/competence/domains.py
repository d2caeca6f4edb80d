"""`competence`, and what it returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from sklearn.decomposition import PCA

from metadask.analysis.competence.regions import (
    clustering,
    family_means,
    nearest_families,
    winning_ranges,
)
from metadask.analysis.competence.regression import Fit, OutOfFamily, explained, ranked, relevance
from metadask.analysis.results import (
    chosen,
    chosen_size,
    dataset_statuses,
    losses,
    read_results,
    require_finished,
    stored_measures,
    warn_of_pending,
)
from metadask.analysis.score import score_of
from metadask.analysis.selectors.base import lowest, shared
from metadask.common.checks import whole_number
from metadask.common.errors import MetadaskError
from metadask.common.notebook import html_card
from metadask.engine import beside_studies
from metadask.measures import groups
from metadask.stats import at_most, family_bootstrap, family_codes, with_ends
from metadask.store import Status

FEWEST_FAMILIES = 5

_MOST_DATASETS = 50_000
_MOST_PERMUTATIONS = 1_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Competence:
    """Domains of competence at one size. Classifiers that tie on a dataset share the win.

    Attributes
    ----------
    n_train : int
    morans_i, p : float
        How far families that are near in measure space have the same winners, and the chance of
        as much if the winners are dealt to the families at random.
    classifiers : DataFrame by classifier
        `win_share`; `region_share`, the datasets in its region, and `wins_in_region`, the share of
        those that it wins; its own `morans_i` and `p`; and on unseen families `r2` of its error and
        `gap_r2` of its error less the classifiers' mean, each with `_low` and `_high`.
    ranges : DataFrame by classifier and measure
        The measure's best range from `low` to `high`, its `coverage` of the datasets,
        `wins_inside`, `wins_outside`, and `excess`, by which the measures are sorted.
    measures : DataFrame by measure
        On unseen families, `r2_alone` and `r2_lost` without it, and the same for the gaps; the
        `closest` measure and their `correlation`; the share that is `explained` by the measures
        kept above it, and whether that makes it `redundant`; its weights `pc1` and `pc2`.
    coefficients : DataFrame of measures by classifiers
        The change in error for one standard deviation of the measure's rank.
    datasets : DataFrame by dataset
        `source`, `family`, the `winner` (of several, the first), the `region` that it lies in, and
        its place `pc1`, `pc2` on the principal components of the ranks.
    values, errors : DataFrames of datasets by measures, and by classifiers
    """

    n_train: int
    morans_i: float
    p: float
    classifiers: pd.DataFrame
    ranges: pd.DataFrame
    measures: pd.DataFrame
    coefficients: pd.DataFrame
    datasets: pd.DataFrame
    values: pd.DataFrame
    errors: pd.DataFrame

    def __repr__(self) -> str:
        title, table, (test, redundant) = self._shown()
        return "\n".join([title, test, table.to_string(), redundant])

    def _repr_html_(self) -> str:
        return html_card(*self._shown())

    def _shown(self) -> tuple[str, pd.DataFrame, list[str]]:
        redundant = self.measures.index[self.measures["redundant"]]
        return (
            f"Domains of competence at n_train = {self.n_train}: {len(self.datasets):,} datasets "
            f"in {self.datasets['family'].nunique():,} families, {len(self.measures)} measures",
            self.classifiers.filter(regex="(?<!_low)(?<!_high)$").round(3),
            [
                f"Neighbours share winners: Moran's I = {self.morans_i:.3f}, p = {self.p:.3g}",
                f"Redundant measures: {', '.join(redundant) or 'none'}",
            ],
        )


@beside_studies()
def competence(
    results: Any,
    *,
    measures: Any = None,
    classifiers: Any = None,
    score: str | None = None,
    n_train: int | None = None,
    permutations: int = 999,
    folds: int = 10,
    max_datasets: int = 5_000,
    seed: int = 0,
) -> Competence:
    """Where in measure space each classifier wins, and what the measures say about its error.

    Parameters
    ----------
    results : the results of a `Study` or a `BaggingStudy` with measures, or the path of its store
    measures : names of stored measures and of their groups, optional
        By default all. Those that do not vary are left out.
    classifiers : names, optional
        The rivals. By default all.
    score : a stored scorer, optional
        Instead of the error. `errors` and `coefficients` are then in its units.
    n_train : int, optional
        By default the smallest stored size.
    permutations : int
        Of the test. No p-value is below 1 / (permutations + 1).
    folds : int
        Of the regression's cross-validation, which keeps families together.
    max_datasets : int
        Of more datasets than this, a random sample is used.
    seed : int

    Returns
    -------
    Competence

    Notes
    -----
    Measures become standardised ranks, and an undefined value takes the middle. A classifier that
    failed counts as the majority-class rule, but a `BaggingStudy` leaves that dataset out. Of F
    families, a dataset's neighbours are the ``sqrt(F - 1)`` other families that come nearest to it.
    It lies in the region of the classifier that wins most in those.

    Draws from one table lie close together and share a winner, whatever the measures mean. So the
    test deals whole families' wins to other families, and recomputes Moran's I, which says how far
    neighbours agree. It needs at least five families.

    The errors are predicted by a ridge regression on the ranks, which is scored on unseen families.
    Measures are taken in order of `gap_r2_alone`, and one is redundant if those kept before it
    explain 90% of the variance of its ranks. The `ranges` in which a classifier wins most are
    chosen and scored on the same datasets, so they describe and do not test.

    Examples
    --------
    >>> found = md.competence(results, n_train=50, permutations=99)
    >>> found.p
    0.01
    >>> found.classifiers["win_share"].round(2).to_dict()
    {'nearest_mean': 0.37, '1nn': 0.63}
    """
    permutations = whole_number("permutations", permutations, least=1, most=_MOST_PERMUTATIONS)
    folds, seed = whole_number("folds", folds, least=2), whole_number("seed", seed, least=0)
    most = whole_number("max_datasets", max_datasets, least=FEWEST_FAMILIES, most=_MOST_DATASETS)
    results = read_results(results, "selection", "bagging", classifiers=classifiers, score=score)
    size, origins, values, errors = _read_space(results, measures, n_train, most, seed)
    families, numbers, truth = _families(origins), values.to_numpy(), errors.to_numpy()
    points = ranked(numbers, numbers)
    wins = pd.DataFrame(shared(lowest(truth)), errors.index, errors.columns)
    near, averaged = nearest_families(points, families), family_means(families)
    family_wins = averaged @ wins.to_numpy()
    morans_i, p = clustering(averaged @ near, family_wins, permutations, seed)
    regions = errors.columns[(near @ family_wins).argmax(axis=1)]
    held_out = OutOfFamily(numbers, truth, families, folds, seed)
    ranks = pd.DataFrame(points, values.index, values.columns)
    places, weights = _principal_components(ranks)
    by_classifier = _shares(wins, regions).assign(
        morans_i=morans_i[:-1], p=p[:-1], **_fit_scores(held_out, ranks.shape[1], families, seed)
    )
    coefficients = Fit.of(points, truth, families).coefficients(range(ranks.shape[1]))
    signed = score_of(results).signed
    return Competence(
        n_train=size,
        morans_i=float(morans_i[-1]),
        p=float(p[-1]),
        classifiers=by_classifier,
        ranges=winning_ranges(values, wins),
        measures=relevance(held_out, ranks).join(weights),
        coefficients=pd.DataFrame(signed(coefficients), values.columns, errors.columns),
        datasets=origins.assign(winner=wins.idxmax(axis=1), region=regions).join(places),
        values=values,
        errors=signed(errors),
    )


def _families(origins: pd.DataFrame) -> np.ndarray:
    families = family_codes(origins["family"].to_numpy())
    if (count := families.max() + 1) < FEWEST_FAMILIES:
        raise MetadaskError(
            f"Domains of competence compare unrelated datasets, and need at least "
            f"{FEWEST_FAMILIES} families. These results have {count}."
        )
    return families


def _shares(wins: pd.DataFrame, regions: pd.Index) -> pd.DataFrame:
    inside = pd.DataFrame({name: regions == name for name in wins}, wins.index, wins.columns)
    shares = {"win_share": wins, "region_share": inside, "wins_in_region": wins.where(inside)}
    return pd.DataFrame({name: table.mean() for name, table in shares.items()})


def _fit_scores(
    held_out: OutOfFamily, n_measures: int, families: np.ndarray, seed: int
) -> dict[str, np.ndarray]:
    scores: dict[str, np.ndarray] = {}
    for name, of_gaps in (("r2", False), ("gap_r2", True)):
        left, total = held_out.squares(range(n_measures), of_gaps=of_gaps)
        resampled = family_bootstrap(np.hstack([left, total]), families, seed)
        value = explained(left.mean(axis=0), total.mean(axis=0))
        scores |= with_ends(name, value, explained(*np.hsplit(resampled, 2)))
    return scores


def _principal_components(ranks: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The datasets' places and the measures' weights. With one measure, the second is zero."""
    names = ["pc1", "pc2"]
    axes = PCA(min(2, ranks.shape[1]), svd_solver="full").fit(ranks.to_numpy()).components_
    weights = pd.DataFrame(axes.T, ranks.columns, names[: len(axes)])
    weights = weights.reindex(columns=names, fill_value=0.0)
    return ranks @ weights, weights


def _read_space(
    results: xr.Dataset, measures: Any, n_train: int | None, most: int, seed: int
) -> tuple[int, pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The size; and for at most `most` finished datasets their origins, measures and errors."""
    measures = chosen("measure", measures, stored_measures(results), groups())
    size = chosen_size(results, n_train)
    part = results.sel(n_train=size, feature=measures)
    errors, statuses = losses(part, "true"), dataset_statuses(part, measures)
    require_finished(part, statuses)
    warn_of_pending(statuses)
    known = errors.notnull().all("classifier").values
    usable = np.flatnonzero(known & (statuses != Status.PENDING))
    if not len(usable):
        raise MetadaskError(f"No dataset has an error for every classifier at n_train = {size}.")
    part = part.assign(true_error=errors).isel(dataset=at_most(usable, most, seed))
    values, truth = (
        part[name].transpose("dataset", ...).to_dataframe()[name].unstack(sort=False)
        for name in ("meta_feature", "true_error")
    )
    origins = pd.DataFrame({name: part[name].values for name in ("source", "family")}, truth.index)
    return size, origins, _varying(values), truth


def _varying(values: pd.DataFrame) -> pd.DataFrame:
    varying = values.loc[:, values.nunique() > 1]
    if varying.columns.empty:
        raise MetadaskError("None of the measures varies between the datasets.")
    return varying.rename_axis(columns="measure")
