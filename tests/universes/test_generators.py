import numpy as np
import pytest
from scipy import stats

import metadask as md
from metadask.universes import Banana, Circular, Difficult, Gaussian, Highleyman, Lithuanian
from metadask.universes.base import Identity
from metadask.universes.noise import normal_columns

FIRST = Identity(0, "", 0)


def classes_of(universe, n=100_000, identity=FIRST):
    test = universe.draw(identity, 10, n).test
    return [test.raw[test.codes == code] for code in (0, 1)]


def test_noise_is_standard_normal_and_independent():
    columns = normal_columns(4, 100_001, seed=5)
    assert stats.kstest(columns.ravel(), "norm").pvalue > 0.01
    assert np.mean(np.abs(columns) > 3) == pytest.approx(2 * stats.norm.sf(3), rel=0.15)
    for values in (columns, columns**2):
        np.testing.assert_allclose(np.corrcoef(values), np.eye(4), atol=0.012)


@pytest.mark.parametrize(
    ("universe", "means", "covariances"),
    [
        (Gaussian(), [[0, 0], [2, 0]], [np.eye(2)] * 2),
        (Highleyman(), [[1, 1], [2, 0]], [np.diag([1, 0.25]), np.diag([0.01, 4])]),
        (Circular(n_features=3, offset=1), [[1, 0, 0], [0] * 3], [np.eye(3), np.diag([9, 9, 1])]),
        (Difficult(n_features=2), [[0, 0], [18**0.5, 0]], [[[20.5, 19.5], [19.5, 20.5]]] * 2),
    ],
)
def test_gaussian_classes_have_the_published_moments(universe, means, covariances):
    for points, mean, covariance in zip(classes_of(universe), means, covariances, strict=True):
        np.testing.assert_allclose(points.mean(axis=0), mean, atol=0.06)
        np.testing.assert_allclose(np.cov(points.T), covariance, rtol=0.03, atol=0.06)


@pytest.mark.parametrize(
    ("universe", "code", "centre", "radius", "sine", "low", "high"),
    [
        (Banana(noise=0), 0, 0, 5, 0, 1 / 8, 11 / 8),
        (Banana(noise=0), 1, -3.75, 5, 0, -7 / 8, 3 / 8),
        (Lithuanian(noise=0), 0, 0, 10, 1, -1 / 3, 1 / 3),
        (Lithuanian(noise=0), 1, 0, 6.2, 1, -1 / 3, 1 / 3),
    ],
)
def test_arcs_are_even_over_their_angles(universe, code, centre, radius, sine, low, high):
    points = classes_of(universe, 20_000)[code] - centre
    np.testing.assert_allclose(np.hypot(*points.T), radius, atol=1e-7)
    turns = (np.arctan2(points[:, sine], points[:, 1 - sine]) / np.pi - low + 1e-6) % 2
    assert stats.kstest(turns, "uniform", (0, high - low)).pvalue > 0.001


def test_banana_noise_is_a_standard_deviation():
    clean, noisy = classes_of(Banana(noise=0))[0], classes_of(Banana(noise=2))[0]
    assert (noisy - clean).std() == pytest.approx(2, rel=0.01)


def test_the_best_rule_for_difficult_has_the_bayes_error():
    covariance, difference = np.array([[20.5, 19.5], [19.5, 20.5]]), np.array([18**0.5, 0])
    w = np.linalg.solve(covariance, difference)
    errors = Difficult(n_features=2).draw(FIRST, 10, 1).class_errors(w, -w @ difference / 2)
    np.testing.assert_allclose(errors, 0.0644, atol=5e-5)


def test_a_problem_is_the_same_at_every_size_and_differs_between_datasets():
    universe = Gaussian(separation=(0, 1), priors="random")
    w = np.array([1.0, 0.0])

    def problem(draw, n_train):
        drawn = universe.draw(Identity(0, "", draw), n_train, 1)
        return drawn.priors[0], -stats.norm.ppf(drawn.class_errors(w, 0)[1])

    assert problem(3, 20) == problem(3, 500)
    for values in np.transpose([problem(draw, 5) for draw in range(300)]):
        assert stats.kstest(values, "uniform").pvalue > 0.01


def test_wide_test_sets_come_in_tiles_that_make_up_the_whole():
    test = Gaussian(n_features=5_000).draw(FIRST, 5, 1_000).test
    tiles = list(test.tiles())
    assert len(tiles) > 1
    np.testing.assert_array_equal(np.vstack([tile.raw for tile in tiles]), test.raw)
    assert test.raw[test.codes == 1, 0].mean() == pytest.approx(2, abs=0.2)
    assert test.raw[test.codes == 0, 0].mean() == pytest.approx(0, abs=0.2)


def test_a_mixture_follows_its_weights():
    mixture = md.universes.Mixture({"a": "banana", "b": Circular(n_features=3)}, weights=[3, 1])
    sources, families = mixture.origins("", np.arange(1_000))
    assert abs(np.sum(sources == "a") - 750) <= 3
    assert len(set(families)) == 1_000
    widths = [mixture.draw(Identity(0, "", i), 5, 1).train.raw.shape[1] for i in range(20)]
    assert widths == [2 if source == "a" else 3 for source in sources[:20]]


def test_a_function_gives_one_problem_at_every_size():
    def drifting(rng, n):
        X = rng.normal(size=(n, 1))
        return X + rng.uniform(0, 1_000), np.arange(n) * 2 // n

    study = md.Study(drifting, "1nn", n_train=[20, 200], n_test=500)
    small, large, other = study.dataset(0, 20), study.dataset(0, 200), study.dataset(1, 20)
    assert small.X_test.mean() == pytest.approx(large.X_train.mean(), abs=0.4)
    assert abs(small.X_test.mean() - other.X_test.mean()) > 2
    assert set(small.y_train) == {0, 1}
    assert not np.isin(small.X_train, small.X_test).any()


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda rng, n: (np.random.default_rng().random((n, 2)), np.arange(n) % 2), "same rng"),
        (lambda rng, n: (rng.random((5, 2)), np.zeros(5)), "shape"),
        (lambda rng, n: (rng.random((n, 2)), rng.random(n)), "real values"),
        (lambda rng, n: rng.random((n, 2)), "pair"),
    ],
)
def test_a_faulty_function_is_refused_before_any_work(function, message, tmp_path):
    with pytest.raises(md.MetadaskError, match=message):
        md.Study(function, "1nn").to_delayed(tmp_path / "store")


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("bananas", {}, "Did you mean 'banana'"),
        ("banana", {"nois": 1}, "Did you mean 'noise'"),
        ("banana", {"noise": (2, 1)}, "low end first"),
        ("gaussian", {"n_features": 0}, "at least 1"),
        ("subsample", {}, "needs the option 'source'"),
        ("mixture", {"components": ["gaussian-banana"]}, "Unknown generator"),
        ("mixture", {"components": [md.universes.get("gaussian-banana")]}, "single generators"),
        ("mixture", {"components": ["banana"], "weights": [1, 2]}, "1 positive"),
    ],
)
def test_bad_options_are_named(name, options, message):
    with pytest.raises(md.MetadaskError, match=message):
        md.universes.get(name, **options)
