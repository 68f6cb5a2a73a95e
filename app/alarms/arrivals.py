"""What is stored but not yet looked at. It is noted with the data, so a restart loses none."""

from collections.abc import Sequence

from sqlalchemy import Connection, bindparam, delete, func, insert, select

from app import times
from app.readings.stretches import STRETCH_VALUES, Period
from app.tables import Record, arrivals
from models.structure import Structure

UNHURRIED = 5 * times.SECOND
"""Where no limit is on the readings, they are looked at in larger batches."""
AT_ONCE = 5000
_INSERT = insert(arrivals)
_OLDEST = (
    select(arrivals)
    .where(arrivals.c.structure == bindparam("id"))
    .order_by(arrivals.c.id)
    .limit(AT_ONCE)
)
_TAKE = delete(arrivals).where(arrivals.c.id.in_(bindparam("ids", expanding=True)))


def note_readings(
    connection: Connection, structure_id: str, structure: Structure, period: Period, size: int
) -> None:
    is_urgent = structure.limits or structure.checks or structure.freshness.silent
    due = times.now() + (0 if is_urgent else UNHURRIED)
    row = {
        "structure": structure_id,
        "first": period[0],
        "last": period[1],
        "size": size,
        "due": due,
    }
    connection.execute(_INSERT, row)


def note_recording(connection: Connection, structure_id: str, start: int) -> None:
    """A size of 0 marks a recording."""
    row = {"structure": structure_id, "first": start, "last": start, "size": 0, "due": times.now()}
    connection.execute(_INSERT, row)


def waiting(connection: Connection) -> Sequence[str]:
    """The structures, from that with least to do: a large import must not delay an overload."""
    query = select(arrivals.c.structure).group_by(arrivals.c.structure)
    query = query.having(func.min(arrivals.c.due) <= times.now()).order_by(
        func.sum(arrivals.c.size)
    )
    return connection.scalars(query).all()


def oldest(connection: Connection, structure_id: str) -> list[Record]:
    """About a stretch's worth."""
    rows, size = [], 0
    for row in connection.execute(_OLDEST, {"id": structure_id}).all():
        if size < STRETCH_VALUES:
            rows.append(row)
            size += row.size
    return rows


def periods(rows: Sequence[Record]) -> list[Period]:
    """In order, with those joined that are within an hour."""
    joined: list[Period] = []
    for first, last in sorted((row.first, row.last) for row in rows):
        if joined and first - joined[-1][1] <= times.HOUR:
            joined[-1] = joined[-1][0], max(last, joined[-1][1])
        else:
            joined.append((first, last))
    return joined


def take(connection: Connection, rows: Sequence[Record]) -> bool:
    """Whether they were still there, and not taken by another process."""
    return connection.execute(_TAKE, {"ids": [row.id for row in rows]}).rowcount > 0
