import pytest

from metadask.experiments import EXPERIMENTS, Setting


def test_gaussian_banana_comes_near_the_thesis(client, tmp_path):
    found = EXPERIMENTS["gaussian-banana"](Setting(tmp_path, client, seed=3, progress=False))
    errors = found.tables["Selection error"]["ours"]
    assert errors["cv"] == pytest.approx(0.16, abs=0.03)
    assert errors["linear_svm"] <= 0.10
    assert found.figures[0].read_bytes().startswith(b"\x89PNG")
    assert "0.160" in str(found)


def test_difficult_comes_near_the_thesis(client, tmp_path):
    found = EXPERIMENTS["difficult"](Setting(tmp_path, client, seed=3, progress=False))
    errors = found.tables["Selection error"]["ours"]
    assert errors["cv"] == pytest.approx(0.237, abs=0.03)
    assert errors["lda: errors + n + spread"] <= 0.16


def test_pseudo_real_shares_out_the_wins(client, tmp_path):
    found = EXPERIMENTS["pseudo-real"](Setting(tmp_path, client, n_datasets=24, progress=False))
    shares = found.tables["Share of datasets on which each is best"]
    assert list(shares.sum()) == pytest.approx([1, 1])
    assert len(shares) == 8
