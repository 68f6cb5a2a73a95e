"""The monthly report, as clients get it."""

from datetime import datetime

from pydantic import BaseModel

from app.features.periods.schemas import Crossing, Fatigue, Range, Utilisation
from app.storage.alarms.schemas import Alarm
from models.damage.state import State


class Effects(BaseModel):
    model: int
    instants: int
    fields: dict[str, Range]
    virtual_sensors: dict[str, Range]
    utilisation: dict[str, Utilisation]
    fatigue: dict[str, Fatigue]
    crossings: int
    heaviest: list[Crossing]
    warnings: list[str]


class Report(BaseModel):
    name: str
    start: datetime
    end: datetime
    effects: Effects | None = None
    damage: State | None = None
    """From the month's last recordings."""
    alarms: list[Alarm]
    """The newest 200 that were open in the month."""
    alarm_count: int
    """Of all of them, which `…/alarms` lists in pages."""
    missing: dict[str, str] = {}
    """Why there are no `effects`, or no `damage`."""
