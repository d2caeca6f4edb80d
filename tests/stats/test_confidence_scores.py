import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from metadask.stats import confidence_scores as scores


def test_auroc_is_scikit_learns_even_with_ties():
    rng = np.random.default_rng(0)
    chances = rng.random(200).round(1)
    right = rng.random(200) < chances
    assert scores.auroc(right, chances) == pytest.approx(roc_auc_score(right, chances))
    assert np.isnan(scores.auroc(np.ones(3, bool), chances[:3]))


def test_risks_and_calibration_of_a_small_example():
    right, chances = np.array([1, 1, 0, 1], bool), np.array([0.95, 0.95, 0.25, 0.25])
    risks = dict(zip(scores.COVERAGES, scores.risks(right, chances), strict=True))
    assert [risks[0.5], risks[0.75], risks[1.0]] == pytest.approx([0, 0.5 / 3, 0.25])
    assert scores.calibration_error(scores.binned(right, chances)) == pytest.approx(0.15)
