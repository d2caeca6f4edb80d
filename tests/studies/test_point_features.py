"""What each mode must never see."""

import numpy as np
import pytest
from metadask.points import PointStudy
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from metadask import classifiers
from metadask.engine import Address
from metadask.pretrained.selector.candidates import default_candidates
from metadask.store import Unit
from metadask.studies.points.features import WITH_LABEL, WITHOUT_LABEL, kin_of

RNG = np.random.default_rng(0)
Y = RNG.integers(3, size=60)
X = RNG.normal(size=(60, 3)) + Y[:, None]


def computed(X, y, estimator):
    job = PointStudy({"t": (X, y)}, {"base": estimator}, folds=2, preprocess=None)._job()
    units = [Unit(None, "dataset"), Unit("classifier", "base")]
    table, base = job.compute(Address("t", 0, 20_000), units, range(1))
    return {**table.values, **base.values}


class Contrary(GaussianNB):
    """Answers differently for the one point at `spot`."""

    def __init__(self, spot=None):
        super().__init__()
        self.spot = spot

    def predict_proba(self, X):
        found = super().predict_proba(X)
        return np.where((np.asarray(X)[:, :1] == self.spot), np.roll(found, 1, axis=1), found)

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


@pytest.fixture(scope="module")
def plain():
    return computed(X, Y, Contrary())


def test_the_labels_of_a_folds_points_change_nothing_without_the_label(plain):
    held = plain["fold"] == 0
    changed = computed(X, np.where(held, (Y + 1 + (X[:, 1] > 1.5) * 7) % 10, Y), Contrary())
    assert (changed["fold"] == plain["fold"]).all()
    np.testing.assert_array_equal(changed["without_label"][held], plain["without_label"][held])
    assert not np.allclose(changed["with_label"][held], plain["with_label"][held], equal_nan=True)


def test_the_classifiers_answer_for_a_point_changes_nothing_with_the_label(plain):
    changed = computed(X, Y, Contrary(X[7, 0]))
    assert changed["predicted"][7] != plain["predicted"][7]
    np.testing.assert_array_equal(changed["with_label"][7], plain["with_label"][7])
    assert not np.allclose(changed["without_label"][7], plain["without_label"][7])


def test_the_other_points_of_a_fold_play_no_part(plain):
    first, *others = np.flatnonzero(plain["fold"] == 0)
    moved = X.copy()
    moved[others] *= 100
    changed = computed(moved, Y, Contrary())
    for mode in ("with_label", "without_label"):
        np.testing.assert_allclose(changed[mode][first], plain[mode][first], atol=1e-5)


def test_a_learner_of_the_classifiers_own_kind_is_hidden_only_with_the_label(plain):
    blank = np.array(WITH_LABEL)[np.isnan(plain["with_label"]).any(axis=0)]
    assert set(blank) == {"CL", "CLD", "opinion_naive_bayes"}
    assert np.isfinite(plain["without_label"]).all()
    assert len(set(WITHOUT_LABEL)) == len(WITHOUT_LABEL) > len(WITH_LABEL) >= 19


@pytest.mark.parametrize(
    ("estimator", "hidden", "shown"),
    [
        (classifiers.get("pruned_tree"), "DCP", "opinion_extra_trees"),
        (classifiers.get("rbf_svm"), "opinion_rbf_svm", "kDN"),
        (classifiers.get("random_forest"), "opinion_random_forest", "DCP"),
        (ExtraTreesClassifier(), "opinion_extra_trees", "DCP"),
        (make_pipeline(StandardScaler(), KNeighborsClassifier()), "kDN", "CL"),
        (classifiers.get("kernel_ridge"), "opinion_laplace_kernel", "DCP"),
        (default_candidates("error")["kernel_blend"], "opinion_random_forest", "kDN"),
    ],
)
def test_kin_is_found_inside_pipelines_too(estimator, hidden, shown):
    assert hidden in kin_of(estimator) <= set(WITH_LABEL)
    assert shown not in kin_of(estimator)
