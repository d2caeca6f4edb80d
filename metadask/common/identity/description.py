"""Describing any value as JSON that is the same in every process."""

import dataclasses
import functools
import json
import logging
import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from hashlib import blake2b
from types import FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from metadask.common.credentials import HIDDEN, is_secret, without_secrets
from metadask.common.identity import inspection
from metadask.common.identity.contents import contents_of
from metadask.common.identity.notes import CONTENTS, LABEL, NOTES, without_notes

_LONGEST_LISTED_ARRAY = 16
_DEEPEST = 40
# Past so many objects, as among a client's connections, their classes must do.
_MOST_OBJECTS, _MOST_OBJECTS_IN_CODE = 20_000, 500


def identify(value: Any) -> Any:
    """Plain JSON data that changes when the value's class, parameters or code do."""
    return _Describer(iter(range(_MOST_OBJECTS))).describe(value)


def identify_as(label: str, value: Any) -> Any:
    """The identity of `value`, which results show as `label`."""
    return {LABEL: without_secrets(label), NOTES: {"settings": identify(value)}}


@dataclasses.dataclass(frozen=True)
class _Describer:
    """
    Attributes
    ----------
    budget : gives one item for each object that may still be described
    within : the ids of the values around this one, which may refer back to them
    is_parameter : whether one of them is an estimator
    is_code : whether this is for a digest of code
    """

    budget: Iterator[int]
    within: tuple[int, ...] = ()
    is_parameter: bool = False
    is_code: bool = False

    def describe(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return repr(value)
        if isinstance(value, str):
            return without_secrets(value)
        if value is None or isinstance(value, int | float):
            return value
        if id(value) in self.within or len(self.within) > _DEEPEST:
            return {"class": type(value).__name__}
        return dataclasses.replace(self, within=(*self.within, id(value)))._compound(value)

    def _compound(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {str(key): self._named(str(key), item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.describe(item) for item in value]
        if isinstance(value, set | frozenset):
            return sorted(map(self.describe, value), key=lambda item: repr(without_notes(item)))
        if isinstance(value, range | slice):
            return repr(value)
        if isinstance(value, np.ndarray):
            return self._array(value)
        if isinstance(value, functools.partial):
            return self.describe({"function": value.func, "args": value.args, **value.keywords})
        if isinstance(value, ModuleType):
            return value.__name__
        if isinstance(value, logging.Logger):
            return value.name
        if next(self.budget, None) is None:
            return {"class": type(value).__name__}
        return self._callable(value) if hasattr(value, "__qualname__") else self._object(value)

    def _named(self, name: str, value: Any) -> Any:
        """A secret is no part of an identity, which is stored, so it can also be changed."""
        return HIDDEN if is_secret(name, value) else self.describe(value)

    def _array(self, array: np.ndarray) -> Any:
        if array.size <= _LONGEST_LISTED_ARRAY or array.dtype.hasobject:
            return self.describe(array.tolist())
        return f"array{array.shape} {blake2b(array.tobytes(), digest_size=8).hexdigest()}"

    def _callable(self, value: Any) -> Any:
        """A function, a method or a class."""
        function = value.__func__ if isinstance(value, MethodType) else value
        settings = {"name": self.describe(value.__qualname__)}
        if isinstance(value, MethodType):
            settings["of"] = self.describe(value.__self__)
        package, code = inspection.package_of(function), None
        if package is None and isinstance(function, FunctionType):
            code = inspection.code_of(function)
            if self.is_parameter and not self.is_code:
                settings["captured values"] = self._captured(function)
        elif package is None and isinstance(value, type):
            code = inspection.members_of(value)
        elif package is None:  # Such as the result of a decorator.
            code = [getattr(value, "__wrapped__", None)]
        notes = {"settings": settings, **self._origin(package, code)}
        return {LABEL: settings["name"], NOTES: notes}

    def _captured(self, function: FunctionType) -> str:
        """What a factory of functions was called with. A list or a dict may be a mere log."""
        values = inspection.captured_by(function)
        plain = {name: item for name, item in values.items() if _is_data(item)}
        return _digest(without_notes(self.describe(plain)))

    def _object(self, value: Any) -> Any:
        cls, is_estimator = type(value), hasattr(value, "get_params")
        inner = dataclasses.replace(self, is_parameter=self.is_parameter or is_estimator)
        attributes = inspection.attributes_of(value)
        parameters = _parameters(value)
        found = inner.describe(parameters)
        package = inspection.package_of(cls)
        others = {name: item for name, item in attributes.items() if name not in parameters}
        private = {} if is_estimator else self._private_settings(cls, others)
        contents = None if is_estimator else _contents(value, attributes)
        if contents is not None:
            text = self.describe(contents)
            found[CONTENTS] = text if isinstance(text, str) else _digest(without_notes(text))
        elif private:
            found[CONTENTS] = _digest(without_notes(inner.describe(private)))
        state = _doubtful_state(value, package, private, others)
        notes = self._set_and_unset(value, parameters) | self._origin(package, state)
        return {"class": cls.__name__, **found, NOTES: notes}

    def _set_and_unset(self, value: Any, parameters: Mapping[str, Any]) -> dict[str, Any]:
        cls: type = type(value)
        unset = [name for name, item in parameters.items() if self._is_default(cls, name, item)]
        # Other attributes of a library's object are its own, and come and go with its versions.
        takes_any = hasattr(value, "get_params") or cls is SimpleNamespace
        is_own = inspection.package_of(cls) is None
        taken = parameters if takes_any or is_own else inspection.defaults_of(cls)
        return {"set": [n for n in parameters if n in taken and n not in unset], "unset": unset}

    def _private_settings(self, cls: type, attributes: Mapping[str, Any]) -> dict[str, Any]:
        """Arguments of the constructor that it keeps as `_name`, or in slots."""
        defaults = inspection.defaults_of(cls)
        by_argument = {name.rpartition("__")[2].lstrip("_"): v for name, v in attributes.items()}
        return {
            name: item
            for name, item in by_argument.items()
            if name in defaults and not self._is_default(cls, name, item)
        }

    def _is_default(self, cls: type, name: str, value: Any) -> bool:
        defaults = inspection.defaults_of(cls)
        if name not in defaults:
            return False
        default = defaults[name]
        if type(default) is type or default is None or value is None:
            return value is default
        is_alike = isinstance(value, type(default)) or _is_data(default)
        return value is default or (is_alike and self.describe(value) == self.describe(default))

    def _origin(self, package: str | None, code: Any) -> dict[str, Any]:
        notes = {} if package is None else {"package": package}
        if code:
            budget = self.budget if self.is_code else iter(range(_MOST_OBJECTS_IN_CODE))
            describer = dataclasses.replace(self, budget=budget, is_code=True)
            # Code refers to anything, and what cannot be looked into must not stop a study.
            with suppress(Exception):
                notes["code"] = _digest(describer.describe(code))
        return notes


def _parameters(value: Any) -> Mapping[str, Any]:
    if hasattr(value, "get_params"):
        return value.get_params(deep=False)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    attributes = getattr(value, "__dict__", {})
    return {name: item for name, item in attributes.items() if not name.startswith("_")}


def _contents(value: Any, attributes: Mapping[str, Any]) -> Any:
    """An extension type has no attributes, but tells pickle what it holds."""
    contents = contents_of(value)
    if contents is None and not attributes and not hasattr(value, "__dict__"):
        with suppress(Exception):
            reduced = value.__reduce_ex__(2)
            if isinstance(reduced, str):
                return reduced
            return [list(part) if isinstance(part, Iterator) else part for part in reduced[1:]]
    return contents


def _doubtful_state(
    value: Any, package: str | None, private: Mapping[str, Any], others: Mapping[str, Any]
) -> Any:
    """What may affect results without being a setting, such as the fit of a frozen estimator."""
    if package is None:
        return [inspection.members_of(type(value)), others]
    if hasattr(value, "get_params"):
        return {name: item for name, item in others.items() if name.endswith("_")}
    return private


def _is_data(value: Any) -> bool:
    plain = str | int | float | tuple | frozenset | np.generic | np.ndarray | None
    return isinstance(value, plain) or contents_of(value) is not None


def _digest(description: Any) -> str:
    return blake2b(json.dumps(description, sort_keys=True).encode(), digest_size=8).hexdigest()
