"""A frame or wall in plane stress: a union of rectangles, with `y` upward."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from models.arrays import Array
from models.description.base import EDGE_TOLERANCE, Description, Material, Rectangle
from models.description.sensors import Sensor
from models.errors import ModelError
from models.mechanics.geometry import Geometry, Sites

if TYPE_CHECKING:
    from models.mechanics.dynamics import FullOrder, Instruments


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


class Frame(Geometry):
    kind: Literal["plane_stress"]
    members: tuple[Rectangle, ...] = Field(min_length=1, max_length=200)
    thickness: float = Field(ge=0.001, le=10)
    material: Material
    supports: tuple[LineSupport, ...] = Field(min_length=1, max_length=50)
    damping_ratio: float = Field(default=0.02, gt=0, lt=1)
    unmodelled: ClassVar[tuple[str, ...]] = ("z",)

    def require_on(self, points: Array) -> None:
        for x, y in points:
            if not any(member.contains(x, y, EDGE_TOLERANCE) for member in self.members):
                raise ModelError(f"point ({x:g}, {y:g}) is off the structure: it is in no member")

    def sensor_sites(self, tracks: Array, existing: Sequence[Sensor]) -> list[Sites]:
        """List sites along the middle of each member."""
        points = []
        for member in self.members:
            ends = np.array([member.x, member.y])
            short = np.diff(ends)[:, 0].argmin()
            ends[short] = ends[short].mean()
            points.append(np.linspace(ends[:, 0], ends[:, 1], 26)[1:-1])
        return [Sites("acceleration", np.vstack(points), {"direction": each}) for each in "xy"]

    def dynamics(self, instruments: Instruments, fineness: float = 1) -> FullOrder:
        from models.mechanics.frame.dynamics import frame_model

        return frame_model(self, instruments, fineness)
