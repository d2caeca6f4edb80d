"""How often the 95% intervals of `md.measures.intervals` cover a measure's mean at their size."""

import argparse
import warnings

import numpy as np
import pandas as pd

import metadask as md

N_ROWS, N_FEATURES = 100, 3
MEASURES = ["F1", "F1v", "F2", "F3", "L1", "N1", "N2", "N3", "N4", "LSC", "density"]


def dataset(seed: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=N_ROWS)
    return rng.normal(size=(N_ROWS, N_FEATURES)) + y[:, None], y


def coverage(method: str, truth: pd.Series, n_tables: int) -> pd.Series:
    covered = []
    for seed in range(n_tables):
        found = md.measures.intervals(*dataset(seed), MEASURES, method=method, seed=seed)
        covered.append(truth.between(found.low, found.high))
    return pd.DataFrame(covered).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=200)
    n_tables = parser.parse_args().tables
    others = range(n_tables, 11 * n_tables)
    truth = pd.DataFrame([md.measures.measure(*dataset(seed), MEASURES) for seed in others]).mean()
    warnings.filterwarnings("ignore", "A bootstrap repeats rows")
    found = {method: coverage(method, truth, n_tables) for method in ["subsample", "bootstrap"]}
    print(pd.DataFrame(found).T.round(2).to_string())


if __name__ == "__main__":
    main()
