"""What a store records about how its study was made."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import xarray as xr

_CAPTIONS = {"feature": "Measures"}


def recipe(results: xr.Dataset) -> dict[str, pd.DataFrame]:
    """Tables by caption."""
    attrs = results.attrs
    sizes = {
        "n_datasets": sum(attrs["draws"].values()),
        "n_train": results["n_train"].values.tolist(),
    }
    repeats = {"repeats": results.sizes["repeat"]} if "cv_error" in results else {}
    tables = {"Settings": _described(sizes | repeats | attrs["definition"], "setting", "value")}
    for axis, identities in attrs["identities"].items():
        caption = _CAPTIONS.get(axis, f"{axis.title()}s")
        tables[caption] = _described(identities, "name", "definition")
    sources = {
        name: {"datasets": attrs["draws"].get(name, 0), **about}
        for name, about in attrs["series"].items()
        if name
    }
    tables["Tables"] = _described(sources, "table", "datasets, content hash and family")
    tables["Versions"] = _described(attrs["versions"], "library", "version")
    return {caption: table for caption, table in tables.items() if len(table)}


def _described(values: Mapping[str, Any], key: str, column: str) -> pd.DataFrame:
    texts = {name: _text(value) for name, value in values.items() if value not in (None, {})}
    return pd.Series(texts, name=column, dtype=object).rename_axis(key).to_frame()


def _text(value: Any) -> str:
    """A stored identity, much as it would be written in Python."""
    if isinstance(value, list):
        return f"[{', '.join(map(_text, value))}]"
    if not isinstance(value, Mapping):
        return str(value)
    parts = [
        f"{key}={item!r}" if isinstance(item, str) else f"{key}={_text(item)}"
        for key, item in value.items()
        if key != "class"
    ]
    return f"{value.get('class', '')}({', '.join(parts)})"
