"""A cache that is bounded by the size of what it holds."""

from collections import OrderedDict
from collections.abc import Hashable, Iterable
from typing import Generic, TypeVar

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")


class BoundedCache(Generic[Key, Value]):
    """An LRU cache that is bounded in bytes. The newest entry stays, whatever its size."""

    def __init__(self, most_bytes: int) -> None:
        self._most_bytes, self.bytes = most_bytes, 0
        self._entries: OrderedDict[Key, tuple[Value, int]] = OrderedDict()

    def keys(self) -> Iterable[Key]:
        return self._entries.keys()

    def get(self, key: Key) -> Value | None:
        if key not in self._entries:
            return None
        self._entries.move_to_end(key)
        return self._entries[key][0]

    def put(self, key: Key, value: Value, size: int) -> None:
        self.drop(key)
        self._entries[key] = value, size
        self.bytes += size
        while self.bytes > self._most_bytes and len(self._entries) > 1:
            self.drop(next(iter(self._entries)))

    def drop(self, key: Key) -> None:
        if key in self._entries:
            self.bytes -= self._entries.pop(key)[1]

    def clear(self) -> None:
        self._entries.clear()
        self.bytes = 0
