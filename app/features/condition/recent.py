"""The last hour of the gauges and thermometers, and the days before it, at a bounded cost."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from sqlalchemy import bindparam, select

from app.storage.readings import chunks, fibres, queries, series
from app.storage.readings.blocks import OF_STRUCTURE
from app.storage.readings.values import Values
from app.storage.structures import Site
from app.tables import blocks
from models.alarms.faults import Spells
from models.arrays import Array
from models.inference.conversion import possible_readings
from models.inference.instants import Instants
from models.structure import Structure
from models.times import HOUR, MINUTE

MINUTES, VALUES = 64, 4096  # By judgement: an hour, at a bounded cost.
"""So many minutes that have readings are looked at, and of each its last so many values."""
MOST_HEADERS, MOST_ROLLUPS = 8000, 1500  # These bound the cost of a fast logger.
_CHOSEN = (
    select(blocks.c.sensors, blocks.c.data)
    .where(OF_STRUCTURE, blocks.c.first.in_(bindparam("firsts", expanding=True)))
    .order_by(blocks.c.first)
)
_FURTHEST = (
    select(blocks.c.first)
    .where(OF_STRUCTURE, blocks.c.first <= bindparam("time"))
    .order_by(blocks.c.first.desc())
    .offset(MOST_ROLLUPS)
    .limit(1)
)


def _wanted(site: Site, names: list[str], time: int) -> Iterator[list[int]]:
    """Give the blocks with the last values of each minute, backwards and an hour at a time."""
    firsts: list[int] = []
    minute, values, known = 0, 0, set(names)
    headers = queries.headers(site.connection, site.id, time, later=False)
    for _, block in zip(range(MOST_HEADERS), headers, strict=False):
        is_spare = block.first // MINUTE == minute and values >= VALUES
        if is_spare or not fibres.may_hold(site.structure, block.sensors, known):
            continue
        firsts.append(block.first)
        values *= block.first // MINUTE == minute
        minute = block.first // MINUTE
        values += block.size * (block.last // MINUTE == minute and block.last <= time)
        if minute < time // MINUTE - MINUTES:
            yield firsts
            firsts, time = [], block.first
    yield firsts


def _ends_of_minutes(times: Array, table: Array, until: int) -> tuple[Array, Array]:
    """Keep the end of each minute, of ascending times and of the readings [sensor, time]."""
    counts = np.isfinite(table).sum(axis=0) * (times <= until)
    ends, values = np.searchsorted(times // MINUTE, times // MINUTE, "right") - 1, counts.cumsum()
    kept = np.flatnonzero((counts > 0) & (values[ends] - values + counts <= VALUES))
    return times[kept], table.take(kept, axis=1)


def _table(site: Site, names: list[str], time: int) -> tuple[Array, Array]:
    """Give the times, and the readings [sensor, time]."""
    times, table = np.empty(0, np.int64), np.empty((len(names), 0))
    for firsts in _wanted(site, names, time):
        rows = site.connection.execute(_CHOSEN, {"id": site.id, "firsts": firsts})
        resolved = (Values.unpack(*row).resolved(site.structure) for row in rows)
        parts = [fibres.summarised(site.structure, each).table(names) for each in resolved]
        own, readings = zip(*parts, (times, table), strict=True)
        times, table = _ends_of_minutes(np.concatenate(own), np.hstack(readings), time)
        if len(minutes := np.unique(times // MINUTE)) > MINUTES:
            first = times.searchsorted(minutes[-MINUTES] * MINUTE)
            return times[first:], table[:, first:]
    return times, table


def _possible(structure: Structure, table: Array, time: int) -> Array:
    low, high = possible_readings(structure, structure.gauges + structure.thermometers, time)
    return np.asarray((low <= table) & (table <= high))


@dataclass(frozen=True)
class Recent:
    names: list[str]
    times: Array
    readings: Array
    """[sensor, time]. NaN for gaps and for the impossible."""

    @classmethod
    def read(cls, site: Site, time: int) -> Self:
        names = list(site.structure.reaches)
        times, table = _table(site, names, time)
        return cls(names, times, np.where(_possible(site.structure, table, time), table, np.nan))

    def minutes(self) -> Spells:
        firsts = np.flatnonzero(np.diff(self.times // MINUTE, prepend=self.times[0] // MINUTE - 1))
        return Spells(
            self.times[firsts],
            np.add.reduceat(np.isfinite(self.readings), firsts, axis=1, dtype=int),
            *(each.reduceat(self.readings, firsts, axis=1) for each in (np.fmin, np.fmax)),
        )

    def instants(self, reach: dict[str, int], gauges: int) -> Instants:
        """Give the last of each minute at which a gauge was read, with its fresh readings."""
        measured = np.flatnonzero(np.isfinite(self.readings[:gauges]).any(axis=0))
        chosen = measured[np.diff(self.times[measured] // MINUTE, append=2**62) > 0]
        times, table = self.times[chosen], self.readings[:, chosen]
        for row in np.flatnonzero(np.isnan(table).any(axis=1)):
            read = ~np.isnan(self.readings[row])
            known = self.times[read], self.readings[row, read]
            table[row] = chunks.nearest_known(*known, times, reach[self.names[row]])
        return Instants(self.names, times, table.T)


def affordable(site: Site, start: int, end: int) -> int:
    """Give a later start for `hours`, if the logger is so fast that they are slow to read."""
    return max(start, site.connection.scalar(_FURTHEST, {"id": site.id, "time": end}) or start)


def hours(site: Site, start: int, end: int) -> Spells:
    """Read the rollups up to the hour of `end`. One with an impossible reading is NaN."""
    names, last = list(site.structure.reaches), end - end % HOUR - 1
    found, records = series.downsample(site, start, last, HOUR, names)
    starts, columns = np.unique(records["time"], return_inverse=True)
    rows = np.array([names.index(name) for name in found], int)[records["sensor"]]
    counts, lows, highs = table = np.full((3, len(names), len(starts)), np.nan)
    table[:, rows, columns] = records["count"], records["min"], records["max"]
    table[:, ~_possible(site.structure, table[1:], end).all(axis=0)] = np.nan
    return Spells(starts, np.nan_to_num(counts).astype(int), lows, highs)
