"""A deck's members as solid parts.

At each `u` a part is a quadrilateral in `y` and `z`. In it `s` runs from 0 to 1 between its two
sides, and `t` from its top to its underside.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Literal

import numpy as np

from models.arrays import Array, Tensor
from models.mechanics.deck.members import BottomSlab, EdgeBeam, Girder, Stations
from models.mechanics.deck.precast import WIDEST, by_dimensions
from models.mechanics.deck.profiles import Dimension

if TYPE_CHECKING:
    from models.mechanics.deck.description import Deck

type Bounds = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]
type Role = Literal["slab", "edge beam", "flange", "web", "bottom slab", "wall"]
CLEAR = 0.1  # Of a part, m. By judgement, far beyond any tolerance.


@dataclass(frozen=True, eq=False)
class Part:
    name: str
    role: Role
    material: str
    extent: tuple[float, float]
    """In `u`."""
    sides: Bounds
    """From `u` and `z` to the least and the greatest `y`."""
    faces: Bounds
    """From `u` and `y` to the least and the greatest `z`."""
    girders: tuple[int, ...] = ()
    """The one that it belongs to, or the two that it lies between."""

    def place(self, u: Tensor, s: Tensor, t: Tensor) -> tuple[Array, Array]:
        """Give `y` and `z`. Sloping sides and faces depend on each other, so this iterates."""
        u, s, t = np.broadcast_arrays(u, s, t)
        y, z = np.inf, np.zeros(u.shape)
        for _ in range(20):
            (left, right), before = self.sides(u, z), y
            y = left + s * (right - left)
            top, bottom = self.faces(u, y)
            z = top + t * (bottom - top)
            if abs(y - before).max(initial=0) < 1e-9:
                break
        return np.asarray(y), z

    def reach(self, u: Array) -> tuple[Array, Array]:
        """Give its least and greatest `y` at each `u`."""
        corners = self.place(u, np.array([[0], [0], [1], [1]]), np.array([[0], [1], [0], [1]]))[0]
        return corners.min(axis=0), corners.max(axis=0)

    def position(self, u: Array, y: Array, z: Array) -> tuple[Array, Array, Array]:
        """Give `s` and `t` of the nearest place in it, and about how far away that is."""
        (left, right), (top, bottom) = self.sides(u, z), self.faces(u, y)
        gaps = left - y, y - right, top - z, z - bottom, self.extent[0] - u, u - self.extent[1]
        s, t = (y - left) / (right - left), (z - top) / (bottom - top)
        return s.clip(0, 1), t.clip(0, 1), np.max(gaps, axis=0).clip(0)


@dataclass(frozen=True)
class Brace:
    """A bar at `u` from one web to the next. Its ends are at `t` in each: 0 or 1."""

    u: float
    bay: int
    ends: tuple[int, int]
    area: float
    material: str


class Parts:
    """In `every`, a part comes after those to which it is attached."""

    def __init__(self, deck: Deck) -> None:
        self._deck, self.joints = deck, deck.u_lines[sorted(set(deck.joints))]
        self.lengths = [*pairwise([deck.extent[0], *self.joints.tolist(), deck.extent[1]])]
        """The extents between joints."""
        self.dimensions: list[Dimension] = []
        self._kinks: dict[str, tuple[Array, Array]] = {}
        self.soffit = self._dimension(deck.slab.thickness)
        self.girders = [self._drawn(each) for each in sorted(deck.girders, key=lambda g: g.y)]
        self.depths = [self._dimension(girder.depth) for girder in self.girders]
        self.every = [
            self._part("the slab", "slab", deck.slab.material, _flat(0, deck.width), self._slab),
            *map(self._edge_beam, deck.edge_beams),
        ]
        self.webs: list[Part] = []
        self.feet: list[Part] = []
        """The lowest part of each girder."""
        for index in range(len(self.girders)):
            self._add_girder(index)
        self.floors = {floor.girders[0]: floor for floor in map(self._floor, deck.bottom_slabs)}
        """The bottom slabs, by their first girder."""
        self.every += [*self.floors.values(), *self._walls()]
        self.braces = [*self._braces()]

    def _dimension(self, profile: float | Stations) -> Dimension:
        self.dimensions.append(Dimension(profile, self.joints.tolist()))
        return self.dimensions[-1]

    def _part(
        self, name: str, role: Role, material: str, sides: Bounds, faces: Bounds, *girders: int
    ) -> Part:
        return Part(name, role, material, self._deck.extent, sides, faces, girders)

    def _slab(self, u: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        return 0, self.soffit(u, y)

    def _drawn(self, girder: Girder) -> Girder:
        if girder.section is None:
            return girder
        u = self._deck.stations
        heights = Dimension(girder.depth)(u, girder.y) - self.soffit(u, girder.y)
        if np.ptp(heights) > 1e-3 or heights.min() <= 0:
            raise ValueError(
                f"girder {girder.id}: a section needs one depth, below the slab, which is "
                f"{self.soffit(u, girder.y).max():g} thick there; sizes are in m"
            )
        gaps = [abs(each.y - girder.y) for each in self._deck.girders if each is not girder]
        room = min(2 * girder.y, 2 * (self._deck.width - girder.y), *gaps)
        return by_dimensions(girder, float(heights.mean()), room)

    def _edge_beam(self, beam: EdgeBeam) -> Part:
        height, name = self._dimension(beam.height), f"the edge beam at y = {beam.y[0]:g}"
        return self._part(
            name, "edge beam", beam.material, _flat(*beam.y), lambda u, y: (-height(u, y), 0)
        )

    def _add_girder(self, index: int) -> None:
        girder, soffit = self.girders[index], self.soffit
        slant = math.radians(girder.inclination)

        def along(profile: float | Stations | None) -> Callable[[Tensor], Tensor]:
            dimension = self._dimension(profile or 0)
            return lambda u: dimension(u, girder.y)

        def around(u: Tensor, z: Tensor, width: Tensor) -> tuple[Tensor, Tensor]:
            centre = girder.y + (z - soffit(u, girder.y)) * math.tan(slant)
            return centre - width / 2, centre + width / 2

        def add(name: str, role: Role, sides: Bounds, faces: Bounds) -> Part:
            name = f"the {name} of girder {girder.id}"
            self.every.append(self._part(name, role, girder.material, sides, faces, index))
            return self.every[-1]

        top, bottom, foot = girder.top_flange, girder.bottom_flange, None
        above, below = (along(each.thickness if each else None) for each in (top, bottom))
        upper, lower = (along(each.width if each else None) for each in (top, bottom))
        depth, web = along(girder.depth), along(girder.web)
        if top:
            add(
                "top flange",
                "flange",
                lambda u, _: around(u, soffit(u, girder.y) + above(u), upper(u)),
                lambda u, y: (soffit(u, y), soffit(u, y) + above(u)),
            )
        if bottom:
            foot = add(
                "bottom flange",
                "flange",
                lambda u, _: around(u, depth(u) - below(u), lower(u)),
                lambda u, _: (depth(u) - below(u), depth(u)),
            )
        own = add(
            "web",
            "web",
            lambda u, z: around(u, z, web(u) / math.cos(slant)),
            lambda u, y: (soffit(u, y) + above(u), depth(u) - below(u)),
        )
        self.webs.append(own)
        self.feet.append(foot or own)

    def _underside(self, bay: int, u: Tensor, y: Tensor) -> Tensor:
        """Give the underside's `z`, which runs straight from one girder's to the next."""
        pair = zip(self.girders[bay : bay + 2], self.depths[bay : bay + 2], strict=True)
        first, second = (depth(u, girder.y) for girder, depth in pair)
        left, right = self.webs[bay].sides(u, first)[1], self.webs[bay + 1].sides(u, second)[0]
        return first + (second - first) * np.clip((y - left) / (right - left), 0, 1)

    def _floor(self, slab: BottomSlab) -> Part:
        ids, name = [each.id for each in self.girders], " and ".join(slab.between)
        name = f"the bottom slab between {name}"
        for missing in set(slab.between) - set(ids):
            raise ValueError(f"{name}: there is no girder {missing!r}")
        bay, beyond = sorted(map(ids.index, slab.between))
        if beyond != bay + 1:
            raise ValueError(f"{name}: it must join neighbours, so give one for each cell")
        thickness, u = self._dimension(slab.thickness), self._deck.stations

        def holder(index: int) -> Part:
            """A flange that is as thick takes it by the edge."""
            top, bottom = self.feet[index].faces(u, self.girders[index].y)
            is_within = (thickness(u, self.girders[index].y) <= bottom - top + 1e-6).all()
            return self.feet[index] if is_within else self.webs[index]

        def faces(u: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
            underside = self._underside(bay, u, y)
            return underside - thickness(u, y), underside

        sides = _between(holder(bay), holder(beyond))
        return self._part(name, "bottom slab", slab.material, sides, faces, bay, beyond)

    def _crossings(self, u: float, length: float) -> Iterator[tuple[float, float]]:
        """Give extents of this length about `u`, kept on the deck. A joint has one each side."""
        for low, high in self.lengths:
            if low - 1e-3 <= u <= high + 1e-3:
                first = min(max(u - length / 2, low), high - length)
                yield first, first + length

    def _wall(self, name: str, material: str, extent: tuple[float, float], bay: int) -> Part:
        floor = self.floors.get(bay)

        def faces(u: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
            return self.soffit(u, y), floor.faces(u, y)[0] if floor else self._underside(bay, u, y)

        sides = _between(*self.webs[bay : bay + 2])
        return Part(name, "wall", material, extent, sides, faces, (bay, bay + 1))

    def _walls(self) -> Iterator[Part]:
        for beams in (each for each in self._deck.cross_beams if each.thickness):
            for u in beams.u:
                length = (beams.thickness or 0) * math.hypot(1, self._deck.lean(np.array(u)))
                for extent in self._crossings(u, length):
                    for bay in range(len(self.webs) - 1):
                        yield self._wall(
                            f"the cross beam at u = {u:g}", beams.material, extent, bay
                        )

    def _braces(self) -> Iterator[Brace]:
        for beams in self._deck.cross_beams:
            places = (sum(each) / 2 for u in beams.u for each in self._crossings(u, 1e-4))
            for u in places if beams.area else ():
                for bay in range(len(self.webs) - 1):
                    for ends in ((0, 1), (1, 0), (1, 1)):
                        yield Brace(u, bay, ends, beams.area or 0, beams.material)

    @property
    def continuous(self) -> list[Part]:
        """The parts that run the deck's whole length."""
        return [part for part in self.every if part.role != "wall"]

    @cached_property
    def doubtful(self) -> dict[int, tuple[float, float]]:
        """The distances from each precast girder's centre line between which its edge may be."""
        u, found = np.zeros(1), {}
        for index, girder in enumerate(sorted(self._deck.girders, key=lambda each: each.y)):
            if girder.section:
                own = [part for part in self.every if part.girders == (index,)]
                widths = {part: float(np.ptp(part.reach(u))) for part in own}
                height = np.ptp([part.faces(u, girder.y) for part in own])
                least = min(widths[self.feet[index]], girder.section.area / float(height))
                found[index] = least / 2, max(WIDEST, *widths.values()) / 2
        return found

    @cached_property
    def steps(self) -> Array:
        """The `u` of steps away from joints. The exact strains in their corners are infinite."""
        along = [each.steps for each in self.dimensions if each.axis == "u"]
        return np.setdiff1d(np.concatenate([[], *along]), self.joints)

    def kinks(self, axis: str) -> tuple[Array, Array]:
        """Find where a dimension's slope changes: sharply, and mildly."""
        if axis not in self._kinks:
            each = (dimension.kinks(axis) for dimension in self.dimensions)
            sharp, mild = (np.unique(np.concatenate(own)) for own in zip(*each, strict=True))
            self._kinks[axis] = sharp, mild
        return self._kinks[axis]

    @cached_property
    def _boxes(self) -> Array:
        """The bounds [(least, greatest), part, (u, y)]. A wall lies between its two webs."""
        u = np.concatenate([*self.kinks("u"), self._deck.extent]).clip(*self._deck.extent)
        reaches = {part: np.ravel(part.reach(u)) for part in self.continuous}
        ends = {part: [y.min(), y.max()] for part, y in reaches.items()}
        across = (
            ends.get(part) or [y for k in part.girders for y in ends[self.webs[k]]]
            for part in self.every
        )
        boxes = [
            (part.extent, (min(y), max(y))) for part, y in zip(self.every, across, strict=True)
        ]
        return np.transpose(boxes, (2, 0, 1))

    def near(self, u: Array, y: Array) -> list[Part | None]:
        """Give `every`, without those that are plainly clear of all these places."""
        places, (low, high) = np.column_stack([u, y]), self._boxes
        is_near = (low - CLEAR <= places.max(axis=0, initial=-np.inf)) & (
            places.min(axis=0, initial=np.inf) <= high + CLEAR
        )
        found: list[Part | None] = [None] * len(self.every)
        for index in np.flatnonzero(is_near[:, 0] & is_near[:, 1]).tolist():
            found[index] = self.every[index]
        return found


def _flat(low: float, high: float) -> Bounds:
    return lambda *_: (low, high)


def _between(first: Part, second: Part) -> Bounds:
    return lambda u, z: (first.sides(u, z)[1], second.sides(u, z)[0])
