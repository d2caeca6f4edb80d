import joblib
import pytest

from metadask.ensemble.members import member_set
from metadask.pretrained.pooling import validated


@pytest.fixture(scope="session")
def known_members():
    return {}


@pytest.fixture
def share_members(known_members, monkeypatch):
    """After a call, the members are validated once on a training set, however often it is used."""

    def scores(cache):
        rows = cache.training_set
        key = joblib.hash((rows.train.coded.values, rows.train.coded.levels, rows.y, cache.folds))
        if key not in known_members:
            known_members[key] = member_set.out_of_fold_scores(cache)
        return known_members[key]

    def share(folds=None):
        monkeypatch.setattr(validated, "out_of_fold_scores", scores)
        if folds:
            monkeypatch.setattr(validated, "folds_for", lambda _: folds)

    return share
