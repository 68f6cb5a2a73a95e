"""Values in memory, as parallel arrays, and their compressed form on disk."""

from collections.abc import Collection, Iterator, Sequence
from compression import zstd
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from app.problems import Invalid
from models.structure import Structure

MAX_NAMES = 2**16


def require_indexable(names: Collection[str]) -> None:
    if len(names) > MAX_NAMES:
        raise Invalid(f"that period has over {MAX_NAMES} names; ask for some sensors only")


@dataclass(frozen=True)
class Values:
    """Entry `k` says that sensor `names[sensors[k]]` read `numbers[k]` at `times[k]`."""

    names: Sequence[str]
    times: NDArray[np.int64]
    sensors: NDArray[np.uint16]
    numbers: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, entries: slice | NDArray[Any]) -> Values:
        return Values(self.names, self.times[entries], self.sensors[entries], self.numbers[entries])

    @classmethod
    def join(cls, parts: Sequence[Values]) -> Self:
        """Put them one after the other. Sensors of the same name become one."""
        places: dict[str, int] = {}
        sensors = [np.empty(0, np.uint16)]
        for part in parts:
            lookup = [places.setdefault(name, len(places)) for name in part.names]
            require_indexable(places)
            sensors.append(np.array(lookup, np.uint16)[part.sensors])
        return cls(
            list(places),
            np.concatenate([np.empty(0, np.int64), *(part.times for part in parts)]),
            np.concatenate(sensors),
            np.concatenate([np.empty(0), *(part.numbers for part in parts)]),
        )

    def resolved(self, structure: Structure) -> Values:
        """Name them by sensor id, in each sensor's unit, as far as the sensors are declared."""
        found = [*map(structure.resolve, self.names)]
        numbers = self.numbers
        if any(each[1:] != (1, 0) for each in found):
            factors, shifts = np.array([each[1:] for each in found])[self.sensors].T
            numbers = numbers * factors + shifts
        values = Values([each[0] for each in found], self.times, self.sensors, numbers)
        return values if len(set(values.names)) == len(found) else Values.join([values])

    def of(self, names: Collection[str]) -> Values:
        """Give these sensors' entries."""
        return self[np.array([name in names for name in self.names], bool)[self.sensors]]

    def in_order(self) -> Values:
        return self[self.times.argsort(kind="stable")]

    def compact(self) -> Values:
        """Drop the names that no entry has."""
        used = np.bincount(self.sensors) > 0
        if np.count_nonzero(used) == len(self.names):
            return self
        names = [self.names[index] for index in np.flatnonzero(used).tolist()]
        places = (np.cumsum(used) - 1).astype(np.uint16)
        return Values(names, self.times, places[self.sensors], self.numbers)

    def order(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Sort entries by time and sensor, and give each one's earliest with the same two."""
        order = np.lexsort((self.sensors, self.times))
        times, sensors = self.times[order], self.sensors[order]
        is_first = np.ones(len(order), bool)
        is_first[1:] = (times[1:] != times[:-1]) | (sensors[1:] != sensors[:-1])
        return order, order[is_first][np.cumsum(is_first) - 1]

    def instants(self) -> NDArray[np.intp]:
        """Tell where each new time begins, followed by the length. The times must be in order."""
        changes = np.flatnonzero(self.times[1:] != self.times[:-1]) + 1
        return np.concatenate([[0], changes, [len(self)]]) if len(self) else np.zeros(1, np.intp)

    def table(self, names: Sequence[str]) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """Give the times, which must ascend, and these sensors' numbers [sensor, time], or NaN."""
        places, width = {name: row for row, name in enumerate(names)}, len(self.names)
        rows = np.array([places.get(name, len(names)) for name in self.names], np.intp)
        if self._is_full:
            table = np.full((len(names) + 1, len(self) // width), np.nan)
            table[rows[self.sensors[:width]]] = self.numbers.reshape(-1, width).T
            return self.times[::width].copy(), table[:-1]
        starts = self.instants()
        count = len(starts) - 1
        table = np.full((len(names) + 1, count), np.nan)
        columns = np.arange(count).repeat(np.diff(starts))
        table.ravel()[(rows * count).take(self.sensors) + columns] = self.numbers
        return self.times[starts[:-1]], table[:-1]

    @property
    def _is_full(self) -> bool:
        """Every instant has every sensor, in the same order, as in the usual block."""
        width = len(self.names)
        return bool(
            len(self)
            and len(self) % width == 0
            and (self.sensors[width:] == self.sensors[:-width]).all()
            and (self.times[::width] == self.times[width - 1 :: width]).all()
            and (np.diff(self.times[::width]) > 0).all()
        )

    def split(self, size: int) -> Iterator[Values]:
        """Give even parts of about `size` or fewer that keep each instant whole."""
        if 0 < len(self) <= size:
            return iter([self])
        even = np.linspace(0, len(self), -(-len(self) // size), endpoint=False).astype(int)
        cuts = np.unique(np.searchsorted(self.times, self.times[even]))
        return (self[start:end] for start, end in pairwise([*cuts, len(self)]))

    def pack(self) -> bytes:
        """Compress the time steps, the numbers and the sensors, each little-endian, with zstd."""
        steps = self.times.astype("<i8")
        steps[1:] -= self.times[:-1]
        columns = steps, self.numbers.astype("<f8"), self.sensors.astype("<u2")
        return zstd.compress(b"".join(column.tobytes() for column in columns), 1)

    @classmethod
    def unpack(cls, names: Sequence[str], data: bytes) -> Self:
        raw = zstd.decompress(data)
        size = len(raw) // 18
        steps, numbers = np.frombuffer(raw, "<i8", size), np.frombuffer(raw, "<f8", size, 8 * size)
        return cls(names, np.cumsum(steps), np.frombuffer(raw, "<u2", size, 16 * size), numbers)
