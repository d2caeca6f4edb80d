"""The error to expect with another number of rows."""

import numpy as np
import pandas as pd

from metadask.pretrained.meta_ensemble.estimates import as_rate, evened

_EXPONENT = 0.2
_DOUBT = 0.07


def forecast(error: np.ndarray, n_rows: int, sizes: np.ndarray) -> pd.DataFrame:
    """`error` is today's estimate, and the ends of its interval."""
    centre = evened(error[0] * (n_rows / sizes) ** _EXPONENT)
    below, above = np.abs(evened(error[1:]) - evened(error[0]))
    doubt = 2 * _DOUBT * np.sqrt(np.abs(np.log(sizes / n_rows)))
    low, high = centre - np.hypot(below, doubt), centre + np.hypot(above, doubt)
    columns = {"error": as_rate(centre), "low": as_rate(low), "high": as_rate(high)}
    return pd.DataFrame(columns, index=pd.Index(sizes, name="n_rows"))
