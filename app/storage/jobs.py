"""Jobs as users see them: queue, look up, cancel."""

import uuid
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Select, insert, select, update

from app.problems import Conflict, NotFound
from app.tables import Record, jobs
from models import times


def _jobs(among: list[str] | None) -> Select[*tuple[Any, ...]]:
    """Select the jobs of these structures, or of all."""
    return select(jobs) if among is None else select(jobs).where(jobs.c.structure.in_(among))


def get(connection: Connection, job_id: str, among: list[str] | None = None) -> Record:
    job = connection.execute(_jobs(among).where(jobs.c.id == job_id)).first()
    if job is None:
        raise NotFound(f"there is no job {job_id!r}")
    return job


def recent(
    connection: Connection, limit: int, among: list[str] | None = None, **equal: str | None
) -> Sequence[Record]:
    query = _jobs(among).filter_by(**{name: value for name, value in equal.items() if value})
    return connection.execute(query.order_by(jobs.c.created.desc()).limit(limit)).all()


def queue(
    connection: Connection,
    structure_id: str,
    task: str,
    method: str | None = None,
    options: object = None,
) -> Record:
    """Queue a job, unless the same one is still waiting. The caller holds the structure's lock."""
    waiting = {"structure": structure_id, "task": task, "method": method, "status": "queued"}
    for job in recent(connection, 1, None, **waiting):
        if (job.method, job.options) == (method, options):
            return job
    fresh = {
        "options": options,
        "id": uuid.uuid4().hex,
        "progress": 0,
        "attempt": 0,
        "created": times.now(),
    }
    return connection.execute(insert(jobs).values(waiting | fresh).returning(jobs)).one()


def cancel(connection: Connection, job_id: str) -> Record:
    """Cancel it at once: whatever the worker goes on to make is not published."""
    unfinished = update(jobs).where(jobs.c.id == job_id, jobs.c.status.in_(["queued", "running"]))
    connection.execute(unfinished.values(status="cancelled", stage=None, finished=times.now()))
    job = get(connection, job_id)
    if job.status != "cancelled":
        raise Conflict(f"job {job_id} has already {job.status}")
    return job
