"""Which damage to look for, and the conditions under which the structure is recorded."""

from typing import Annotated, Literal

from pydantic import Field

from models.schema import Description, Interval, Name, Rectangle


class Earthquake(Description):
    kind: Literal["earthquake"]
    magnitude: Interval = (4.8, 5.3)
    distance_km: Interval = (80, 100)
    site: Literal["rock", "shallow_alluvium", "deep_alluvium"] = "rock"


class Vibration(Description):
    kind: Literal["traffic", "ambient"]


Monthly = Annotated[tuple[float, ...], Field(min_length=12, max_length=12)]


class Climate(Description):
    monthly_mean: Monthly
    """°C, from January."""
    monthly_std: Monthly


class Damage(Description):
    zones: dict[Name, Rectangle] = Field(default={}, max_length=100)
    severity: Interval = (0.05, 0.4)
    """The range of the fraction of the modulus lost."""
    sample_rate: float | None = Field(default=None, gt=0)
    """Hz."""
    duration: float | None = Field(default=None, gt=0)
    """Of one recording, s."""
    excitation: Annotated[Earthquake | Vibration, Field(discriminator="kind")] | None = None
    climate: Climate | None = None
