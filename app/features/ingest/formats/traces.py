"""What the readers of signal files give."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from app.features.ingest.upload import Context
from app.problems import TooLarge
from models.description.labels import Label

MAX_WHOLE = 100 * 2**20  # Bytes that a library may read at once. By judgement, for memory.


@dataclass(frozen=True)
class Lazy:
    """Stands for samples that are still on disk."""

    read: Callable[[int, int], Any]
    first: int
    count: int

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, part: slice) -> Any:
        start, stop, _ = part.indices(self.count)
        return self.read(self.first + start, self.first + stop)


@dataclass(frozen=True)
class Trace:
    label: Label
    start: int | None
    sample_rate: float | None
    samples: Any
    """They can be sliced."""
    times: Any = None
    """So can these, in µs since 1970, for samples that are not evenly spaced."""


Reader = Callable[[Path, Context, ExitStack], Iterator[Trace]]
"""The stack keeps files open for as long as the traces are read."""


def require_small(size: int, what: str, limit: int = MAX_WHOLE) -> None:
    if size > limit:
        raise TooLarge(f"{what} can hold {limit // 2**20} MiB at most; split it")
