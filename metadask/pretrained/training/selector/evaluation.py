"""Evaluating the selector's design on real tasks from families that it has not learned from."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from metadask.common.seeds import rng_for
from metadask.pretrained.selector.candidate_features import PARTS
from metadask.pretrained.selector.candidates import PANEL
from metadask.pretrained.selector.network import N_OUTPUTS, SelectorNetwork
from metadask.pretrained.selector.ranking import Ranking
from metadask.pretrained.training.families import folds_by_family, held_out_splits
from metadask.pretrained.training.selector.tasks import SelectorTrainingData
from metadask.pretrained.training.tasks import REAL
from metadask.stats import family_bootstrap, family_codes, interval

DEFAULTS = slice(len(PANEL))
_TIE = 1e-6


def unseen_outputs(
    data: SelectorTrainingData, fit: Callable[[SelectorTrainingData], SelectorNetwork]
) -> np.ndarray:
    """The outputs for each real task, from a network that met no task of its family."""
    outputs = np.zeros((*data.cv_error.shape, N_OUTPUTS), np.float32)
    for _, trained, tested in held_out_splits(data.tasks, folds_by_family(data.tasks["family"])):
        outputs[tested] = fit(data.take(trained)).outputs(data.own[tested], data.context[tested])
    return outputs[data.tasks["kind"] == REAL]


def shuffled(data: SelectorTrainingData) -> SelectorTrainingData:
    """A control: all features but the CV error come from any classifier on any task."""
    rng, own = rng_for(0, "control"), data.own.copy()
    flat = own.reshape(-1, own.shape[2])
    flat[:, 1:] = flat[rng.permutation(len(flat)), 1:]
    return data._replace(own=own, context=rng.permutation(data.context))


def without(data: SelectorTrainingData, part: str) -> SelectorTrainingData:
    """With the "context", or one of the candidate features' `PARTS`, set to zero."""
    if part == "context":
        return data._replace(context=np.zeros_like(data.context))
    own = data.own.copy()
    own[..., PARTS[part]] = 0
    return data._replace(own=own)


def outcomes(
    real: SelectorTrainingData, outputs: np.ndarray, among: slice = DEFAULTS
) -> pd.DataFrame:
    """For each task: the true error of the best candidate, of CV's pick and of the selector's."""
    rows = []
    for task, n_rows in enumerate(real.tasks["n_train"]):
        cv_error, truth = real.cv_error[task, among], real.true_error[task, among]
        ranking = Ranking(cv_error, outputs[task, among], real.likeness[task, among, among], n_rows)
        pick, by_cv = ranking.pick, ranking.cv_pick
        low, median, high = ranking.error_quantiles[pick]
        rows.append(
            {
                "best": truth.min(),
                "cv": truth[cv_error <= cv_error.min() + _TIE].mean(),
                "selector": truth[pick],
                "expected_regret": ranking.expected_regret[pick],
                "covered": low <= truth[pick] <= high,
                "width": high - low,
                "bias": median - truth[pick],
                "cv_bias": cv_error.min() - truth[by_cv],
                "chance": ranking.beats_cv[pick],
                "won": (np.sign(truth[by_cv] - truth[pick]) + 1) / 2,
            }
        )
    return real.tasks.join(pd.DataFrame(rows, dtype=np.float64))


def gain_over(found: pd.DataFrame, rival: str) -> pd.Series:
    """Mean regrets, and the share of the rival's that the selector saves, with its interval."""
    regrets = found[[rival, "selector"]].sub(found["best"], axis=0)
    resampled = family_bootstrap(regrets.to_numpy(), family_codes(found["family"]), seed=0)
    low, high = interval(1 - resampled[:, 1] / resampled[:, 0])
    theirs, ours = regrets.mean()
    return pd.Series(
        {
            "tasks": len(found),
            "families": found["family"].nunique(),
            "rival's regret": theirs,
            "selector's regret": ours,
            "saved": 1 - ours / theirs,
            "saved low": low,
            "saved high": high,
        },
        dtype=object,
    )
