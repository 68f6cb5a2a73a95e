from typing import Annotated, Literal

from fastapi import APIRouter, Path, Query
from pydantic import Field
from sqlalchemy import select, true

from app import times
from app.alarms import store
from app.alarms.schemas import Alarm, Event
from app.database import Database
from app.problems import Conflict
from app.structures import store as structures
from app.tables import alarm_events
from app.times import Time
from app.web import MAX_NUMBER, Caller, Db, Limit, StructureId
from models.schema import Description

router = APIRouter(tags=["alarms"])

AlarmId = Annotated[int, Path(ge=1, le=MAX_NUMBER)]
State = Annotated[
    Literal["all", "open", "active"], Query(description="`active`: open, or not yet acknowledged.")
]
_STATES = {"all": true(), "open": store.IS_OPEN, "active": store.NEEDS_ATTENTION}


class Note(Description):
    note: str = Field(min_length=1, max_length=2000, pattern=r"^[^\x00]*$")


def _listed(
    database: Database, among: list[str] | None, state: str, period: tuple[int, int], limit: int
) -> list[Alarm]:
    with database.read() as connection:
        return [
            Alarm.of(row) for row in store.listed(connection, among, *period, limit, _STATES[state])
        ]


@router.get("/alarms")
def list_alarms(database: Db, key: Caller, state: State = "all", limit: Limit = 100) -> list[Alarm]:
    """Of all the key's structures, newest first."""
    return _listed(database, key.structures, state, times.period(None, None), limit)


@router.get("/structures/{id}/alarms")
def list_structure_alarms(
    database: Db,
    structure_id: StructureId,
    state: State = "all",
    start: Time | None = None,
    end: Time | None = None,
    limit: Limit = 100,
) -> list[Alarm]:
    """Those that were open at some time in the period, newest first."""
    structures.read(database, structure_id)
    return _listed(database, [structure_id], state, times.period(start, end), limit)


@router.get("/structures/{id}/timeline")
def read_timeline(
    database: Db,
    structure_id: StructureId,
    alarm: Annotated[int | None, Query(ge=1, le=MAX_NUMBER)] = None,
    before: Annotated[int, Query(ge=1, le=MAX_NUMBER, description="An event's id.")] = MAX_NUMBER,
    limit: Limit = 100,
) -> list[Event]:
    """Every opening, worsening, acknowledgement and clearing, newest first."""
    query = select(alarm_events).filter_by(structure=structure_id).where(alarm_events.c.id < before)
    query = query.filter_by(alarm=alarm) if alarm else query
    with database.read() as connection:
        structures.get(connection, structure_id)
        return [
            Event.of(row)
            for row in connection.execute(query.order_by(alarm_events.c.id.desc()).limit(limit))
        ]


@router.post("/structures/{id}/alarms/{alarm_id}/acknowledge")
def acknowledge_alarm(
    database: Db, key: Caller, structure_id: StructureId, alarm_id: AlarmId, body: Note
) -> Alarm:
    """Doing so again adds another note."""
    with database.write() as connection:
        structures.get(connection, structure_id, lock=True)
        alarm = store.get(connection, structure_id, alarm_id)
        when = alarm.acknowledged or times.now()
        return Alarm.of(
            store.change(connection, alarm, "acknowledged", body.note, key.name, acknowledged=when)
        )


@router.post("/structures/{id}/alarms/{alarm_id}/clear")
def clear_alarm(
    database: Db, key: Caller, structure_id: StructureId, alarm_id: AlarmId, body: Note
) -> Alarm:
    """For one that no reading will clear. If its cause is still there, another opens."""
    with database.write() as connection:
        structures.get(connection, structure_id, lock=True)
        alarm = store.get(connection, structure_id, alarm_id)
        if alarm.cleared is not None:
            raise Conflict(f"alarm {alarm_id} has already cleared")
        when = alarm.last if alarm.kind == "limit" else times.now()
        seen = alarm.acknowledged or times.now()
        return Alarm.of(
            store.change(
                connection, alarm, "cleared", body.note, key.name, cleared=when, acknowledged=seen
            )
        )
