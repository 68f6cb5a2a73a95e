"""What a plate's sensors would read, by finite elements.

Under lorries it is `Σ weight·η(u)` over the axles, for influence lines `η` that are interpolated.
"""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from scipy.interpolate import make_interp_spline

from models.arrays import Array
from models.description.loads import Load, Patch, TrafficLoad
from models.description.sensors import Sensor
from models.mechanics.plate.description import Plate
from models.mechanics.plate.elements import FiniteElements, Solution
from models.structure import Structure
from models.traffic.vehicles import TRACK, WHEEL, Lorry


def _true_values(sensors: list[Sensor], solution: Solution) -> Array:
    plate, values = solution.model.plate, np.empty(len(sensors))
    difference = solution.curvature and solution.curvature / plate.thermal_curvature(1)
    by_derivative = defaultdict(list)
    for k, sensor in enumerate(sensors):
        if sensor.senses_load:
            order = ("deflection", "tilt", "strain").index(sensor.quantity)
            by_derivative[(sensor.direction or "x") * order].append(k)
        else:
            share = {"top": 0.5, "bottom": -0.5, None: 0}[sensor.face]
            values[k] = plate.material.reference_temperature + share * difference
    for name, rows in by_derivative.items():
        own = [sensors[k] for k in rows]
        values[rows] = solution.derivative(name, np.array([(s.x, s.y) for s in own]))
        if len(name) == 2:
            values[rows] -= [sensor.compensated * solution.curvature for sensor in own]
            values[rows] *= [-(plate.thickness / 2 if s.depth is None else s.depth) for s in own]
    return values


def _as_read(sensors: list[Sensor], values: Array, rng: np.random.Generator) -> Array:
    """[…, sensor] with each sensor's declared noise, in its own unit."""
    noise, gain, offset = np.transpose([(s.si_noise, s.gain, s.offset) for s in sensors])
    return np.asarray(rng.normal(values, noise) / gain + offset)


def simulate_readings(
    structure: Structure, solution: Solution, rng: np.random.Generator
) -> dict[str, float]:
    sensors = [s for s in structure.sensors if s.senses_load or s.measures == "temperature"]
    readings = _as_read(sensors, _true_values(sensors, solution), rng)
    return dict(zip((sensor.id for sensor in sensors), readings.tolist(), strict=True))


class InfluenceLines:
    """What the gauges and thermometers read while lorries roll along the lanes, without bounce."""

    def __init__(self, structure: Structure) -> None:
        assert isinstance(structure.load, TrafficLoad)
        plate, self.sensors = structure.deck, structure.gauges + structure.thermometers
        assert isinstance(plate, Plate)
        elements = FiniteElements(plate, size=0.8, grading=3)
        stations = np.linspace(0, plate.length, round(2.5 * plate.length) + 1)

        def under(load: Load) -> Array:
            return _true_values(self.sensors, elements.solve(load))

        def axle(u: float, lane: float) -> Load:
            wheels = plate.to_xy(np.array([u]), lane + np.array([-TRACK / 2, TRACK / 2]))
            return Load(patches=tuple(Patch(x=x, y=y, size=WHEEL, force=0.5) for x, y in wheels))

        self._length, self._still = plate.length, under(Load())
        lines = ([under(axle(u, lane)) for u in stations] for lane in structure.load.lanes)
        self._lines = [make_interp_spline(stations, line - self._still, k=1) for line in lines]

    def readings(self, times: Array, lorries: Iterable[Lorry], rng: np.random.Generator) -> Array:
        """[instant, sensor] at ascending times in seconds, with noise and in each sensor's unit."""
        values = np.tile(self._still, (len(times), 1))
        for lorry in lorries:
            leaves = lorry.arrives + (self._length + lorry.axles[-1][0]) / lorry.speed
            during = slice(*np.searchsorted(times, [lorry.arrives, leaves]))
            axles = lorry.places(times[during], self._length)
            for places, (_, weight) in zip(axles, lorry.axles, strict=True):
                on = (places >= 0) & (places < self._length)
                values[during][on] += weight * self._lines[lorry.lane](places[on])
        return _as_read(self.sensors, values, rng)
