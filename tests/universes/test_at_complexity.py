import numpy as np
import pytest
from sklearn.datasets import make_blobs

import metadask as md
from metadask.store import Status
from metadask.universes import AtComplexity, Gaussian, Mixture
from metadask.universes.base import Identity


def three_blobs(rng, n):
    return make_blobs(n, 3, random_state=rng.integers(1_000))


def fisher_ratio(X, y):
    first, second = X[y == 0], X[y == 1]
    return ((first.mean(0) - second.mean(0)) ** 2 / (first.var(0) + second.var(0))).max()


@pytest.mark.parametrize(("base", "n1"), [("banana", 0.4), ("highleyman", 0.4), (three_blobs, 0.6)])
def test_fresh_rows_have_the_requested_measures(base, n1):
    targets = {"F1": 0.7, "N1": n1}
    test = AtComplexity(base, targets).draw(Identity(0, "", 0), 10, 3_000).test
    parts = np.random.default_rng(0).permutation(3_000).reshape(30, 100)
    found = [md.measures.measure(test.raw[p], test.codes[p], list(targets)) for p in parts]
    assert np.mean(found, axis=0)[0] == pytest.approx(0.7, abs=0.15)
    assert np.mean(found, axis=0)[1] == pytest.approx(n1, abs=0.06)


def test_each_problem_draws_a_target_and_keeps_it_at_every_size():
    universe = AtComplexity(Gaussian(), {"F1": (1, 9)}, n_rows=1_000)
    study = md.Study(universe, "lda", n_datasets=6, n_train=[20, 5_000], n_test=5_000)
    small, large = ([study.dataset(i, size) for i in range(6)] for size in (20, 5_000))
    ratios = [fisher_ratio(each.X_test, each.y_test) for each in small]
    assert 0.8 < min(ratios) < max(ratios) - 3 < 8
    assert [fisher_ratio(d.X_train, d.y_train) for d in large] == pytest.approx(ratios, rel=0.15)


def test_a_study_leaves_out_what_cannot_be_reached_and_knows_its_targets(run, tmp_path):
    def study(n1):
        universe = AtComplexity(Mixture(["gaussian", "difficult"]), {"F1": 0.3, "N1": n1})
        return md.Study(universe, "lda", n_datasets=2, n_test=100, repeats=1)

    results = run(study(0.3), tmp_path / "store")
    assert results["source"].values.tolist() == ["gaussian", "difficult"]
    assert results["status"].values[0, 0, 0] == Status.LEFT_OUT
    assert study(0.3).to_delayed(tmp_path / "store") == []
    with pytest.raises(md.MetadaskError, match="N1"):
        study(0.4).to_delayed(tmp_path / "store")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"targets": {"N9": 0.3}}, "Unknown measure"),
        ({"targets": {"N1": 30}}, "between 0 and 1"),
        ({"targets": ["N1"]}, "their values"),
        ({"base": {"iris": None}}, "a generator or a function"),
        ({"tolerance": 0}, "tolerance"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(md.MetadaskError, match=message):
        md.universes.get("at-complexity", **{"base": "banana", "targets": {"N1": 0.3}} | options)
