"""One small table, and the check that a file of it was read back exactly."""

import numpy as np
import pandas as pd

_rng = np.random.default_rng(1)
PEOPLE = pd.DataFrame(
    {
        "age": _rng.integers(20, 40, 24),
        "income": (500 + 9000 * _rng.random(24)).round(2),
        "ratio": _rng.normal(size=24).round(4),
        "town": _rng.choice(["Zürich", "New York", "Oslo"], 24),
        "visit": pd.Timestamp("2024-01-01") + pd.to_timedelta(_rng.integers(0, 300, 24), "D"),
        "outcome": _rng.choice(["yes", "no"], 24),
    }
)
PEOPLE.loc[3, "ratio"] = np.nan
PEOPLE.loc[5, "town"] = None


def csv(frame=PEOPLE, **options):
    return frame.to_csv(**{"index": False, **options})


def assert_people(X, y, expected=PEOPLE):
    kinds = {"i": "float64", "f": "float64", "M": "datetime64[us]", "O": "category"}
    features = expected.drop(columns="outcome")
    features = features.astype({name: kinds[dtype.kind] for name, dtype in features.dtypes.items()})
    pd.testing.assert_frame_equal(X, features, check_exact=True)
    assert y.tolist() == expected.outcome.tolist()
