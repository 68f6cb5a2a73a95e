"""A bounded sample of instants from a period of any length, as a table."""

from itertools import islice

import numpy as np
from sqlalchemy import Connection

from app.loads import store as loads
from app.readings import queries
from app.readings.blocks import contents
from app.readings.stretches import nearest_known, outline
from app.readings.values import Values
from app.times import EARLIEST, LATEST
from models.arrays import Array
from models.calibration.history import Instants, evenly
from models.structure import Structure

MAX_BLOCKS = 1500
MAX_VALUES = 2_000_000


def _nearest_in(values: Values, name: str, times: Array, reach: int) -> Array:
    own = values[values.sensors == (values.names.index(name) if name in values.names else -1)]
    return nearest_known(own.times, own.numbers, times, reach)


def sample(
    connection: Connection,
    structure_id: str,
    structure: Structure,
    count: int,
    start: int = EARLIEST,
    end: int = LATEST,
) -> Instants:
    """About `count` instants at which the load was unknown, spread over the period."""
    reach, gauges = queries.reaches(structure), [sensor.id for sensor in structure.gauges]
    headers = outline(connection, structure_id, start, end)[:, [0, 2]].tolist()
    count = min(count, MAX_VALUES // max(len(reach), 1))
    headers = [headers[k] for k in evenly(len(headers), min(MAX_BLOCKS, count))]
    total, times, tables = sum(size for _, size in headers), [], []
    for first, size in headers:
        values = contents(connection, structure_id, first, first)[0].resolved(structure)
        measured = np.unique(values.times[np.isin(values.names, gauges)[values.sensors]])
        measured = measured[(start <= measured) & (measured <= end)]
        chosen = measured[evenly(len(measured), -(-count * size // total))]
        if not len(chosen):
            continue
        table = np.column_stack([_nearest_in(values, name, chosen, reach[name]) for name in reach])
        # Slow thermometers may have no reading in a block of fast gauges.
        absent = {s.id: reach[s.id] for s in structure.thermometers if s.id not in values.names}
        found = queries.nearest(connection, structure_id, structure, int(np.median(chosen)), absent)
        for name, (time, value) in found.items():
            table[abs(chosen - time) <= reach[name], list(reach).index(name)] = value
        times.append(chosen)
        tables.append(table)
    every = np.concatenate([np.empty(0, np.int64), *times])
    instants = Instants(
        list(reach), every, np.vstack([np.empty((0, len(reach))), *tables]), [None] * len(every)
    )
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
