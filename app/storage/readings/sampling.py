"""A bounded sample of instants from a period of any length, as a table."""

from dataclasses import replace

import numpy as np

from app.storage import loads
from app.storage.readings import chunks, queries
from app.storage.structures import Site
from models.inference.instants import Instants, evenly
from models.times import EARLIEST, LATEST

MAX_BLOCKS = 1500  # These bound the time and the memory that a sample takes.
MAX_VALUES = 2_000_000


def spread(site: Site, count: int, start: int = EARLIEST, end: int = LATEST) -> Instants:
    """Give about `count` instants, spread over the period."""
    sensors = list(site.structure.reaches)
    headers = chunks.outline(site.connection, site.id, start, end)
    count = min(count, MAX_VALUES // max(len(sensors), 1))
    headers = headers[evenly(len(headers), min(MAX_BLOCKS, count))]
    times, tables = [np.empty(0, np.int64)], [np.empty((0, len(sensors)))]
    for first, last, size, _ in headers.tolist():
        block = chunks.instants(site, list(queries.period(site, max(first, start), min(last, end))))
        chosen = block.spread(-(-count * size // int(headers[:, 2].sum())))
        times.append(chosen.times)
        tables.append(chosen.readings)
    return Instants(sensors, np.concatenate(times), np.vstack(tables))


def sample(site: Site, count: int, start: int = EARLIEST, end: int = LATEST) -> Instants:
    """Give those of `spread` at which the load was unknown."""
    return with_loads(site, spread(site, count, start, end), 0)


def with_loads(site: Site, instants: Instants, most: int) -> Instants:
    """Add their stored loads. Each is costly to judge, so only the `most` latest of those stay."""
    known = np.flatnonzero(loads.covers(site, instants.times))
    dropped, kept = np.split(known, [max(len(known) - most, 0)])
    applied = {t: load for t in instants.times[kept].tolist() if (load := loads.at(site, t))}
    return replace(instants, known_loads=applied)[np.delete(np.arange(len(instants)), dropped)]


def load_test(site: Site) -> Instants:
    """Give the latest campaign of known loads, each with the median of its readings."""
    sensors, rows, applied = list(site.structure.reaches), [], {}
    for first, end, load in loads.latest_campaign(site):
        moments = np.unique(np.linspace(0, end - first, 17)[1:-1].astype(int) + first).tolist()
        readings = [chunks.fresh(site, time) for time in moments]
        if any(sensor.id in each for each in readings for sensor in site.structure.gauges):
            seen = ([each[name] for each in readings if name in each] for name in sensors)
            rows.append([np.median(numbers or [np.nan]) for numbers in seen])
            applied[(first + end) // 2] = load
    table = np.reshape(rows, (len(rows), len(sensors)))
    return Instants(sensors, np.array([*applied], np.int64), table, applied)
