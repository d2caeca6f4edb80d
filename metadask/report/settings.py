"""What a store records about how its study was made."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import xarray as xr

from metadask.analysis.results import definition_of, has_estimates, labels_of
from metadask.store import size_names

_CAPTIONS = {"feature": "Measures of your own"}


def settings_tables(results: xr.Dataset) -> dict[str, pd.DataFrame]:
    """Tables by caption."""
    attrs = results.attrs
    tables = {"Settings": _described(_settings(results), "setting", "value")}
    for axis, identities in attrs["identities"].items():
        telling = {name: identity for name, identity in identities.items() if identity != name}
        tables[_CAPTIONS.get(axis, f"{axis.title()}s")] = _described(telling, "name", "definition")
    sources = {
        name: {"datasets": attrs["draws"].get(name, 0)} | {k: _text(v) for k, v in about.items()}
        for name, about in attrs["series"].items()
        if name
    }
    tables["Tables"] = pd.DataFrame.from_dict(sources, orient="index").rename_axis("table")
    tables["Versions"] = _described(attrs["versions"], "library", "version")
    return {caption: table for caption, table in tables.items() if len(table)}


def size_name(results: xr.Dataset, size: int) -> str:
    return size_names([size], definition_of(results))[0]


def _settings(results: xr.Dataset) -> dict[str, Any]:
    return {
        "n_datasets": sum(results.attrs["draws"].values()),
        "n_train": None if "point" in results.dims else labels_of(results, "n_train"),
        "repeats": results.sizes["repeat"] if has_estimates(results) else None,
        **results.attrs["definition"],
        "measures": labels_of(results, "feature") or None,
    }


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
