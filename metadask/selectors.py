"""Selectors to configure or to subclass, for `evaluate`.

If the study kept its predictions, a trained selector also sees each classifier's Brier score, log
loss, smoothed errors, AUC, instability and disagreement with the others. "knn" learns from at most
2,000 datasets, and "linear_svm" from 4,000. "regret" corrects the CV errors whatever its features
are, and `Regret` can correct another estimate or none.

"one_se" takes the binomial standard error, ``sqrt(e (1 - e) / n)`` for an error e on n rows. For
scores such as AUC or F1 that is an approximation, which is too small if a class is rare. It refuses
scores that do not lie between 0 and 1.
"""

from metadask.analysis.selection.evidence import Evidence
from metadask.analysis.selectors.adapted import Regression
from metadask.analysis.selectors.base import MetaDataset, Selector
from metadask.analysis.selectors.hybrid import Hybrid
from metadask.analysis.selectors.pairwise import Pairwise
from metadask.analysis.selectors.procedures import BestEstimate
from metadask.analysis.selectors.regret import Regret
from metadask.analysis.selectors.winner import Winner

__all__ = [
    "BestEstimate",
    "Evidence",
    "Hybrid",
    "MetaDataset",
    "Pairwise",
    "Regression",
    "Regret",
    "Selector",
    "Winner",
]
