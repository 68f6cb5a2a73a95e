"""The points at which a whole plate, or a part of it, is looked at."""

import math
from collections.abc import Sequence
from statistics import median
from typing import TYPE_CHECKING, Any

import numpy as np

from models.arrays import Array
from models.description.base import EDGE_TOLERANCE, Rectangle
from models.description.quantities import Quantity
from models.description.sensors import Sensor
from models.errors import ModelError
from models.mechanics.geometry import Sites
from models.mechanics.plate.probes import probes

if TYPE_CHECKING:
    from models.mechanics.plate.description import Plate

ACROSS = 15  # Lines in a survey. By judgement: missed peaks against time.
# Of the height, by judgement: the soffit below the neutral plane, where no existing gauge tells.
GIRDER_DEPTH = 0.6


def lines(plate: Plate, count: int = ACROSS) -> Array:
    """Values of `y`, a little inside the sides, where supports can make the moments singular."""
    margin = min(plate.thickness / 2, plate.width / 20)
    return np.linspace(margin, plate.width - margin, count)


def survey(plate: Plate, quantity: Quantity) -> Array:
    middle = np.array([plate.width / 2])
    if quantity == "reaction":
        sides = plate.y_lines[[0, -1]][plate.y_supports[[0, -1], 0] > 0]
        across = plate.to_xy(plate.u_lines[plate.support_lines], middle)
        return np.vstack([across, plate.to_xy(plate.u_lines[1:2] / 2, sides)])
    if quantity == "total_load":
        return plate.to_xy(np.array([plate.length / 2]), middle)
    if quantity.startswith("girder"):
        if not plate.girders:
            raise ModelError(f"the structure has no girders, so it has no {quantity}")
        return plate.to_xy(plate.stations, np.sort([girder.y for girder in plate.girders]))
    return plate.to_xy(plate.stations, middle if quantity == "section_shear" else lines(plate))


def _between(low: float, high: float, breaks: Array, step: float) -> Array:
    even = np.linspace(low, high, min(math.ceil((high - low) / step), 200) + 1)
    return np.union1d(even, breaks[(low <= breaks) & (breaks <= high)])


def within(plate: Plate, region: Rectangle, girder: float | None = None) -> Array:
    step, across = min(plate.spans) / 30, lines(plate)
    if girder is None:
        low, high = np.clip(region.y, across[0], across[-1])
        across = _between(low, high, plate.y_lines, plate.width / ACROSS)
        across = across[: len(across) * (region.y[0] < plate.width and region.y[1] > 0)]
    else:
        across = np.array([girder])
        probes(plate, "girder_moment", plate.to_xy(np.zeros(1), across))
    rows = [np.empty((0, 2))]
    for y in across:
        start, end = np.subtract(region.x, y * plate.tan_skew)
        if start <= plate.length and end >= 0:
            # The shear jumps at a pier, so both of its faces are looked at.
            faces = np.concatenate([plate.u_lines, plate.u_lines - 2 * EDGE_TOLERANCE])
            along = _between(max(start, 0), min(end, plate.length), faces, step)
            rows.append(plate.to_xy(along, np.array([y])))
    if len(rows) == 1:
        raise ModelError("the region does not overlap the structure")
    return np.vstack(rows)


def supports_at(plate: Plate, quantity: Quantity, points: Array) -> tuple[Array, Array]:
    """Which of `u_lines` and of the two sides count [point, line]: for a reaction, just one."""
    u, y = plate.to_uy(points)
    on_lines = np.tile(plate.support_lines, (len(u), 1))
    on_sides = np.tile(plate.y_supports[[0, -1], 0] > 0, (len(u), 1))
    if quantity == "reaction":
        on_lines &= abs(u[:, None] - plate.u_lines) <= EDGE_TOLERANCE
        on_sides &= abs(y[:, None] - [0, plate.width]) <= EDGE_TOLERANCE
        on_sides &= ~on_lines.any(axis=1, keepdims=True)
        for x, across in points[~(on_lines.any(axis=1) | on_sides.any(axis=1))][:1]:
            raise ModelError(f"point ({x:g}, {across:g}) is on no support, so it has no reaction")
    return on_lines, on_sides


def sensor_sites(plate: Plate, tracks: Array, existing: Sequence[Sensor]) -> list[Sites]:
    def along(count: int) -> Array:
        """Clear of the supports, where there is no room and thin-plate strains do not hold."""
        clear = np.minimum(plate.height, np.array(plate.spans) / 10)
        return np.linspace(plate.u_lines[:-1] + clear, plate.u_lines[1:] - clear, count).T.ravel()

    u = along(min(max(2 * (30 // len(plate.spans)) + 1, 13), 25))
    y, sparse = lines(plate, 13), lines(plate, 5)
    if len(tracks):
        y = np.union1d(sparse, tracks.clip(y[0], y[-1]))
    lengthways: dict[str, Any] = {"direction": "x"}
    crossways = Sites("strain", plate.to_xy(u[::2], y), {"direction": "y"})
    if plate.girders:
        depths = [s.depth for s in existing if s.depth and s.direction != "y"]
        lengthways["depth"] = median(depths or [round(GIRDER_DEPTH * plate.height, 3)])
        y = np.array([girder.y for girder in plate.girders])
        between = plate.to_xy(u, (plate.y_lines[1:] + plate.y_lines[:-1]) / 2)
        crossways = Sites("strain", between, {"direction": "y", "depth": plate.thickness / 2})
    return [
        Sites("strain", plate.to_xy(u, y), lengthways),
        crossways,
        Sites("deflection", plate.to_xy(u[::2], y), {}),
        *(Sites("tilt", plate.to_xy(u[::2], sparse), {"direction": each}) for each in "xy"),
        Sites("acceleration", plate.to_xy(along(13), sparse), {}),
    ]
