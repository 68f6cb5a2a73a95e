"""The structure's temperature and gradient, from its thermometers."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from models.arrays import Array
from models.plate.description import Plate
from models.sensors import Sensor

PLAUSIBLE = (-70, 110)
"""°C. A thermometer that reads outside this is broken."""
UNKNOWN_DIFFERENCE = 6.0
"""Standard deviation of the gradient, K, when only one of two faces reports."""


def mean_and_difference(thermometers: Sequence[Sensor], degrees: Array) -> tuple[Array, Array]:
    """From readings […, thermometer]. NaN marks a missing reading, and what cannot be told."""
    faces = np.array(
        [[s.face == "top", s.face == "bottom", True] for s in thermometers], float
    ).reshape(-1, 3)
    with np.errstate(invalid="ignore"):
        top, bottom, overall = np.moveaxis(
            np.nan_to_num(degrees) @ faces / (np.isfinite(degrees) @ faces), -1, 0
        )
    return np.where(np.isnan(top - bottom), overall, (top + bottom) / 2), top - bottom


@dataclass(frozen=True)
class Temperature:
    mean: float
    difference: float
    """Top minus bottom, K."""
    difference_std: float

    @classmethod
    def of(cls, plate: Plate, readings: Mapping[Sensor, float], gradient_error: float) -> Self:
        """From thermometers' readings in °C."""
        if not readings:
            return cls(plate.material.reference_temperature, 0, 0)
        mean, difference = map(
            float, mean_and_difference([*readings], np.array([*readings.values()]))
        )
        faces = [sensor.face for sensor in readings]
        if math.isnan(difference):
            return cls(mean, 0, UNKNOWN_DIFFERENCE if any(faces) else 0)
        noise = [sensor.si_noise / faces.count(sensor.face) for sensor in readings if sensor.face]
        return cls(mean, difference, math.hypot(*noise, gradient_error * difference))

    @property
    def correctable_std(self) -> float:
        """The part of `difference_std` that the other sensors may correct.

        A correction that was not needed costs about as much as one that was missed, and declared
        noise is usually an upper bound, so this is half. It is rounded to a power of two so that
        nearby instants share their algebra.
        """
        return self.difference_std and 2.0 ** round(math.log2(self.difference_std / 2))

    @property
    def remaining_std(self) -> float:
        return math.sqrt(self.difference_std**2 - self.correctable_std**2)
