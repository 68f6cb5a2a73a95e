"""Building blocks of the descriptions that users write."""

from collections.abc import Sequence
from itertools import chain
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from models.arrays import Array, Tensor

EDGE_TOLERANCE = 1e-3
"""Points this far outside an edge, in m, lie on it: drawings are rounded to millimetres."""


class Description(BaseModel):
    """Immutable, finite and strict about names, so that a misspelt field is never ignored."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )


def _ascending(interval: tuple[float, float]) -> tuple[float, float]:
    if interval[0] >= interval[1]:
        raise ValueError("the first value must be less than the second")
    return interval


Interval = Annotated[tuple[float, float], AfterValidator(_ascending)]
Name = Annotated[str, Field(min_length=1, max_length=100, pattern=r"^[^\x00-\x1f]+$")]
Level = Annotated[float, Field(ge=-100, le=100)]
"""`z`: the depth below a deck's road surface, m."""
Point = Annotated[tuple[float, ...], Field(min_length=2, max_length=3)]
EVERYWHERE = (-1e9, 1e9)


def as_array(points: Sequence[Sequence[float]]) -> Array:
    """Give [point, (x, y)], or (x, y, z) if any has a `z`. The others' is then NaN."""
    numbers = np.fromiter(chain.from_iterable(points), float)
    if len(numbers) % len(points):
        return np.array([(*point, np.nan)[:3] for point in points])
    return numbers.reshape(len(points), -1)


def one_point(x: float | None, y: float | None, z: float | None) -> Array:
    return np.array([[x, y] if z is None else [x, y, z]])


class Rectangle(Description):
    x: Interval
    y: Interval

    def contains(self, x: Tensor, y: Tensor, margin: float = 0) -> Tensor:
        (left, right), (low, high) = self.x, self.y
        inside_x = (left - margin <= x) & (x <= right + margin)
        return inside_x & (low - margin <= y) & (y <= high + margin)


class Material(Description):
    youngs_modulus: float = Field(ge=1e6, le=1e13)
    """Pa, at the reference temperature."""
    poisson_ratio: float = Field(ge=0, lt=0.5)
    density: float = Field(default=2500, gt=0)
    """kg/m³."""
    thermal_expansion: float = Field(default=1e-5, ge=0, le=1e-3)
    """1/K."""
    thermal_softening: float = Field(default=0, ge=0, le=0.005)
    """Fraction of the modulus lost for each kelvin above the reference temperature."""
    reference_temperature: float = Field(default=15, ge=-40, le=60)
    """°C."""

    def softening(self, temperature: Tensor) -> Tensor:
        """Give the modulus at this temperature as a fraction of `youngs_modulus`."""
        return 1 - self.thermal_softening * (temperature - self.reference_temperature)
