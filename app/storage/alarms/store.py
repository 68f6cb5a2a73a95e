"""Alarms and their timeline. Each change is queued for delivery in the same transaction."""

import uuid
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Connection, Select, bindparam, insert, select, update

from app.problems import NotFound
from app.storage.alarms.schemas import LEVELS, Alarm, Event, Finding, Happening, Kind, Notice
from app.tables import Record, alarm_events, alarms, deliveries, recipients
from models import times

IS_OPEN = alarms.c.cleared.is_(None)
STANDS = alarms.c.withdrawn.is_(None)
NEEDS_ATTENTION = STANDS & (IS_OPEN | alarms.c.acknowledged.is_(None))
"""An overload is over in a second, but somebody must still see that it happened."""
_STILL_OPEN = select(alarms).where(
    alarms.c.structure.in_(bindparam("ids", expanding=True)), IS_OPEN
)
_NEWS = "worsened", "recurred"


def post(connection: Connection, recipient: str, notice: Notice) -> None:
    now, body = times.now(), notice.model_dump_json()
    row = {"id": f"msg_{uuid.uuid4().hex}", "recipient": recipient, "body": body}
    connection.execute(insert(deliveries), row | {"created": now, "due": now, "attempts": 0})


def _announce(
    connection: Connection,
    alarm: Record,
    event: Happening,
    note: str | None,
    by: str | None,
    sent: bool,
) -> None:
    row = {"structure": alarm.structure, "alarm": alarm.id, "time": times.now(), "event": event}
    row |= {name: getattr(alarm, name) for name in Finding.model_fields} | {"note": note, "by": by}
    entry = Event.of(connection.execute(insert(alarm_events).returning(alarm_events), row).one())
    if not sent:
        return
    notice = Notice(type=f"alarm.{event}", timestamp=entry.time, event=entry, alarm=Alarm.of(alarm))
    # Whoever was told that it was critical is also told that it no longer is.
    level = LEVELS.index(alarm.details.get("highest", alarm.level))
    for recipient in connection.execute(select(recipients)).all():
        is_theirs = recipient.structures is None or alarm.structure in recipient.structures
        if is_theirs and level >= LEVELS.index(recipient.level):
            post(connection, recipient.id, notice)


def open_alarm(
    connection: Connection,
    structure_id: str,
    kind: Kind,
    name: str,
    note: str | None = None,
    *,
    sent: bool = True,
    **state: Any,
) -> Record:
    row = {"structure": structure_id, "kind": kind, "name": name} | state
    alarm = connection.execute(insert(alarms).returning(alarms), row).one()
    _announce(connection, alarm, "opened", note, None, sent)
    return alarm


def change(
    connection: Connection,
    alarm: Record,
    event: Happening | None,
    note: str | None = None,
    by: str | None = None,
    *,
    sent: bool = True,
    **state: Any,
) -> Record:
    """One that has worsened or recurred must be acknowledged again.

    An event that is not `sent` goes on the timeline alone.
    """
    state |= {"acknowledged": None} if event in _NEWS else {}
    query = update(alarms).filter_by(id=alarm.id).values(state).returning(alarms)
    changed = connection.execute(query).one()
    if event is not None:
        _announce(connection, changed, event, note, by, sent)
    return changed


def acknowledge(
    connection: Connection, alarm: Record, note: str, by: str, *, sent: bool = True
) -> Record:
    when = alarm.acknowledged or times.now()
    return change(connection, alarm, "acknowledged", note, by, sent=sent, acknowledged=when)


def withdraw(connection: Connection, alarm: Record, why: str) -> None:
    """Recipients that saw it open get the `cleared` that they wait for."""
    state = {"withdrawn": times.now(), "settled": None}
    if was_open := alarm.cleared is None:
        change(connection, alarm, "cleared", why, cleared=alarm.last, **state)  # type: ignore[arg-type]
    change(connection, alarm, "withdrawn", why, sent=not was_open, **state)  # type: ignore[arg-type]


def still_open(connection: Connection, among: Collection[str]) -> Sequence[Record]:
    return connection.execute(_STILL_OPEN, {"ids": list(among)}).all()


def set_condition(
    connection: Connection,
    structure_id: str,
    kind: Kind,
    name: str,
    message: str | None,
    extent: int = 1,
    members: Sequence[str] = (),
) -> None:
    """Keep a warning open while there is a message.

    It worsens when its extent grows, or when it gains a member such as another silent sensor.
    """
    query = select(alarms).filter_by(structure=structure_id, kind=kind, name=name).where(IS_OPEN)
    alarm, now = connection.execute(query).first(), times.now()
    said: dict[str, Any] = {"message": message, "details": {"members": list(members)}}
    if alarm is None:
        if message is not None:
            said |= {"level": "warning", "value": extent, "start": now, "last": now}
            open_alarm(connection, structure_id, kind, name, **said)
    elif message is None:
        change(connection, alarm, "cleared", cleared=now)
    elif message != alarm.message or said["details"] != alarm.details:
        gained = set(members).difference(alarm.details.get("members", members))
        is_worse = extent > alarm.value or bool(gained)
        event: Happening = "worsened" if is_worse else "revised"
        said["value"] = max(extent, alarm.value)
        change(connection, alarm, event, sent=is_worse, **said)


def get(connection: Connection, structure_id: str, alarm_id: int) -> Record:
    row = connection.execute(select(alarms).filter_by(structure=structure_id, id=alarm_id)).first()
    if row is None:
        raise NotFound(f"there is no alarm {alarm_id}")
    return row


def in_period(among: list[str] | None, start: int, end: int) -> Select[*tuple[Any, ...]]:
    """Select those that were open at some time in it, newest first."""
    query = select(alarms).where(alarms.c.start <= end, IS_OPEN | (alarms.c.cleared >= start))
    query = query if among is None else query.where(alarms.c.structure.in_(among))
    return query.order_by(alarms.c.id.desc())
