"""Jobs as workers see them. A worker holds a job only while it keeps renewing its lease.

Every claim has a new attempt number, and every later write names it. So a worker that was given
up for dead, or whose job was cancelled or deleted, can no longer change anything.
"""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, Connection, func, select, update

from app.storage.alarms import store as alarms
from app.tables import Record, jobs
from models import times

MAX_ATTEMPTS = 5  # By judgement: more than restarts alone would use up.


def _claimable() -> ColumnElement[bool]:
    abandoned = (jobs.c.status == "running") & (jobs.c.lease_until < times.now())
    return (jobs.c.status == "queued") | abandoned


def _until(seconds: float) -> int:
    return times.now() + round(seconds * times.SECOND)


def waiting(connection: Connection, limit: int) -> Sequence[str]:
    query = select(jobs.c.id).where(_claimable()).order_by(jobs.c.created).limit(limit)
    return connection.scalars(query).all()


def claim(connection: Connection, job_id: str, seconds: float) -> Record | None:
    """Give the job, unless another worker has it, it has ended, or it keeps killing its workers."""
    taken = update(jobs).where(jobs.c.id == job_id, _claimable())
    taken = taken.values(
        status="running",
        progress=0,
        stage="starting",
        attempt=jobs.c.attempt + 1,
        lease_until=_until(seconds),
        started=func.coalesce(jobs.c.started, times.now()),
    )
    job = connection.execute(taken.returning(jobs)).first()
    if job is not None and job.attempt > MAX_ATTEMPTS:
        error = f"its worker stopped {MAX_ATTEMPTS} times; check the worker's log and memory"
        finish(connection, job, status="failed", error=error)
        return None
    return job


def change(connection: Connection, job: Record, **values: object) -> bool:
    """Tell whether this attempt still holds the job, and so the change was made."""
    held = (jobs.c.id == job.id) & (jobs.c.attempt == job.attempt) & (jobs.c.status == "running")
    return connection.execute(update(jobs).where(held).values(values)).rowcount == 1


def renew(connection: Connection, job: Record, seconds: float, **values: object) -> bool:
    return change(connection, job, lease_until=_until(seconds), **values)


def finish(connection: Connection, job: Record, **values: object) -> bool:
    """A failure raises an alarm, which the next success of the same task clears."""
    if not change(connection, job, stage=None, finished=times.now(), **values):
        return False
    message = f"The {job.task} job failed: {values['error']}" if "error" in values else None
    alarms.set_condition(connection, job.structure, "job", job.task, message)
    return True
