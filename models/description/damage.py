"""Which damage to look for, and the conditions under which the structure is recorded."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from models.description.base import EVERYWHERE, Description, Interval, Name, Rectangle


class Earthquake(Description):
    kind: Literal["earthquake"]
    magnitude: Interval = (4.8, 5.3)
    distance_km: Interval = (80, 100)
    site: Literal["rock", "shallow_alluvium", "deep_alluvium"] = "rock"

    @model_validator(mode="after")
    def _within_the_model(self) -> Self:
        if not (self.magnitude[0] >= 4 and self.magnitude[1] <= 7.5):
            raise ValueError("magnitude must lie from 4 to 7.5")
        if not (self.distance_km[0] >= 1 and self.distance_km[1] <= 200):
            raise ValueError("distance_km must lie from 1 to 200")
        return self


class Vibration(Description):
    kind: Literal["traffic", "ambient"]


Monthly = Annotated[
    tuple[Annotated[float, Field(ge=-60, le=60)], ...], Field(min_length=12, max_length=12)
]


class Climate(Description):
    monthly_mean: Monthly
    """°C, from January."""
    monthly_std: Monthly

    @property
    def range(self) -> tuple[float, float]:
        months = list(zip(self.monthly_mean, self.monthly_std, strict=True))
        return min(m - 2 * s for m, s in months), max(m + 2 * s for m, s in months)


class Zone(Rectangle):
    y: Interval = EVERYWHERE
    """Absent: the whole width."""
    girder: Name | None = None
    """The id of a deck's girder, which alone is then damaged."""


class Damage(Description):
    zones: dict[Name, Zone] = Field(default={}, max_length=100)
    severity: Interval = (0.05, 0.4)
    """The range of the fraction of the modulus lost."""
    sample_rate: float | None = Field(default=None, gt=0)
    """Hz."""
    duration: float | None = Field(default=None, gt=0)
    """Of one recording, s."""
    excitation: Annotated[Earthquake | Vibration, Field(discriminator="kind")] | None = None
    climate: Climate | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not (self.severity[0] >= 0.01 and self.severity[1] <= 0.9):
            raise ValueError("severity is a fraction, from 0.01 to 0.9")
        names = [name.casefold() for name in ("healthy", "unknown", *self.zones)]
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f"the zone name {name!r} is taken (letter case is ignored)")
        return self
