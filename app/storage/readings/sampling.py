"""A bounded sample of instants from a period of any length, as a table."""

from dataclasses import replace

import numpy as np
from sqlalchemy import Connection

from app.storage import loads
from app.storage.readings import chunks, queries
from models.inference.instants import Instants, evenly
from models.structure import Structure
from models.times import EARLIEST, LATEST

MAX_BLOCKS = 1500
MAX_VALUES = 2_000_000


def spread(
    connection: Connection,
    structure_id: str,
    structure: Structure,
    count: int,
    start: int = EARLIEST,
    end: int = LATEST,
) -> Instants:
    """About `count` instants, spread over the period."""
    sensors, where = list(queries.reaches(structure)), (connection, structure_id, structure)
    headers = chunks.outline(connection, structure_id, start, end)
    count = min(count, MAX_VALUES // max(len(sensors), 1))
    headers = headers[evenly(len(headers), min(MAX_BLOCKS, count))]
    times, tables = [np.empty(0, np.int64)], [np.empty((0, len(sensors)))]
    for first, last, size, _ in headers.tolist():
        block = chunks.instants(
            *where, list(queries.period(*where, max(first, start), min(last, end)))
        )
        chosen = block.spread(-(-count * size // int(headers[:, 2].sum())))
        times.append(chosen.times)
        tables.append(chosen.readings)
    every = np.concatenate(times)
    return Instants(sensors, every, np.vstack(tables), [None] * len(every))


def sample(
    connection: Connection,
    structure_id: str,
    structure: Structure,
    count: int,
    start: int = EARLIEST,
    end: int = LATEST,
) -> Instants:
    """Those of `spread` at which the load was unknown."""
    instants = spread(connection, structure_id, structure, count, start, end)
    return with_loads(connection, structure_id, instants, 0)


def with_loads(
    connection: Connection, structure_id: str, instants: Instants, most: int
) -> Instants:
    """Under their stored loads. Each is costly to judge, so only the `most` latest of them stay."""
    is_known = loads.covers(connection, structure_id, instants.times)
    chosen, applied = np.flatnonzero(is_known)[::-1][:most], list(instants.loads)
    for row in chosen:
        applied[row] = loads.at(connection, structure_id, int(instants.times[row]))
    is_known[chosen] = False
    return replace(instants, loads=applied)[~is_known]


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
