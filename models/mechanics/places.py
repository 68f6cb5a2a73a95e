"""How every kind of superstructure lays out the points at which it is looked at."""

import math

import numpy as np

from models.arrays import Array
from models.description.base import EDGE_TOLERANCE, Rectangle
from models.description.quantities import Quantity, place_of
from models.errors import ModelError
from models.mechanics.geometry import Superstructure

ACROSS = 15  # Lines in a survey. By judgement: missed peaks against time.


def survey_grid(deck: Superstructure, quantity: Quantity, lines: Array) -> Array:
    """Lay out points on `lines` of `y`, unless the quantity is of the whole width."""
    place = place_of(quantity)
    along = {
        "support line": deck.u_lines[deck.support_lines],
        "section": deck.stations,
        "whole": np.array([deck.length / 2]),
    }
    if place in along:
        return deck.to_xy(along[place], np.array([deck.width / 2]))
    return deck.to_xy(deck.stations, lines)


def between(low: float, high: float, steps: float, breaks: Array) -> Array:
    """Give evenly spaced values, and the breaks among them."""
    even = np.linspace(low, high, min(math.ceil(steps), 200) + 1)
    return np.union1d(even, breaks[(low <= breaks) & (breaks <= high)])


def rows_in(deck: Superstructure, region: Rectangle, lines: Array) -> tuple[Array, Array]:
    """Give `u` and `y` of points on `lines` of `y`, over the region's range of `x`."""
    # The shear jumps at a pier, so both of its faces are looked at.
    faces = np.concatenate([deck.u_lines, deck.u_lines - 2 * EDGE_TOLERANCE])
    step, rows = min(deck.spans) / 30, []
    for y in lines:
        start, end = deck.u_of(np.column_stack([region.x, [y, y]]))
        if start <= deck.length and end >= 0:
            start, end = max(start, 0), min(end, deck.length)
            u = between(start, end, (end - start) / step, faces)
            rows.append([u, np.full(len(u), y)])
    if not rows:
        raise ModelError("the region does not overlap the structure")
    u, y = np.hstack(rows)
    return u, y


def site_stations(deck: Superstructure, count: int | None = None) -> Array:
    """Give `count` values of `u` in each span: by default, fewer if there are many spans.

    They are clear of the supports, where there is no room and strains depend on the details.
    """
    count = count or min(max(2 * (30 // len(deck.spans)) + 1, 13), 25)
    clear = np.minimum(deck.height, np.array(deck.spans) / 10)
    return np.linspace(deck.u_lines[:-1] + clear, deck.u_lines[1:] - clear, count).T.ravel()
