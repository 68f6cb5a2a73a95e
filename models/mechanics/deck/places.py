"""Where on a deck each quantity exists, and the points at which it is looked at."""

from typing import TYPE_CHECKING

import numpy as np

from models.arrays import Array
from models.description.base import EDGE_TOLERANCE, Rectangle
from models.description.damage import Zone
from models.description.quantities import Quantity, place_of
from models.errors import ModelError
from models.mechanics.deck.locating import (
    INSIDE,
    REACH,
    locate,
    nearest,
    on_plan,
)
from models.mechanics.deck.section import section_at
from models.mechanics.geometry import at_depth
from models.mechanics.places import ACROSS, between, rows_in, survey_grid

if TYPE_CHECKING:
    from models.mechanics.deck.description import Deck

# m. A bearing is named by a point this near to it: users work its `x` out from the skew.
# By judgement: more forgives rougher arithmetic, and could take in the next bearing.
NEAR = 0.05
OF_WEBS: tuple[Quantity, ...] = ("stress_xz", "stress_z", "strain_z")
"""They say nothing on the underside, which is a free surface."""
MARGIN = 0.1  # Of a web's height. By judgement: clear of where the flanges spread its shear.


def lines(deck: Deck, count: int = ACROSS) -> Array:
    return np.linspace(deck.width / 100, 0.99 * deck.width, count)


def _feet(deck: Deck, u: Array) -> Array:
    """Give `y` of the middle of each girder's underside, as [`u`, girder]."""
    return np.transpose([foot.place(u, 0.5, 1)[0] for foot in deck.parts.feet])


def _points(deck: Deck, u: Array, y: Array) -> Array:
    """Make points (x, y) from `y` [`u`, line]."""
    return np.column_stack([deck.x_of(u[:, None], y).ravel(), y.ravel()])


def under_girders(deck: Deck, u: Array) -> Array:
    return _points(deck, u, _feet(deck, u))


def _in_web(deck: Deck, index: int, u: Array, z: float | None) -> Array:
    """Give points in the middle of a girder's web: at `z`, or where its shear is largest."""
    girder, web = deck.parts.girders[index], deck.parts.webs[index]
    on = on_plan(deck, deck.to_xy(u, np.zeros(1)))[0]
    top, bottom = web.faces(on, girder.y)
    if z is not None:
        t = np.clip((z - top) / (bottom - top), 0, 1)
    elif girder.composite:
        t = np.clip((section_at(deck, on).neutral_axis - top) / (bottom - top), MARGIN, 1 - MARGIN)
    else:
        t = 0.5
    y, own = web.place(on, 0.5, t)
    return np.column_stack([deck.x_of(u, y), y, own if z is None else np.full(len(u), z)])


def _in_slab(deck: Deck, points: Array) -> Array:
    """Put the points halfway through the slab."""
    return at_depth(points, deck.parts.soffit(*on_plan(deck, points)) / 2)


def _is_solid(deck: Deck, points: Array) -> Array:
    return nearest(deck.parts.every, *on_plan(deck, points), points[:, 2])[1] <= REACH


def at_level(
    deck: Deck,
    quantity: Quantity,
    points: Array,
    z: float | None,
    region: Rectangle | None,
    girder: float | str | None,
) -> Array:
    """Points in thin air are left out, and the webs, which a grid would miss, are added."""
    if z is None and quantity not in OF_WEBS:
        return points
    if z is None and not deck.girders:
        return _in_slab(deck, points)
    level = at_depth(points, z)
    if place_of(quantity) != "point":
        return level
    u, y = deck.to_uy(points)
    if girder is not None:
        found = _in_web(deck, _girder(deck, girder), u, z)
    elif z is not None and _is_solid(deck, level).all():
        return level
    else:
        rows = (u[y == y[abs(y - each.y).argmin()]] for each in deck.parts.girders)
        webs = (_in_web(deck, k, row, z) for k, row in enumerate(rows))
        found = np.vstack([np.empty((0, 3)), *webs])
        if region:
            found = found[region.contains(found[:, 0], found[:, 1], EDGE_TOLERANCE)]
        found = found if z is None else np.vstack([found, level])
    if not len(found):
        raise ModelError(f"the region holds no web: give z for {quantity} elsewhere")
    is_solid = _is_solid(deck, found)
    if not is_solid.any():
        raise ModelError(f"z = {z:g} is in thin air: no part there reaches that level")
    return np.asarray(found[is_solid])


def girders_at(deck: Deck, points: Array) -> Array:
    """Give the index of the girder that each point is over or under."""
    (u, y), parts = on_plan(deck, points), deck.parts
    found = np.full(len(u), -1)
    for part in (each for each in parts.near(u, y) if each and len(each.girders) == 1):
        left, right = part.reach(u)
        found[(left - REACH <= y) & (y <= right + REACH)] = part.girders[0]
    for x, across in points[found < 0, :2][:1]:
        raise ModelError(f"point ({x:g}, {across:g}) is not on a girder, as a girder's forces need")
    return found


