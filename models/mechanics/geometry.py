"""What every kind of structure tells of itself before anything is solved."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from models.arrays import Array, Tensor
from models.description.base import EDGE_TOLERANCE, Description, Material, Rectangle
from models.description.checks import Check
from models.description.damage import Zone
from models.description.loads import Load
from models.description.quantities import Quantity, needs_a_solid, place_of
from models.description.sensors import Sensor
from models.errors import ModelError

if TYPE_CHECKING:
    from models.mechanics.dynamics import FullOrder, Instruments

Length = Annotated[float, Field(ge=0.05, le=500)]
Skew = Annotated[float, Field(ge=-60, le=60)]
STATIONS = 60  # Along the whole deck in a survey. By judgement: missed peaks against time.


def at_depth(points: Array, z: Array | float | None) -> Array:
    """Give points on the plan, with `z` if there is one."""
    return points if z is None else np.insert(points, 2, z, axis=1)


class Sites(NamedTuple):
    """Places at which sensors of one sort could be installed."""

    quantity: str
    points: Array
    mounting: dict[str, Any]
    """The sensors' `direction` and `depth`, where they have them."""


class Outline(Description):
    name: str
    material: str
    corners: list[tuple[float, float]]
    """`y` and `z`."""


class CrossSection(Description):
    """Parallel to the supports."""

    parts: list[Outline]
    neutral_axis: float
    """Its `z`, with the whole width taking part."""
    sensors: dict[str, tuple[float, float]]
    """`y` and `z` of those that are near it."""


class Geometry(Description):
    kind: str
    unmodelled: ClassVar[tuple[str, ...]]
    """The directions in which it does not move."""
    if TYPE_CHECKING:  # Each kind declares these itself: stored fingerprints follow its order.
        damping_ratio: float

        @property
        def material(self) -> Material: ...

    @abstractmethod
    def require_on(self, points: Array) -> None:
        """Raise a `ModelError` that names the first point that is off the structure."""

    def require_sensor(self, sensor: Sensor) -> None:
        """Raise a `ModelError` unless it can be where it is, and measure what it does."""
        for name in sensor.mounting:
            raise ModelError(f'{name} needs a model of kind "deck"')
        if sensor.measures != "temperature":
            self.require_on(sensor.point)

    def narrowed(self, zone: Zone) -> Zone:
        """Narrow a zone to its girder, if it names one."""
        if zone.girder is not None:
            raise ModelError('a girder needs a model of kind "deck"')
        return zone

    @abstractmethod
    def sensor_sites(self, tracks: Array, existing: Sequence[Sensor]) -> list[Sites]:
        """`tracks` is the `y` of the wheels and the lanes' centres, if there are lanes."""

    @abstractmethod
    def dynamics(self, instruments: Instruments, fineness: float = 1) -> FullOrder:
        """Make its vibration's elements. Import them here: the API is 20 MB smaller without."""


