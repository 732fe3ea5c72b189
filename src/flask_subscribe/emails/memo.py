"""Remembering results, where `lru_cache` would not bound the memory: texts have any length."""

from collections.abc import Callable
from typing import Any, TypeVar

K = TypeVar("K")
V = TypeVar("V")

ROOM = 2_000_000  # characters
_ENTRY = 200  # what an entry counts for, beside its text


class Memo(dict[K, V]):
    """`memo[key]` is `compute(key)`. When it is full, it starts again.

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
