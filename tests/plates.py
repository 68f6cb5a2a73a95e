"""What a plate's sensors would read, by finite elements that the product's fields do not use."""

from collections import defaultdict
from importlib.resources import files

import numpy as np

from models.simulation.readings import InfluenceLines, as_read
from tests.elements import FiniteElements

SLAB_BRIDGE = files("app.demo") / "bridge.json"


def _true_values(sensors, solution):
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


def simulate_readings(structure, solution, rng):
    sensors = [s for s in structure.sensors if s.senses_load or s.measures == "temperature"]
    readings = as_read(sensors, _true_values(sensors, solution), rng)
    return dict(zip((sensor.id for sensor in sensors), readings.tolist(), strict=True))


def influence_lines(structure):
    elements = FiniteElements(structure.deck, size=0.8, grading=3)

    def under(sensors, loads):
        return np.array([_true_values(sensors, elements.solve(load)) for load in loads])

    return InfluenceLines(structure, under)
