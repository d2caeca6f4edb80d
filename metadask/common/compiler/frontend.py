"""numba's passes from a Python function to LLVM code, for one kernel at a time."""

import copy
import inspect
from typing import Any

import numpy as np
from numba.core import compiler, ir, typed_passes, untyped_passes
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.environment import Environment
from numba.core.registry import cpu_target

from metadask.common.compiler.backend import Library
from metadask.common.compiler.calls import direct_call
from metadask.common.compiler.lowering import KernelLower
from metadask.common.compiler.machine_code import MachineCode
from metadask.common.compiler.typing_memo import TypingMemo

_TYPING = TypingMemo(cpu_target.typing_context)


def compile_kernel(kernel: Any, types: tuple, digest: str) -> MachineCode:
    flags = compiler.Flags()
    cpu_target.options.parse_as_flags(flags, kernel.targetoptions)
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    library = Library(digest)
    pipeline = _Pipeline(_TYPING, cpu_target.target_context, library, types, None, flags, {})
    result = pipeline.compile_extra(kernel.py_func)
    result.fndesc.typemap = result.fndesc.calltypes = None
    return library.kernel_code(result.fndesc, result.environment)


def compile_wrapper(callee: MachineCode) -> MachineCode:
    """What converts Python's arguments for a kernel, and its result for Python."""
    descriptor, library = copy.copy(callee.descriptor), Library("wrapper")
    descriptor.env_name += ".wrapper"
    environment = Environment.from_fndesc(descriptor)
    cpu_target.target_context.refresh()
    context = cpu_target.target_context.subtarget(
        enable_nrt=True, environment=environment, fndesc=descriptor
    )
    with context.push_code_library(library):
        context.create_cpython_wrapper(library, descriptor, environment, None, release_gil=True)
    return library.wrapper_code(callee, descriptor, environment)


@register_pass(mutates_CFG=False, analysis_only=False)
class _CallDirectly(FunctionPass):
    """Put `direct_call` in place of the functions that have one."""

    _name = "metadask_call_directly"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        # Symbols are the same in all processes, so that their object files can be linked.
        state.func_id.unique_id = int(state.library.name, 16)
        named: dict[str, Any] = {}
        blocks = state.func_ir.blocks.values()
        assignments = [each for block in blocks for each in block.find_insts(ir.Assign)]
        for each in assignments:
            if isinstance(each.value, ir.Global):
                named[each.target.name] = each.value.value
        for each in assignments:
            if (call := direct_call(_function_in(each.value, named))) is not None:
                each.value = ir.Global(each.target.name, call, each.loc)
                state.func_ir._definitions[each.target.name] = [each.value]
        return True


def _function_in(value: Any, named: dict[str, Any]) -> Any:
    if isinstance(value, ir.Global):
        return value.value
    if isinstance(value, ir.Expr) and value.op == "getattr" and named.get(value.value.name) is np:
        return getattr(np, value.attr, None)
    return None


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "metadask_lowering"
    lowering_class = KernelLower


class _Pipeline(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_CallDirectly, untyped_passes.LiteralPropagationSubPipelinePass)
        passes.add_pass_after(_Lowering, typed_passes.NativeLowering)
        # Kernels are loops, with no array expressions to fuse and seldom an inner function.
        skipped: set[Any] = {typed_passes.NativeLowering, typed_passes.NopythonRewrites}
        if not any(map(inspect.iscode, self.state.func_id.code.co_consts)):
            skipped.add(untyped_passes.InlineClosureLikes)
        passes.passes = [each for each in passes.passes if each[0] not in skipped]
        passes.finalize()
        return [passes]
