from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Path, Query, Request, Response
from pydantic import Field
from sqlalchemy import Connection, Select, desc, select

from app.access.policy import Access
from app.features.alarms import memory
from app.problems import Conflict
from app.storage import structures
from app.storage.alarms import store
from app.storage.alarms.schemas import Alarm, Event
from app.tables import Record, alarm_events, alarms
from app.web import MAX_NUMBER, Caller, Db, Limit, StructureId, period_of
from models import times
from models.description.base import Description
from models.times import Time

router = APIRouter(tags=["alarms"])

AlarmId = Annotated[int, Path(ge=1, le=MAX_NUMBER)]
State = Annotated[
    Literal["all", "open", "active", "withdrawn"],
    Query(description="`active`: open, or not yet acknowledged. `all` leaves out the withdrawn."),
]
_STATES = {
    "all": store.STANDS,
    "open": store.IS_OPEN,
    "active": store.NEEDS_ATTENTION,
    "withdrawn": ~store.STANDS,
}
ACKNOWLEDGED_AT_ONCE = 1000


class Note(Description):
    note: str = Field(min_length=1, max_length=2000, pattern=r"^[^\x00]*$")


class NoteOnAll(Note):
    seen: int = Field(ge=1, le=MAX_NUMBER)
    """The id of the newest event that has been seen. An alarm with a later one is left out."""


@dataclass
class _Paging:
    """Newest first. Where there are older ones, the `Link` header has their address."""

    request: Request
    response: Response
    before: Annotated[int, Query(ge=1, le=MAX_NUMBER, description="An id.")] = MAX_NUMBER
    limit: Limit = 100

    def page(self, connection: Connection, query: Select[*tuple[Any, ...]]) -> Sequence[Record]:
        query = query.where(query.selected_columns.id < self.before)
        rows = connection.execute(query.limit(self.limit + 1)).all()
        if len(rows) > self.limit:
            older = self.request.url.include_query_params(before=rows[self.limit - 1].id)
            self.response.headers["Link"] = f'<{older}>; rel="next"'
        return rows[: self.limit]


Paging = Annotated[_Paging, Depends()]


@router.get("/alarms")
@Access("viewer", reach="filtered")
def list_alarms(database: Db, key: Caller, paging: Paging, state: State = "all") -> list[Alarm]:
    """Of all the key's structures, newest first. A `Link` header leads to the older ones."""
    query = store.in_period(key.structures, *period_of(None, None)).where(_STATES[state])
    with database.read() as connection:
        return [*map(Alarm.of, paging.page(connection, query))]


@router.get("/structures/{id}/alarms")
@Access("viewer")
def list_structure_alarms(
    database: Db,
    structure_id: StructureId,
    paging: Paging,
    state: State = "all",
    start: Time | None = None,
    end: Time | None = None,
) -> list[Alarm]:
    """Those that were open at some time in the period, in pages likewise."""
    query = store.in_period([structure_id], *period_of(start, end)).where(_STATES[state])
    with structures.reading(database, structure_id) as site:
        return [*map(Alarm.of, paging.page(site.connection, query))]


@router.get("/structures/{id}/timeline")
@Access("viewer")
def read_timeline(
    database: Db,
    structure_id: StructureId,
    paging: Paging,
    alarm: Annotated[int | None, Query(ge=1, le=MAX_NUMBER)] = None,
) -> list[Event]:
    """Every event with what its alarm then said, in pages likewise."""
    query = select(alarm_events).filter_by(structure=structure_id).order_by(desc("id"))
    query = query.filter_by(alarm=alarm) if alarm else query
    with structures.reading(database, structure_id) as site:
        return [*map(Event.of, paging.page(site.connection, query))]


@router.post("/structures/{id}/alarms/acknowledge")
@Access("operator")
def acknowledge_past_alarms(
    database: Db, key: Caller, structure_id: StructureId, body: NoteOnAll
) -> dict[str, int]:
    """All that have cleared, as after importing an archive. Recipients are not told of each."""
    later = select(alarm_events.c.alarm).filter_by(structure=structure_id)
    unseen = alarms.c.id.in_(later.where(alarm_events.c.id > body.seen))
    query = select(alarms).filter_by(structure=structure_id).limit(ACKNOWLEDGED_AT_ONCE)
    query, count = query.where(store.NEEDS_ATTENTION, ~store.IS_OPEN, ~unseen), 0
    while True:
        with structures.writing(database, structure_id) as site:
            for alarm in (rows := site.connection.execute(query).all()):
                store.acknowledge(site.connection, alarm, body.note, key.name, sent=False)
        count += len(rows)
        if len(rows) < ACKNOWLEDGED_AT_ONCE:
            return {"acknowledged": count}


@router.post("/structures/{id}/alarms/{alarm_id}/acknowledge")
@Access("operator")
def acknowledge_alarm(
    database: Db, key: Caller, structure_id: StructureId, alarm_id: AlarmId, body: Note
) -> Alarm:
    """Doing so again adds another note."""
    with structures.writing(database, structure_id) as site:
        alarm = store.get(site.connection, site.id, alarm_id)
        return Alarm.of(store.acknowledge(site.connection, alarm, body.note, key.name))


@router.post("/structures/{id}/alarms/{alarm_id}/clear")
@Access("admin")
def clear_alarm(
    database: Db, key: Caller, structure_id: StructureId, alarm_id: AlarmId, body: Note
) -> Alarm:
    """For one that no reading will clear. If its cause is still there, another opens."""
    with structures.writing(database, structure_id) as site:
        alarm = store.get(site.connection, site.id, alarm_id)
        if alarm.cleared is not None:
            raise Conflict(f"alarm {alarm_id} has already cleared")
        when = alarm.last if alarm.kind == "limit" else times.now()
        memory.outdate(site)
        state: dict[str, Any] = {"cleared": when, "acknowledged": alarm.acknowledged or times.now()}
        alarm = store.change(site.connection, alarm, "cleared", body.note, key.name, **state)
    return Alarm.of(alarm)
