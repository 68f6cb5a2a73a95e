"""Loads that are known, and what to expect when they are not."""

from typing import Annotated, Literal

from pydantic import Field

from models.description.base import Description


class Patch(Description):
    """A force spread evenly over a square centred on `x`, `y`."""

    x: float
    y: float
    size: float = Field(ge=0.001, le=1000)
    """Side of the square, m."""
    force: float = Field(ge=-1e12, le=1e12)
    """N, downward."""


class Load(Description):
    pressure: float = Field(default=0, ge=-1e12, le=1e12)
    """Pa, downward, on the whole deck."""
    patches: tuple[Patch, ...] = Field(default=(), max_length=1000, fail_fast=True)
    temperature_difference: float | None = Field(default=None, ge=-200, le=200)
    """Top minus bottom, K. Absent: what the thermometers read."""


class UniformLoad(Description):
    """A pressure of unknown size on the whole deck."""

    kind: Literal["uniform"]


class TrafficLoad(Description):
    """Vehicles anywhere along the lanes."""

    kind: Literal["traffic"]
    lanes: tuple[float, ...] = Field(min_length=1, max_length=20)
    """`y` of each lane's centre line."""


ExpectedLoad = Annotated[UniformLoad | TrafficLoad, Field(discriminator="kind")]
