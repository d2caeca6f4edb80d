"""A user's selector, kept from the arrays that others read, and with its answers checked."""

import copy
from typing import Self

import numpy as np

from metadask.analysis.selection.evidence import Evidence
from metadask.analysis.selectors.base import MetaDataset, Selector
from metadask.common.errors import MetadaskError


class CheckedSelector(Selector):
    def __init__(self, name: str, selector: Selector) -> None:
        self.name, self.selector, self.procedures = name, selector, selector.procedures
        vars(self).update(learns=selector.learns, reads_features=selector.reads_features)

    def fit(self, experience: MetaDataset) -> Self:
        self.selector = self.selector.fitted_copy(copy.deepcopy(experience))
        if not hasattr(self.selector, "losses"):
            raise MetadaskError(f"The `fit` of the selector {self.name!r} must return self.")
        return self

    def fitted_copy(self, experience: MetaDataset) -> Self:
        return copy.copy(self).fit(experience)

    def losses(self, evidence: Evidence) -> np.ndarray:
        given = self.selector.losses(copy.deepcopy(evidence))
        try:
            losses = np.asarray(given, dtype=float)
        except (TypeError, ValueError) as error:
            raise self._refusal(f"losses that are not numbers ({error})") from error
        if losses.shape != evidence.cv.shape:
            raise self._refusal(f"losses of shape {losses.shape}, not {evidence.cv.shape}")
        if n_undefined := np.isnan(losses).any(axis=1).sum():
            raise self._refusal(f"NaN losses for {n_undefined:,} of {len(losses):,} datasets")
        return losses

    def _refusal(self, what: str) -> MetadaskError:
        return MetadaskError(
            f"The selector {self.name!r} gave {what}. It must give a number for each dataset and "
            "classifier; infinity rules a classifier out."
        )
