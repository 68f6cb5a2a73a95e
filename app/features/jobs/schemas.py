"""A job as the API shows it."""

from typing import Any, Literal, Self

from pydantic import BaseModel

from app.tables import Record
from models.times import Moment

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]


class Job(BaseModel):
    id: str
    structure: str
    task: str
    method: str | None
    status: Status
    progress: float
    """From 0 to 1."""
    stage: str | None
    error: str | None
    model: int | None
    """The version that it made."""
    objections: list[str] | None
    """Why that version waits for an admin. Empty when it went live."""
    options: dict[str, Any] | None
    result: dict[str, Any] | None
    """Of a `placement` job."""
    attempt: int
    created: Moment
    started: Moment | None
    finished: Moment | None

    @classmethod
    def of(cls, row: Record) -> Self:
        return cls(**row._asdict())
