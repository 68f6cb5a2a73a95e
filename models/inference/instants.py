"""Readings of many instants, as a table."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from models.arrays import Array
from models.description.loads import Load


def evenly(total: int, count: int) -> Array:
    """Spread at most `count` indices over `total`."""
    return np.linspace(0, total - 1, min(count, total)).round().astype(int)


@dataclass(frozen=True)
class Instants:
    """In order of time."""

    sensors: list[str]
    times: Array
    readings: Array
    """[instant, sensor], as posted. NaN where there is none."""
    known_loads: Mapping[int, Load] = field(default_factory=dict)
    """By their instants' times, and in that order."""

    @classmethod
    def one(cls, sensors: list[str], time: int, readings: Mapping[str, float]) -> Self:
        row = np.array([[readings.get(name, np.nan) for name in sensors]], float)
        return cls(sensors, np.array([time]), row)

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, chosen: Array) -> Self:
        times = self.times[chosen]
        loads = {time: load for time, load in self.known_loads.items() if time in times}
        return replace(self, times=times, readings=self.readings[chosen], known_loads=loads)

    def spread(self, count: int) -> Self:
        """Take at most `count` of the instants, evenly."""
        return self[evenly(len(self), count)]

    def columns(self, sensors: list[str]) -> Array:
        """Give these sensors' readings as [sensor, instant]."""
        if sensors == self.sensors:
            return self.readings.T
        return self.readings.T[[self.sensors.index(sensor) for sensor in sensors]]

    def row(self, index: int) -> dict[str, float]:
        pairs = zip(self.sensors, self.readings[index].tolist(), strict=True)
        return {sensor: value for sensor, value in pairs if value == value}
