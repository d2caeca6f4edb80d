"""Calibration and risk curves, from the scores of `evaluate_points` or from a user's chances."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from metadask.analysis.points.evaluation import CELL
from metadask.analysis.results import labels_of, with_dims
from metadask.common.checks import one_of
from metadask.common.errors import MetadaskError
from metadask.common.names import as_list
from metadask.stats.confidence_scores import COVERAGES, binned, risks


class ConfidenceCurves:
    """For each bin that holds points: their `share`, mean `chance` and share that is `correct`."""

    def __init__(self, bins: np.ndarray, risk: np.ndarray) -> None:
        self.share, chances, hits = bins[:, bins[0] > 0]
        self.chance, self.correct = chances / self.share, hits / self.share
        self.coverage, self.risk = COVERAGES, risk


def confidence_curves(
    scores: Any, names: Sequence[str], classifier: str | None, mode: str | None
) -> dict[str, ConfidenceCurves]:
    if isinstance(scores, xr.Dataset) and "bin_share" in scores:
        return _evaluated(scores, as_list(names), classifier, mode)
    if isinstance(scores, xr.Dataset) or not isinstance(scores, Mapping) or not scores:
        raise MetadaskError(
            "This plot takes what metadask.evaluate_points returns, or {name: (right, chances)}."
        )
    pairs = {name: _checked(name, pair) for name, pair in scores.items()}
    return {name: ConfidenceCurves(binned(*pair), risks(*pair)) for name, pair in pairs.items()}


def _evaluated(
    scores: xr.Dataset, names: Sequence[str], classifier: str | None, mode: str | None
) -> dict[str, ConfidenceCurves]:
    scores = with_dims(scores, *CELL)
    modes, known, bases = (labels_of(scores, dim) for dim in CELL)
    chosen = bases if classifier is None else [one_of("classifier", classifier, bases)]
    mode = mode or ("without_label" if "without_label" in modes else modes[0])
    scores = scores.sel(mode=one_of("mode", mode, modes), classifier=chosen)
    curves = {}
    for name in names:
        one = scores.sel(meta_classifier=one_of("meta-classifier", name, known))
        share = one["bin_share"]
        parts = [share, share * one["bin_chance"], share * one["bin_correct"]]
        bins = np.array([part.fillna(0).mean("classifier") for part in parts])
        # A classifier's own confidence does not exist in the mode with labels.
        if bins.any():
            curves[name] = ConfidenceCurves(bins, one["risk"].mean("classifier").values)
    if not curves:
        raise MetadaskError("These meta-classifiers give no chances in this mode.")
    return curves


def _checked(name: str, pair: Any) -> tuple[np.ndarray, np.ndarray]:
    try:
        right, chances = values = np.asarray(pair, dtype=float)
        valid = values.ndim == 2 and right.size and np.isin(right, (0, 1)).all()
    except (TypeError, ValueError):
        valid = False
    if not valid or not ((chances >= 0) & (chances <= 1)).all():
        raise MetadaskError(
            f"{name!r} needs two arrays of one length: booleans, and chances from 0 to 1."
        )
    return right.astype(bool), chances
