"""A compiled kernel as data, and loading it into this process."""

from typing import Any, NamedTuple

import llvmlite.binding as llvm
from numba import _dynfunc
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys


class ObjectFile(NamedTuple):
    """`needs` names the functions that it calls and does not hold."""

    content: bytes
    needs: list[str]
    environment: Any


class MachineCode(NamedTuple):
    """One signature of a kernel, or its wrapper for Python.

    Attributes
    ----------
    descriptor : numba's record of the symbol and its types
    objects : its object file and those of all that it reaches, by symbol, callees first
    bitcode : its LLVM form, if callers may inline it
    """

    descriptor: Any
    objects: dict[str, ObjectFile]
    bitcode: bytes | None


_loaded: dict[str, ObjectFile] = {}


def entry_point(wrapper: MachineCode) -> Any:
    """The Python function for a wrapper."""
    for symbol, file in wrapper.objects.items():
        if symbol not in _loaded:
            _load(file)
            _loaded[symbol] = file
    descriptor, symbol = wrapper.descriptor, wrapper.descriptor.llvm_cpython_wrapper_name
    address = cpu_target.target_context.codegen()._engine.get_function_address(symbol)
    module, environment = descriptor.lookup_module(), _loaded[symbol].environment
    return _dynfunc.make_function(module, descriptor.qualname, "", address, environment, ())


def _load(file: ObjectFile) -> None:
    context = cpu_target.target_context
    rtsys.initialize(context)
    # Setting up the rest of numba takes longer than loading every kernel, and is seldom needed.
    if _missing(file):
        context.refresh()
    # LLVM would end the process.
    if missing := _missing(file):
        raise LookupError(f"numba defines no {missing[0]}")
    engine = context.codegen()._engine
    engine._ee.add_object_file(llvm.ObjectFileRef.from_data(file.content))
    engine.finalize_object()
    context.codegen().set_env(file.environment.env_name, file.environment)


def _missing(file: ObjectFile) -> list[str]:
    engine = cpu_target.target_context.codegen()._engine
    return [
        symbol
        for symbol in file.needs
        if not (
            symbol in _loaded or engine.is_symbol_defined(symbol) or llvm.address_of_symbol(symbol)
        )
    ]
