"""What a plate's sensors would read, by finite elements."""

from collections.abc import Iterable

import numpy as np

from models.arrays import Array
from models.loads import Load, Patch, TrafficLoad
from models.plate.elements import FiniteElements, Solution
from models.plate.traffic import TRACK, WHEEL, Lorry
from models.sensors import Sensor
from models.structure import Structure


def _true_value(sensor: Sensor, solution: Solution) -> float:
    plate, point = solution.model.plate, np.array([[sensor.x, sensor.y]])
    direction = sensor.direction or "x"
    if sensor.quantity == "temperature":
        difference = solution.curvature and solution.curvature / plate.thermal_curvature(1)
        share = {"top": 0.5, "bottom": -0.5, None: 0}[sensor.face]
        return plate.material.reference_temperature + share * difference
    if sensor.quantity == "strain":
        curvature = (
            solution.derivative(direction * 2, point) - sensor.compensated * solution.curvature
        )
        return float(
            -curvature[0] * (plate.thickness / 2 if sensor.depth is None else sensor.depth)
        )
    return float(solution.derivative(direction if sensor.quantity == "tilt" else "", point)[0])


def simulate_readings(
    structure: Structure, solution: Solution, rng: np.random.Generator
) -> dict[str, float]:
    """With each sensor's declared noise, in its own unit."""
    return {
        sensor.id: rng.normal(_true_value(sensor, solution), sensor.si_noise) / sensor.gain
        + sensor.offset
        for sensor in structure.sensors
        if sensor.quantity != "acceleration"
    }


class InfluenceLines:
    """What the gauges and thermometers read while lorries roll along the lanes, without bounce."""

    def __init__(self, structure: Structure, element_size: float = 0.8) -> None:
        assert isinstance(structure.load, TrafficLoad)
        plate, self.sensors = structure.plate, structure.gauges + structure.thermometers
        elements, self._length = FiniteElements(plate, element_size, 3), plate.length
        self._stations = np.linspace(0, plate.length, round(2.5 * plate.length) + 1)

        def under(load: Load) -> list[float]:
            solution = elements.solve(load)
            return [_true_value(sensor, solution) for sensor in self.sensors]

        def axle(u: float, lane: float) -> Load:
            wheels = plate.to_xy(np.array([u]), lane + np.array([-TRACK / 2, TRACK / 2]))
            return Load(patches=tuple(Patch(x=x, y=y, size=WHEEL, force=0.5) for x, y in wheels))

        self._still = np.array(under(Load()))
        lines = [[under(axle(u, lane)) for u in self._stations] for lane in structure.load.lanes]
        self._lines = np.array(lines) - self._still

    def readings(self, times: Array, lorries: Iterable[Lorry], rng: np.random.Generator) -> Array:
        """[instant, sensor] at ascending times in seconds, with noise and in each sensor's unit."""
        noise, gain, offset = np.transpose([(s.si_noise, s.gain, s.offset) for s in self.sensors])
        values = rng.normal(self._still, noise, (len(times), len(noise)))
        for lorry in lorries:
            line = self._lines[lorry.lane][:: -1 if lorry.lane % 2 else 1]
            for behind, weight in lorry.axles:
                first = lorry.arrives + behind / lorry.speed
                on = slice(*np.searchsorted(times, [first, first + self._length / lorry.speed]))
                place = (times[on] - first) * lorry.speed / self._stations[1]
                station = place.astype(int).clip(0, len(line) - 2)
                share = (place - station)[:, None]
                values[on] += weight * ((1 - share) * line[station] + share * line[station + 1])
        return np.asarray(values / gain + offset)
