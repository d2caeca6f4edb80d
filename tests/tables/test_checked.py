"""Everything that takes `X, y` refuses the same mistakes in the same words."""

import numpy as np
import pytest
from metadask.points import audit_labels

import metadask as md
from metadask.tables import Table

X, Y = np.random.default_rng(0).normal(size=(12, 2)), np.arange(12) % 2

WITH_GROUPS = {
    "MetaSelector": md.MetaSelector().fit,
    "PointAssessor": md.PointAssessor().fit,
    "DynamicSelector": md.DynamicSelector().fit,
    "audit_labels": audit_labels,
    "Table": lambda X, y, groups=None: Table("t", X, y, groups=groups),
}
CALLS = WITH_GROUPS | {"EnsembleOutputs": md.EnsembleOutputs().fit, "complexity": md.complexity}


@pytest.mark.parametrize("name", CALLS)
def test_bad_labels(name):
    with pytest.raises(md.MetadaskError, match="12 rows, but there are 11 labels"):
        CALLS[name](X, Y[1:])
    with pytest.raises(md.MetadaskError, match=r"missing \(NaN\) in 1 row"):
        CALLS[name](X, np.r_[np.nan, Y[1:]])


@pytest.mark.parametrize("name", WITH_GROUPS)
def test_bad_groups(name):
    with pytest.raises(md.MetadaskError, match="12 rows, but there are 11 groups"):
        CALLS[name](X, Y, Y[1:])
    with pytest.raises(md.MetadaskError, match=r"groups are missing \(NaN\) in 1 row"):
        CALLS[name](X, Y, np.r_[np.nan, Y[1:]])


def test_what_needs_no_folds_takes_one_class_and_one_group():
    assert md.EnsembleOutputs("lda").fit(X, Y * 0).classes_.tolist() == [0]
    assert Table("t", X, Y * 0, groups=Y * 0).groups.tolist() == [0] * 12
