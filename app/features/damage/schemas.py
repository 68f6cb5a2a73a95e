"""The diagnoses of stored recordings, as clients get them."""

from dataclasses import dataclass
from datetime import datetime

from pydantic import BaseModel

from app.storage.diagnoses import Answer
from models.damage.state import State


@dataclass(frozen=True, kw_only=True)
class Entry(Answer):
    recording: str
    start: datetime
    label: str | None


class Track(BaseModel):
    """One mode's natural frequency over the page's recordings."""

    mode: int
    start: list[datetime]
    temperature: list[float | None]
    frequency: list[float]
    """Hz."""
    slope: float | None
    """Hz/K, by least squares, once the temperatures span 5 K."""


class History(BaseModel):
    model: int
    current: State | None
    """From the latest recordings, whichever page this is."""
    as_of: datetime | None
    """When the newest recording began."""
    history: list[Entry]
    frequencies: list[Track]
    next: str | None
