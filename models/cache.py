"""Things that are dear to make, kept within a budget. The least recently used go first."""

import hashlib
from collections.abc import Callable
from threading import Lock

from cachetools import LRUCache


def digest(*parts: object) -> str:
    """Give a short stamp, which tells whether what was made from these parts still holds."""
    return hashlib.blake2b(repr(parts).encode(), digest_size=6).hexdigest()


class Cache[T]:
    def __init__(
        self, megabytes: float, size: Callable[[T], float], *, always: bool = False
    ) -> None:
        """One that is larger than the whole budget is made every time, or `always` kept alone."""
        budget, self._lock = megabytes * 2**20, Lock()
        self._values = LRUCache[object, T](
            budget, lambda v: min(size(v), budget) if always else size(v)
        )

    def get(
        self,
        key: object,
        make: Callable[[], T],
        is_current: Callable[[T], bool] = lambda _: True,
        *,
        keep: bool = True,
    ) -> T:
        with self._lock:
            value = self._values.get(key)
        if value is None or not is_current(value):
            value = make()
            if keep and self._values.getsizeof(value) <= self._values.maxsize:
                with self._lock:
                    self._values[key] = value
        return value
