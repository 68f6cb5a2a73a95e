"""What the engineer wants followed over time: virtual sensors, and checks of utilisation."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from models.arrays import Array
from models.description.base import (
    EVERYWHERE,
    Description,
    Interval,
    Level,
    Name,
    Rectangle,
    one_point,
)
from models.description.quantities import Quantity, is_force, is_shear, place_of
from models.errors import ModelError

Depth = Annotated[float, Field(ge=-100, le=100)]
Factor = Annotated[float, Field(ge=0.5, le=5)]
Curve = Literal["steel", "reinforcement", "welded_reinforcement"]
Effect = Annotated[float, Field(ge=-1e13, le=1e13)]


class Detail(Description):
    """A fatigue detail: its S–N curve, and how the quantity becomes its stress."""

    curve: Curve = "steel"
    """That of EN 1993-1-9; or of EN 1992-1-1 for straight bars, or welded bars and couplers."""
    strength: float = Field(ge=1e6, le=2e9)
    """Pa: the range at 2·10⁶ cycles for steel, at 10⁶ for bars, and at 10⁷ for welded bars."""
    stress_factor: float | None = Field(default=None, gt=0, le=1e13)
    """Pa for each SI unit of the quantity. Absent: 1, or for a strain the steel's modulus."""
    partial_factor: Factor = 1
    """On the stress ranges."""
    slope: float | None = Field(default=None, ge=1, le=30)
    second_slope: float | None = Field(default=None, ge=1, le=30)
    """In place of the curve's own slopes, before and after its knee."""

    def require_stress(self, quantity: Quantity) -> None:
        if self.stress_factor is None and not quantity.startswith(("strain", "stress")):
            raise ModelError(f"fatigue needs a stress_factor that turns {quantity} into a stress")


class VirtualSensor(Description):
    quantity: Quantity
    x: float
    y: float
    z: Level | None = None
    """On a deck. Absent: the underside."""
    depth: Depth | None = None
    """Of a strain in a plate, below the neutral plane. Absent: the soffit."""
    fatigue: Detail | None = None

    @property
    def point(self) -> Array:
        return one_point(self.x, self.y, self.z)


class Factors(Description):
    """Partial factors. The first three have no default: they are the engineer's to choose."""

    permanent: Factor
    variable: Factor
    resistance: Factor
    permanent_favourable: Factor | None = None
    """Where the permanent effect relieves. Absent: 1, or `permanent` if that is less."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.relieving > self.permanent:
            raise ValueError("permanent_favourable cannot be more than permanent")
        return self

    @property
    def relieving(self) -> float:
        return self.permanent_favourable or min(self.permanent, 1)


class Check(Description):
    """`(γG·permanent + γQ·measured) / (capacity / γM)`, at the worst point of a part.

    A permanent effect that relieves takes its favourable factor, and a measured one counts as 0.
    """

    quantity: Quantity
    x: Interval | None = None
    y: Interval | None = None
    """The region. Absent: the whole length or width."""
    z: Level | None = None
    """On a deck. Absent: the underside, or for `stress_xz` and the like the webs."""
    girder: float | Name | None = None
    """The girder's `y`, or on a deck its id. A girder's moment or shear needs one."""
    capacity: Effect | tuple[Effect, Effect]
    """Signed like the quantity, or a negative and a positive one. A shear's or torque's is both."""
    permanent: Effect
    """The effect of all that the sensors do not see: self-weight, surfacing and prestress."""
    factors: Factors

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.quantity == "total_load":
            raise ValueError("a check is on an effect of the load, not on total_load")
        place = place_of(self.quantity)
        if place != "point" and (place == "girder") != (self.girder is not None):
            raise ValueError("give girder for girder_moment and girder_shear, and no other force")
        if isinstance(self.capacity, tuple) and not self.capacity[0] < 0 < self.capacity[1]:
            raise ValueError("a pair of capacities is a negative one and then a positive one")
        if abs(self.capacities).min() < (1 if is_force(self.quantity) else 1e-9):
            raise ValueError("a capacity is in N and m, and cannot be 0")
        sign = {"top": -1, "bottom": 1}.get(self.quantity.rpartition("_")[2], 0)
        if (sign * self.capacities).min() < 0:
            raise ValueError("a capacity for top bars is negative, and for bottom bars positive")
        return self

    @property
    def capacities(self) -> Array:
        given = np.atleast_1d(self.capacity)
        is_for_both = is_shear(self.quantity) and len(given) == 1
        return np.array([-1, 1]) * abs(given) if is_for_both else given

    @property
    def region(self) -> Rectangle:
        return Rectangle(x=self.x or EVERYWHERE, y=self.y or EVERYWHERE)

    @property
    def lines(self) -> tuple[Array, Array]:
        """The utilisation [capacity] by the permanent effect, and by a unit of measured effect."""
        factors, inverse = self.factors, self.factors.resistance / self.capacities
        own = np.where(self.permanent * inverse > 0, factors.permanent, factors.relieving)
        return own * self.permanent * inverse, factors.variable * inverse
