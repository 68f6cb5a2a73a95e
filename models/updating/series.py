"""Instants as arrays in SI, with the weather at each."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from models.arrays import Array
from models.description.sensors import Calibration, Sensor
from models.inference.conversion import in_si, over_time, possible
from models.inference.instants import Instants
from models.inference.temperature import mean_and_difference
from models.structure import Structure


@dataclass(frozen=True)
class Series:
    times: Array
    values: Array
    """[instant, gauge], in the order of `Structure.gauges`."""
    periods: Array
    """[instant, gauge]: which of the gauge's `calibrations` held."""
    calibrations: list[list[Calibration]]
    warmer: Array
    """The mean temperature above the reference, K."""
    difference: Array

    @classmethod
    def of(cls, structure: Structure, instants: Instants) -> Self:
        """The weather is NaN where thermometers that usually report did not."""

        def converted(sensor: Sensor) -> tuple[Array, Array]:
            calibration, periods = over_time(structure, sensor, instants.times)
            return in_si(instants.columns([sensor.id]), calibration, possible([sensor]))[0], periods

        shape = len(structure.gauges), 2, len(instants)
        values, periods = np.reshape([converted(s) for s in structure.gauges], shape).transpose(
            1, 2, 0
        )
        degrees = [converted(sensor)[0] for sensor in structure.thermometers]
        table = np.reshape(degrees, (len(degrees), len(instants))).T
        mean, difference = mean_and_difference(structure.thermometers, table)
        warmer, difference = (
            each if np.isfinite(each).any() else np.zeros(len(each))
            for each in (mean - structure.deck.material.reference_temperature, difference)
        )
        calibrations = [structure.calibrations_of(sensor) for sensor in structure.gauges]
        return cls(instants.times, values, periods.astype(int), calibrations, warmer, difference)
