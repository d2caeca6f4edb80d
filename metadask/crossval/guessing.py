"""What can be had without looking at the columns."""

from typing import Any

import numpy as np
import pandas as pd


def guessing_loss(y: Any, metric: str) -> float:
    """Of the best answer that is the same for all rows. That of "roc_auc" is one minus the AUC."""
    shares = np.bincount(pd.factorize(np.asarray(y))[0]) / len(y)
    losses = {
        "error": 1 - shares.max(),
        "balanced_error": 1 - 1 / len(shares),
        "roc_auc": 0.5,
        "log_loss": -shares @ np.log(shares),
        "brier": (1 - shares @ shares) / (2 if len(shares) == 2 else 1),
    }
    return float(losses[metric])
