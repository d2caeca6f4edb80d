"""Selectors that follow a validation procedure, and learn nothing."""

import numpy as np

from metadask.analysis.selection.evidence import Evidence
from metadask.analysis.selectors.base import Selector, lowest
from metadask.common.errors import MetadaskError


class BestEstimate(Selector):
    """The best estimate by one of the study's procedures. Its name alone means the same.

    Examples
    --------
    >>> selector = md.selectors.BestEstimate("loo")
    >>> scores = md.evaluate(results, {"leave-one-out": selector})
    """

    learns = reads_features = False

    def __init__(self, procedure: str) -> None:
        self.procedures = (procedure,)

    def losses(self, evidence: Evidence) -> np.ndarray:
        return evidence.estimates[self.procedures[0]]


class OneStandardError(Selector):
    """The first-listed classifier within one standard error of the best CV error."""

    learns = reads_features = False

    def losses(self, evidence: Evidence) -> np.ndarray:
        evidence.require_cv("one_se")
        if evidence.cv_se is None:
            raise MetadaskError(
                "one_se needs the standard error of the CV estimates. It is known for the error "
                "and for scores from 0 to 1, where the results give the number of rows."
            )
        best = evidence.cv.argmin(axis=1)[:, None]
        limit = np.take_along_axis(evidence.cv + evidence.cv_se, best, axis=1)
        listed = list(evidence.listed or evidence.classifiers)
        places = [listed.index(name) for name in evidence.classifiers]
        return np.where(lowest(np.maximum(evidence.cv, limit)), places, np.inf)
