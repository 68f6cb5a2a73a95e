"""Count, sum, minimum and maximum of each sensor over intervals of time."""

import numpy as np

from app.storage.readings.values import Values
from models.arrays import Array
from models.times import HOUR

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
_COMBINED = {"sum": np.add, "min": np.minimum, "max": np.maximum}


def _groups(keys: Array) -> tuple[Array, Array]:
    """Give the order that sorts them, and where in it each run of equal ones begins."""
    order = np.argsort(keys, kind="stable")
    return order, np.flatnonzero(np.diff(keys[order], prepend=keys[order[:1]] - 1))


def merged(records: Array, interval: int) -> Array:
    """Give one record for each interval and sensor, in that order. Intervals count from 1970."""
    order, starts = _groups(records["time"] // interval * 2**16 + records["sensor"])
    result: Array = records[order[starts]]
    result["time"] -= result["time"] % interval
    for name, combine in (_COMBINED | {"count": np.add}).items():
        result[name] = combine.reduceat(records[name][order], starts)
    return result


def of_values(values: Values, interval: int) -> Array:
    keys = values.times // interval * 2**16 + values.sensors
    order, starts = _groups(keys)
    numbers, records = values.numbers[order], np.empty(len(starts), RECORD)
    records["time"], records["sensor"] = np.divmod(keys[order[starts]], 2**16)
    records["time"] *= interval
    records["count"] = np.diff(starts, append=len(order))
    for name, combine in _COMBINED.items():
        records[name] = combine.reduceat(numbers, starts)
    return records


def hourly(values: Values) -> bytes | None:
    """Give what a block keeps beside its values, unless that would be nearly as large."""
    hours = (values.times[-1] - values.times[0]) // HOUR + 2
    is_worthwhile = len(values) >= 16 * hours * len(values.names)
    return of_values(values, HOUR).tobytes() if is_worthwhile else None
