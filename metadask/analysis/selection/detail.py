"""Each dataset's pick and regret, for ``evaluate(detail=True)``."""

import numpy as np
import xarray as xr

from metadask.analysis.selectors.base import shared


class DatasetPicks:
    """Filled chunk by chunk. A dataset that is not judged has no pick, and a regret of NaN."""

    def __init__(self, n_selectors: int, n_datasets: int, n_classifiers: int) -> None:
        self.picked = np.zeros((n_selectors, n_datasets, n_classifiers), bool)
        self.classifier_regret = np.full((n_datasets, n_classifiers), np.nan)
        self.regret = np.full((n_selectors, n_datasets), np.nan)

    def add(self, datasets: np.ndarray, picks: list[np.ndarray], truth: np.ndarray) -> None:
        self.classifier_regret[datasets] = regrets = truth - truth.min(axis=1, keepdims=True)
        for position in range(len(self.picked)):
            self.picked[position, datasets] = picks[position]
            self.regret[position, datasets] = (shared(picks[position]) * regrets).sum(axis=1)

    def variables(self) -> dict[str, tuple[tuple[str, ...], np.ndarray]]:
        return {
            "dataset_regret": (("selector", "dataset"), self.regret),
            "picked": (("selector", "dataset", "classifier"), self.picked),
            "classifier_regret": (("dataset", "classifier"), self.classifier_regret),
        }


def with_named_picks(scores: xr.Dataset, results: xr.Dataset) -> xr.Dataset:
    """With the datasets' origins, and `pick`: the first of those picked, or "" if there is none."""
    names = np.array([*scores["classifier"].values.tolist(), ""], object)
    picked = scores["picked"]
    first = picked.argmax("classifier").where(picked.any("classifier"), -1)
    origins = [name for name in ("dataset", "source", "family", "draw") if name in results.coords]
    scores = scores.assign(pick=(first.dims, names[first.values]))
    return scores.assign_coords({name: ("dataset", results[name].values) for name in origins})
