"""Instants as arrays in SI, with the weather at each."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from models.arrays import Array
from models.description.sensors import Calibration
from models.inference.conversion import in_si, over_time, possible
from models.inference.instants import Instants
from models.inference.thermometers import Thermometers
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
    def of(cls, structure: Structure, instants: Instants, warmth: Array | None = None) -> Self:
        """The weather is NaN where thermometers that usually report did not.

        With the gauges' readings in a model's `warmth`, the values are without its effect.
        """
        sensors, count = structure.gauges + structure.thermometers, len(structure.gauges)
        table = np.empty((len(sensors), len(instants)))
        periods = np.empty(table.shape, int)
        for k, sensor in enumerate(sensors):
            calibration, periods[k] = over_time(structure, sensor, instants.times)
            table[k] = in_si(instants.columns([sensor.id]), calibration, possible([sensor]))[0]
        thermometers = Thermometers(structure)
        measured = thermometers.measured(table[count:].T)
        warmer, difference = (
            each if np.isfinite(each).any() else np.zeros(len(each))
            for each in (measured.mean - thermometers.reference, measured.difference)
        )
        if warmth is not None:
            table[:count] -= warmth @ thermometers.profile(measured)
        calibrations = [structure.calibrations_of(sensor) for sensor in structure.gauges]
        values, periods = table[:count].T, periods[:count].T
        return cls(instants.times, values, periods, calibrations, warmer, difference)
