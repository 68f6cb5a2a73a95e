from collections import defaultdict
from datetime import datetime
from typing import Literal

from fastapi import APIRouter, Response
from pydantic import BaseModel
from sqlalchemy import func, select

from app.alarms.store import NEEDS_ATTENTION
from app.problems import Conflict, NotFound
from app.readings.queries import latest_time
from app.recordings import store as recordings
from app.structures import store
from app.tables import alarms
from app.times import to_datetime
from app.versions import store as versions
from app.web import Caller, Db, StructureId
from models.sensors import SensorEvent
from models.structure import MAX_EVENTS, Structure

router = APIRouter(prefix="/structures", tags=["structures"])


class Summary(BaseModel):
    id: str
    name: str
    kind: str | None
    sensors: int


class Overview(Summary):
    state: Literal["critical", "warning", "no alarm", "no data"]
    """The worst of the alarms that are open or not yet acknowledged."""
    alarms: int
    last_reading: datetime | None
    models: list[str]
    """The tasks that have a live model."""


def _summary(structure_id: str, structure: Structure) -> Summary:
    kind = structure.model.kind if structure.model else None
    return Summary(id=structure_id, name=structure.name, kind=kind, sensors=len(structure.sensors))


@router.get("")
def list_structures(database: Db, key: Caller) -> list[Overview]:
    """Each with its state."""
    counted = select(alarms.c.structure, alarms.c.level, func.count()).where(NEEDS_ATTENTION)
    raised: dict[str, dict[str, int]] = defaultdict(dict)
    listed = []
    with database.read() as connection:
        for name, level, count in connection.execute(counted.group_by("structure", "level")):
            raised[name][level] = count
        live = versions.live_fingerprints(connection)
        for name, structure in store.every(connection).items():
            if key.covers(name):
                latest = latest_time(connection, name)
                has_data = latest is not None or recordings.latest(connection, name, 1)
                state = min(raised[name], default="no alarm" if has_data else "no data")
                overview = {
                    "state": state,
                    "alarms": sum(raised[name].values()),
                    "last_reading": latest and to_datetime(latest),
                    "models": [
                        task
                        for task in ("field", "damage")
                        if live.get((name, task)) == structure.fingerprint(task)
                    ],
                }
                listed.append(Overview(**dict(_summary(name, structure)) | overview))
    return listed


@router.put("/{id}", responses={201: {"model": Summary}})
def define_structure(
    database: Db, structure_id: StructureId, structure: Structure, response: Response
) -> Summary:
    """Create or replace. Data are kept; a change to `model` or `load` needs a new training."""
    with database.write() as connection:
        if store.put(connection, structure_id, structure):
            response.status_code = 201
    return _summary(structure_id, structure)


@router.get("/{id}", response_model_exclude_unset=True)
def read_structure(database: Db, structure_id: StructureId) -> Structure:
    """The description as it was sent, ready to be edited and sent again."""
    with database.read() as connection:
        return store.get(connection, structure_id)


@router.delete("/{id}", status_code=204)
def delete_structure(database: Db, structure_id: StructureId) -> None:
    """With all of its data, jobs and models."""
    with database.write() as connection:
        store.remove(connection, structure_id)


@router.post("/{id}/sensors/{sensor}/history", response_model_exclude_unset=True)
def add_sensor_event(
    database: Db, structure_id: StructureId, sensor: str, event: SensorEvent
) -> list[SensorEvent]:
    """Record a replacement, a re-zeroing or a new scale from its time on. No reading is altered.

    To correct an entry, send the description with its `sensor_history` edited.
    """
    with database.write() as connection:
        structure = store.get(connection, structure_id, lock=True)
        if (found := structure.sensor_named(sensor)) is None:
            raise NotFound(f"the structure has no sensor {sensor!r}")
        events = {each.time: each for each in structure.sensor_history.get(found.id, ())}
        if events.setdefault(event.time, event) != event:
            raise Conflict(f"sensor {found.id} already has another event at that time")
        if len(events) > MAX_EVENTS:
            raise Conflict(f"a sensor can have {MAX_EVENTS} events at most")
        ordered = [events[time] for time in sorted(events)]
        history = structure.sensor_history | {found.id: tuple(ordered)}
        store.put(
            connection, structure_id, structure.model_copy(update={"sensor_history": history})
        )
    return ordered
