"""Count, sum, minimum and maximum of each sensor over intervals of time."""

import numpy as np

from app.readings.values import Values
from app.times import HOUR
from models.arrays import Array

RECORD = np.dtype(
    [
        ("time", "<i8"),
        ("sensor", "<u2"),
        ("count", "<i8"),
        ("sum", "<f8"),
        ("min", "<f8"),
        ("max", "<f8"),
    ]
)


def merged(records: Array, interval: int) -> Array:
    """One record for each interval and sensor, in that order. Intervals count from 1970."""
    if not len(records):
        return records
    keys = records["time"] // interval * 2**16 + records["sensor"]
    order = np.argsort(keys, kind="stable")
    starts = np.flatnonzero(np.diff(keys[order], prepend=keys[order[0]] - 1))
    result: Array = records[order[starts]]
    result["time"] -= result["time"] % interval
    for name, combine in (
        ("count", np.add),
        ("sum", np.add),
        ("min", np.minimum),
        ("max", np.maximum),
    ):
        result[name] = combine.reduceat(records[name][order], starts)
    return result


def of_values(values: Values, interval: int) -> Array:
    records = np.empty(len(values), RECORD)
    records["time"], records["sensor"], records["count"] = values.times, values.sensors, 1
    records["sum"] = records["min"] = records["max"] = values.numbers
    return merged(records, interval)


def hourly(values: Values) -> bytes | None:
    """What a block keeps beside its values, unless that would be nearly as large as they are."""
    hours = (values.times[-1] - values.times[0]) // HOUR + 2
    return (
        of_values(values, HOUR).tobytes() if len(values) >= 16 * hours * len(values.names) else None
    )
