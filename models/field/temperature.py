"""The structure's temperature and gradient, from its thermometers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from models.arrays import Array, Tensor
from models.plate.description import Plate
from models.sensors import Sensor

PLAUSIBLE = (-70, 110)
"""°C. A thermometer that reads outside this is broken."""
UNKNOWN_DIFFERENCE = 6.0
"""Standard deviation of the gradient, K, when only one of two faces reports."""


def _faces(thermometers: Sequence[Sensor]) -> Array:
    """[thermometer, (top, bottom, any)]."""
    faces = [[s.face == "top", s.face == "bottom", True] for s in thermometers]
    return np.array(faces, float).reshape(-1, 3)


def mean_and_difference(thermometers: Sequence[Sensor], degrees: Array) -> tuple[Array, Array]:
    """From readings […, thermometer]. NaN marks a missing reading, and what cannot be told."""
    faces = _faces(thermometers)
    with np.errstate(invalid="ignore"):
        top, bottom, overall = np.moveaxis(
            np.nan_to_num(degrees) @ faces / (np.isfinite(degrees) @ faces), -1, 0
        )
    return np.where(np.isnan(top - bottom), overall, (top + bottom) / 2), top - bottom


@dataclass(frozen=True)
class Temperature:
    """Of one instant, or with arrays of many."""

    mean: Tensor
    difference: Tensor
    """Top minus bottom, K."""
    difference_std: Tensor

    @classmethod
    def of(
        cls, plate: Plate, thermometers: Sequence[Sensor], degrees: Array, gradient_error: float
    ) -> Self:
        """From readings [instant, thermometer] in °C, with NaN for the missing ones."""
        mean, difference = mean_and_difference(thermometers, degrees)
        faces, reported = _faces(thermometers)[:, :2], np.isfinite(degrees)
        counts = reported @ faces
        squares = reported @ (faces.T * [sensor.si_noise**2 for sensor in thermometers]).T
        noise = (squares / counts.clip(1) ** 2) @ np.ones(2)
        std = np.sqrt(noise + (gradient_error * difference) ** 2)
        return cls(
            np.nan_to_num(mean, nan=plate.material.reference_temperature),
            np.nan_to_num(difference),
            np.where(np.isnan(std), UNKNOWN_DIFFERENCE * (counts @ np.ones(2) > 0), std),
        )

    def __getitem__(self, instants: Tensor) -> "Temperature":
        return Temperature(*(part[instants] for part in vars(self).values()))

    @property
    def correctable_std(self) -> Tensor:
        """The part of `difference_std` that the other sensors may correct.

        A correction that was not needed costs about as much as one that was missed, and declared
        noise is usually an upper bound, so this is half. It is rounded to a power of two so that
        nearby instants share their algebra.
        """
        with np.errstate(divide="ignore"):
            return np.exp2(np.round(np.log2(self.difference_std / 2)))

    @property
    def remaining_std(self) -> Tensor:
        return np.sqrt(self.difference_std**2 - self.correctable_std**2)
