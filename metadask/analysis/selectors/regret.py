"""A selector that learns each classifier's expected regret.

Predicting the winner throws away by how much it won, and loses to cross-validation on real
tables. This selector regresses each classifier's true error, relative to the others'. It starts
from a linear rule shared by all classifiers, and small networks then correct that rule for as long
as doing so helps on families held out from them. With few datasets they add nothing.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from metadask.analysis.selection.evidence import Evidence
from metadask.analysis.selectors.base import MetaDataset, TrainedSelector
from metadask.analysis.selectors.scaling import centred, fit_quantiles, ranked
from metadask.common.mlp import Adam, activations, gradients, new_layers
from metadask.common.seeds import rng_for
from metadask.common.threads import one_thread
from metadask.stats import family_folds, held_out

_NETWORKS = 4
_HIDDEN = (48, 48)
_ROWS_PER_STEP = 384
_EPOCHS, _FEWEST_STEPS, _MOST_STEPS = 25, 200, 3_000
_CHECKS = 20
_ROWS_AT_ONCE = 100_000
_RIDGE = 5.0


class Regret(TrainedSelector):
    """Each classifier's expected regret, learned as a correction to its cross-validation error.

    Parameters
    ----------
    estimate : "cv", the name of a stored procedure, or None
        What is corrected. With None the selector sees no estimate but those among `features`.
    features : names of meta-features, optional

    Attributes
    ----------
    arrays_ : everything that was learned, by name

    Examples
    --------
    >>> scores = md.evaluate(results, [md.selectors.Regret(features=["N3"])], split="half")
    """

    arrays_: dict[str, np.ndarray]
    estimate: str | None = "cv"  # For a subclass whose constructor does not call this one.

    def __init__(
        self, *, estimate: str | None = "cv", features: Sequence[str] | None = None
    ) -> None:
        super().__init__(features=features)
        self.estimate = estimate
        self.procedures = () if estimate in ("cv", None) else (str(estimate),)

    @one_thread()
    def fit(self, experience: MetaDataset) -> Self:
        evidence = self._seen(experience.evidence)
        own, context = _parts(evidence)
        self.arrays_ = {
            "own_quantiles": fit_quantiles(own.reshape(-1, own.shape[2])),
            "context_quantiles": fit_quantiles(context),
            "own_spreads": own.std(axis=(0, 1)) + 1e-12,
        }
        gaps = centred(experience.truth)[0]
        self.arrays_["linear"] = _linear_rule(self._linear_terms(own), gaps, experience.families)
        residuals = gaps - self._linear_terms(own) @ self.arrays_["linear"]
        self.arrays_["unit"] = np.array(residuals.std() + 1e-12)
        targets = (residuals / self.arrays_["unit"]).astype(np.float32)
        for number, layers in enumerate(_networks(self._inputs(own, context), targets, experience)):
            self.arrays_ |= {f"network{number}.{i}": layer for i, layer in enumerate(layers)}
        misses = (self.losses(experience.evidence) - gaps)[:_ROWS_AT_ONCE]
        self.arrays_["misses"] = misses[rng_for(experience.seed).integers(len(misses), size=500)]
        return self

    def losses(self, evidence: Evidence) -> np.ndarray:
        step = max(1, _ROWS_AT_ONCE // len(evidence.classifiers))
        parts = np.split(np.arange(len(evidence)), range(step, len(evidence), step))
        return np.concatenate([self._gaps(self._seen(evidence.take(part))) for part in parts])

    def expected_regrets(self, evidence: Evidence) -> np.ndarray:
        """The favourite's is above zero too, by as much as the selector usually misses."""
        possible = self.losses(evidence)[:, None] - self.arrays_["misses"]
        return possible.mean(axis=1) - possible.min(axis=2).mean(axis=1, keepdims=True)

    def _seen(self, evidence: Evidence) -> Evidence:
        evidence = super()._seen(evidence)
        if self.estimate is None:
            return replace(evidence, cv=np.zeros_like(evidence.cv))
        if self.procedures:
            return replace(evidence, cv=evidence.estimates[self.estimate])
        return evidence

    def _gaps(self, evidence: Evidence) -> np.ndarray:
        own, context = _parts(evidence)
        inputs = self._inputs(own, context)
        corrections = sum(_outputs(layers, inputs) for layers in self._stored_networks())
        linear = self._linear_terms(own) @ self.arrays_["linear"]
        return linear + corrections * self.arrays_["unit"] / _NETWORKS

    def _stored_networks(self) -> Iterator[list[np.ndarray]]:
        for number in range(_NETWORKS):
            if f"network{number}.0" in self.arrays_:
                yield [self.arrays_[f"network{number}.{i}"] for i in range(2 * len(_HIDDEN) + 2)]

    def _linear_terms(self, own: np.ndarray) -> np.ndarray:
        return np.dstack([own / self.arrays_["own_spreads"], _identities(*own.shape[:2])])

    def _inputs(self, own: np.ndarray, context: np.ndarray) -> np.ndarray:
        """``inputs[dataset, classifier, column]``"""
        n_datasets, n_classifiers, width = own.shape
        own = ranked(own.reshape(-1, width), self.arrays_["own_quantiles"]).reshape(own.shape)
        shared = ranked(context, self.arrays_["context_quantiles"])[:, None]
        identities = _identities(n_datasets, n_classifiers)
        return np.dstack([own, shared.repeat(n_classifiers, axis=1), identities])


