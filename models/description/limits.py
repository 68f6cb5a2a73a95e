"""Limits, as the engineer sets them."""

from typing import Literal, Self

from pydantic import Field, model_validator

from models.description.base import Description, Name

ANY = "any"


class Limit(Description):
    sensor: Name | None = None
    """A real sensor, on its readings as posted; or a virtual one, in SI."""
    check: Name | None = None
    """On its utilisation."""
    damage: Name | None = None
    """On the probability of a class of damage, or of `any`."""
    warning: float | None = Field(default=None, ge=-1e15, le=1e15)
    critical: float | None = Field(default=None, ge=-1e15, le=1e15)
    direction: Literal["above", "below", "either"] = "above"
    """`either` limits the size, whatever the sign."""
    persistence: int | None = Field(default=None, ge=1, le=1000)
    """Samples in a row. Absent: two, or one that other gauges bear out; for damage, four."""
    hysteresis: float | None = Field(default=None, ge=0)
    """How far back inside it must come to clear. Absent: a tenth of the limit, or 2 std if more."""
    hold: float = Field(default=300, ge=0, le=1e7)
    """Seconds for which it must stay there."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if [self.sensor, self.check, self.damage].count(None) != 2:
            raise ValueError("a limit is on exactly one of sensor, check and damage")
        given = [value for value in (self.warning, self.critical) if value is not None]
        if not given:
            raise ValueError("a limit needs a warning or a critical value")
        if given != sorted(given, reverse=self.direction == "below"):
            raise ValueError(
                f'with direction "{self.direction}", warning must come before critical'
            )
        if self.direction == "either" and min(given) <= 0:
            raise ValueError('with direction "either", the limits are positive sizes')
        if self.damage and not (self.direction == "above" and 0 < given[0] <= given[-1] < 1):
            raise ValueError("a limit on damage is above a probability between 0 and 1")
        return self

    @property
    def samples(self) -> int:
        return self.persistence or (4 if self.damage else 2)

    @property
    def hold_micros(self) -> int:
        return round(self.hold * 1e6)

    @property
    def thresholds(self) -> dict[int, float]:
        """The thresholds by level: 1 for a warning and 2 for critical."""
        given = enumerate((self.warning, self.critical), 1)
        return {level: value for level, value in given if value is not None}
