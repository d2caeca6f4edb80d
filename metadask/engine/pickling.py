"""cloudpickle, taught the cached functions that notebooks and scripts define."""

import io
import pkgutil
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any

import cloudpickle

_CACHED_FUNCTION = type(lru_cache(print))


def dumps(value: Any) -> bytes:
    file = io.BytesIO()
    _Pickler(file).dump(value)
    return file.getvalue()


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if type(value) is _CACHED_FUNCTION and not _is_importable(value):
            return _cached, (value.__wrapped__, value.cache_parameters())
        if type(value) is cached_property:  # Before Python 3.12 it holds a lock.
            return cached_property, (value.func,), {"attrname": value.attrname}
        return super().reducer_override(value)


def _cached(function: Any, settings: dict[str, Any]) -> Any:
    return lru_cache(**settings)(function)


def _is_importable(function: Any) -> bool:
    """Whether another process will find it under its name."""
    by_value = ["__main__", *cloudpickle.list_registry_pickle_by_value()]
    if any(f"{function.__module__}.".startswith(f"{name}.") for name in by_value):
        return False
    with suppress(ImportError, AttributeError, ValueError):
        return pkgutil.resolve_name(f"{function.__module__}:{function.__qualname__}") is function
    return False
