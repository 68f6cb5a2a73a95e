"""What every kind of structure tells of itself before anything is solved."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from models.arrays import Array
from models.description.base import EDGE_TOLERANCE, Description, Material, Rectangle
from models.description.loads import Load
from models.description.quantities import Quantity
from models.description.sensors import Sensor
from models.errors import ModelError

if TYPE_CHECKING:
    from models.mechanics.dynamics import FullOrder, Instruments

Length = Annotated[float, Field(ge=0.05, le=500)]
STATIONS = 60  # Along the whole deck in a survey. By judgement: missed peaks against time.


class Sites(NamedTuple):
    """Places at which sensors of one sort could be installed."""

    quantity: str
    points: Array
    mounting: dict[str, Any]
    """The sensors' `direction` and `depth`, where they have them."""


class Geometry(Description):
    kind: str
    unmodelled: ClassVar[tuple[str, ...]]
    """The directions in which it does not move."""
    if TYPE_CHECKING:  # Each kind declares these itself: stored fingerprints follow its order.
        material: Material
        damping_ratio: float

    @abstractmethod
    def require_on(self, points: Array) -> None:
        """Raises a `ModelError` that names the first point that is off the structure."""

    @abstractmethod
    def sensor_sites(self, tracks: Array, existing: Sequence[Sensor]) -> list[Sites]:
        """`tracks` is the `y` of the wheels and the lanes' centres, if there are lanes."""

    @abstractmethod
    def dynamics(self, instruments: Instruments, fineness: float = 1) -> FullOrder:
        """Finite elements for its vibration. Import them here: the API is 20 MB smaller without."""


class Superstructure(Geometry):
    """One that carries traffic, and so has fields. `u` runs along its spans, and `y` across."""

    spans: tuple[Length, ...] = Field(min_length=1, max_length=30)
    width: Length
    skew: float = Field(default=0, ge=-60, le=60)
    """Degrees."""
    unmodelled: ClassVar[tuple[str, ...]] = "x", "y"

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
        """Those that exist in it."""

    @abstractmethod
    def require_quantity(self, quantity: Quantity, points: Array, depth: float | None) -> None:
        """Raises a `ModelError` unless the quantity exists at these points."""

    @abstractmethod
    def survey(self, quantity: Quantity) -> Array:
        """Points that cover wherever this quantity exists, with `y` varying fastest."""

    @abstractmethod
    def within(self, region: Rectangle, girder: float | None = None) -> Array:
        """Points over the part of a region that is on the deck, or on the girder at this `y`."""

    def caveats(self) -> list[str]:
        """Where the structure leaves what its theory can answer, in words for every answer."""
        return []

    def peak_caveats(self, quantity: Quantity, point: Array, load: Load | None) -> list[str]:
        """The same for an answer whose peak is at this point."""
        return []

    @property
    def main_moment(self) -> Quantity:
        return "girder_moment" if "girder_moment" in self.quantities else "moment_x"

    @property
    def length(self) -> float:
        return float(self.u_lines[-1])

    @property
    def tan_skew(self) -> float:
        return math.tan(math.radians(self.skew))

    @property
    def u_lines(self) -> Array:
        """`u` of the ends and piers."""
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
        """From a point to the nearest support, as a share of the span."""
        along = abs(self.u_lines - self.to_uy(point)[0])[self.support_lines]
        return float(along.min(initial=np.inf)) / max(self.spans)

    def u_of(self, points: Array) -> Array:
        """Of points […, (x, y)], which may be off the deck."""
        return np.asarray(points[..., 0] - points[..., 1] * self.tan_skew)

    def to_xy(self, u: Array, y: Array) -> Array:
        """Points [point, (x, y)] of the grid `u` × `y`, with `y` varying fastest."""
        u, y = (axis.ravel() for axis in np.meshgrid(u, y, indexing="ij"))
        return np.column_stack([u + y * self.tan_skew, y])

    def require_on(self, points: Array) -> None:
        self.to_uy(points)

    def to_uy(self, points: Array) -> tuple[Array, Array]:
        """`u` and `y` of points, which must be on the deck."""
        u, y = self.u_of(points), points[:, 1]
        on_u, on_y = np.clip(u, 0, self.length), np.clip(y, 0, self.width)
        off = np.flatnonzero(np.maximum(abs(u - on_u), abs(y - on_y)) > EDGE_TOLERANCE)
        if off.size:
            first = off[0]
            left = on_y[first] * self.tan_skew
            raise ModelError(
                f"point ({points[first, 0]:g}, {y[first]:g}) is off the structure: y runs from 0 "
                f"to {self.width:g}, and at y = {on_y[first]:g} x runs from {left:g} "
                f"to {left + self.length:g}"
            )
        return on_u, on_y
