import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

import metadask as md
from metadask.universes import Drifting

# Whichever of the two numbers is hidden, the other one tells the row.
ROW = np.arange(1_000)
X = pd.DataFrame({"a": ROW, "colour": np.array(["red", "blue"])[ROW % 2], "b": ROW})
Y = np.where(ROW % 3, "ill", "well")


def rows_of(drift, n_train=100, groups=None, draw=0):
    tables = {"t": (X, Y) if groups is None else (X, Y, groups)}
    study = md.Study(Drifting(tables, drift=drift, n_rows=800), "lda", n_train=n_train)
    data = study.dataset(draw)
    assert data.X_train.shape == (n_train, 2)
    rows = pd.concat([data.X_train, data.X_test]).drop(columns="colour").squeeze().astype(int)
    assert [*data.y_train, *data.y_test] == Y[rows].tolist()
    return rows.to_numpy()


@pytest.mark.parametrize("drift", [0, 0.6, 1])
def test_time_follows_the_hidden_column_as_closely_as_asked(drift):
    rows = rows_of(drift)
    expected = 6 / np.pi * np.arcsin(drift / 2)  # Spearman's correlation of normal scores.
    assert abs(spearmanr(rows, np.arange(800)).statistic) == pytest.approx(expected, abs=0.07)
    assert len(set(rows)) == 800
    assert set(rows) == set(rows_of(0.3)) != set(rows_of(drift, draw=1))


def test_the_order_is_the_same_at_every_size():
    np.testing.assert_array_equal(rows_of(0.9, 20), rows_of(0.9, 300))


def test_a_group_that_was_trained_on_is_not_judged():
    groups = rows_of(0.5, groups=ROW % 400) % 400
    assert len(groups) < 800
    assert not set(groups[:100]) & set(groups[100:])


@pytest.mark.parametrize(
    ("table", "n_train", "message"),
    [
        ((X[:200], Y[:200]), 50, "fewer than 300 rows"),
        ((X, Y), 250, "fewer than 100 later rows"),
        ((X[["a", "b"]] % 5, Y), 50, "no numeric column"),
    ],
)
def test_a_table_that_cannot_drift_is_left_out(table, n_train, message):
    with pytest.raises(md.MetadaskError, match=message):
        md.Study(Drifting({"t": table}), "lda", n_train=n_train).dataset(0)
