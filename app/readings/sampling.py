"""A bounded sample of instants from a period of any length, as a table."""

from itertools import islice

import numpy as np
from sqlalchemy import Connection

from app.loads import store as loads
from app.readings import queries, stretches
from app.times import EARLIEST, LATEST
from models.calibration.history import Instants, evenly
from models.structure import Structure

MAX_BLOCKS = 1500
MAX_VALUES = 2_000_000


def sample(
    connection: Connection,
    structure_id: str,
    structure: Structure,
    count: int,
    start: int = EARLIEST,
    end: int = LATEST,
) -> Instants:
    """About `count` instants at which the load was unknown, spread over the period."""
    sensors, where = list(queries.reaches(structure)), (connection, structure_id, structure)
    headers = stretches.outline(connection, structure_id, start, end)
    count = min(count, MAX_VALUES // max(len(sensors), 1))
    headers = headers[evenly(len(headers), min(MAX_BLOCKS, count))]
    times, tables = [np.empty(0, np.int64)], [np.empty((0, len(sensors)))]
    for first, last, size, _ in headers.tolist():
        block = stretches.instants(
            *where, list(queries.period(*where, max(first, start), min(last, end)))
        )
        chosen = block.spread(-(-count * size // int(headers[:, 2].sum())))
        times.append(chosen.times)
        tables.append(chosen.readings)
    every = np.concatenate(times)
    instants = Instants(sensors, every, np.vstack(tables), [None] * len(every))
    return instants[~loads.covers(connection, structure_id, every)]


def last(
    connection: Connection, structure_id: str, structure: Structure, count: int, end: int
) -> Instants:
    """The latest instants up to `end`."""
    start, needed = end, count * len(structure.gauges) * 2
    for header in islice(queries.headers(connection, structure_id, end, later=False), 10 * count):
        start, needed = header.first, needed - header.size * (header.last <= end)
        if needed <= 0:
            break
    instants = sample(connection, structure_id, structure, MAX_VALUES, start, end)
    return instants[np.arange(len(instants))[-count:]]


def load_test(connection: Connection, structure_id: str, structure: Structure) -> Instants:
    """The latest campaign of known loads, each with the median of its readings."""
    sensors, times, rows, applied = list(queries.reaches(structure)), [], [], []
    for first, end, load in loads.latest_campaign(connection, structure_id):
        moments = np.unique(np.linspace(0, end - first, 17)[1:-1].astype(int) + first).tolist()
        readings = [queries.fresh(connection, structure_id, structure, time) for time in moments]
        if any(sensor.id in each for each in readings for sensor in structure.gauges):
            seen = ([each[name] for each in readings if name in each] for name in sensors)
            rows.append([np.median(numbers or [np.nan]) for numbers in seen])
            times.append((first + end) // 2)
            applied.append(load)
    return Instants(
        sensors, np.array(times, np.int64), np.reshape(rows, (len(rows), len(sensors))), [*applied]
    )
