"""From raw readings to what the structure did: units, zeros, weather, and what to leave out."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from models.arrays import Array, Tensor
from models.field import doubts
from models.field.model import FieldModel, Learnt, gauge_of
from models.field.temperature import PLAUSIBLE, Temperature
from models.sensors import Calibration, Sensor
from models.structure import Structure, sensor_probes

IMPOSSIBLE = {"deflection": 10.0, "strain": 0.1, "tilt": 0.5}
"""SI sizes that no standing structure reaches: such a reading is a logger's mark or a fault."""
UNKNOWN_WEATHER = 8.0
"""K. A gauge that cannot be corrected for temperature is taken to be this far out."""


def is_possible(sensor: Sensor, value: Tensor) -> Tensor:
    if sensor.quantity == "temperature":
        return (PLAUSIBLE[0] <= value) & (value <= PLAUSIBLE[1])
    return abs(value) <= IMPOSSIBLE[sensor.quantity]


@dataclass(frozen=True)
class Sample:
    """The usable readings of one instant, in SI."""

    indices: tuple[int, ...]
    """Into `Gauges.sensors`."""
    values: Array
    noise: tuple[float, ...]
    heat: Temperature
    thermometers: list[str] = field(default_factory=list)
    unused: dict[str, str] = field(default_factory=dict)
    uncorrected: list[str] = field(default_factory=list)
    """Gauges whose learnt zero and temperature response could not be applied."""

    def without(self, position: int) -> "Sample":
        def rest(items: tuple[float, ...]) -> tuple[float, ...]:
            return items[:position] + items[position + 1 :]

        indices = tuple(map(int, rest(self.indices)))
        return replace(
            self, indices=indices, values=np.delete(self.values, position), noise=rest(self.noise)
        )


class Gauges:
    """The sensors that a model can use, as they are declared today."""

    def __init__(self, model: FieldModel, structure: Structure) -> None:
        self._model, self._structure, plate = model, structure, model.network.plate
        self.sensors = [s for s in structure.gauges if gauge_of(s) == model.gauges.get(s.id)]
        self.probes = sensor_probes(plate, self.sensors)
        self._learnt = [model.learnt.get(s.id, []) for s in self.sensors]
        self._declared_noise = [sensor.si_noise for sensor in self.sensors]
        self.gain_error = np.array(
            [
                periods[-1].gain_error if periods else doubts.GAIN[sensor.quantity]
                for sensor, periods in zip(self.sensors, self._learnt, strict=True)
            ]
        )
        self.untrained = {
            sensor.id: "added, moved or renamed since the training; train again to use it"
            for sensor in structure.gauges
            if gauge_of(sensor) != model.gauges.get(sensor.id)
        }

    def learnt(self, index: int, calibration: Calibration) -> Learnt | None:
        """What was learnt holds only for the calibration that it was learnt under."""
        return next((each for each in self._learnt[index] if each.calibration == calibration), None)

    def out_of_date(self, time: int) -> dict[str, str]:
        """The gauges that the model knows less of than it could, and why."""
        calibrations = self._structure.calibrations(time)
        return self.untrained | {
            sensor.id: "replaced, re-zeroed or recalibrated since the model learnt it"
            for index, sensor in enumerate(self.sensors)
            if self._learnt[index] and self.learnt(index, calibrations[sensor.id]) is None
        }

    def sample(self, readings: Mapping[str, float], time: int | None) -> Sample:
        """`readings` are by sensor id, in each sensor's own unit. No `time` means now."""
        structure, calibrations = self._structure, self._structure.calibrations(time)
        unused, values = dict(self.untrained), {}
        for sensor in self.sensors + structure.thermometers:
            if sensor.id not in readings:
                unused[sensor.id] = "no fresh reading"
            elif is_possible(sensor, value := calibrations[sensor.id].to_si(readings[sensor.id])):
                values[sensor.id] = value
            else:
                unused[sensor.id] = (
                    f"{readings[sensor.id]:g} {sensor.unit} is not physically possible"
                )
        thermometers = {s: values[s.id] for s in structure.thermometers if s.id in values}
        plate = self._model.network.plate
        heat = Temperature.of(plate, thermometers, self._model.gradient_error)
        warmer = heat.mean - plate.material.reference_temperature
        indices, corrected, noise, uncorrected = [], [], [], []
        for index, sensor in enumerate(self.sensors):
            if sensor.id not in values:
                continue
            value, std = values[sensor.id], self._declared_noise[index]
            if self._learnt[index]:
                learnt = self.learnt(index, calibrations[sensor.id])
                if learnt is not None:
                    value, std = (
                        learnt.corrected(value, time, warmer, heat.difference),
                        learnt.noise,
                    )
                warming = (learnt or self._learnt[index][-1]).warming
                if warming and not (learnt and thermometers):
                    std = float(np.hypot(std, UNKNOWN_WEATHER * warming))
                    uncorrected.append(sensor.id)
            indices.append(index)
            corrected.append(value)
            noise.append(std)
        used = [sensor.id for sensor in thermometers]
        return Sample(
            tuple(indices), np.array(corrected), tuple(noise), heat, used, unused, uncorrected
        )
