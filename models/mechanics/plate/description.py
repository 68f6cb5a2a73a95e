"""A parallelogram plate on line supports, with or without girders."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal, Self, get_args

import numpy as np
from pydantic import Discriminator, Field, Tag, model_validator

from models.arrays import Array
from models.description.base import Description, Material, Rectangle
from models.description.loads import Load
from models.description.quantities import CUT_FORCES, Quantity, needs_a_solid, place_of
from models.description.sensors import Sensor
from models.errors import ModelError
from models.mechanics.geometry import Sites, Superstructure
from models.mechanics.plate import places
from models.mechanics.plate.caveats import of_peak, of_plate
from models.mechanics.plate.probes import probes

if TYPE_CHECKING:
    from models.mechanics.dynamics import FullOrder, Instruments


class Springs(Description):
    rotational_stiffness: float = Field(default=0, ge=0)
    """N·m/rad per m of support. With 0 the deck turns freely on it, and stays continuous."""
    vertical_stiffness: float | None = Field(default=None, ge=0)
    """N/m per m of support. Absent: rigid."""


def _shape(value: object) -> str:
    if isinstance(value, str):
        return "name"
    return "list" if isinstance(value, list | tuple) else "springs"


_Named = Annotated[Literal["free", "simple", "clamped"], Tag("name")]
_Sprung = Annotated[Springs, Tag("springs")]
Support = Annotated[_Named | _Sprung, Discriminator(_shape)]
Supports = Annotated[
    _Named | _Sprung | Annotated[tuple[Support, ...], Tag("list")], Discriminator(_shape)
]

_NAMED = {"free": (0.0, 0.0), "simple": (math.inf, 0.0), "clamped": (math.inf, math.inf)}


def _stiffnesses(supports: Supports, count: int, name: str) -> list[tuple[float, float]]:
    each = supports if isinstance(supports, tuple) else (supports,) * count
    if len(each) != count:
        raise ValueError(f"{name} needs one support or a list of {count}, not of {len(each)}")
    return [
        _NAMED[support]
        if isinstance(support, str)
        else (
            math.inf if support.vertical_stiffness is None else support.vertical_stiffness,
            support.rotational_stiffness,
        )
        for support in each
    ]


class Girder(Description):
    y: float
    bending_stiffness: float = Field(gt=0)
    """N·m², of the composite section, added to the slab's."""
    torsional_stiffness: float = Field(default=0, ge=0)
    """N·m²."""
    mass: float = Field(default=0, ge=0)
    """kg/m."""
    height: float = Field(gt=0)
    """Overall height of the section, m."""


class Plate(Superstructure):
    """`y` runs across, and `x = u + y·tan(skew)` with `u` from 0 to the sum of the spans."""

    kind: Literal["plate"]
    thickness: float = Field(ge=0.001, le=10)
    material: Material
    ends: Supports = "simple"
    piers: Supports = "simple"
    """The deck is continuous over every pier, whatever its support: no spring makes a joint.
    Describe each of a row of separate spans as a structure of its own."""
    sides: Supports = "free"
    girders: tuple[Girder, ...] = Field(default=(), max_length=30)
    damping_ratio: float = Field(default=0.02, gt=0, lt=1)

    @model_validator(mode="after")
    def _stands(self) -> Self:
        for girder in self.girders:
            if not 0 <= girder.y <= self.width:
                raise ValueError(f"the girder at y = {girder.y:g} is outside the width")
        if np.diff(self.y_lines).min() < 0.01:
            raise ValueError("girders must lie on a side or 0.01 m or more from it and each other")
        vertical, rotational = (np.vstack([self.u_supports, self.y_supports]) > 0).sum(axis=0)
        if vertical == 0 or vertical + rotational < 2:
            raise ValueError(
                "the supports leave the plate free to fall or tip: "
                "support two lines, or restrain the rotation of one"
            )
        return self

    @property
    def rigidity(self) -> float:
        """The slab's flexural rigidity D at the reference temperature, N·m."""
        material = self.material
        return material.youngs_modulus * self.thickness**3 / (12 * (1 - material.poisson_ratio**2))

    @property
    def longitudinal_rigidity(self) -> float:
        """The same along `x`, with the girders smeared over the width."""
        return self.rigidity + sum(girder.bending_stiffness for girder in self.girders) / self.width

    @property
    def height(self) -> float:
        return max((girder.height for girder in self.girders), default=self.thickness)

    @property
    def y_lines(self) -> Array:
        """The `y` of the sides and girders."""
        return np.unique([0.0, self.width, *(girder.y for girder in self.girders)])

    @property
    def u_supports(self) -> Array:
        """Vertical and rotational stiffness on each of `u_lines`; infinite where rigid."""
        first, last = _stiffnesses(self.ends, 2, "ends")
        return np.array([first, *_stiffnesses(self.piers, len(self.spans) - 1, "piers"), last])

    @property
    def y_supports(self) -> Array:
        """The same for `y_lines`."""
        first, last = _stiffnesses(self.sides, 2, "sides")
        return np.array([first, *[_NAMED["free"]] * (len(self.y_lines) - 2), last])

    def with_supports(self, u_supports: Array, y_supports: Array) -> Self:
        def described(vertical: float, rotational: float) -> Support:
            if math.isinf(rotational):
                return "clamped"
            return Springs(
                rotational_stiffness=max(rotational, 0),
                vertical_stiffness=None if math.isinf(vertical) else vertical,
            )

        first, *piers, last = (described(*each) for each in u_supports)
        sides = tuple(described(*each) for each in y_supports[[0, -1]])
        return self.model_copy(
            update={"ends": (first, last), "piers": tuple(piers), "sides": sides}
        )

    def thermal_curvature(self, temperature_difference: float) -> float:
        """Give κ for a top that is this much warmer than the bottom."""
        return self.material.thermal_expansion * temperature_difference / self.height

    @property
    def support_lines(self) -> Array:
        return np.asarray(self.u_supports[:, 0] > 0)

    @property
    def quantities(self) -> tuple[Quantity, ...]:
        flat = (q for q in get_args(Quantity) if not needs_a_solid(q))
        return tuple(q for q in flat if self.girders or place_of(q) != "girder")

    def require_quantity(self, quantity: Quantity, points: Array, depth: float | None) -> None:
        self.require_kind(quantity)
        if quantity in CUT_FORCES:
            places.supports_at(self, quantity, points)
        elif quantity.startswith(("girder", "strain")):
            probes(self, quantity, points, depth=depth)
        else:
            self.require_on(points)

    def clearance(self, point: Array) -> float:
        across = abs(self.y_lines - point[0, 1])[self.y_supports[:, 0] > 0] / self.width
        return float(across.min(initial=super().clearance(point)))

    def survey(self, quantity: Quantity) -> Array:
        self.require_kind(quantity)
        return places.survey(self, quantity)

    def within(self, region: Rectangle, girder: float | str | None = None) -> Array:
        if isinstance(girder, str):
            raise ModelError("a plate's girders have no ids: give the girder's y")
        return places.within(self, region, girder)

    def sensor_sites(self, tracks: Array, existing: Sequence[Sensor]) -> list[Sites]:
        return places.sensor_sites(self, tracks, existing)

    def caveats(self) -> list[str]:
        return of_plate(self)

    def peak_caveats(self, quantity: Quantity, point: Array, load: Load | None) -> list[str]:
        return of_peak(self, quantity, point, load)

    def dynamics(self, instruments: Instruments, fineness: float = 1) -> FullOrder:
        from models.mechanics.plate.dynamics import plate_dynamics

        return plate_dynamics(self, instruments, fineness)
