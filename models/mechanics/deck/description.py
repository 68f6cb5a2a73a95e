"""A deck of slabs, girders and cross beams on bearings: skew, curved, haunched or jointed."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, Self, get_args

import numpy as np
from pydantic import Discriminator, Field, Tag, model_validator

from models.arrays import Array, Tensor
from models.description.base import Material, Name, Rectangle
from models.description.damage import Zone
from models.description.loads import Load
from models.description.quantities import Quantity, place_of
from models.description.sensors import Sensor
from models.mechanics.deck import mistakes, mounting, places
from models.mechanics.deck.bearings import Seat, seats_of
from models.mechanics.deck.locating import require_plain
from models.mechanics.deck.members import Bearing, BottomSlab, CrossBeams, EdgeBeam, Girder, Slab
from models.mechanics.deck.parts import Parts
from models.mechanics.deck.section import Section, section_at
from models.mechanics.geometry import CrossSection, Sites, Skew, Superstructure

if TYPE_CHECKING:
    from models.mechanics.dynamics import FullOrder, Instruments

Skews = Annotated[
    Annotated[Skew, Tag("one number")] | Annotated[tuple[Skew, ...], Tag("list")],
    Discriminator(lambda value: "list" if isinstance(value, list | tuple) else "one number"),
]
# m. By judgement: close together where the sun's heat falls off quickly.
LEVELS = (0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.65, 0.8, 1, 1.3, 1.7, 2.2, 3)


class Deck(Superstructure):
    """`x`, `y` and `u` are as for a plate, and `z` is the depth below the road surface."""

    kind: Literal["deck"]
    skew: Skews = 0  # type: ignore[assignment]
    """Degrees: one angle, or one for each support line."""
    radius: float | None = Field(default=None, ge=-1e7, le=1e7)
    """Of the centre line, along which `x` is then measured. Positive turns towards +`y`."""
    overhang: float = Field(default=0, ge=0, le=100)
    """Beyond each end line."""
    materials: dict[Name, Material] = Field(min_length=1, max_length=100)
    slab: Slab
    girders: tuple[Girder, ...] = Field(default=(), max_length=30)
    bottom_slabs: tuple[BottomSlab, ...] = Field(default=(), max_length=29)
    edge_beams: tuple[EdgeBeam, ...] = Field(default=(), max_length=10)
    cross_beams: tuple[CrossBeams, ...] = Field(default=(), max_length=100)
    bearings: tuple[Bearing, ...] | None = Field(default=None, max_length=1000)
    """Absent: one under each girder, or under a slab the whole of each line."""
    joints: tuple[int, ...] = Field(default=(), max_length=29)
    """The lines at which it is cut through. Each side stands on that line's bearings."""
    damping_ratio: float = Field(default=0.02, gt=0, lt=1)
    is_solid: ClassVar[bool] = True

    @model_validator(mode="after")
    def _stands(self) -> Self:
        mistakes.require_consistent(self)
        mistakes.require_sound(self)
        return self

    @cached_property
    def parts(self) -> Parts:
        return Parts(self)

    @cached_property
    def seats(self) -> list[Seat]:
        return seats_of(self)

    @cached_property
    def plates(self) -> Array:
        """The bearings' plates, as [seat, (x, y, size)]."""
        rows = [(self.u_lines[b.line], b.y, b.size) for b, _, _ in self.seats]
        u, y, size = np.reshape(rows, (-1, 3)).T
        return np.column_stack([self.x_of(u, y), y, size])

    @cached_property
    def section(self) -> Section:
        """The cross-section at each of its `stations`."""
        return section_at(self, self.stations)

    @cached_property
    def _softening(self) -> float:
        shares = (self.section.bending / self.section.bending.sum(axis=0)).mean(axis=1)
        return float(shares @ [each.thermal_softening for each in self.materials.values()])

    @property
    def material(self) -> Material:
        """The slab's, softening with the temperature as the whole section's bending does."""
        own = self.materials[self.slab.material]
        return own.model_copy(update={"thermal_softening": self._softening})

    @property
    def height(self) -> float:
        """The least overall depth."""
        return float(self.section.depth.min())

    @cached_property
    def thermal_levels(self) -> Array:
        soffit = float(np.min(self.parts.soffit(self.stations, self.width / 2)))
        levels = np.unique([soffit, *(z for z in LEVELS if abs(z - soffit) > 0.02)])
        return np.asarray(levels[levels < self.height - 0.02])

    @property
    def extent(self) -> tuple[float, float]:
        return -self.overhang, self.length + self.overhang

    @cached_property
    def _leans(self) -> Array:
        return np.tan(np.radians(np.broadcast_to(self.skew, len(self.spans) + 1)))

    @property
    def tan_skew(self) -> float:
        return float(self._leans.mean())

    def lean(self, u: Tensor) -> Tensor:
        return np.interp(u, self.u_lines, self._leans)

    def u_of(self, points: Array) -> Array:
        x, y = points[..., 0], points[..., 1]
        if not np.ptp(self._leans):
            return np.asarray(x - y * self._leans[0])
        lines = self.u_lines + y[..., None] * self._leans
        shares = ((x[..., None] - lines[..., :-1]) / np.diff(lines)).clip(0, 1)
        return np.asarray(x - y * (self._leans[0] + shares @ np.diff(self._leans)))

    def ends_at(self, y: Tensor) -> tuple[Tensor, Tensor]:
        start, end = self.extent
        return start + y * self._leans[0], end + y * self._leans[-1]

    @property
    def curvature(self) -> float:
        return 1 / self.radius if self.radius else 0

    def heading(self, x: Array) -> Array:
        """Give the road's heading, in radians from that at its middle."""
        return self.curvature * (x - self.length / 2)

    def on_ground(self, points: Array) -> Array:
        if self.radius is None:
            return points[..., :2]
        angle, y = self.heading(points[..., 0]), points[..., 1]
        arm = self.radius - (y - self.width / 2)
        return np.stack([self.length / 2 + arm * np.sin(angle), y + arm * (1 - np.cos(angle))], -1)

    @property
    def support_lines(self) -> Array:
        return np.isin(range(len(self.u_lines)), [seat.bearing.line for seat in self.seats])

    @property
    def quantities(self) -> tuple[Quantity, ...]:
        absent = () if self.girders else ("girder", "bearing")[: 1 + (self.bearings is None)]
        return tuple(q for q in get_args(Quantity) if place_of(q) not in absent)

    def require_on(self, points: Array) -> None:
        places.require_quantity(self, "deflection", points)

    def require_quantity(self, quantity: Quantity, points: Array, depth: float | None) -> None:
        if place_of(quantity) == "point" and points.shape[1] == 2:
            # Wherever it is on the plan it has an underside, and a check has thousands of points.
            places.require_kind(self, quantity, depth)
            self.to_uy(points)
            if len(points) == 1 and quantity.startswith(("strain", "stress")):  # Placed by hand.
                require_plain(self, points)
        else:
            places.require_quantity(self, quantity, points, depth)

    def require_sensor(self, sensor: Sensor) -> None:
        mounting.require_sensor(self, sensor)

    def is_on_members(self, quantity: Quantity) -> bool:
        is_along = bool(self.girders) and quantity in ("strain_x", "stress_x")
        return is_along or quantity in places.OF_WEBS or super().is_on_members(quantity)

    def at_level(
        self,
        quantity: Quantity,
        points: Array,
        z: float | None,
        region: Rectangle | None = None,
        girder: float | str | None = None,
    ) -> Array:
        return places.at_level(self, quantity, points, z, region, girder)

    def survey(self, quantity: Quantity) -> Array:
        return places.survey(self, quantity)

    def within(self, region: Rectangle, girder: float | str | None = None) -> Array:
        return places.within(self, region, girder)

    def narrowed(self, zone: Zone) -> Zone:
        return places.narrowed(self, zone)

    def cross_section(self, u: float, sensors: Sequence[Sensor]) -> CrossSection:
        return mounting.cross_section(self, u, sensors)

    def lever(self, gauge: Sensor) -> float:
        return mounting.lever(self, gauge)

    def sensor_sites(self, tracks: Array, existing: Sequence[Sensor]) -> list[Sites]:
        return mounting.sensor_sites(self, tracks)

    def peak_caveats(self, quantity: Quantity, point: Array, load: Load | None) -> list[str]:
        return places.peak_caveats(self, quantity, point)

    def dynamics(self, instruments: Instruments, fineness: float = 1) -> FullOrder:
        from models.mechanics.deck.dynamics import deck_dynamics

        return deck_dynamics(self, instruments, fineness)
