"""Alarms and their events, as clients and recipients get them."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict

from app.tables import Record
from models.times import Moment

Level = Literal["warning", "critical"]
LEVELS: tuple[Level, ...] = ("warning", "critical")
Kind = Literal["limit", "silence", "fault", "job", "unwatched", "model", "movement"]
Happening = Literal[
    "opened", "worsened", "recurred", "revised", "acknowledged", "cleared", "reopened", "withdrawn"
]


class Finding(BaseModel):
    """What an alarm says. An event keeps it as it then was."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    level: Level
    """The highest that it reached."""
    message: str
    value: float | None = None
    """The peak, for a limit."""
    std: float | None = None
    unit: str | None = None
    peak_time: Moment | None = None
    x: float | None = None
    y: float | None = None
    """The place of the peak."""
    zone: str | None = None
    """The damage zone that was found last, or that the peak is in."""
    passes: int | None = None
    """How many separate times the level was passed."""
    doubt: str | None = None
    """Why the peak may not be real."""

    @classmethod
    def of(cls, row: Record) -> Self:
        return cls(**row._asdict())


class Alarm(Finding):
    id: int
    structure: str
    kind: Kind
    name: str
    """Of the limit, the sensor or the task."""
    start: Moment
    """For a limit, this and `cleared` are times of the readings."""
    cleared: Moment | None
    acknowledged: Moment | None
    withdrawn: Moment | None = None
    """When further data showed that it did not stand, or that it was part of another."""


class Event(Finding):
    id: int
    structure: str
    alarm: int
    time: Moment
    event: Happening
    note: str | None
    by: str | None
    """The name of the key that did it."""


class Notice(BaseModel):
    """The body of a webhook."""

    type: str
    """`alarm.` and the event, or `test`."""
    timestamp: Moment
    event: Event | None = None
    alarm: Alarm | None = None