def seats_at(deck: Deck, quantity: Quantity, points: Array) -> Array:
    """Give the share of each seat that counts at each point, as [point, seat]."""
    u, bearings = deck.to_uy(points)[0], [seat.bearing for seat in deck.seats]
    if quantity == "total_load":
        return np.ones((len(points), len(bearings)))
    offsets = u[:, None] - deck.u_lines[[each.line for each in bearings]]
    if quantity == "section_shear":
        # On a support line it is that just beyond it, but on the last one that just before.
        is_last = np.array([each.line == len(deck.spans) for each in bearings])
        return np.asarray(offsets > np.where(is_last, EDGE_TOLERANCE, -INSIDE), float)
    chosen = abs(offsets) <= NEAR
    if quantity != "reaction":
        chosen &= abs(points[:, 1:2] - [each.y for each in bearings]) <= NEAR
    for point in points[~chosen.any(axis=1), :2][:1]:
        places = deck.plates[:, :2]
        x, y = places[np.linalg.norm(places - point, axis=1).argmin()]
        raise ModelError(
            f"point ({point[0]:g}, {point[1]:g}) is on no bearing, so it has no {quantity}: "
            f"the nearest is at ({x:.3f}, {y:.3f})"
        )
    if quantity.startswith("bearing_movement"):
        starts, ends = np.transpose([seat.extent for seat in deck.seats])
        chosen &= (starts - INSIDE < u[:, None]) & (
            (u[:, None] < ends - INSIDE) | (ends == ends.max())
        )
    return chosen.astype(float)


def require_kind(deck: Deck, quantity: Quantity, depth: float | None = None) -> None:
    if depth is not None:
        raise ModelError("a deck has no depth below a neutral plane: give z, from the road surface")
    if quantity not in deck.quantities:
        lacks = "girders" if place_of(quantity) == "girder" else "single bearings"
        raise ModelError(f"the structure has no {lacks}, so it has no {quantity}")


def require_quantity(
    deck: Deck, quantity: Quantity, points: Array, depth: float | None = None
) -> None:
    require_kind(deck, quantity, depth)
    match place_of(quantity):
        case "point":
            locate(deck, points)
        case "girder":
            girders_at(deck, points)
        case "support line" | "bearing":
            seats_at(deck, quantity, points)
        case _:
            deck.to_uy(points)


def survey(deck: Deck, quantity: Quantity) -> Array:
    """Strains and stresses are where they are largest: under the girders, or in their webs."""
    require_kind(deck, quantity)
    if place_of(quantity) == "bearing":
        points = deck.plates[:, :2].copy()
        if quantity != "bearing_reaction":  # Each side of a joint moves by itself.
            ends = np.array([seat.extent[1] for seat in deck.seats])
            is_before = np.isin(ends, deck.parts.joints) & np.isclose(ends, deck.u_of(points))
            points[is_before, 0] -= 2 * EDGE_TOLERANCE
        return np.unique(points, axis=0)
    if quantity in OF_WEBS:
        if deck.girders:
            webs = [_in_web(deck, k, deck.stations, None) for k in range(len(deck.girders))]
            return np.stack(webs, axis=1).reshape(-1, 3)
        return _in_slab(deck, survey_grid(deck, quantity, lines(deck)))
    if place_of(quantity) == "girder":
        return deck.to_xy(deck.stations, np.array([girder.y for girder in deck.parts.girders]))
    if place_of(quantity) == "point" and deck.is_on_members(quantity):
        return _points(deck, deck.stations, _feet(deck, deck.stations + INSIDE))
    return survey_grid(deck, quantity, lines(deck))


def _girder(deck: Deck, named: float | str) -> int:
    ids = [girder.id for girder in deck.parts.girders]
    if not isinstance(named, str):
        return int(girders_at(deck, deck.to_xy(deck.u_lines[:1], np.array([named])))[0])
    if named not in ids:
        raise ModelError(f"there is no girder {named!r}")
    return ids.index(named)


def within(deck: Deck, region: Rectangle, girder: float | str | None) -> Array:
    """Give points in a region. On a girder, they are along the middle of its underside."""
    if girder is not None:
        index = _girder(deck, girder)
        u, _ = rows_in(deck, region, np.array([deck.parts.girders[index].y]))
        return _points(deck, u, _feet(deck, u)[:, [index]])
    (low, high), feet = np.clip(region.y, *lines(deck)[[0, -1]]), _feet(deck, deck.u_lines[:1])
    across = between(low, high, (high - low) / deck.width * ACROSS, feet)
    overlaps = region.y[0] < deck.width and region.y[1] > 0
    u, y = rows_in(deck, region, across if overlaps else across[:0])
    return _points(deck, u, y[:, None])


def narrowed(deck: Deck, zone: Zone) -> Zone:
    if zone.girder is None:
        return zone
    index = _girder(deck, zone.girder)
    y = [part.reach(deck.stations) for part in deck.parts.every if part.girders == (index,)]
    low, high = float(np.min(y)), float(np.max(y))
    if zone.y[0] > high or zone.y[1] < low:
        raise ModelError(
            f"its y misses girder {zone.girder}, which is from y = {low:g} to {high:g}: leave y out"
        )
    return zone.model_copy(update={"y": (low, high)})


def peak_caveats(deck: Deck, quantity: Quantity, point: Array) -> list[str]:
    if quantity.startswith("shear"):
        return ["the slab's shear beside a wheel or a web is smoothed, by more than std"]
    if not quantity.startswith(("strain", "stress", "moment", "wood")):
        return []
    if quantity in ("stress_xz", "stress_z") and np.isnan(point[2:]).all():
        return [f"without z, {quantity} is that of the underside, where it is about zero"]
    (x, y), steps = point[:2].tolist(), deck.parts.steps
    is_near = {
        "a bearing": any(abs(a - x) <= size >= abs(b - y) for a, b, size in deck.plates.tolist()),
        "a step": len(steps) and abs(steps - deck.u_of(point)).min() < deck.height / 2,
    }
    return [
        f"({x:g}, {y:g}) is at {name}: {quantity} there depends on its details, by more than std"
        for name, each in is_near.items()
        if each
    ]
