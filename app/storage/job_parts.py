"""Parts of a running job, which any worker may take. They pass through the database."""

from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from app.tables import jobs, parts

_PLAN = -1
"""The number of the row that holds what all the parts need."""


def _of(job_id: str, attempt: int) -> ColumnElement[bool]:
    return (parts.c.job == job_id) & (parts.c.attempt == attempt)


def clear(connection: Connection, job_id: str, attempt: int) -> None:
    """Delete this attempt's parts, and any that a dead worker left behind."""
    running = select(jobs.c.id).filter_by(id=parts.c.job, attempt=parts.c.attempt, status="running")
    connection.execute(delete(parts).where(_of(job_id, attempt) | ~running.exists()))


def offer(connection: Connection, job_id: str, attempt: int, plan: bytes, count: int) -> None:
    row = {"job": job_id, "attempt": attempt}
    connection.execute(insert(parts), row | {"number": _PLAN, "taken": True, "data": plan})
    connection.execute(insert(parts), [row | {"number": k, "taken": False} for k in range(count)])


def take(connection: Connection, job_id: str, attempt: int) -> int | None:
    free = select(parts.c.number).where(_of(job_id, attempt), ~parts.c.taken).order_by("number")
    number: int | None = connection.scalar(free.limit(1).with_for_update(skip_locked=True))
    if number is not None:
        taken = update(parts).where(_of(job_id, attempt), parts.c.number == number)
        connection.execute(taken.values(taken=True))
    return number


def deliver(connection: Connection, job_id: str, attempt: int, number: int, data: bytes) -> None:
    part = update(parts).where(_of(job_id, attempt), parts.c.number == number)
    connection.execute(part.values(data=data))


def delivered(connection: Connection, job_id: str, attempt: int) -> set[int]:
    query = select(parts.c.number).where(_of(job_id, attempt), parts.c.data.is_not(None))
    return set(connection.scalars(query)) - {_PLAN}


def data(connection: Connection, job_id: str, attempt: int, number: int = _PLAN) -> bytes | None:
    query = select(parts.c.data).where(_of(job_id, attempt), parts.c.number == number)
    found: bytes | None = connection.scalar(query)
    return found
