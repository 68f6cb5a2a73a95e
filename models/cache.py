"""Working arrays that are dear to make, kept within one budget for all structures."""

from collections.abc import Callable
from threading import Lock

from cachetools import LRUCache


class Cache[T]:
    def __init__(self, megabytes: float, size: Callable[[T], int]) -> None:
        self._values: LRUCache[object, T] = LRUCache(megabytes * 2**20, size)
        self._lock = Lock()

    def get(self, key: object, make: Callable[[], T]) -> T:
        """One that is larger than the whole budget is made every time."""
        with self._lock:
            value = self._values.get(key)
        if value is None:
            value = make()
            with self._lock:
                if self._values.getsizeof(value) <= self._values.maxsize:
                    self._values[key] = value
        return value
