"""A movement, as the service tells of it."""

from typing import Self

from pydantic import BaseModel

from models.times import Moment
from models.updating.movement import Movement, State


class Size(BaseModel):
    unit: str
    value: float
    std: float


class Moved(BaseModel):
    """The lasting deflection, positive downward, at the place that has moved most."""

    shape: str
    """The deformation that fits the gauges best."""
    x: float
    y: float
    since: Moment
    as_of: Moment
    size: Size
    trend: Size
    """Over the last 30 days of readings."""

    @classmethod
    def of(cls, movement: Movement, time: int | None = None) -> Self:
        """Describe it at the latest day, or at an earlier time."""
        first, last = movement.times[[0, -1]].tolist()
        time = last if time is None else min(time, last)
        return cls(
            shape=movement.detail,
            x=movement.place[0],
            y=movement.place[1],
            since=first,
            as_of=time,
            size=Size(unit="m", value=movement.at(time), std=movement.std),
            trend=Size(unit="mm/month", value=1e3 * movement.trend, std=1e3 * movement.trend_std),
        )

    def in_words(self) -> str:
        size, trend = self.size, self.trend
        return (
            f"{abs(1e3 * size.value):.1f} ± {1e3 * size.std:.1f} mm "
            f"{'down' if size.value > 0 else 'up'} at x = {self.x:.1f}, y = {self.y:.1f} since "
            f"{self.since:%Y-%m-%d}, like a {self.shape}; lately {trend.value:+.1f} mm a month"
        )


class Finding(BaseModel):
    state: State
    """`unclear` is a change that may be either movement or drift."""
    message: str
    movement: Moved | None
    """Absent unless the state is `moved` or `unclear`."""

    @classmethod
    def of(cls, movement: Movement) -> Self:
        if movement.state == "unknown":
            return cls(state="unknown", message=f"Cannot tell: {movement.detail}", movement=None)
        moved = Moved.of(movement)
        if movement.state == "still":
            bound = 1e3 * (abs(moved.size.value) + 2 * moved.size.std)
            sag = f"any sag is under {bound:.1f} mm"
            message = f"No movement shows since {moved.since:%Y-%m-%d}; {sag}"
            return cls(state="still", message=message, movement=None)
        opening = {"moved": "The", "unclear": "Either gauges have drifted, or the"}[movement.state]
        message = f"{opening} structure has moved {moved.in_words()}"
        return cls(state=movement.state, message=message, movement=moved)


class Day(BaseModel):
    time: Moment
    size: float
    """m."""


class Course(Finding):
    history: list[Day]
