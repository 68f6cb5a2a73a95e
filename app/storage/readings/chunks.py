"""Every instant of a period, a bounded chunk at a time."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import compress

import numpy as np
from sqlalchemy import Connection, func, select

from app.storage.readings import queries
from app.storage.readings.blocks import TOUCHED
from app.storage.readings.values import Values
from app.storage.structures import Site
from app.tables import blocks
from models.arrays import Array
from models.inference.instants import Instants
from models.times import Period

CHUNK_VALUES = 1_500_000  # 12 MB as a table of doubles, for each thread.
THREADS = min(os.cpu_count() or 1, 4)
type Reading = tuple[int, float]
_OUTLINE = (
    select(blocks.c.first, blocks.c.last, blocks.c.size, func.length(blocks.c.data))
    .where(TOUCHED)
    .order_by(blocks.c.first)
)


def outline(connection: Connection, structure_id: str, start: int, end: int) -> Array:
    """Give [block, (first, last, values, bytes)] of the blocks that a period touches."""
    rows = connection.execute(_OUTLINE, {"id": structure_id, "start": start, "end": end})
    return np.array([tuple(row) for row in rows], np.int64).reshape(-1, 4)


def cut(headers: Array, start: int, end: int, most: int = sys.maxsize) -> list[Period]:
    """Give the parts of a period that have readings, from its `outline`, in about `most` values."""
    headers = headers[(headers[:, 1] >= start) & (headers[:, 0] <= end)]
    if start > end or not len(headers):
        return []
    turns = np.flatnonzero(np.diff(headers[:, 2].cumsum() // min(most, CHUNK_VALUES))) + 1
    return [
        (max(int(part[0, 0]), start), min(int(part[-1, 1]), end))
        for part in np.split(headers, turns)
    ]


def side_by_side[T, U](work: Callable[[T], U], items: Sequence[T]) -> Iterator[U]:
    """Map on several cores, never far ahead of the reader."""
    with ThreadPoolExecutor(THREADS) as pool:
        running: deque[Future[U]] = deque()
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > THREADS:
                yield running.popleft().result()
        yield from (each.result() for each in running)


def tabulate(parts: Sequence[Values], names: list[str]) -> tuple[Array, Array]:
    """Give the times, and these sensors' readings [sensor, time]."""
    tables = [part.table(names) for part in [Values.join([]), *parts]]
    return np.concatenate([t for t, _ in tables]), np.hstack([table for _, table in tables])


def nearest_known(known: Array, numbers: Array, times: Array, reach: int) -> Array:
    """Give each time the number at the nearest `known` time within reach, and else NaN."""
    if not len(known):
        return np.full(len(times), np.nan)
    closest = np.searchsorted(known[:-1] + np.diff(known) // 2, times)
    return np.where(abs(known[closest] - times) <= reach, numbers[closest], np.nan)


def beyond(
    site: Site, first: int, last: int, early: Mapping[str, int], late: Mapping[str, int]
) -> tuple[dict[str, Reading], dict[str, Reading]]:
    """Give sensors' nearest readings before a period and after it, within `early` and `late`."""
    return (
        queries.nearest(site, first - 1, early, until=first - 1),
        queries.nearest(site, last + 1, late, since=last + 1),
    )


def extended(
    times: Array, numbers: Array, before: Reading | None, after: Reading | None
) -> tuple[Array, Array]:
    if before:
        times, numbers = np.append(before[0], times), np.append(before[1], numbers)
    if after:
        times, numbers = np.append(times, after[0]), np.append(numbers, after[1])
    return times, numbers


def narrowed(parts: Sequence[Values], sensors: int) -> Iterator[list[Values]]:
    """Yield runs whose table is about a chunk at most, however few sensors each instant has."""
    run: list[Values] = []
    cells = 0
    for whole in parts:
        size = (len(whole.instants()) - 1) * sensors
        for part in whole.split(max(len(whole) * CHUNK_VALUES // max(size, 1), 1)):
            own = size * len(part) // len(whole)
            if run and cells + own > 1.2 * CHUNK_VALUES:
                yield run
                run, cells = [], 0
            run.append(part)
            cells += own
    yield from [run] if run else []


def _freshen(site: Site, reach: Mapping[str, int], times: Array, table: Array) -> None:
    """Fill each gap of a table [sensor, time] with the nearest stored reading within reach."""
    if (absent := np.isnan(table)).any():
        early, late = (dict(compress(reach.items(), absent[:, at])) for at in (0, -1))
        before, after = beyond(site, int(times[0]), int(times[-1]), early, late)
        for name, row, gaps in compress(zip(reach, table, absent, strict=True), absent.any(axis=1)):
            edges = np.flatnonzero(gaps[1:] != gaps[:-1])
            own = edges + gaps[edges]  # The readings on either side of each gap.
            known = extended(times[own], row[own], before.get(name), after.get(name))
            row[gaps] = nearest_known(*known, times[gaps], reach[name])


def instants(site: Site, parts: Sequence[Values]) -> Instants:
    """Give the instants at which a gauge was read in consecutive parts, with fresh readings."""
    reach = site.structure.reaches
    times, table = tabulate(parts, list(reach))
    measured = ~np.isnan(table[: len(site.structure.gauges)]).all(axis=0)
    if measured.any():
        _freshen(site, reach, times, table)
    if not measured.all():
        times, table = times[measured], table.compress(measured, axis=1)
    return Instants(list(reach), times, table.T)


def fresh(site: Site, time: int) -> dict[str, float]:
    """Give the readings that count at one time, whether or not anything was measured just then."""
    reach = site.structure.reaches
    measured, table = tabulate(list(queries.period(site, time, time)), list(reach))
    table = table if len(measured) else np.full((len(reach), 1), np.nan)
    _freshen(site, reach, np.array([time]), table)
    return dict(compress(zip(reach, table[:, 0].tolist(), strict=True), ~np.isnan(table[:, 0])))
