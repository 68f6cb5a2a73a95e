"""Alarms and their timeline. Each change is queued for delivery in the same transaction."""

import uuid
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, insert, select, update

from app import times
from app.alarms.schemas import LEVELS, Alarm, Event, Happening, Kind, Notice
from app.problems import NotFound
from app.tables import Record, alarm_events, alarms, deliveries, recipients

IS_OPEN = alarms.c.cleared.is_(None)
NEEDS_ATTENTION = IS_OPEN | alarms.c.acknowledged.is_(None)
"""An overload is over in a second, but somebody must still see that it happened."""
_STILL_OPEN = (
    select(alarms).where(alarms.c.structure == bindparam("id"), IS_OPEN).order_by(alarms.c.start)
)


def post(connection: Connection, recipient: str, notice: Notice) -> None:
    now = times.now()
    row = {
        "id": f"msg_{uuid.uuid4().hex}",
        "recipient": recipient,
        "body": notice.model_dump_json(),
    }
    connection.execute(insert(deliveries), row | {"created": now, "due": now, "attempts": 0})


def _announce(
    connection: Connection,
    alarm: Record,
    event: Happening,
    note: str | None = None,
    by: str | None = None,
) -> None:
    row = {"structure": alarm.structure, "alarm": alarm.id, "time": times.now(), "event": event}
    row |= {"level": alarm.level, "message": alarm.message, "note": note, "by": by}
    entry = Event.of(
        connection.execute(insert(alarm_events).values(row).returning(alarm_events)).one()
    )
    notice = Notice(type=f"alarm.{event}", timestamp=entry.time, event=entry, alarm=Alarm.of(alarm))
    for recipient in connection.execute(select(recipients)).all():
        is_theirs = recipient.structures is None or alarm.structure in recipient.structures
        if is_theirs and LEVELS.index(alarm.level) >= LEVELS.index(recipient.level):
            post(connection, recipient.id, notice)


def open_alarm(
    connection: Connection, structure_id: str, kind: Kind, name: str, **state: Any
) -> Record:
    row = {"structure": structure_id, "kind": kind, "name": name} | state
    alarm = connection.execute(insert(alarms).values(row).returning(alarms)).one()
    _announce(connection, alarm, "opened")
    return alarm


def change(
    connection: Connection,
    alarm: Record,
    event: Happening | None,
    note: str | None = None,
    by: str | None = None,
    **state: Any,
) -> Record:
    """One that has worsened must be acknowledged again."""
    state |= {"acknowledged": None} if event == "worsened" else {}
    changed = connection.execute(
        update(alarms).filter_by(id=alarm.id).values(state).returning(alarms)
    ).one()
    if event is not None:
        _announce(connection, changed, event, note, by)
    return changed


def still_open(connection: Connection, structure_id: str) -> Sequence[Record]:
    return connection.execute(_STILL_OPEN, {"id": structure_id}).all()


def set_condition(
    connection: Connection,
    structure_id: str,
    kind: Kind,
    name: str,
    message: str | None,
    extent: int = 1,
) -> None:
    """A warning that stays open while there is a message, and worsens when its extent grows."""
    query = select(alarms).filter_by(structure=structure_id, kind=kind, name=name).where(IS_OPEN)
    alarm, now = connection.execute(query).first(), times.now()
    if alarm is None:
        if message is not None:
            state = {"level": "warning", "message": message, "start": now, "last": now}
            open_alarm(connection, structure_id, kind, name, value=extent, **state)
    elif message is None:
        change(connection, alarm, "cleared", cleared=now)
    elif message != alarm.message:
        event: Happening | None = "worsened" if extent > alarm.value else None
        change(connection, alarm, event, message=message, value=max(extent, alarm.value))


def get(connection: Connection, structure_id: str, alarm_id: int) -> Record:
    row = connection.execute(select(alarms).filter_by(structure=structure_id, id=alarm_id)).first()
    if row is None:
        raise NotFound(f"there is no alarm {alarm_id}")
    return row


def listed(
    connection: Connection,
    among: list[str] | None,
    start: int,
    end: int,
    limit: int,
    *conditions: Any,
) -> Sequence[Record]:
    """Those that were open at some time in the period, newest first."""
    query = select(alarms).where(
        alarms.c.start <= end, IS_OPEN | (alarms.c.cleared >= start), *conditions
    )
    if among is not None:
        query = query.where(alarms.c.structure.in_(among))
    return connection.execute(query.order_by(alarms.c.id.desc()).limit(limit)).all()
