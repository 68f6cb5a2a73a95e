"""What a plate's sensors would read, by finite elements."""

import numpy as np

from models.plate.elements import Solution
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
