"""numba's answers about types, remembered.

Inference asks about every operator of a kernel several times, and numba answers each time by
trying dozens of candidates.
"""

from collections.abc import Callable
from typing import Any

from numba.core import types


class TypingMemo:
    """Stands in for numba's typing context."""

    def __init__(self, context: Any) -> None:
        self._context = context
        self._answers: dict[tuple, Any] = {}
        for question in ("getattr", "setitem", "static_getitem", "static_setitem"):
            name = f"resolve_{question}"
            setattr(self, name, self._remembering(getattr(context, name)))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, args: Any, keywords: Any) -> Any:
        key = tuple(map(_key, (function, *args)))
        if not keywords and key in self._answers:
            return self._answers[key]
        signature = self._context.resolve_function_type(function, args, keywords)
        if signature is not None and not keywords and _needs_no_compiling(function, signature):
            self._answers[key] = signature
        return signature

    def _remembering(self, resolve: Callable[..., Any]) -> Callable[..., Any]:
        def answer(*args: Any, **named: Any) -> Any:
            key = resolve.__name__, *named, *map(_key, (*args, *named.values()))
            if key not in self._answers:
                self._answers[key] = resolve(*args, **named)
            return self._answers[key]

        return answer


def _key(value: Any) -> Any:
    return value._code if isinstance(value, types.Type) else repr(value)


def _needs_no_compiling(function: Any, signature: Any) -> bool:
    """Asking about any other function also compiles it, with the options of its caller."""
    if isinstance(function, types.Function):
        return function.get_impl_key(signature) is function.typing_key
    return isinstance(function, types.NumberClass) or not isinstance(function, types.Type)
