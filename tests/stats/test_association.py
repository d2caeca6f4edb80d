import numpy as np
import pytest

from metadask.stats.association import association_p_value


def p_values(make, count):
    rngs = map(np.random.default_rng, range(count))
    return np.array([association_p_value(*make(rng), rng) for rng in rngs])


def plain(rng):
    return rng.normal(size=(24, 3)), np.arange(24) % 3, None


def one_class_a_group(rng):
    groups = np.repeat(np.arange(12), rng.integers(1, 5, 12))
    return rng.normal(size=(12, 3))[groups], groups % 2, groups


def groups_with_their_own_risk(rng):
    groups = np.repeat(np.arange(10), 4)
    X = rng.normal(size=(10, 3))[groups] + rng.normal(0, 0.3, (40, 3))
    return X, (rng.random(40) < rng.beta(0.4, 0.4, 10)[groups]).astype(int), groups


@pytest.mark.parametrize("make", [plain, one_class_a_group, groups_with_their_own_risk])
def test_with_no_signal_the_p_values_are_uniform(make):
    found = p_values(make, 80)
    assert np.mean(found <= 0.05) <= 0.1
    assert found.mean() == pytest.approx(0.5, abs=0.1)


def one_column_of_many(rng):
    X = rng.normal(size=(60, 200))
    return X, (X[:, 0] + rng.normal(0, 0.7, 60) > 0).astype(int), None


def interaction(rng):
    X = rng.normal(size=(80, 3))
    return X, (X[:, 0] * X[:, 1] > 0).astype(int), None


def matched_pairs(rng):
    groups, y = np.repeat(np.arange(20), 2), np.tile([0, 1], 20)
    return (
        rng.normal(size=(20, 3))[groups] + rng.normal(0, 0.3, (40, 3)) + y[:, None] / 2,
        y,
        groups,
    )


@pytest.mark.parametrize("make", [one_column_of_many, interaction, matched_pairs])
def test_it_finds_signals_of_unlike_kinds(make):
    assert p_values(make, 3).max() < 0.02


def test_constant_columns_are_no_signal():
    assert (
        association_p_value(np.ones((9, 2)), np.arange(9) % 2, None, np.random.default_rng(0)) == 1
    )
