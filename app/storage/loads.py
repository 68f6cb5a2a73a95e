"""Stored loads. Their periods never overlap, so that each time has one load at most."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from pydantic import model_validator
from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    bindparam,
    column,
    delete,
    exists,
    false,
    func,
    insert,
    select,
    values,
)

from app.problems import Conflict
from app.storage.structures import Site
from app.tables import loads
from models.arrays import Array
from models.description.loads import Load
from models.inference.instants import evenly
from models.times import DAY, Time, to_datetime, to_micros, to_text

CAMPAIGN = 7 * DAY  # By judgement: a test may take a working week.
"""Known loads within this time of the last one are one load test."""
MAX_CASES = 60  # By judgement: each costs a solve at every step of a calibration.


class TimedLoad(Load):
    time: Time
    end: Time | None = None
    """The load stays until then. Absent: it is known at `time` alone."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.end is not None and self.end < self.time:
            raise ValueError("end is before time")
        return self


class Entry(NamedTuple):
    first: int
    last: int
    description: str

    @classmethod
    def of(cls, load: TimedLoad) -> Self:
        description = load.model_dump_json(exclude={"time", "end"}, exclude_defaults=True)
        return cls(to_micros(load.time), to_micros(load.end or load.time), description)


_LAST_BEGUN = (
    select(loads)
    .where(loads.c.structure == bindparam("id"), loads.c.first <= bindparam("time"))
    .order_by(loads.c.first.desc())
    .limit(1)
)


def _in_period(structure_id: str, start: int, end: int) -> ColumnElement[bool]:
    return (loads.c.structure == structure_id) & (loads.c.first <= end) & (loads.c.last >= start)


def at(site: Site, time: int) -> Load | None:
    row = site.connection.execute(_LAST_BEGUN, {"id": site.id, "time": time}).first()
    return None if row is None or row.last < time else Load.model_validate_json(row.description)


def _last_begun(connection: Connection, structure_id: str, times: Iterable[int]) -> set[Entry]:
    """Find the last to have begun by each time: if any overlaps a period ending then, it does."""
    asked = values(column("time", BigInteger), name="asked").data([(t,) for t in times]).cte()
    own = loads.c.structure == structure_id
    latest = select(func.max(loads.c.first)).where(own, loads.c.first <= asked.c.time)
    firsts = select(latest.correlate(asked).scalar_subquery()).select_from(asked)
    query = select(*loads.c[*Entry._fields]).where(own, loads.c.first.in_(firsts))
    return {Entry(*row) for row in connection.execute(query)}


def add(connection: Connection, structure_id: str, entries: set[Entry]) -> int:
    """Store the new ones and count them. The caller holds the structure's lock."""
    if not entries:
        return 0
    stored = _last_begun(connection, structure_id, (entry.last for entry in entries))
    for earlier, later in pairwise(sorted(entries | stored)):
        if later.first <= earlier.last:
            load, other = (earlier, later) if later in stored else (later, earlier)
            raise Conflict(
                f"the load at {to_text(load.first)} overlaps another, from {to_text(other.first)} "
                f"to {to_text(other.last)} inclusive; delete that one, or change the times"
            )
    if rows := [{"structure": structure_id, **new._asdict()} for new in sorted(entries - stored)]:
        connection.execute(insert(loads), rows)
    return len(rows)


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


def any_in_period(connection: Connection, structure_id: str, start: int, end: int) -> bool:
    return bool(connection.scalar(select(exists().where(_in_period(structure_id, start, end)))))


def latest_campaign(site: Site) -> list[tuple[int, int, Load]]:
    """Older tests describe the structure as it was, and would dilute a loss of stiffness."""
    end = site.connection.scalar(select(func.max(loads.c.first)).filter_by(structure=site.id)) or 0
    query = select(loads).where(_in_period(site.id, end - CAMPAIGN, end)).order_by(loads.c.first)
    rows = site.connection.execute(query).all()
    chosen = (rows[index] for index in evenly(len(rows), MAX_CASES))
    return [(row.first, row.last, Load.model_validate_json(row.description)) for row in chosen]


def covers(site: Site, times: Array) -> Array:
    """Tell whether the load is known at each of these ascending times."""
    period = _in_period(site.id, *map(int, times[[0, -1]])) if len(times) else false()
    query = select(loads.c.first, loads.c.last + 1).where(period).order_by("first")
    edges = [edge for row in site.connection.execute(query) for edge in row]
    return np.asarray(np.searchsorted(edges, times, "right") % 2 == 1)


def remove(site: Site, start: int, end: int) -> int:
    return site.connection.execute(delete(loads).where(_in_period(site.id, start, end))).rowcount
