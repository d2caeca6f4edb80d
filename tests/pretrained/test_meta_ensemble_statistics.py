"""The statistics behind MetaEnsemble, on probabilities whose truth is known."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import expit, ndtr
from scipy.stats import norm
from sklearn.metrics import balanced_accuracy_score, brier_score_loss, log_loss, roc_auc_score

import metadask as md
from metadask.common.folds import assign_folds
from metadask.pretrained.meta_ensemble.decision import DecisionRule, Preferences
from metadask.pretrained.meta_ensemble.estimates import estimates
from metadask.pretrained.meta_ensemble.importance import importance
from metadask.pretrained.meta_ensemble.sets import prediction_sets
from metadask.pretrained.meta_ensemble.validation import Validation
from metadask.pretrained.meta_ensemble.weights import shipped_weights
from metadask.pretrained.novelty import NoveltyCheck
from metadask.pretrained.training.estimates import fitting
from metadask.pretrained.training.estimates.draws import PooledDraw
from metadask.pretrained.training.estimates.evaluation import (
    forecast_figures,
    held_out_outcomes,
    interval_figures,
)
from metadask.tables import code_columns

LIKELIEST = DecisionRule(np.eye(2), 1)


def two_normals(n_rows, seed, gap=1.5, copies=1):
    """Bayes' probabilities for unit normals whose means are `gap` apart."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(n_rows) % 2
    chances = expit(gap * (rng.normal(size=n_rows) + gap * (y - 0.5)))
    rows = np.repeat(np.arange(n_rows), copies)
    return Validation(np.c_[1 - chances, chances][rows], y[rows], rows if copies > 1 else None)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_metrics_are_scikit_learns(n_classes):
    rng = np.random.default_rng(0)
    counts = rng.integers(1, 5, (90, n_classes))
    chances = counts / counts.sum(axis=1, keepdims=True)
    y = np.array([rng.choice(n_classes, p=row) for row in chances])
    found = estimates(Validation(chances, y), DecisionRule(np.eye(n_classes), None), None).estimate
    scores, labels = chances[:, 1] if n_classes == 2 else chances, chances.argmax(axis=1)
    expected = [
        np.mean(labels != y),
        1 - balanced_accuracy_score(y, labels),
        roc_auc_score(y, scores, multi_class="ovr"),
        log_loss(y, chances),
        brier_score_loss(y, scores),
    ]
    np.testing.assert_allclose(found, expected)


@pytest.mark.parametrize(("n_rows", "copies"), [(60, 1), (30, 6), (3_000, 1)])
def test_the_intervals_cover_bayes_error_and_auc(n_rows, copies):
    truth, covered = np.array([ndtr(-0.75), ndtr(1.5 / np.sqrt(2))]), []
    for seed in range(40):
        found = two_normals(n_rows, seed, copies=copies)
        ends = estimates(found, LIKELIEST, shipped_weights().networks).loc[["error", "roc_auc"]]
        covered.append((ends.low <= truth) & (truth <= ends.high))
        assert (ends.high - ends.low).max() < 2.8 / np.sqrt(n_rows)
    assert np.mean(covered, axis=0).min() >= 0.9


@pytest.mark.parametrize("copies", [1, 4])
def test_a_threshold_gives_its_sensitivity_on_new_rows_and_is_not_flattered(copies):
    true, said = [], []
    for seed in range(300):
        found = two_normals(38, seed, copies=copies)
        rule = DecisionRule.for_sensitivity(0.9, 1, found)
        true.append(norm.sf(np.log(rule.cut / (1 - rule.cut)) / 1.5 - 0.75))
        said.append(1 - rule.mistakes(found)[found.y == 1].mean())
    assert np.mean(true) == pytest.approx(0.9, abs=0.012)
    assert np.mean(said) == pytest.approx(np.mean(true), abs=0.012)


def test_too_few_positive_rows_for_a_sensitivity_are_named():
    with pytest.warns(md.MetadaskWarning, match="needs 19 independent rows .* there are 10"):
        DecisionRule.for_sensitivity(0.95, 1, two_normals(20, 0))


@pytest.mark.parametrize(
    "options",
    [
        {"costs": {"ill": 4}},
        {"costs": {"false_negative": 8, "false_positive": 2}},
        {"costs": [[1, 5], [1, 0]]},
        {"metric": "balanced_error"},
    ],
)
def test_costs_give_bayes_threshold(options):
    table = SimpleNamespace(classes=np.array(["ill", "well"]), y=np.array([0, 1, 1, 1, 1]))
    given = {"metric": "error", "positive": None, "sensitivity": None, "costs": None} | options
    rule = Preferences.of(table, **given).rule(None)
    assert rule.threshold == pytest.approx(0.2)
    assert rule.codes(np.array([[0.19, 0.81], [0.21, 0.79]])).tolist() == [1, 0]


@pytest.mark.parametrize("copies", [1, 5])
def test_sets_from_few_subjects_still_cover(copies):
    new = two_normals(2_000, 1_000)
    sets = [
        prediction_sets(new.probabilities, two_normals(29, seed, copies=copies), 0.9)
        for seed in range(100)
    ]
    assert np.mean([each[new.indicators] for each in sets]) == pytest.approx(0.905, abs=0.02)


def test_noise_that_a_subjects_rows_share_is_rarely_called_important():
    groups, called = np.repeat(np.arange(24), 4), []
    for seed in range(8):
        coded = code_columns(np.random.default_rng(seed).normal(size=(24, 10))[groups])
        folds = assign_folds(groups % 2, 4, range(1), seed, groups)[0]
        called.append(importance(coded, groups % 2, groups, folds, seed).low > 0)
    assert np.mean(called) <= 0.05


def test_a_row_may_be_unusual_in_no_single_column():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 1)) + rng.normal(0, 0.1, (200, 6))
    rows = code_columns(
        np.array([[1, 1, 1, 1, 1, 1], [1, -1, 1, -1, 1, -1], [1, np.nan, 1, 1, 1, 1]])
    )
    check = NoveltyCheck(code_columns(X), None, 0)
    assert check.unusual(rows).tolist() == [False, True, True]
    assert not check.wild_cells(rows).any()


def test_training_learns_a_planted_optimism_and_gain(monkeypatch):
    """Out of fold, the classes of small draws seem further apart than they are on test rows."""
    monkeypatch.setattr(fitting, "_STEPS", 200)
    draws = []
    for number in range(24):
        for n_rows, gap in [(50, 1.0), (200, 1.5)]:
            found, test = two_normals(n_rows, (number, n_rows)), two_normals(1_000, number, gap)
            seen = code_columns(found.probabilities), found
            draws.append(
                PooledDraw(f"{number}", (f"{number}", 0), *seen, test.probabilities, test.y)
            )
    intervals, forecasts = held_out_outcomes(draws, np.arange(48) // 24)
    error = interval_figures(intervals, ["rule", "metric", "rows"]).loc[
        "likeliest class", "error", 50
    ]
    assert error["miss"] < error["plain miss"] / 2
    assert error["coverage"] > 0.85
    assert forecasts["forecast"].mean() == pytest.approx(ndtr(-0.5) - ndtr(-0.75), abs=0.02)
    assert forecast_figures(forecasts).loc[(50, 200), "coverage"] > 0.85
