"""Remembering results, and the values that are safe to remember them by."""

from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

K = TypeVar("K")
V = TypeVar("V")

ROOM = 2_000_000  # characters
_ENTRY = 200  # what an entry counts for, beside its text


class Memo(dict[K, V]):
    """`memo[key]` is `compute(key)`. When it is full, it starts again.

    `lru_cache` would not bound the memory, since texts have any length.
    Keep one only in an object that ends with its tick: an erased reader's text must not stay.
    """

    def __init__(self, compute: Callable[[K], V], size: Callable[[Any], int] = len) -> None:
        self._compute, self._size, self._used = compute, size, 0

    def __missing__(self, key: K) -> V:
        value = self._compute(key)
        if self._used > ROOM:
            self.clear()
            self._used = 0
        self._used += _ENTRY + self._size(key)
        self[key] = value
        return value


class Constant:
    """A template variable that never changes, so what is rendered from it alone can be kept."""


class ConstantDict(dict[str, Any], Constant):
    """Many emails share it, so a change by one template would show in other people's mail."""

    def _refuse(self, *_arguments: Any, **_keywords: Any) -> NoReturn:
        raise TypeError("this variable is shared by all emails, so change a copy of it")

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse
