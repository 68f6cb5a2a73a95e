"""The points at which a whole plate, or a part of it, is looked at."""

import math
from itertools import pairwise

import numpy as np

from models.arrays import Array
from models.errors import ModelError
from models.plate.description import Plate
from models.plate.quantities import Quantity, probes
from models.schema import EDGE_TOLERANCE, Rectangle

ALONG, ACROSS = 60, 15


def stations(plate: Plate) -> Array:
    """Values of `u` that include every support and midspan."""
    parts = (
        np.linspace(start, end, 2 * max(round(ALONG / 2 * (end - start) / plate.length), 6) + 1)
        for start, end in pairwise(plate.u_lines)
    )
    return np.unique(np.concatenate(list(parts)))


def lines(plate: Plate, count: int = ACROSS) -> Array:
    """Values of `y`, a little inside the sides, where supports can make the moments singular."""
    margin = min(plate.thickness / 2, plate.width / 20)
    return np.linspace(margin, plate.width - margin, count)


def survey(plate: Plate, quantity: Quantity) -> Array:
    """Points that cover wherever this quantity exists, with `y` varying fastest."""
    middle = np.array([plate.width / 2])
    if quantity == "reaction":
        sides = plate.y_lines[[0, -1]][plate.y_supports[[0, -1], 0] > 0]
        across = plate.to_xy(plate.u_lines[plate.u_supports[:, 0] > 0], middle)
        return np.vstack([across, plate.to_xy(plate.u_lines[1:2] / 2, sides)])
    if quantity == "total_load":
        return plate.to_xy(np.array([plate.length / 2]), middle)
    if quantity.startswith("girder"):
        if not plate.girders:
            raise ModelError(f"the structure has no girders, so it has no {quantity}")
        return plate.to_xy(stations(plate), np.sort([girder.y for girder in plate.girders]))
    return plate.to_xy(stations(plate), middle if quantity == "section_shear" else lines(plate))


def _between(low: float, high: float, breaks: Array, step: float) -> Array:
    even = np.linspace(low, high, min(math.ceil((high - low) / step), 200) + 1)
    return np.union1d(even, breaks[(low <= breaks) & (breaks <= high)])


def within(plate: Plate, region: Rectangle, girder: float | None = None) -> Array:
    """Points over the part of a region that is on the plate, or on the girder at this `y`."""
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
