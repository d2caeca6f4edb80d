"""Shorter LLVM code for what kernels mostly do: index arrays, loop over ranges and add numbers.

numba passes every array and range through memory, in some fifty instructions an element that
Python must write and LLVM must then remove. The meaning here is the same, negative indices
included. Whatever is not recognised is left to numba.
"""

import operator
from collections import Counter
from functools import cache, reduce
from typing import Any

from numba.core import cgutils, ir, types
from numba.core.lowering import Lower
from numba.core.registry import cpu_target

from metadask.common.compiler.arrays import ArrayValue, is_plain_index

_ZERO, _ONE = cgutils.intp_t(0), cgutils.intp_t(1)


class KernelLower(Lower):
    def init(self) -> None:
        super().init()
        assignments = [each for block in self.blocks.values() for each in _assignments(block)]
        times = Counter(each.target.name for each in assignments)
        # These need no place in memory. The caller holds a reference to each argument.
        self._fixed: dict[str, Any] = {
            each.target.name: None
            for each in _assignments(self.blocks[self.firstblk])
            if times[each.target.name] == 1
            and (self._is_argument(each) or not self._is_counted(each.target.name))
        }
        self._ranges: dict[int, tuple] = {}

    def lower_block(self, block: Any) -> None:
        self.pre_block(block)
        for statement in block.body:
            self.loc = statement.loc
            if isinstance(statement, ir.Assign):
                self._assign(statement)
            elif not isinstance(statement, ir.Del):
                self.lower_inst(statement)
            elif statement.value not in self._fixed and self._is_counted(statement.value):
                self.delvar(statement.value)
        self.post_block(block)

    def loadvar(self, name: str) -> Any:
        return self._fixed[name] if name in self._fixed else super().loadvar(name)

    def incref(self, kind: Any, value: Any) -> None:
        if self.context.enable_nrt and _holds_memory(kind):
            super().incref(kind, value)

    def decref(self, kind: Any, value: Any) -> None:
        if self.context.enable_nrt and _holds_memory(kind):
            super().decref(kind, value)

    def lower_expr(self, result_type: Any, expression: Any) -> Any:
        write = getattr(self, f"_write_{expression.op}", None)
        value = write(result_type, expression) if write else None
        return super().lower_expr(result_type, expression) if value is None else value

    def lower_binop(self, result_type: Any, expression: Any, function: Any) -> Any:
        signature = self.fndesc.calltypes[expression]
        if not all(isinstance(each, types.Integer | types.Float) for each in signature.args):
            return super().lower_binop(result_type, expression, function)
        operands, kinds = (expression.lhs, expression.rhs), signature.args
        if function is operator.pow:
            if getattr(self.typeof(expression.rhs.name), "literal_value", None) != 2:
                return super().lower_binop(result_type, expression, function)
            function, operands, kinds = operator.mul, operands[:1] * 2, (signature.return_type,) * 2
        values = list(map(self._as, operands, kinds))
        function_type, signature = _resolved(function, kinds)
        value = self.context.get_function(function_type, signature)(self.builder, values)
        return self.context.cast(self.builder, value, signature.return_type, result_type)

    def lower_getitem(self, result_type: Any, expression: Any, *operands: Any) -> Any:
        array, index, signature = operands
        if not (found := self._indexed(array, index, signature)):
            return super().lower_getitem(result_type, expression, *operands)
        value = found[0].get(found[1], signature.return_type)
        self.incref(signature.return_type, value)
        return self.context.cast(self.builder, value, signature.return_type, result_type)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        found = self._indexed(array, index, signature)
        if not (found and found[0].is_element(found[1])):
            return super().lower_setitem(array, index, value, signature)
        return found[0].set(found[1], self._as(value, signature.args[2]), signature.args[2])

    def _assign(self, statement: Any) -> None:
        name = statement.target.name
        if name not in self._fixed:
            self.storevar(self.lower_assign(self.typeof(name), statement), name)
        elif self._is_argument(statement):
            self._fixed[name] = self.fnargs[statement.value.index]
        else:
            self._fixed[name] = self.lower_assign(self.typeof(name), statement)

    def _is_argument(self, statement: Any) -> bool:
        if not isinstance(statement.value, ir.Arg):
            return False
        return bool(
            self.typeof(f"arg.{statement.value.name}") == self.typeof(statement.target.name)
        )

    def _is_counted(self, name: str) -> bool:
        return bool(self.context.enable_nrt) and _holds_memory(self.typeof(name))

    def _as(self, variable: Any, kind: Any) -> Any:
        value = self.loadvar(variable.name)
        return self.context.cast(self.builder, value, self.typeof(variable.name), kind)

    def _array(self, variable: Any) -> ArrayValue | None:
        kind = self.typeof(variable.name)
        if type(kind) is not types.Array or not kind.ndim:
            return None
        return ArrayValue(self.context, self.builder, kind, self.loadvar(variable.name))

    def _indexed(self, variable: Any, index: Any, signature: Any) -> tuple[ArrayValue, list] | None:
        """The array, and the type and value of each index."""
        index_type = signature.args[1]
        is_tuple = isinstance(index_type, types.BaseTuple)
        kinds = list(index_type) if is_tuple else [index_type]
        array = None if self.context.enable_boundscheck else self._array(variable)
        if array is None or not is_plain_index(array.kind, kinds):
            return None
        value = self._as(index, index_type)
        values = cgutils.unpack_tuple(self.builder, value, len(kinds)) if is_tuple else [value]
        return array, list(zip(kinds, values, strict=True))

    def _struct(self, kind: Any, *fields: Any) -> Any:
        def insert(struct: Any, field: tuple[int, Any]) -> Any:
            return self.builder.insert_value(struct, field[1], field[0])

        return reduce(insert, enumerate(fields), self.context.get_constant_undef(kind))

    def _write_getattr(self, result_type: Any, expression: Any) -> Any:
        array = self._array(expression.value) if expression.attr == "shape" else None
        return array.field("shape") if array and result_type.dtype == types.intp else None

    def _write_call(self, result_type: Any, call: Any) -> Any:
        function = getattr(self.typeof(call.func.name), "typing_key", None)
        if call.kws or call.vararg:
            return None
        if function is len and result_type == types.intp and (array := self._array(call.args[0])):
            return array.length(0)
        if function is range and result_type == types.range_state64_type and len(call.args) < 3:
            start, stop = [_ZERO, *(self._as(each, types.int64) for each in call.args)][-2:]
            value = self._struct(result_type, start, stop, _ONE)
            self._ranges[id(value)] = start, stop
            return value
        return None

    def _write_getiter(self, result_type: Any, expression: Any) -> Any:
        if result_type != types.range_iter64_type:
            return None
        if not (ends := self._ranges.get(id(self.loadvar(expression.value.name)))):
            return None
        builder, (start, stop) = self.builder, ends
        count = builder.sub(stop, start)
        count = builder.select(builder.icmp_signed(">", count, _ZERO), count, _ZERO)
        index, left = (cgutils.alloca_once_value(builder, each) for each in (start, count))
        return self._struct(result_type, index, stop, _ONE, left)

    def _write_iternext(self, result_type: Any, expression: Any) -> Any:
        kind = self.typeof(expression.value.name)
        if kind != types.range_iter64_type or result_type.first_type != types.int64:
            return None
        builder, iterator = self.builder, self.loadvar(expression.value.name)
        index, step, left = (builder.extract_value(iterator, field) for field in (0, 2, 3))
        value, count = builder.load(index), builder.load(left)
        is_valid = builder.icmp_signed(">", count, _ZERO)
        # Only with this branch does LLVM see that the index is never negative, and vectorise.
        with builder.if_then(is_valid):
            builder.store(builder.sub(count, _ONE, flags=["nsw"]), left)
            builder.store(builder.add(value, step, flags=["nsw"]), index)
        return self._struct(result_type, value, is_valid)

    def _write_pair_first(self, result_type: Any, expression: Any) -> Any:
        value = self.builder.extract_value(self.loadvar(expression.value.name), 0)
        self.incref(result_type, value)
        return value

    def _write_pair_second(self, result_type: Any, expression: Any) -> Any:
        return self.builder.extract_value(self.loadvar(expression.value.name), 1)


def _assignments(block: Any) -> list[Any]:
    return list(block.find_insts(ir.Assign))


@cache
def _holds_memory(kind: Any) -> bool:
    return bool(cpu_target.target_context.data_model_manager[kind].contains_nrt_meminfo())


@cache
def _resolved(function: Any, kinds: tuple) -> tuple[Any, Any]:
    function_type = cpu_target.typing_context.resolve_value_type(function)
    return function_type, function_type.get_call_type(cpu_target.typing_context, kinds, {})
