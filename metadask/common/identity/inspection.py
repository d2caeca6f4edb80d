"""Looking into classes and functions: whose they are, their defaults and their code."""

import dis
import inspect
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

_INSTALLED = {"site-packages", "dist-packages"}
_STANDARD = sysconfig.get_path("stdlib")


def package_of(defined: Any) -> str | None:
    """The installed package of a class or function, or None if it is the user's own.

    Only the top level, as libraries move things between their private modules.
    """
    module = getattr(defined, "__module__", None) or type(defined).__module__
    package = module.partition(".")[0]
    file = getattr(sys.modules.get(package), "__file__", None) or ""
    is_python = package in sys.builtin_module_names or file.startswith(_STANDARD)
    is_installed = package == "metadask" or is_python or _INSTALLED & {*Path(file).parts}
    return package if is_installed and package != "__main__" else None


@lru_cache(maxsize=256)
def defaults_of(cls: type) -> dict[str, Any]:
    """Each parameter's default or `Parameter.empty`. A subclass may pass some on in `**kwargs`."""
    defaults: dict[str, Any] = {}
    for base in reversed(cls.__mro__):
        if isinstance(constructor := vars(base).get("__init__"), FunctionType):
            _, *parameters = inspect.signature(constructor).parameters.values()
            defaults |= {parameter.name: parameter.default for parameter in parameters}
    return defaults


def attributes_of(value: Any) -> dict[str, Any]:
    """Those in its dictionary and in its slots."""
    state: Any = None
    with suppress(TypeError):
        state = object.__getstate__(value)
    parts = state if isinstance(state, tuple) else [state]
    return {name: item for part in parts for name, item in (part or {}).items()}


def captured_by(function: FunctionType) -> dict[str, Any]:
    """Its defaults and what it takes from enclosing functions, but not what it counts there."""
    code, defaults = function.__code__, function.__defaults__ or ()
    found = dict(zip(code.co_varnames[: code.co_argcount][::-1], defaults[::-1], strict=False))
    assigned = _names_in(code, "STORE_DEREF")
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        if name not in assigned:
            with suppress(ValueError):  # The cell is still empty.
                found[name] = cell.cell_contents
    return found | (function.__kwdefaults__ or {})


def code_of(function: FunctionType) -> list[Any]:
    """Its instructions and the values that they use. Comments and line numbers play no part."""
    parts = list(_with_inner_code(function.__code__))
    names = [name for part in parts for name in _names_in(part, "LOAD_GLOBAL")]
    constants = [each for part in parts for each in part.co_consts if type(each) is not CodeType]
    return [
        [[part.co_code.hex(), part.co_names] for part in parts],
        [each for each in constants if each is None or each is not function.__doc__],
        captured_by(function),
        {name: function.__globals__.get(name) for name in names},
    ]


def members_of(cls: type) -> list[dict[str, Any]]:
    """The methods and class attributes that the user wrote."""
    return [
        {
            name: member.fget if isinstance(member, property) else getattr(base, name, None)
            for name, member in vars(base).items()
            if isinstance(member, FunctionType) or not name.startswith(("__", "_abc_"))
        }
        for base in cls.__mro__
        if package_of(base) is None
    ]


@lru_cache(maxsize=1024)
def _names_in(code: CodeType, operation: str) -> list[str]:
    return [step.argval for step in dis.get_instructions(code) if step.opname == operation]


def _with_inner_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_inner_code(constant)
