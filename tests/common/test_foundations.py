import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from metadask.common.folds import assign_folds
from metadask.common.identity import identify


@given(st.lists(st.integers(0, 4), min_size=2, max_size=60), st.integers(2, 12))
def test_folds_are_as_even_as_they_can_be_in_all_and_within_each_class(labels, n_folds):
    y = np.array(labels)
    used = min(n_folds, len(y))
    for folds in assign_folds(y, n_folds, range(2), seed=1):
        for rows in [np.ones(len(y), bool), *(y == label for label in set(labels))]:
            assert np.ptp(np.bincount(folds[rows], minlength=used)) <= 1
        assert set(folds) == set(range(used))


def test_a_repeat_s_folds_do_not_depend_on_the_other_repeats():
    y = np.arange(30) % 3
    for groups in (None, np.arange(30) // 2):
        folds = assign_folds(y, 5, range(4), 7, groups)
        np.testing.assert_array_equal(folds[2:], assign_folds(y, 5, range(2, 4), 7, groups))
        assert len(np.unique(folds, axis=0)) == 4


def test_identity_sees_a_nested_parameter():
    def pipeline(C):
        return identify(make_pipeline(StandardScaler(), SVC(C=C)))

    assert pipeline(1.0) == pipeline(1.0) != pipeline(2.0)
