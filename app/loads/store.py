"""Stored loads. Their periods never overlap, so that each time has one load at most."""

from typing import Self

import numpy as np
from pydantic import model_validator
from sqlalchemy import ColumnElement, Connection, bindparam, delete, false, func, insert, select

from app.problems import Conflict
from app.tables import Record, loads
from app.times import DAY, Time, to_datetime, to_micros, to_text
from models.arrays import Array
from models.calibration.history import evenly
from models.loads import Load

CAMPAIGN = 7 * DAY
"""Known loads within this time of the last one are one load test."""
MAX_CASES = 60


class TimedLoad(Load):
    time: Time
    end: Time | None = None
    """The load stays until then. Absent: it is known at `time` alone."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.end is not None and self.end < self.time:
            raise ValueError("end is before time")
        return self


_LAST_BEGUN = (
    select(loads)
    .where(loads.c.structure == bindparam("id"), loads.c.first <= bindparam("time"))
    .order_by(loads.c.first.desc())
    .limit(1)
)


def _overlapping(connection: Connection, structure_id: str, first: int, last: int) -> Record | None:
    row = connection.execute(_LAST_BEGUN, {"id": structure_id, "time": last}).first()
    return row if row is not None and row.last >= first else None


def _in_period(structure_id: str, start: int, end: int) -> ColumnElement[bool]:
    return (loads.c.structure == structure_id) & (loads.c.first <= end) & (loads.c.last >= start)


def at(connection: Connection, structure_id: str, time: int) -> Load | None:
    row = _overlapping(connection, structure_id, time, time)
    return None if row is None else Load.model_validate_json(row.description)


def add(connection: Connection, structure_id: str, load: TimedLoad) -> bool:
    """Whether it was new. The caller holds the structure's lock."""
    first, last = to_micros(load.time), to_micros(load.end or load.time)
    description = load.model_dump_json(exclude={"time", "end"}, exclude_defaults=True)
    row = {"structure": structure_id, "first": first, "last": last, "description": description}
    if (other := _overlapping(connection, structure_id, first, last)) is None:
        connection.execute(insert(loads), row)
    elif other._asdict() != row:
        raise Conflict(
            f"the load at {to_text(first)} overlaps another, from {to_text(other.first)} to "
            f"{to_text(other.last)} inclusive; delete that one, or change the times"
        )
    return other is None


def in_period(connection: Connection, structure_id: str, start: int, end: int) -> list[TimedLoad]:
    query = select(loads).where(_in_period(structure_id, start, end)).order_by(loads.c.first)
    return [
        TimedLoad(
            time=to_datetime(row.first),
            end=to_datetime(row.last) if row.last > row.first else None,
            **dict(Load.model_validate_json(row.description)),
        )
        for row in connection.execute(query)
    ]


def latest_campaign(connection: Connection, structure_id: str) -> list[tuple[int, int, Load]]:
    """Older tests describe the structure as it was, and would dilute a loss of stiffness."""
    end = connection.scalar(select(func.max(loads.c.first)).filter_by(structure=structure_id)) or 0
    query = (
        select(loads).where(_in_period(structure_id, end - CAMPAIGN, end)).order_by(loads.c.first)
    )
    rows = connection.execute(query).all()
    chosen = (rows[index] for index in evenly(len(rows), MAX_CASES))
    return [(row.first, row.last, Load.model_validate_json(row.description)) for row in chosen]


def covers(connection: Connection, structure_id: str, times: Array) -> Array:
    """Whether the load is known at each of these ascending times."""
    period = _in_period(structure_id, *map(int, times[[0, -1]])) if len(times) else false()
    rows = connection.execute(
        select(loads.c.first, loads.c.last + 1).where(period).order_by("first")
    )
    return np.asarray(
        np.searchsorted([edge for row in rows for edge in row], times, "right") % 2 == 1
    )


def remove(connection: Connection, structure_id: str, start: int, end: int) -> int:
    return connection.execute(delete(loads).where(_in_period(structure_id, start, end))).rowcount
