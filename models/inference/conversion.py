"""Convert readings to SI, `gain·(reading − offset)`, and leave out those that are impossible."""

from collections.abc import Sequence

import numpy as np

from models.arrays import Array, Tensor
from models.description.sensors import Sensor
from models.structure import Structure

POSSIBLE = {
    "deflection": (-10, 10),
    "strain": (-0.1, 0.1),
    "tilt": (-0.5, 0.5),
    "temperature": (-70, 110),
}
"""SI and °C, by judgement. No standing structure goes beyond: that is a logger's mark or fault."""


def possible(sensors: Sequence[Sensor]) -> Array:
    """Give the range of possible values in SI, as [(lowest, highest), sensor, 1]."""
    ranges = [POSSIBLE.get(sensor.quantity, (-np.inf, np.inf)) for sensor in sensors]
    return np.reshape(ranges, (-1, 2)).T[..., None]


def in_force(structure: Structure, sensors: Sequence[Sensor], time: int | None) -> Array:
    """Give the calibrations at a time, or now, as [(gain, offset), sensor, 1]."""
    calibrations = structure.calibrations(time)
    pairs = [(calibrations[sensor.id].gain, calibrations[sensor.id].offset) for sensor in sensors]
    return np.reshape(pairs, (-1, 2)).T[..., None]


def over_time(structure: Structure, sensor: Sensor, times: Array) -> tuple[Array, Array]:
    """Give one sensor's [(gain, offset), instant], and which of its calibrations held at each."""
    calibrations = structure.calibrations_of(sensor)
    periods = np.searchsorted(np.array([c.since for c in calibrations[1:]]), times, "right")
    return np.array([(c.gain, c.offset) for c in calibrations])[periods].T, periods


def in_si(
    readings: Tensor, calibration: Array, bounds: Array | None = None, out: Array | None = None
) -> Array:
    """Give `gain·(reading − offset)`, and NaN beyond the `bounds` of what is `possible`."""
    values: Array = np.subtract(readings, calibration[1], out=out)
    values *= calibration[0]
    if bounds is not None:
        values[(values < bounds[0]) | (values > bounds[1])] = np.nan
    return values


def possible_readings(structure: Structure, sensors: Sequence[Sensor], time: int) -> Array:
    """Give what each can read at this time in its own unit, as [(lowest, highest), sensor, 1]."""
    gains, offsets = in_force(structure, sensors, time)
    return np.asarray(np.sort(possible(sensors) / gains + offsets, axis=0))