class Superstructure(Geometry):
    """One that carries traffic, and so has fields. `u` runs along its spans, and `y` across."""

    spans: tuple[Length, ...] = Field(min_length=1, max_length=30)
    width: Length
    skew: Skew = 0
    """Degrees."""
    unmodelled: ClassVar[tuple[str, ...]] = "x", "y"
    is_solid: ClassVar[bool] = False
    """Its points may have a `z`, and its temperature any profile."""

    @property
    @abstractmethod
    def height(self) -> float:
        """The depth over which the top-to-bottom temperature difference acts."""

    @property
    @abstractmethod
    def support_lines(self) -> Array:
        """Whether it is held up on each of `u_lines`."""

    @property
    @abstractmethod
    def quantities(self) -> tuple[Quantity, ...]:
        """The quantities that exist in it."""

    @abstractmethod
    def require_quantity(self, quantity: Quantity, points: Array, depth: float | None) -> None:
        """Raise a `ModelError` unless the quantity exists at these points."""

    @abstractmethod
    def survey(self, quantity: Quantity) -> Array:
        """Give points that cover wherever this quantity exists, with `y` varying fastest."""

    @abstractmethod
    def within(self, region: Rectangle, girder: float | str | None = None) -> Array:
        """Give points over a region's part that is on the deck, or on a girder, by `y` or id."""

    def require_kind(self, quantity: Quantity) -> None:
        if needs_a_solid(quantity) and not self.is_solid:
            raise ModelError(f'{quantity} needs a model of kind "deck"')

    def require_sensor(self, sensor: Sensor) -> None:
        super().require_sensor(sensor)
        if sensor.senses_load:
            self.require_quantity(sensor.reads, sensor.point, sensor.depth)

    def is_on_members(self, quantity: Quantity) -> bool:
        """A regular grid would miss where it exists, or matters."""
        return place_of(quantity) in ("girder", "support line", "bearing")

    def at_level(
        self,
        quantity: Quantity,
        points: Array,
        z: float | None,
        region: Rectangle | None = None,
        girder: float | str | None = None,
    ) -> Array:
        """Give what stands at `z` for these plan points, which cover a region or a girder."""
        return at_depth(points, z)

    def grid(self, quantities: Sequence[Quantity], nx: int, ny: int, z: float | None) -> Array:
        """Give points [along, across, coordinate] for a picture or table. A list has one across."""
        points = self.to_xy(np.linspace(0, self.length, nx), np.linspace(0, self.width, ny))
        rarest = ("bearing", "support line", "girder", "point")[: 3 + (z is None)]
        special = [q for q in quantities if place_of(q) in rarest and self.is_on_members(q)]
        if special:
            quantity = min(special, key=lambda each: rarest.index(place_of(each)))
            points = at_depth(self.survey(quantity), z)
            nx = len(points) if place_of(quantity) in rarest[:2] else len(self.stations)
            return points.reshape(nx, -1, points.shape[1])
        local = min(quantities, key=lambda each: place_of(each) != "point")
        found = points if z is None else self.at_level(local, points, z)
        is_regular = np.array_equal(found[:, :2], points)
        return found.reshape(-1, ny if is_regular else 1, found.shape[1])

    def checked(self, check: Check) -> Array:
        """Give the points among which a check finds its worst."""
        if place_of(check.quantity) not in ("support line", "bearing"):
            points = self.within(check.region, check.girder)
        else:
            points = self.survey(check.quantity)
            points = points[check.region.contains(points[:, 0], points[:, 1], EDGE_TOLERANCE)]
            if not len(points):
                raise ModelError("the region holds no support")
        points = self.at_level(check.quantity, points, check.z, check.region, check.girder)
        self.require_quantity(check.quantity, points, None)
        return points

    def cross_section(self, u: float, sensors: Sequence[Sensor]) -> CrossSection:
        raise ModelError('a cross-section needs a model of kind "deck"')

    def lever(self, gauge: Sensor) -> float:
        """Tell how far a gauge is from where bending does not strain it."""
        return math.inf if gauge.depth is None else gauge.depth

    @property
    def thermal_levels(self) -> Array:
        """The `z` between the faces at which the temperature may depart from a straight line."""
        return np.empty(0)

    @property
    def warm_shapes(self) -> int:
        """Temperatures that deform it beside the gradient: a uniform one, and each level's own."""
        return self.is_solid + len(self.thermal_levels)

    def level_of(self, thermometer: Sensor) -> float:
        """Give a thermometer's `z`, or NaN if it does not say."""
        by_face = {"top": 0, "bottom": self.height, None: math.nan}[thermometer.face]
        return by_face if thermometer.z is None else thermometer.z

    def caveats(self) -> list[str]:
        """Say where the structure leaves what its theory can answer, for every answer."""
        return []

    def peak_caveats(self, quantity: Quantity, point: Array, load: Load | None) -> list[str]:
        """Give the same for an answer whose peak is at this point."""
        return []

    @property
    def main_moment(self) -> Quantity:
        return "girder_moment" if "girder_moment" in self.quantities else "moment_x"

    @property
    def length(self) -> float:
        return float(self.u_lines[-1])

    @property
    def tan_skew(self) -> float:
        """The tangent of the skew, which is the mean skew if the support lines differ."""
        return math.tan(math.radians(self.skew))

    def lean(self, u: Tensor) -> Tensor:
        """Give the tangent of the skew at `u`."""
        return self.tan_skew

    @property
    def extent(self) -> tuple[float, float]:
        """The `u` of its two ends."""
        return 0, self.length

    def ends_at(self, y: Tensor) -> tuple[Tensor, Tensor]:
        """Give `x` of its two ends."""
        return y * self.tan_skew, y * self.tan_skew + sum(self.spans)

    def on_ground(self, points: Array) -> Array:
        """Find where points […, (x, y)] lie on its true plan."""
        return points[..., :2]

    @property
    def u_lines(self) -> Array:
        """The `u` of the ends and piers."""
        return np.cumsum([0.0, *self.spans])

    @property
    def stations(self) -> Array:
        """Values of `u` that include every support and midspan."""
        parts = []
        for start, end in pairwise(self.u_lines):
            to_midspan = max(round(STATIONS / 2 * (end - start) / self.length), 6)
            parts.append(np.linspace(start, end, 2 * to_midspan + 1))
        return np.unique(np.concatenate(parts))

    def clearance(self, point: Array) -> float:
        """Give the distance from a point to the nearest support, over the longest span."""
        along = abs(self.u_lines - self.to_uy(point)[0])[self.support_lines]
        return float(along.min(initial=np.inf)) / max(self.spans)

    def u_of(self, points: Array) -> Array:
        """Give `u` of points […, (x, y)], which may be off the deck."""
        return np.asarray(points[..., 0] - points[..., 1] * self.tan_skew)

    def x_of(self, u: Tensor, y: Tensor) -> Array:
        return np.asarray(u + y * self.lean(u))

    def to_xy(self, u: Array, y: Array) -> Array:
        """Give points [point, (x, y)] of the grid `u` × `y`, with `y` varying fastest."""
        u, y = (axis.ravel() for axis in np.meshgrid(u, y, indexing="ij"))
        return np.column_stack([self.x_of(u, y), y])

    def require_on(self, points: Array) -> None:
        self.to_uy(points)

    def to_uy(self, points: Array) -> tuple[Array, Array]:
        """Give `u` and `y` of points, which must be on the deck."""
        if points.shape[1] > 2 and not self.is_solid:
            raise ModelError('z needs a model of kind "deck"; a strain in a plate has a depth')
        u, y = self.u_of(points), points[:, 1]
        on_u, on_y = np.clip(u, *self.extent), np.clip(y, 0, self.width)
        off = np.flatnonzero(np.maximum(abs(u - on_u), abs(y - on_y)) > EDGE_TOLERANCE)
        if off.size:
            first = off[0]
            left, right = self.ends_at(on_y[first])
            raise ModelError(
                f"point ({points[first, 0]:g}, {y[first]:g}) is off the structure: y runs from 0 "
                f"to {self.width:g}, and at y = {on_y[first]:g} x runs from {left:g} to {right:g}"
            )
        return on_u, on_y
