from functools import partial

import numpy as np
import pytest

import metadask as md
from metadask.experiments import EXPERIMENTS, Setting, pseudo_real, synthetic


@pytest.fixture
def reproduce(client, tmp_path, monkeypatch):
    # Test rows are most of the cost, and fewer add little noise to the true errors.
    for module in (synthetic, pseudo_real):
        monkeypatch.setattr(module, "Study", partial(md.Study, n_test=4_000))
    return lambda name, n, seed: EXPERIMENTS[name](
        Setting(tmp_path, client, seed, n, progress=False)
    )


def test_gaussian_banana_comes_near_the_thesis(reproduce, tmp_path):
    found = reproduce("gaussian-banana", 1_500, seed=3)
    errors = found.tables["Selection error"]["ours"]
    assert errors["cv"] == pytest.approx(0.16, abs=0.03)
    assert errors["linear_svm"] <= 0.10
    assert found.figures[0].read_bytes().startswith(b"\x89PNG")
    (row,) = (line.split() for line in str(found).splitlines() if line.startswith("cv "))
    assert row[1:3] == ["0.160", f"{errors['cv']:.3f}"]
    store = tmp_path / "gaussian-banana-seed3.zarr"
    scores = md.evaluate(store, ["lda", "knn", "linear_svm"], folds=2)
    assert (scores.selection_error_vs_cv_high < 0).all()


def test_difficult_comes_near_the_thesis(reproduce):
    found = reproduce("difficult", 1_500, seed=3)
    errors = found.tables["Selection error"]["ours"]
    assert errors["cv"] == pytest.approx(0.237, abs=0.03)
    assert errors["lda: errors + n + spread"] <= 0.16


def test_pseudo_real_gives_each_win_to_the_first_of_the_best(reproduce, tmp_path):
    shares = reproduce("pseudo-real", 12, seed=0).tables["Share of datasets on which each is best"]
    errors = md.open_results(tmp_path / "pseudo-real.zarr")["true_error"].squeeze().to_pandas()
    wins = errors.round(12).idxmin(axis=1).value_counts(normalize=True)
    np.testing.assert_allclose(shares["ours"], wins.reindex(shares.index, fill_value=0))
    assert shares.loc["parzen", "thesis"] == pytest.approx(286 / 1500)
