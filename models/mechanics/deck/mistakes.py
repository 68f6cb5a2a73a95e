"""What can be wrong with a deck's description. Each message names the part."""

from itertools import combinations, pairwise
from typing import TYPE_CHECKING

import numpy as np
from scipy.constants import g

from models.arrays import Array
from models.description.base import EDGE_TOLERANCE
from models.mechanics.deck.bearings import SLIDING
from models.mechanics.deck.locating import INSIDE, underside
from models.mechanics.deck.members import Bearing, Stations
from models.mechanics.deck.parts import Part
from models.mechanics.deck.section import section_at

if TYPE_CHECKING:
    from models.mechanics.deck.description import Deck

# By judgement: these bound the time to read a description. Walls are counted in each bay.
MAX_WALLS, MAX_KINKS = 1000, 1000
# Of spans × girders, and spans × width in m. No mesh within `MAX_NODES` has over 180, or 900.
MAX_GIRDER_SPANS, MAX_WIDTH_SPANS = 300, 2000
TIGHTEST = 1.5  # The least radius, over the width. By judgement, tighter than any road.
# By judgement, these are beyond any bridge, and so show a wrong unit.
FARTHEST = 5  # From the deck to a profile's station, in its own lengths or widths.
THICKEST = 8  # Of any part but a web, m.
SOFTEST = 1  # How far a bearing sinks under an even share of the deck's weight, m.


def _name(bearing: Bearing) -> str:
    return f"the bearing at y = {bearing.y:g} on line {bearing.line}"


def _require_member(deck: Deck, name: str, material: str, *sizes: float | Stations | None) -> None:
    if material not in deck.materials:
        raise ValueError(f"{name}: {material!r} is not among the materials")
    for profile in (each for each in sizes if isinstance(each, Stations)):
        axis, (low, high) = ("u", deck.extent) if profile.u else ("y", (0, deck.width))
        first, last = profile.places[0], profile.places[-1]
        is_off = max(first - high, low - last) > EDGE_TOLERANCE
        if is_off or max(last - high, low - first) > FARTHEST * (high - low):
            raise ValueError(
                f"{name}: a profile has stations from {axis} = {first:g} to {last:g}, but the deck "
                f"runs from {low + 0:g} to {high:g}; they are in m"
            )


def require_consistent(deck: Deck) -> None:
    """Check what must hold before the parts can be made."""
    _require_member(deck, "the slab", deck.slab.material, deck.slab.thickness)
    for girder in deck.girders:
        _require_member(deck, f"girder {girder.id}", girder.material, *girder.profiles)
    for k, slab in enumerate(deck.bottom_slabs):
        _require_member(deck, f"bottom_slabs[{k}]", slab.material, slab.thickness)
    for k, kerb in enumerate(deck.edge_beams):
        _require_member(deck, f"edge_beams[{k}]", kerb.material, kerb.height)
    for k, beams in enumerate(deck.cross_beams):
        _require_member(deck, f"cross_beams[{k}]", beams.material)
    for first, second in combinations(deck.girders, 2):
        if first.id == second.id:
            raise ValueError(f"two girders are called {first.id!r}")
        if abs(first.y - second.y) < 0.01:
            raise ValueError(f"girders {first.id} and {second.id} overlap: both are at one y")
    for first_slab, second_slab in combinations(deck.bottom_slabs, 2):
        if set(first_slab.between) == set(second_slab.between):
            raise ValueError(f"two bottom slabs overlap between {' and '.join(first_slab.between)}")
    for name, count, limit in (
        ("girders", len(deck.girders), MAX_GIRDER_SPANS),
        ("width", deck.width, MAX_WIDTH_SPANS),
    ):
        if (size := len(deck.spans) * count) > limit:
            raise ValueError(
                f"spans × {name} is {size:g}; the limit is {limit}, and so large a deck could not "
                "be trained: describe its lengths between joints as separate structures"
            )
    _require_plan(deck)
    start, end = deck.extent
    for u in (u for beams in deck.cross_beams for u in beams.u):
        if len(deck.girders) < 2:
            raise ValueError(f"the cross beam at u = {u:g} needs two girders to lie between")
        if not start - EDGE_TOLERANCE <= u <= end + EDGE_TOLERANCE:
            raise ValueError(f"the cross beam at u = {u:g} is beyond the deck's ends")
    walls = sum(len(beams.u) for beams in deck.cross_beams) * (len(deck.girders) - 1)
    if walls > MAX_WALLS:
        raise ValueError(f"cross beams × bays is {walls}; the limit is {MAX_WALLS}")


