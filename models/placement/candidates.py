"""The sensors that could be installed."""

from statistics import median
from typing import Any

import numpy as np

from models.arrays import Array
from models.loads import TrafficLoad
from models.placement.description import Kind, Placement
from models.plate.description import Plate
from models.plate.places import lines
from models.plate.traffic import TRACK
from models.sensors import TYPICAL_NOISE, Sensor
from models.structure import Structure
from models.units import UNITS

_UNITS = {"strain": "microstrain", "deflection": "mm", "tilt": "mrad", "acceleration": "m/s^2"}
ACCELERATION_NOISE = 3e-4
GIRDER_DEPTH = 0.6
"""Of the height: the soffit below the neutral plane, where no existing gauge tells."""


def _sensors(
    structure: Structure, asked: Placement, kind: Kind, points: Array, **own: Any
) -> list[Sensor]:
    alike = [sensor.si_noise for sensor in structure.sensors if sensor.measures == kind]
    noise = (
        asked.noise.get(kind) or median(alike or [0]) or TYPICAL_NOISE.get(kind, ACCELERATION_NOISE)
    )
    unit = _UNITS[kind]
    common = {
        "id": "candidate",
        "quantity": kind,
        "unit": unit,
        "noise": float(f"{noise / UNITS[kind][unit]:.4g}"),
    }
    return [
        Sensor(x=x, y=y, **common | own)
        for x, y in points.round(3).tolist()
        if asked.budget.get(kind)
    ]


def _along(plate: Plate, count: int) -> Array:
    """Clear of the supports, where there is no room and thin-plate strains do not hold."""
    clear = np.minimum(plate.height, np.array(plate.spans) / 10)
    return np.linspace(plate.u_lines[:-1] + clear, plate.u_lines[1:] - clear, count).T.ravel()


def gauges(structure: Structure, asked: Placement) -> list[Sensor]:
    plate, load = structure.plate, structure.load
    count = min(max(2 * (30 // len(plate.spans)) + 1, 13), 25)
    u, y, sparse = _along(plate, count), lines(plate, 13), lines(plate, 5)
    if isinstance(load, TrafficLoad):
        tracks = np.add.outer(load.lanes, [-TRACK / 2, 0, TRACK / 2]).ravel()
        y = np.union1d(sparse, tracks.clip(y[0], y[-1]))
    slab: dict[str, float] = {}
    found = []
    if plate.girders:
        y, slab = np.array([girder.y for girder in plate.girders]), {"depth": plate.thickness / 2}
        depths = [s.depth for s in structure.gauges if s.depth and s.direction != "y"]
        depth = median(depths or [round(GIRDER_DEPTH * plate.height, 3)])
        found += _sensors(structure, asked, "strain", plate.to_xy(u, y), direction="x", depth=depth)
        between = (plate.y_lines[1:] + plate.y_lines[:-1]) / 2
        found += _sensors(
            structure, asked, "strain", plate.to_xy(u, between), direction="y", **slab
        )
    else:
        found += _sensors(structure, asked, "strain", plate.to_xy(u, y), direction="x")
        found += _sensors(structure, asked, "strain", plate.to_xy(u[::2], y), direction="y")
    found += _sensors(structure, asked, "deflection", plate.to_xy(u[::2], y))
    for direction in "xy":
        found += _sensors(
            structure, asked, "tilt", plate.to_xy(u[::2], sparse), direction=direction
        )
    return found


def accelerometers(structure: Structure, asked: Placement) -> list[Sensor]:
    model = structure.model
    assert model is not None
    if isinstance(model, Plate):
        return _sensors(
            structure, asked, "acceleration", model.to_xy(_along(model, 13), lines(model, 5))
        )
    points = []
    for member in model.members:
        ends = np.array([member.x, member.y])
        short = np.diff(ends)[:, 0].argmin()
        ends[short] = ends[short].mean()
        points.append(np.linspace(ends[:, 0], ends[:, 1], 26)[1:-1])
    return [
        sensor
        for direction in "xy"
        for sensor in _sensors(
            structure, asked, "acceleration", np.vstack(points), direction=direction
        )
    ]
