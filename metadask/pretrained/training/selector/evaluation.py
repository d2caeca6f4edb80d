"""Judging the selector's design on real tasks from families that it has not learned from."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from metadask.common.seeds import rng_for, seed_for
from metadask.pretrained.selector.candidate_features import PARTS
from metadask.pretrained.selector.candidates import PANEL
from metadask.pretrained.selector.network import N_OUTPUTS, SelectorNetwork
from metadask.pretrained.selector.ranking import Ranking
from metadask.pretrained.training.selector.meta_dataset import SelectorTrainingData
from metadask.pretrained.training.tasks import REAL
from metadask.stats import family_codes, family_folds, interval, resampled_means, totals_by_family

DEFAULTS = slice(len(PANEL))
_TIE = 1e-6


def is_set_aside(families: pd.Series) -> np.ndarray:
    """A quarter of the families, on which no design may be chosen."""
    chosen = [name for name in families.unique() if name and seed_for(name, "set aside") % 4 == 0]
    return families.isin(chosen).to_numpy()


def unseen_outputs(
    syllabus: SelectorTrainingData,
    fit: Callable[[SelectorTrainingData], SelectorNetwork],
    n_folds: int,
) -> np.ndarray:
    """The outputs for each real task, from a network that met no task of its family."""
    families, real = syllabus.tasks["family"], (syllabus.tasks["kind"] == REAL).to_numpy()
    folds = np.where(families == "", -1, family_folds(family_codes(families), n_folds, seed=0))
    outputs = np.zeros((*syllabus.cv_error.shape, N_OUTPUTS), np.float32)
    for fold in np.unique(folds[real]):
        judged = real & (folds == fold)
        network = fit(syllabus.take(folds != fold))
        outputs[judged] = network.outputs(syllabus.own[judged], syllabus.context[judged])
    return outputs[real]


def shuffled(syllabus: SelectorTrainingData) -> SelectorTrainingData:
    """A control: all features but the CV error come from any classifier on any task."""
    rng, own = rng_for(0, "control"), syllabus.own.copy()
    flat = own.reshape(-1, own.shape[2])
    flat[:, 1:] = flat[rng.permutation(len(flat)), 1:]
    return syllabus._replace(own=own, context=rng.permutation(syllabus.context))


def without(syllabus: SelectorTrainingData, part: str) -> SelectorTrainingData:
    """With the "context", or one of the portrait's `PARTS`, set to zero."""
    if part == "context":
        return syllabus._replace(context=np.zeros_like(syllabus.context))
    own = syllabus.own.copy()
    own[..., PARTS[part]] = 0
    return syllabus._replace(own=own)


def outcomes(
    real: SelectorTrainingData, outputs: np.ndarray, among: slice = DEFAULTS
) -> pd.DataFrame:
    """For each task: the true error of the best candidate, of CV's pick and of the selector's."""
    rows = []
    for task, n_rows in enumerate(real.tasks["n_train"]):
        cv_error, truth = real.cv_error[task, among], real.true_error[task, among]
        verdict = Ranking(cv_error, outputs[task, among], real.likeness[task, among, among], n_rows)
        pick, by_cv = verdict.pick, verdict.cv_pick
        low, median, high = verdict.error_quantiles[pick]
        rows.append(
            {
                "best": truth.min(),
                "cv": truth[cv_error <= cv_error.min() + _TIE].mean(),
                "selector": truth[pick],
                "expected_regret": verdict.expected_regret[pick],
                "covered": low <= truth[pick] <= high,
                "width": high - low,
                "bias": median - truth[pick],
                "cv_bias": cv_error.min() - truth[by_cv],
                "chance": verdict.beats_cv[pick],
                "won": (np.sign(truth[by_cv] - truth[pick]) + 1) / 2,
            }
        )
    return real.tasks.join(pd.DataFrame(rows, dtype=np.float64))


def gain_over(found: pd.DataFrame, rival: str) -> pd.Series:
    """Mean regrets, and the share of the rival's that the selector saves, with its interval."""
    regrets = found[[rival, "selector"]].sub(found["best"], axis=0)
    sums, counts = totals_by_family(regrets.to_numpy(), family_codes(found["family"]))
    resampled = resampled_means(sums, counts, seed=0)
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
