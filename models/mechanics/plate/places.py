"""The points at which a whole plate, or a part of it, is looked at."""

from collections.abc import Sequence
from statistics import median
from typing import TYPE_CHECKING, Any

import numpy as np

from models.arrays import Array
from models.description.base import EDGE_TOLERANCE, Rectangle
from models.description.quantities import Quantity, place_of
from models.description.sensors import Sensor
from models.errors import ModelError
from models.mechanics.geometry import Sites
from models.mechanics.places import ACROSS, between, rows_in, site_stations, survey_grid
from models.mechanics.plate.probes import probes

if TYPE_CHECKING:
    from models.mechanics.plate.description import Plate

# Of the height, by judgement: the soffit below the neutral plane, where no existing gauge tells.
GIRDER_DEPTH = 0.6


def lines(plate: Plate, count: int = ACROSS) -> Array:
    """Give lines of `y` a little inside the sides, where supports can make the moments singular."""
    margin = min(plate.thickness / 2, plate.width / 20)
    return np.linspace(margin, plate.width - margin, count)


def survey(plate: Plate, quantity: Quantity) -> Array:
    if place_of(quantity) == "girder":
        if not plate.girders:
            raise ModelError(f"the structure has no girders, so it has no {quantity}")
        return plate.to_xy(plate.stations, np.sort([girder.y for girder in plate.girders]))
    points = survey_grid(plate, quantity, lines(plate))
    if quantity == "reaction":
        sides = plate.y_lines[[0, -1]][plate.y_supports[[0, -1], 0] > 0]
        return np.vstack([points, plate.to_xy(plate.u_lines[1:2] / 2, sides)])
    return points


def within(plate: Plate, region: Rectangle, girder: float | None = None) -> Array:
    if girder is None:
        low, high = np.clip(region.y, *lines(plate)[[0, -1]])
        across = between(low, high, (high - low) / (plate.width / ACROSS), plate.y_lines)
        across = across[: len(across) * (region.y[0] < plate.width and region.y[1] > 0)]
    else:
        across = np.array([girder])
        probes(plate, "girder_moment", plate.to_xy(np.zeros(1), across))
    u, y = rows_in(plate, region, across)
    return np.column_stack([plate.x_of(u, y), y])


def supports_at(plate: Plate, quantity: Quantity, points: Array) -> tuple[Array, Array]:
    """Tell which of `u_lines` and of the two sides count [point, line]: for a reaction, one."""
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
    u, y, sparse = site_stations(plate), lines(plate, 13), lines(plate, 5)
    if len(tracks):
        y = np.union1d(sparse, tracks.clip(y[0], y[-1]))
    lengthways: dict[str, Any] = {"direction": "x"}
    crossways = Sites("strain", plate.to_xy(u[::2], y), {"direction": "y"})
    if plate.girders:
        depths = [s.depth for s in existing if s.depth and s.direction != "y"]
        lengthways["depth"] = median(depths or [round(GIRDER_DEPTH * plate.height, 3)])
        y = np.array([girder.y for girder in plate.girders])
        bays = plate.to_xy(u, (plate.y_lines[1:] + plate.y_lines[:-1]) / 2)
        crossways = Sites("strain", bays, {"direction": "y", "depth": plate.thickness / 2})
    return [
        Sites("strain", plate.to_xy(u, y), lengthways),
        crossways,
        Sites("deflection", plate.to_xy(u[::2], y), {}),
        *(Sites("tilt", plate.to_xy(u[::2], sparse), {"direction": each}) for each in "xy"),
        Sites("acceleration", plate.to_xy(site_stations(plate, 13), sparse), {}),
    ]
