"""Elements and views of a C-ordered array that LLVM holds as a value."""

from dataclasses import dataclass
from functools import reduce
from typing import Any

from numba.core import cgutils, types
from numba.np import arrayobj

_ZERO = cgutils.intp_t(0)

Indices = list[tuple[Any, Any]]
"""numba's type and LLVM's value of each."""


def is_plain_index(array: Any, kinds: list[Any]) -> bool:
    """Whether they are integers, of which the last may be a slice without a step."""
    return (
        array.layout == "C"
        and 0 < len(kinds) <= array.ndim
        and all(isinstance(kind, types.Integer) for kind in kinds[:-1])
        and (isinstance(kinds[-1], types.Integer) or _is_slice(kinds[-1]))
    )


def _is_slice(kind: Any) -> bool:
    return isinstance(kind, types.SliceType) and not kind.has_step


@dataclass
class ArrayValue:
    context: Any
    builder: Any
    kind: Any
    value: Any

    def field(self, name: str, *within: int) -> Any:
        place = self.context.data_model_manager[self.kind].get_field_position(name)
        return self.builder.extract_value(self.value, [place, *within])

    def length(self, axis: int) -> Any:
        return self.field("shape", axis)

    def is_element(self, indices: Indices) -> bool:
        return len(indices) == self.kind.ndim and not _is_slice(indices[-1][0])

    def get(self, indices: Indices, result_type: Any) -> Any:
        """An element or a view. The caller counts the reference."""
        pointer, shape = self._locate(indices)
        if not shape:
            return arrayobj.load_item(self.context, self.builder, self.kind, pointer)
        axes = range(self.kind.ndim - len(shape), self.kind.ndim)
        fields = {name: self.field(name) for name in ("meminfo", "parent", "itemsize")} | {
            "data": pointer,
            "nitems": reduce(lambda a, b: self.builder.mul(a, b, flags=["nsw"]), shape),
            "shape": cgutils.pack_array(self.builder, shape),
            "strides": cgutils.pack_array(self.builder, [self.field("strides", a) for a in axes]),
        }
        model = self.context.data_model_manager[result_type]
        view = self.context.get_constant_undef(result_type)
        for name, value in fields.items():
            view = self.builder.insert_value(view, value, model.get_field_position(name))
        return view

    def set(self, indices: Indices, value: Any, value_type: Any) -> None:
        value = self.context.cast(self.builder, value, value_type, self.kind.dtype)
        arrayobj.store_item(self.context, self.builder, self.kind, value, self._locate(indices)[0])

    def _locate(self, indices: Indices) -> tuple[Any, list[Any]]:
        """The address of the first element, and the shape that is left."""
        builder, lengths = self.builder, list(map(self.length, range(self.kind.ndim)))
        shape, offsets = lengths[len(indices) :], []
        for axis, (kind, index) in enumerate(indices):
            if _is_slice(kind):
                start, stop = (self._end(index, side, lengths[axis]) for side in (0, 1))
                shape.insert(0, self._at_least_zero(builder.sub(stop, start)))
            else:
                start = arrayobj.fix_integer_index(
                    self.context, builder, kind, index, lengths[axis]
                )
            if later := lengths[axis + 1 :]:
                start = builder.mul(start, reduce(builder.mul, later))
            offsets.append(start)
        return builder.gep(self.field("data"), [reduce(builder.add, offsets)]), shape

    def _end(self, bounds: Any, side: int, length: Any) -> Any:
        builder, end = self.builder, self.builder.extract_value(bounds, side)
        end = self._at_least_zero(
            arrayobj.fix_integer_index(self.context, builder, types.intp, end, length)
        )
        return builder.select(builder.icmp_signed(">=", end, length), length, end)

    def _at_least_zero(self, value: Any) -> Any:
        return self.builder.select(self.builder.icmp_signed("<", value, _ZERO), _ZERO, value)
