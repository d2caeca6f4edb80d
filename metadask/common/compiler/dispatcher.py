"""A kernel as Python sees it: it finds, loads or compiles the code for its arguments."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import config, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.dispatcher import OmittedArg
from numba.core.registry import CPUDispatcher

from metadask.common.compiler.cache import cached, kernel_digest
from metadask.common.compiler.machine_code import MachineCode, entry_point
from metadask.common.compiler.progress import Progress, report_fallback

_PROGRESS = Progress()


class Kernel(CPUDispatcher):
    """A function of numba's own that calls it gets a copy, compiled in numba's way."""

    def __init__(self, function: Any, *args: Any, **options: Any) -> None:
        super().__init__(function, *args, **options)
        self._machine_code: dict[tuple, MachineCode] = {}
        self._entry_points: dict[tuple, Any] = {}

    @property
    def signatures(self) -> list[tuple]:
        return list(self._entry_points | self._machine_code | self.overloads)

    def machine_code(self, signature: tuple) -> MachineCode:
        """For the kernels that call this one."""
        if self.is_compiling or self.py_func.__closure__:
            raise NotImplementedError(f"{self.py_func.__name__} is recursive or a closure")
        if signature not in self._machine_code:
            digest = self._digest(signature, "kernel")
            with self._compiling_counter:
                code = cached(self.py_func, digest, lambda: self._build(signature, digest))
            self._machine_code[signature] = code
        return self._machine_code[signature]

    def add_overload(self, result: Any) -> None:
        if (signature := tuple(result.signature.args)) in self._entry_points:
            self.overloads[signature] = result
        else:
            super().add_overload(result)

    def _compile_for_args(self, *args: Any) -> Any:
        """numba asks for this when Python calls with types that it has not seen."""
        try:
            return self._entry_point(tuple(map(self._type_of, args)))
        except Exception as error:
            cause = error
        # If the fault is the kernel's or its caller's, numba names it here.
        function = super()._compile_for_args(*args)
        report_fallback(cause)
        return function

    def _type_of(self, value: Any) -> Any:
        is_omitted = isinstance(value, OmittedArg)
        return types.Omitted(value.value) if is_omitted else self.typeof_pyval(value)

    @global_compiler_lock
    def _entry_point(self, signature: tuple) -> Any:
        if signature in self.overloads:
            return self.overloads[signature].entry_point
        if signature not in self._entry_points:
            digest = self._digest(signature, "wrapper")
            function = entry_point(cached(self.py_func, digest, lambda: self._wrap(signature)))
            self._entry_points[signature] = function
            self._insert([each._code for each in signature], function, False)
            if signature not in self._cache_misses:
                self._cache_hits[signature] += 1
        return self._entry_points[signature]

    def _wrap(self, signature: tuple) -> MachineCode:
        _PROGRESS.start()
        with _without_collection():
            from metadask.common.compiler.frontend import compile_wrapper

            return compile_wrapper(self.machine_code(signature))

    def _build(self, signature: tuple, digest: str) -> MachineCode:
        from metadask.common.compiler.frontend import compile_kernel

        self._cache_misses[signature] += 1
        code = compile_kernel(self, signature, digest)
        _PROGRESS.count_kernel()
        return code

    def _digest(self, signature: tuple, part: str) -> str:
        options = {
            name: sorted(value) if isinstance(value, set) else value
            for name, value in self.targetoptions.items()
        }
        processor = self.targetctx.codegen().magic_tuple()
        fields = [getattr(each, "fields", None) for each in signature]
        variant = part, signature, fields, options, processor, config.BOUNDSCHECK
        return kernel_digest(self.py_func, *variant)


@contextmanager
def _without_collection() -> Iterator[None]:
    """The compiler makes so many objects that Python would search all of memory again and again."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
