"""Which part of a deck a point is in, and where in it.

Each part whose extent includes the point's `u` gives its nearest `(s, t)` and a distance. The least
distance wins, and the earlier part wins a tie. A point beyond `REACH` of every part is refused.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from models.arrays import Array
from models.description.base import EDGE_TOLERANCE
from models.errors import ModelError
from models.mechanics.deck.parts import Part

if TYPE_CHECKING:
    from models.mechanics.deck.description import Deck

REACH = 2 * EDGE_TOLERANCE
"""From a surface, m: both the point and the dimensions may have been rounded."""
INSIDE = 1e-7  # By judgement: far above rounding, and far below `REACH`.
"""So far from a joint, in m, a place is plainly on one side of it."""


@dataclass(frozen=True)
class Spots:
    """Places in the parts."""

    part: Array
    """Its index in `Parts.every`."""
    u: Array
    s: Array
    t: Array

    @classmethod
    def of(cls, part: object, u: object, s: object, t: object) -> Spots:
        """Make spots from anything that broadcasts."""
        return cls(
            *(each.ravel() for each in np.broadcast_arrays(*map(np.asarray, (part, u, s, t))))
        )

    def __len__(self) -> int:
        return len(self.u)

    def __getitem__(self, chosen: Array | slice) -> Spots:
        return Spots(self.part[chosen], self.u[chosen], self.s[chosen], self.t[chosen])

    def by_part(self) -> Iterator[tuple[int, Array]]:
        for index in np.unique(self.part).tolist():
            yield index, np.flatnonzero(self.part == index)


def _present(parts: Sequence[Part | None], u: Array) -> Iterator[tuple[int, Part, Array]]:
    order = u.argsort()
    ascending = u[order]
    for index, part in enumerate(parts):
        if part is not None:
            first = ascending.searchsorted(part.extent[0] - REACH)
            if len(rows := order[first : ascending.searchsorted(part.extent[1] + REACH, "right")]):
                yield index, part, rows


def nearest(parts: Sequence[Part | None], u: Array, y: Array, z: Array) -> tuple[Spots, Array]:
    """Find the nearest spots and their rough distances. Where parts meet, the earlier counts."""
    found, best = np.zeros(len(u), int), np.full((3, len(u)), np.inf)
    for index, part, present in _present(parts, u):
        if not len(rows := present[best[2, present] > 1e-9]):
            continue
        own = np.array(part.position(u[rows], y[rows], z[rows]))
        # Of two cross beams that meet at a joint, the one on the point's own side counts.
        own[2] += INSIDE * ((u[rows] < part.extent[0]) | (u[rows] > part.extent[1]))
        is_nearer = own[2] < best[2, rows] - 1e-9
        best[:, rows[is_nearer]], found[rows[is_nearer]] = own[:, is_nearer], index
    return Spots(found, u, best[0], best[1]), best[2]


def underside(parts: Sequence[Part | None], u: Array, y: Array) -> Array:
    """Give `z` of what is seen from below."""
    lowest = np.zeros(len(u))
    for _, part, rows in _present(parts, u):
        z = part.faces(u[rows], y[rows])[1]
        left, right = part.sides(u[rows], z)
        is_over = (left - EDGE_TOLERANCE <= y[rows]) & (y[rows] <= right + EDGE_TOLERANCE)
        lowest[rows] = np.maximum(lowest[rows], z * is_over)
    return lowest


def on_plan(deck: Deck, points: Array) -> tuple[Array, Array]:
    """Give `u` and `y`. A point on a joint belongs to the span beyond it."""
    u, y = deck.to_uy(points)
    for joint in deck.parts.joints:
        u[abs(u - joint) < INSIDE] = joint + INSIDE
    return u, y


def _advice(deck: Deck, index: int) -> str:
    girder = deck.parts.girders[index]
    return (
        f"girder {girder.id} is given by a section, so its true outline is unknown: put a point "
        f"that is on it at y = {girder.y:g}, with its true z"
    )


def require_plain(deck: Deck, points: Array) -> None:
    """Off a precast beam's centre line, only `z` can tell its flange from the slab beside it."""
    for index, (under, clear) in deck.parts.doubtful.items() if points.shape[1] == 2 else ():
        offsets = abs(points[:, 1] - deck.parts.girders[index].y)
        if ((under + EDGE_TOLERANCE < offsets) & (offsets <= clear + EDGE_TOLERANCE)).any():
            raise ModelError(f"it needs a z, even on the slab: {_advice(deck, index)}")


def locate(deck: Deck, points: Array) -> Spots:
    """Find each point's spot. Without `z`, a point is on the underside."""
    u, y = on_plan(deck, points)
    parts = deck.parts.near(u, y)
    z = points[:, 2].copy() if points.shape[1] > 2 else np.full(len(u), np.nan)
    if (absent := np.isnan(z)).any():
        z[absent] = underside(parts, u[absent], y[absent])
    spots, distances = nearest(parts, u, y, z)
    for k in np.flatnonzero(distances > REACH)[:1]:
        spot = nearest(deck.parts.every, u[[k]], y[[k]], z[[k]])[0]
        part = deck.parts.every[spot.part[0]]
        near_y, near_z = part.place(u[k], spot.s[0], spot.t[0])
        raise ModelError(
            f"point ({points[k, 0]:g}, {y[k]:g}, {z[k]:g}) is in thin air: the nearest part is "
            f"{part.name}, at y = {near_y:.3f}, z = {near_z:.3f}"
            + "".join(f"; {_advice(deck, k)}" for k in part.girders if k in deck.parts.doubtful)
        )
    return spots
