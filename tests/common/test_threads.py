import numpy as np
import pytest
from sklearn.datasets import make_moons
from threadpoolctl import threadpool_info

import metadask as md
from metadask.common.errors import MetadaskWarning, warn
from metadask.common.mlp import Adam
from metadask.common.threads import one_thread
from metadask.ensemble.members.special import SpecialMembers
from tests.analysis.made_up import results_of


def evaluate_regret():
    cv, truth = np.random.default_rng(0).random((2, 40, 2))
    md.evaluate(results_of(cv, truth, feature=cv[:, 0]), "regret", folds=2)


def fit_assessor():
    md.PointAssessor("lda").fit(*make_moons(40, random_state=0))


@pytest.mark.parametrize(
    ("part", "train"), [(Adam, evaluate_regret), (SpecialMembers, fit_assessor)]
)
@pytest.mark.usefixtures("two_blas_threads")
def test_small_models_train_on_one_thread_and_give_the_others_back(part, train, monkeypatch):
    seen, build = set(), part.__init__

    def counting(*arguments, **options):
        seen.update(pool["num_threads"] for pool in threadpool_info())
        build(*arguments, **options)

    monkeypatch.setattr(part, "__init__", counting)
    before = threadpool_info()
    train()
    assert seen == {1}
    assert threadpool_info() == before


def test_a_warning_from_inside_the_limit_points_at_the_users_line():
    with pytest.warns(MetadaskWarning) as caught:
        one_thread()(warn)("Mind this.")
    assert caught[0].filename == __file__
