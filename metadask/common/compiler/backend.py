"""From the LLVM code that numba writes for one kernel to an object file."""

from functools import cache
from typing import Any

import llvmlite.binding as llvm
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

from metadask.common.compiler.machine_code import MachineCode, ObjectFile

# LLVM inlines no function that is longer than this.
_MOST_INLINED_LINES = 250


class Library(JITCodeLibrary):
    """Collects the code that numba writes, and what that code calls."""

    def __init__(self, name: str) -> None:
        super().__init__(cpu_target.target_context.codegen(), name)
        self._callees: dict[int, Any] = {}

    def add_linking_library(self, library: Any) -> None:
        self._callees[id(library)] = library

    def add_llvm_module(self, module: Any) -> None:
        self._final_module.link_in(module)

    def kernel_code(self, descriptor: Any, environment: Any) -> MachineCode:
        module, symbol = self._final_module, descriptor.mangled_name
        _tidy(module)
        objects = self._link()
        if descriptor.inline:
            # It is optimised as a part of its caller.
            return MachineCode(descriptor, objects, _offered(module, symbol, "linkonce_odr"))
        _optimise(module, symbol)
        is_short = str(module.get_function(symbol)).count("\n") <= _MOST_INLINED_LINES
        bitcode = _offered(module, symbol, "available_externally") if is_short else None
        objects[symbol] = _object_file(module, self.codegen._tm, environment)
        return MachineCode(descriptor, objects, bitcode)

    def wrapper_code(self, callee: MachineCode, descriptor: Any, environment: Any) -> MachineCode:
        """A wrapper is long and takes little time, so it is not worth optimising."""
        self.add_linking_library(callee if descriptor.inline else callee._replace(bitcode=None))
        objects = self._link()
        file = _object_file(self._final_module, _quick_machine(), environment)
        return MachineCode(descriptor, objects | {descriptor.llvm_cpython_wrapper_name: file}, None)

    def _link(self) -> dict[str, ObjectFile]:
        """Take in the code that may be inlined, and give the object files of other kernels."""
        objects: dict[str, ObjectFile] = {}
        for callee in self._callees.values():
            if isinstance(callee, MachineCode):
                objects |= callee.objects
                if callee.bitcode:
                    self._final_module.link_in(llvm.parse_bitcode(callee.bitcode))
            elif callee is not rtsys.library:
                self._final_module.link_in(callee._get_module_for_linking(), preserve=True)
        self._final_module.link_in(_runtime(), preserve=True)
        return objects


def _tidy(module: Any) -> None:
    """A few cheap passes leave a fraction of the code for the costly ones."""
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_simplify_cfg_pass()
    passes.add_instruction_combine_pass()
    passes.add_simplify_cfg_pass()
    passes.add_refprune_pass()
    passes.run(module, _pass_builder(1))


def _optimise(module: Any, symbol: str) -> None:
    """Counting of references must go first, as it keeps a loop from being vectorised."""
    inlining = llvm.create_new_module_pass_manager()
    inlining.add_always_inliner_pass()
    light, full = _pass_builder(1), _pass_builder(3)
    inlining.run(module, _pass_builder(1))
    simplifying, optimising = light.getFunctionPassManager(), full.getModulePassManager()
    simplifying.add_refprune_pass()
    simplifying.run(module.get_function(symbol), light)
    optimising.add_refprune_pass()
    optimising.run(module, full)


def _pass_builder(level: int) -> Any:
    tuning = llvm.create_pipeline_tuning_options(speed_level=level)
    tuning.loop_vectorization, tuning.slp_vectorization = True, False
    # It makes the code longer and no faster. Vectorised loops are still interleaved.
    tuning.loop_unrolling = False
    return llvm.create_pass_builder(cpu_target.target_context.codegen()._tm, tuning)


def _offered(module: Any, symbol: str, linkage: str) -> bytes:
    copy = module.clone()
    copy.get_function(symbol).linkage = linkage
    return copy.as_bitcode()


def _object_file(module: Any, machine: Any, environment: Any) -> ObjectFile:
    if any(each.name.startswith("numba.dynamic.globals") for each in module.global_variables):
        raise NotImplementedError(f"{module.name} holds an address of this process")
    declared = [each.name for each in module.functions if each.is_declaration]
    needs = [name for name in declared if not name.startswith("llvm.")]
    return ObjectFile(machine.emit_object(module), needs, environment)


@cache
def _runtime() -> Any:
    """numba's counting of references, which every process has loaded already."""
    module = rtsys.library._get_module_for_linking().clone()
    for function in module.functions:
        if function.linkage == llvm.Linkage.linkonce_odr:
            function.linkage = "available_externally"
    return module


@cache
def _quick_machine() -> Any:
    options = {"opt": 0}
    cpu_target.target_context.codegen()._customize_tm_options(options)
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(**options)
