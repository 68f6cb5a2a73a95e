"""Where a deck stands, and what the drawings may have wrong about that.

A bearing is three springs on the mean displacement of the underside over its plate, so it turns
freely. A plate that an edge or a joint cuts short is weighted so that it still acts at its centre.
"""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from models.arrays import Array
from models.mechanics.deck.locating import INSIDE, Spots, nearest, underside
from models.mechanics.deck.members import Bearing
from models.mechanics.deck.section import section_at
from models.mechanics.parameters import SPRINGS, SpringParameters

if TYPE_CHECKING:
    from models.mechanics.deck.description import Deck

# N/m. A rigid bearing gives 0.01 mm under 100 MN, and a sliding one takes 1 kN for 100 mm.
RIGID, SLIDING = 1e13, 1e4
GRID = 7  # Points each way on a plate, by judgement. Odd, so that one is at its centre.
STRIP = 0.75  # The most that one plate of a line support covers, m. By judgement.
SMALLEST = 0.3  # Of a bearing that is not described, m. By judgement.
# Standard deviations, by judgement: wider ones cover more structures, and widen every band.
COMMON_FRICTION = 0.15  # Longitudinal restraint that all lines share, over the span's EA/L.
FRICTION = 0.03  # The same for each line alone.


class Seat(NamedTuple):
    """A bearing under one length of deck. On a joint, each has two."""

    bearing: Bearing
    extent: tuple[float, float]
    """In `u`, of that length."""
    width: float


def bearings_of(deck: Deck) -> list[tuple[Bearing, float]]:
    """Give each with its width: as described, under each girder, or in a row under a slab."""
    if deck.bearings is not None:
        return [(bearing, bearing.size) for bearing in deck.bearings]
    found = []
    for line, u in enumerate(deck.u_lines):
        for foot in deck.parts.feet:
            left, right = foot.place(u + INSIDE, np.array([0, 1]), 1)[0].tolist()
            size = min(max(right - left, SMALLEST), 2 * SMALLEST)
            found.append((Bearing(line=line, y=(left + right) / 2, size=size), size))
        if not deck.girders:
            width = deck.width / (count := max(math.ceil(deck.width / STRIP), 2))
            size = float(np.min(deck.parts.soffit(u, deck.width / 2))) / 2
            places = width * (np.arange(count) + 0.5)
            found += [(Bearing(line=line, y=y, size=size), width) for y in places]
    return found


def seats_of(deck: Deck) -> list[Seat]:
    return [
        Seat(bearing, (start, end), width)
        for bearing, width in bearings_of(deck)
        for start, end in deck.parts.lengths
        if start <= deck.u_lines[bearing.line] <= end
    ]


def contact(deck: Deck, seat: Seat) -> tuple[Spots, Array]:
    """Give the places that touch a bearing's plate, and the share of its force at each."""
    bearing, parts, (start, end) = seat.bearing, deck.parts.every, seat.extent
    steps = (np.arange(GRID) - GRID // 2) / GRID
    along, across = (each.ravel() for each in np.meshgrid(bearing.size * steps, seat.width * steps))
    line, y = deck.u_lines[bearing.line], bearing.y + across
    u = deck.u_of(np.column_stack([deck.x_of(line, bearing.y) + along, y]))
    is_under = (start - 1e-6 <= u) & (u <= end + 1e-6) & (y >= 0) & (y <= deck.width)
    u = u.clip(start + INSIDE, end - INSIDE)
    z = underside(parts, u, y)
    kept = is_under & (abs(z - z[GRID**2 // 2]) <= 0.6 * np.hypot(along, across) + 1e-3)
    levers = np.array([np.ones(kept.sum()), along[kept], across[kept]])
    shares = np.linalg.lstsq(levers, [1, 0, 0])[0]
    return nearest(parts, u[kept], y[kept], z[kept])[0], shares


def stiffnesses(seats: list[Seat]) -> Array:
    """Give the springs as drawn, [seat, (x, y, z)]."""
    each = [
        (b.longitudinal_stiffness, b.transverse_stiffness, b.vertical_stiffness or RIGID)
        for b, _, _ in seats
    ]
    return np.clip(each, SLIDING, RIGID)


def spring_changes(deck: Deck) -> Array:
    """Give [parameter, seat, direction]: friction that all share, then each line's own springs."""
    seats = deck.seats
    drawn, lines = stiffnesses(seats), np.array([seat.bearing.line for seat in seats])
    spans = np.array([deck.spans[0], *deck.spans])
    axial = section_at(deck, deck.u_lines).axial / spans
    own = (axial[lines] / np.bincount(lines)[lines])[:, None] * [1, 0, 0] * (drawn < RIGID)
    sizes = FRICTION * own + SPRINGS * drawn * [1, 0, 1] * (drawn < RIGID)
    changes = (
        sizes * np.outer(lines == line, direction)
        for line in np.unique(lines)
        for direction in ([1, 0, 0], [0, 0, 1])
    )
    return np.array([COMMON_FRICTION * own, *(each for each in changes if each.any())])


def _rigid_motions(deck: Deck) -> Array:
    """Give [seat · direction, motion]: each length of deck sliding two ways and turning in plan."""
    (east, north), turn = deck.on_ground(deck.plates).T, deck.heading(deck.plates[:, 0])
    cos, sin, none = np.cos(turn), np.sin(turn), np.zeros(len(turn))
    motions = [[cos, sin, east * sin - north * cos], [-sin, cos, east * cos + north * sin]]
    own = np.transpose([*motions, [none] * 3], (2, 0, 1))
    parts = (own * [[[seat.extent == each]] for seat in deck.seats] for each in deck.parts.lengths)
    return np.dstack([*parts]).reshape(3 * len(turn), -1)


def added_forces(deck: Deck, springs: Array, changes: Array, movements: Array) -> Iterator[Array]:
    """Yield the forces [seat · direction, case] that each change of springs takes at `movements`.

    A deck on soft bearings first slides to where the stiffer ones balance. To first order it would
    be pushed without bound instead.
    """
    rigid = _rigid_motions(deck)
    for added in changes.reshape(len(changes), -1, 1):
        stiffness = rigid.T @ ((springs.reshape(-1, 1) + added) * rigid)
        slide = rigid @ np.linalg.solve(stiffness, rigid.T @ (added * movements))
        yield added * (movements - slide)


def spring_parameters(deck: Deck, springs: Array, changes: Array) -> SpringParameters:
    """Describe each line's springs, with its bearings' `springs` added up."""
    names, values, slopes = [], [], []
    for change in changes[1:]:
        seat, direction = np.argwhere(change)[0]
        u = deck.u_lines[deck.seats[seat].bearing.line]
        kind = "vertical" if direction else "longitudinal"
        names.append(f"{kind} stiffness of the bearings at u = {u:g}")
        values.append(springs[change > 0].sum())
        slopes.append(changes[:, change > 0].sum(axis=1))
    is_free = bool((springs[:, 0] < changes[0, :, 0] / 10)[changes[0, :, 0] > 0].all())
    return SpringParameters(
        names, np.array(values), np.reshape(slopes, (-1, len(changes))), is_free, can_lock=True
    )