def _require_plan(deck: Deck) -> None:
    lines = len(deck.u_lines)
    if isinstance(deck.skew, tuple) and len(deck.skew) != lines:
        raise ValueError(f"skew needs one angle or a list of {lines}, not of {len(deck.skew)}")
    for span in np.flatnonzero(np.diff(deck.x_of(deck.u_lines, deck.width)) < 0.05):
        raise ValueError(f"skew: support lines {span} and {span + 1} cross")
    if deck.radius is not None and abs(deck.radius) < TIGHTEST * deck.width:
        raise ValueError(
            f"radius must be {TIGHTEST} times the width or more; leave it out if straight"
        )
    starts, ends = np.array(deck.ends_at(np.array([0, deck.width])))
    if (turn := np.degrees(abs(deck.curvature) * (ends - starts).max())) > 360:
        raise ValueError(f"radius: the deck turns through {turn:.0f}°, so it laps itself")
    for line in deck.joints:
        if not 0 < line < lines - 1:
            raise ValueError(f"joints: line {line} is not a pier; the ends are 0 and {lines - 1}")
    for bearing in deck.bearings or ():
        name = _name(bearing)
        if bearing.line >= lines:
            raise ValueError(f"{name}: the lines are numbered from 0 to {lines - 1}")
        if not 0 <= bearing.y <= deck.width:
            raise ValueError(f"{name} is outside the width")
    ordered = sorted(deck.bearings or (), key=lambda each: (each.line, each.y))
    for first, second in pairwise(ordered):
        room = second.y - first.y - (first.size + second.size) / 2
        if first.line == second.line and room < -EDGE_TOLERANCE:
            raise ValueError(
                f"the bearings at y = {first.y:g} and {second.y:g} on line {first.line} overlap"
            )


def _stations(deck: Deck, part: Part) -> Array:
    """Give every `u` at which a dimension is at its least or its greatest."""
    u = np.concatenate([*deck.parts.kinks("u"), part.extent])
    return np.unique(u.clip(part.extent[0] + INSIDE, part.extent[1] - INSIDE))


def _taken(deck: Deck, web: Part, u: float) -> str:
    """Say what takes up a girder's depth. No other part can lose its height."""
    parts, [index] = deck.parts, web.girders
    y = parts.girders[index].y
    others = (p for p in parts.every if p.role == "slab" or (p.girders == (index,) and p != web))
    faces = {part.name: part.faces(u, y) for part in others}
    taken = ", ".join(f"{name} takes {bottom - top:g}" for name, (top, bottom) in faces.items())
    return (
        f" at u = {np.clip(u, 0, deck.length):.3g}: of its depth of {parts.depths[index](u, y):g} "
        f"from the road surface, {taken}; sizes are in m"
    )


def _require_shape(deck: Deck, part: Part) -> Array:
    """Check a part's shape, and give its least and greatest `y`."""
    u, corners = _stations(deck, part), np.linspace(0, 1, 9)[:, None]
    (top_y, top), (bottom_y, bottom) = (part.place(u, corners, t) for t in (0, 1))
    y = np.stack([top_y, bottom_y])
    for k in np.flatnonzero((bottom - top).min(axis=0) < EDGE_TOLERANCE)[:1]:
        raise ValueError(f"{part.name} has no height left{_taken(deck, part, u[k])}")
    if part.role != "web" and (height := (bottom - top).max()) > THICKEST:
        raise ValueError(f"{part.name} is {height:g} m from top to bottom: sizes are in m")
    if (width := (y[:, -1] - y[:, 0]).max()) > deck.width + 2 * EDGE_TOLERANCE:
        raise ValueError(f"{part.name} is {width:g} m wide, more than the deck: sizes are in m")
    for k in np.flatnonzero((y[:, -1] - y[:, 0]).min(axis=0) < EDGE_TOLERANCE)[:1]:
        raise ValueError(f"{part.name} has no width left at u = {u[k]:.3g}: the girders overlap")
    is_fixed_to_slab = part.role == "edge beam" or (top <= deck.parts.soffit(u, top_y) + 1e-6).all()
    if (
        is_fixed_to_slab
        and not -EDGE_TOLERANCE <= top_y.min() <= top_y.max() <= deck.width + EDGE_TOLERANCE
    ):
        raise ValueError(f"{part.name} sticks out beyond the slab's width")
    return np.array([y.min(), y.max()])


def _require_apart(deck: Deck, first: Part, second: Part) -> None:
    steps = np.array([0.02, 0.25, 0.5, 0.75, 0.98])
    for inner, outer in ((first, second), (second, first)):
        u = _stations(deck, inner)
        y, z = inner.place(u, steps[:, None, None], steps[:, None])
        (left, right), (top, bottom) = outer.sides(u, z), outer.faces(u, y)
        depths = np.min(np.broadcast_arrays(y - left, right - y, z - top, bottom - z), axis=0)
        for k in np.flatnonzero(depths.max(axis=(0, 1)) > EDGE_TOLERANCE / 2)[:1]:
            where = u[k].clip(0, deck.length)
            raise ValueError(f"{first.name} and {second.name} overlap at u = {where:.3g}")


def _require_no_overlap(deck: Deck) -> None:
    parts = deck.parts
    reaches = {part: _require_shape(deck, part) for part in parts.continuous}
    for first, second in combinations(parts.continuous, 2):
        (low, high), (start, end) = reaches[first], reaches[second]
        # Concrete may be cast on a steel flange: the flange takes up next to none of its room.
        is_cast_on = (first.role, second.role) == ("flange", "bottom slab")
        if low < end and start < high and not (is_cast_on and first.material != second.material):
            _require_apart(deck, first, second)
    for index, web in enumerate(parts.webs):
        u = _stations(deck, web)
        for flange in (p for p in parts.every if p.role == "flange" and p.girders == (index,)):
            widths = [np.diff(part.sides(u, 0), axis=0) for part in (flange, web)]
            if (widths[0] < widths[1] - EDGE_TOLERANCE).any():
                raise ValueError(f"{flange.name} is narrower than the web")