def _parts(evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
    """How each classifier differs from the others, CV error first, and what holds for them all."""
    own, means = centred(np.dstack([evidence.cv, evidence.classifier_features()]))
    return own, np.hstack([means, own[..., 0], evidence.dataset_features()])


def _identities(n_datasets: int, n_classifiers: int) -> np.ndarray:
    signs = 2 * np.eye(n_classifiers, dtype=np.float32) - np.float32(2 / n_classifiers)
    return np.broadcast_to(signs, (n_datasets, n_classifiers, n_classifiers))


def _linear_rule(terms: np.ndarray, gaps: np.ndarray, families: np.ndarray) -> np.ndarray:
    """Ridge regression that counts families rather than datasets, and spares the CV error."""
    X, y = terms.reshape(gaps.size, -1), gaps.ravel()
    penalties = np.full(X.shape[1], _RIDGE / len(np.unique(families)))
    penalties[0] = 1e-9
    return np.linalg.solve(X.T @ X / len(X) + np.diag(penalties), X.T @ y / len(X))


def _networks(
    inputs: np.ndarray, targets: np.ndarray, known: MetaDataset
) -> Iterator[list[np.ndarray]]:
    folds = family_folds(known.families, _NETWORKS, known.seed)
    for fold, held in held_out(folds) if folds.any() else ():
        rng = rng_for(known.seed, "network", fold)
        yield _trained(inputs[~held], targets[~held], (inputs[held], targets[held]), rng)


def _trained(
    inputs: np.ndarray,
    targets: np.ndarray,
    validation: tuple[np.ndarray, np.ndarray],
    rng: np.random.Generator,
) -> list[np.ndarray]:
    """The network as it was when it did best on the held-out datasets."""
    n_datasets, n_classifiers, width = inputs.shape
    n_steps = int(np.clip(_EPOCHS * targets.size / _ROWS_PER_STEP, _FEWEST_STEPS, _MOST_STEPS))
    layers = new_layers([width, *_HIDDEN, 1], rng)
    adam = Adam(layers, n_steps, rate=0.006, decay=0.3)
    best, least = [layer.copy() for layer in layers], np.mean(validation[1] ** 2)
    for step in range(1, n_steps + 1):
        batch = rng.integers(n_datasets, size=max(16, _ROWS_PER_STEP // n_classifiers))
        values = activations(layers, inputs[batch].reshape(-1, width))
        misses = _less_mean(values[-1].reshape(-1, n_classifiers)) - targets[batch]
        adam.step(gradients(layers, values, misses.reshape(-1, 1) / misses.size))
        if (n_steps - step) % (n_steps // _CHECKS) == 0:
            loss = np.mean((_outputs(layers, validation[0]) - validation[1]) ** 2)
            if loss < least:
                best, least = [layer.copy() for layer in layers], loss
    return best


def _outputs(layers: list[np.ndarray], inputs: np.ndarray) -> np.ndarray:
    flat = activations(layers, inputs.reshape(-1, inputs.shape[2]))[-1]
    return _less_mean(flat.reshape(inputs.shape[:2]))


def _less_mean(values: np.ndarray) -> np.ndarray:
    return values - values.mean(axis=1, keepdims=True)
