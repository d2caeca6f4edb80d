import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

import metadask as md
from metadask.universes import Parzen, Subsample
from metadask.universes.base import Identity, LeftOut

N = 300
NUMBERED = np.arange(N, dtype=float)[:, None]
LABELS = np.repeat(["a", "b", "c"], [210, 84, 6])
GROUPS = np.random.default_rng(0).permutation(N) // 4


def split(universe, draw=0, n_train=50):
    drawn = universe.draw(Identity(0, "t", draw), n_train, 1)
    return [rows.raw.to_numpy()[:, 0].astype(int) for rows in (drawn.train, drawn.test)]


def test_the_other_rows_are_the_ground_truth():
    train, test = split(Subsample({"t": (NUMBERED, LABELS)}))
    assert len(train) == 50
    assert sorted([*train, *test]) == list(range(N))


def test_a_table_too_small_is_left_out():
    universe = Subsample({"t": (NUMBERED, LABELS)})
    assert len(split(universe, n_train=200)[1]) == 100
    with pytest.raises(LeftOut, match="too small to leave 100 test rows"):
        split(universe, n_train=201)


@pytest.mark.parametrize(
    ("options", "counts"), [({"stratify": True}, [35, 14, 1]), ({"min_per_class": 3}, [34, 13, 3])]
)
def test_stratified_draws(options, counts):
    for draw in range(5):
        train, _ = split(Subsample({"t": (NUMBERED, LABELS)}, **options), draw)
        assert np.unique(LABELS[train], return_counts=True)[1].tolist() == counts


def test_disjoint_draws_share_no_training_row():
    universe = Subsample({"t": (NUMBERED, LABELS)}, disjoint=True)
    splits = [split(universe, draw) for draw in range(6)]
    assert sorted(np.concatenate([train for train, _ in splits])) == list(range(N))
    assert all(sorted([*train, *test]) == list(range(N)) for train, test in splits)
    with pytest.raises(LeftOut, match="disjoint"):
        split(universe, 6)


@pytest.mark.parametrize("options", [{}, {"stratify": True}, {"disjoint": True}, {"max_test": 120}])
def test_a_group_stays_on_one_side_of_every_draw_and_fold(options):
    study = md.Study(Subsample({"t": (NUMBERED, LABELS, GROUPS)}, **options), "1nn", folds=5)
    for index in range(3):
        data = study.dataset(index)
        train, test = (GROUPS[X.to_numpy()[:, 0].astype(int)] for X in (data.X_train, data.X_test))
        assert len(train) == 50
        assert not set(train) & set(test)
        for folds in data.folds:
            assert set(folds) == set(range(5))
            assert len(set(zip(train, folds, strict=True))) == len(set(train))


def test_a_draw_does_not_depend_on_the_other_tables():
    alone = md.Study(Subsample({"t": (NUMBERED, LABELS)}), "1nn").dataset(2)
    both = md.Study(Subsample({"a": (-NUMBERED, LABELS), "t": (NUMBERED, LABELS)}), "1nn")
    assert both.dataset(5).source == "t"
    assert both.dataset(5).X_train.equals(alone.X_train)
    np.testing.assert_array_equal(both.dataset(5).folds, alone.folds)


def best_width(points):
    squared = cdist(points, points, "sqeuclidean") + np.diag(np.full(len(points), np.inf))

    def loss(h):
        return points.size * np.log(h) - logsumexp(-squared / (2 * h * h), axis=1).sum()

    return minimize_scalar(loss, bounds=(0.01, 20), method="bounded").x


def test_parzen_draws_have_each_class_s_moments_widened_by_its_own_kernel():
    rng = np.random.default_rng(0)
    parts = {"narrow": rng.normal(size=(30, 3)), "wide": 10 + 4 * rng.normal(size=(10, 3))}
    table = np.vstack(list(parts.values())), np.repeat(list(parts), [30, 10])
    data = md.Study(Parzen({"t": table}), "1nn", n_test=200_000).dataset(0)
    for label, points in parts.items():
        drawn = data.X_test[data.y_test == label]
        assert len(drawn) / 200_000 == pytest.approx(len(points) / 40, abs=0.005)
        np.testing.assert_allclose(drawn.mean(axis=0), points.mean(axis=0), atol=0.08)
        widened = points.var(axis=0) + best_width(points) ** 2
        np.testing.assert_allclose(drawn.var(axis=0), widened, rtol=0.03)
