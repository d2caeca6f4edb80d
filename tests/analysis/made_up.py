import numpy as np
import xarray as xr

from metadask.store import Status


def results_of(cv, truth, *, families=None, status=None, feature=None):
    """Results at one size, from ``cv[dataset, classifier]`` and the like."""
    cv, truth = np.array(cv, float), np.array(truth, float)
    n, dims = len(cv), ("dataset", "classifier")
    return xr.Dataset(
        {
            "cv_error": ((*dims, "repeat"), cv[..., None]),
            "true_error": (dims, truth),
            "status": (dims, np.full(cv.shape, Status.OK) if status is None else status),
            "meta_feature": (
                ("dataset", "feature"),
                np.c_[np.zeros(n) if feature is None else feature],
            ),
            "majority_cv_error": (("dataset", "repeat"), np.full((n, 1), 0.4)),
            "majority_true_error": ("dataset", np.full(n, 0.5)),
        },
        {
            "classifier": list("abc"[: cv.shape[1]]),
            "feature": ["hint"],
            "family": ("dataset", np.arange(n) if families is None else families),
        },
    ).expand_dims(n_train=[50])
