"""The structure's temperature and gradient, from its thermometers."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import Self

from models.plate.description import Plate
from models.sensors import Sensor

PLAUSIBLE = (-70, 110)
"""°C. A thermometer that reads outside this is broken."""
UNKNOWN_DIFFERENCE = 6.0
"""Standard deviation of the gradient, K, when only one of two faces reports."""
GRADIENT_ERROR = 0.1
"""Of a measured gradient: it is not linear through the depth, nor the same all over the deck."""


@dataclass(frozen=True)
class Temperature:
    mean: float
    difference: float
    """Top minus bottom, K."""
    difference_std: float

    @classmethod
    def of(cls, plate: Plate, readings: Mapping[Sensor, float]) -> Self:
        """From thermometers' readings in °C."""
        if not readings:
            return cls(plate.material.reference_temperature, 0, 0)
        top, bottom = ([s for s in readings if s.face == face] for face in ("top", "bottom"))
        if not (top and bottom):
            return cls(fmean(readings.values()), 0, UNKNOWN_DIFFERENCE if top or bottom else 0)
        upper, lower = (fmean(readings[s] for s in face) for face in (top, bottom))
        noise = [sensor.si_noise / len(face) for face in (top, bottom) for sensor in face]
        std = math.hypot(*noise, GRADIENT_ERROR * (upper - lower))
        return cls((upper + lower) / 2, upper - lower, std)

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
