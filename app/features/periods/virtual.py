"""Histories of virtual sensors, in the forms that real sensors' readings have."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from app.features.periods.replay import Replay
from app.storage.readings.values import Values
from models.arrays import Array
from models.description.checks import VirtualSensor
from models.description.quantities import BAND, unit_of
from models.inference.batch import Batch
from models.times import to_text


def columns(names: Mapping[str, VirtualSensor]) -> list[str]:
    return [column for name in names for column in (name, f"{name}_std")]


def as_values(replay: Replay, sensors: Mapping[str, VirtualSensor], batch: Batch) -> Values:
    table = np.vstack([replay.history(each, batch) for each in sensors.values()])
    names = columns(sensors)
    indices = np.tile(np.arange(len(names), dtype=np.uint16), len(batch))
    return Values(names, batch.times.repeat(len(names)), indices, table.T.ravel())


def _reduced(times: Array, table: Array, interval: int) -> tuple[Array, Array]:
    """`table` is [sensor, column, time]: three columns to add, two to minimise, two to maximise."""
    starts = np.flatnonzero(np.diff(times // interval, prepend=times[0] // interval - 1))
    parts = zip((np.add, np.minimum, np.maximum), np.split(table, [3, 5], axis=1), strict=True)
    return times[starts], np.hstack([each.reduceat(part, starts, axis=2) for each, part in parts])


def series(
    replay: Replay, sensors: Mapping[str, VirtualSensor], start: int, end: int, interval: int
) -> Iterator[dict[str, Any]]:
    """Give rows like real sensors', with the mean `std` and the extremes of the 95% band."""

    def of(batch: Batch) -> tuple[Array, Array]:
        tables = []
        for sensor in sensors.values():
            value, std = replay.history(sensor, batch)
            low, high = value - BAND * std, value + BAND * std
            table = [np.ones(len(std)), value, std, value, low, value, high]
            times, reduced = _reduced(batch.times, np.array([table]), interval)
            tables.append(reduced)
        return times, np.vstack(tables)

    periods = replay.chunks(start - start % interval, end - end % interval + interval - 1)
    parts = list(replay.each(of, periods))
    if not parts:
        return
    moments, tables = zip(*parts, strict=True)
    times, table = _reduced(np.concatenate(moments), np.concatenate(tables, axis=2), interval)
    for time, rows in zip(times.tolist(), table.transpose(2, 0, 1).tolist(), strict=True):
        for name, (count, total, stds, least, low, most, high) in zip(sensors, rows, strict=True):
            yield {
                "time": to_text(time - time % interval),
                "sensor": name,
                "min": least,
                "mean": total / count,
                "max": most,
                "count": int(count),
                "unit": unit_of(sensors[name].quantity),
                "std": stds / count,
                "low": low,
                "high": high,
            }
