"""A job as the API shows it."""

from datetime import datetime
from typing import Any, Literal, Self

from pydantic import BaseModel

from app.tables import Record
from models.times import to_datetime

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
    created: datetime
    started: datetime | None
    finished: datetime | None

    @classmethod
    def of(cls, row: Record) -> Self:
        job = row._asdict()
        for name in ("created", "started", "finished"):
            job[name] = job[name] and to_datetime(job[name])
        return cls(**job)
