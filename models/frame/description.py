"""A frame or wall in plane stress: a union of rectangles, with `y` upward."""

from typing import Literal, Self

from pydantic import Field, model_validator

from models.arrays import Array
from models.errors import ModelError
from models.schema import EDGE_TOLERANCE, Description, Material, Rectangle


class LineSupport(Description):
    """Holds every part of the frame that lies on the line at `x`, or at `y`."""

    x: float | None = None
    y: float | None = None
    support: Literal["clamped"] = "clamped"

    @model_validator(mode="after")
    def _one_line(self) -> Self:
        if (self.x is None) == (self.y is None):
            raise ValueError("give either x or y")
        return self


class Frame(Description):
    kind: Literal["plane_stress"]
    members: tuple[Rectangle, ...] = Field(min_length=1, max_length=200)
    thickness: float = Field(ge=0.001, le=10)
    material: Material
    supports: tuple[LineSupport, ...] = Field(min_length=1, max_length=50)
    damping_ratio: float = Field(default=0.02, gt=0, lt=1)

    def require_on(self, points: Array) -> None:
        for x, y in points:
            if not any(member.contains(x, y, EDGE_TOLERANCE) for member in self.members):
                raise ModelError(f"point ({x:g}, {y:g}) is off the structure: it is in no member")