def _require_in_place(deck: Deck) -> None:
    """Sloping webs can pass through each other unseen by `_require_apart`, or lean out too far."""
    for first, second in pairwise(deck.parts.webs):
        u = _stations(deck, first)
        z = np.minimum(*(web.place(u, 0.5, 1)[1] for web in (first, second)))
        if np.any(first.sides(u, z)[0] > second.sides(u, z)[1]):
            raise ValueError(f"{first.name} and {second.name} cross: check their inclinations")
    for foot in deck.parts.feet:
        y = foot.place(_stations(deck, foot), 0.5, 1)[0]
        if not -EDGE_TOLERANCE <= y.min() <= y.max() <= deck.width + EDGE_TOLERANCE:
            raise ValueError(f"the underside of {foot.name} lies outside the slab's width")


def _require_room_for_walls(deck: Deck) -> None:
    walls = sorted((p for p in deck.parts.every if p.role == "wall"), key=lambda p: p.extent)
    kinks = np.concatenate(deck.parts.kinks("y"))
    for wall in walls:
        start, end = wall.extent
        if not any(low - 1e-6 <= start and end <= high + 1e-6 for low, high in deck.parts.lengths):
            raise ValueError(f"{wall.name} is thicker than its length of deck is long")
        if end - start > THICKEST * np.hypot(1, deck.lean(start)):
            raise ValueError(f"{wall.name} is over {THICKEST} m thick: sizes are in m")
        # The webs have height at its two sides, so it can lose its own only where a slab bends.
        left, right = (deck.parts.girders[k].y for k in wall.girders)
        if len(y := kinks[(left < kinks) & (kinks < right)]):
            top, bottom = wall.faces((start + end) / 2, y)
            if np.min(bottom - top) < EDGE_TOLERANCE:
                raise ValueError(f"{wall.name} has no height left: check the slabs' thicknesses")
    for first, second in pairwise(wall for wall in walls if wall.girders[0] == 0):
        if second.extent[0] < first.extent[1] - 1e-6:
            raise ValueError(f"{first.name} and {second.name} overlap")


def _require_standing(deck: Deck) -> None:
    """The centre of each length's mass must lie within its bearings, on the true plan."""
    u = np.array([np.linspace(a + INSIDE, b - INSIDE, 101) for a, b in deck.parts.lengths])
    section = section_at(deck, u.ravel())
    masses, y = section.mass.reshape(u.shape), section.middle.reshape(u.shape)
    middles = deck.on_ground(np.stack([deck.x_of(u, y), y], axis=-1))
    for (start, end), mass, centres in zip(deck.parts.lengths, masses, middles, strict=True):
        own = [k for k, seat in enumerate(deck.seats) if seat.extent == (start, end)]
        bearings = deck.plates[own]
        offsets = deck.on_ground(bearings) - np.average(centres, 0, mass)
        angles = np.sort(np.arctan2(*offsets.T))
        if len(bearings) < 3 or np.diff(angles, append=angles[0] + 2 * np.pi).max() > np.pi - 1e-3:
            raise ValueError(
                f"the deck from u = {max(start, 0):g} to {min(end, deck.length):g} can tip: "
                "its centre of gravity does not lie between its bearings"
            )
        share = g * mass.mean() * (end - start) / len(own)
        for bearing in (deck.seats[k].bearing for k in own):
            if (stiffness := bearing.vertical_stiffness or np.inf) < max(share / SOFTEST, SLIDING):
                raise ValueError(
                    f"{_name(bearing)} would sink {share / stiffness:.3g} m under the deck's own "
                    "weight: its vertical_stiffness is in N/m, and 1 kN/mm is 1e6"
                )


def _require_seated(deck: Deck) -> None:
    if not deck.girders or not deck.bearings:
        return
    start, end = np.transpose([seat.extent for seat in deck.seats])
    u = deck.u_lines[[seat.bearing.line for seat in deck.seats]].clip(start + INSIDE, end - INSIDE)
    y = deck.plates[:, 1]
    is_bare = underside(deck.parts.every, u, y) <= deck.parts.soffit(u, y) + EDGE_TOLERANCE
    for k in np.flatnonzero(is_bare):
        raise ValueError(
            f"{_name(deck.seats[k].bearing)} is under no girder, bottom slab or cross beam"
        )


def require_sound(deck: Deck) -> None:
    for axis in "uy":
        if (count := len(np.unique(np.concatenate(deck.parts.kinks(axis))))) > MAX_KINKS:
            raise ValueError(
                f"the profiles bend at {count} values of {axis}; the limit is {MAX_KINKS}"
            )
    _require_no_overlap(deck)
    _require_in_place(deck)
    _require_room_for_walls(deck)
    _require_seated(deck)
    _require_standing(deck)
