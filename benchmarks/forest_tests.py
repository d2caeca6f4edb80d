"""What a practitioner would do with a forest: permute the labels, or permute each column."""

import numpy as np

from metadask import classifiers
from metadask.classifiers.batch import FoldBatch
from metadask.common.folds import assign_folds
from metadask.crossval.fold_loop import splits
from metadask.pretrained.meta_ensemble.validation import Validation
from metadask.tables import Coded, fit_plan
from metadask.tables.preprocessing.plan import SOURCE

PERMUTATIONS, SHUFFLES = 99, 6
FOREST = classifiers.get("random_forest", n_estimators=50)


def forest_finds_signal(coded: Coded, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """By accuracy and by AUC in 5 folds, at the level of 5%. It stops once both are clear."""
    X = fit_plan(coded).apply(coded)
    observed, permuted = _scores(X, y), []
    for count in range(1, PERMUTATIONS + 1):
        permuted.append(_scores(X, rng.permutation(y)))
        as_good = np.sum(np.array(permuted) >= observed - 1e-9, axis=0)
        is_far = observed > np.mean(permuted, axis=0) + 4.5 * np.std(permuted, axis=0)
        if np.all((as_good >= 5) | (is_far & (count >= 12))):
            break
    return as_good < 5


def _scores(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    batch = FoldBatch.from_folds(X, y, y.max() + 1, assign_folds(y, 5, range(1), 0))
    scores = np.asarray(FOREST.predict_folds(batch, with_scores=True).scores)
    found = Validation(scores, y[batch.held_out])
    return np.array([np.mean(scores.argmax(axis=1) == found.y), found.roc_auc])


def forest_finds_columns(coded: Coded, y: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Whether shuffling each column lowers the held-out accuracy, by a 95% interval over rows."""
    plan, rng = fit_plan(coded), np.random.default_rng(0)
    X, falls = plan.apply(coded), np.zeros(coded.values.T.shape)
    for kept, held in splits(folds, np.arange(len(y))):
        model, rows = FOREST.train(X[kept], y[kept], y.max() + 1), np.tile(held, SHUFFLES)
        donors = X[rng.integers(len(y), size=len(rows))]
        right = model.predict(X[held], with_scores=False).labels == y[held]
        for column, own in enumerate(falls):
            shuffled = np.where(plan.picks[:, SOURCE] == column, donors, X[rows])
            still = model.predict(shuffled, with_scores=False).labels == y[rows]
            own[held] = right - still.reshape(SHUFFLES, -1).mean(axis=0)
    return falls.mean(axis=1) > 1.96 * falls.std(axis=1, ddof=1) / np.sqrt(len(y))
