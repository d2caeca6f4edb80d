"""From a file to features and labels."""

from typing import Any

import pandas as pd

from metadask.tables.columns import typed_frame


def read_table(path: Any, target: Any = None, drop: Any = ()) -> tuple[pd.DataFrame, pd.Series]:
    frame = pd.read_csv(path).drop(columns=list(drop))
    y = frame.pop(frame.columns[-1] if target is None else target)
    return typed_frame(frame), y
