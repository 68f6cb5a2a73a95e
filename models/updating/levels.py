"""What each sensor read on each day while the structure was empty, or as empty as it gets.

The level is the median of the `LIGHTEST` instants of each part of the day.
"""

import numpy as np

from models.arrays import Array
from models.inference.instants import Instants
from models.times import DAY

# By judgement: shorter parts and a smaller share shut out more weather and traffic, but less noise.
PARTS = 8
"""Of a day. Within one, traffic changes the readings far more than the weather does."""
LIGHTEST = 1 / 3


def medians(table: Array) -> Array:
    """Give each column's median, leaving out NaN. One that has nothing else gives NaN."""
    if not len(table):
        return np.full(table.shape[1], np.nan)
    ordered, count = np.sort(table, axis=0), np.isfinite(table).sum(axis=0)
    columns = np.arange(table.shape[1])
    return np.asarray((ordered[(count - 1) // 2, columns] + ordered[count // 2, columns]) / 2)


def heaviness(excess: Array) -> Array:
    """Score each row. Loads only push down, so the largest excursions point to the heavy side."""
    return np.asarray(excess @ (np.linalg.norm(excess, axis=1) @ excess))


def _runs(keys: Array) -> list[Array]:
    return np.split(np.arange(len(keys)), np.flatnonzero(np.diff(keys)) + 1)


def _level(times: Array, readings: Array, gauges: int) -> Array:
    parts = _runs(times // (DAY / PARTS))
    own = readings[:, :gauges]
    excess = np.nan_to_num(np.vstack([own[rows] - medians(own[rows]) for rows in parts]))
    loading = heaviness((excess / abs(excess).mean(axis=0).clip(1e-300)).clip(-6, 6))
    chosen = (rows[np.argsort(loading[rows])[: int(LIGHTEST * len(rows)) + 1]] for rows in parts)
    return medians(readings[np.concatenate(list(chosen))])


def daily_levels(instants: Instants, gauges: int) -> Instants:
    """Give one instant for each day in UTC. The first `gauges` sensors feel the load."""
    days = _runs(instants.times // DAY) if len(instants) else []
    levels = [_level(instants.times[rows], instants.readings[rows], gauges) for rows in days]
    times = np.array([instants.times[rows[len(rows) // 2]] for rows in days], np.int64)
    return Instants(instants.sensors, times, np.reshape(levels, (len(days), len(instants.sensors))))
