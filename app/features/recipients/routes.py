"""Who is told of alarms. Only an admin of the whole service may see or change this."""

import secrets
import uuid
from base64 import b64encode
from typing import Annotated

from fastapi import APIRouter, Path, Request
from sqlalchemy import Connection, delete, func, insert, select, update

from app.access.bodies import LISTS
from app.access.policy import Access
from app.features.alarms import sending
from app.features.recipients.schemas import NewRecipient, Recipient
from app.problems import Conflict, Invalid, NotFound
from app.storage.alarms import store
from app.storage.alarms.schemas import Notice
from app.tables import Record, deliveries, recipients
from app.web import Db
from models import times

router = APIRouter(prefix="/recipients", tags=["alarms"])

MAX_RECIPIENTS = 1000
RecipientId = Annotated[str, Path(pattern=r"^\w+$")]


def _require(connection: Connection, recipient_id: str) -> Record:
    row = connection.execute(select(recipients).filter_by(id=recipient_id)).first()
    if row is None:
        raise NotFound(f"there is no recipient {recipient_id!r}")
    return row


def _shown(row: Record) -> Recipient:
    pause = row.paused_until if (row.paused_until or 0) > times.now() else None
    return Recipient(**row._asdict() | {"paused_until": pause, "secret": None})


@router.post("", status_code=201)
@Access("admin", LISTS)
def add_recipient(request: Request, database: Db, body: NewRecipient) -> Recipient:
    settings, secret = request.app.state.settings, None
    if body.url is not None:
        sending.require_allowed(settings, body.url)
        secret = sending.SECRET_PREFIX + b64encode(secrets.token_bytes(32)).decode()
    elif settings.smtp_host is None:
        raise Invalid("email: the service has no SPANSENSE_SMTP_HOST")
    row = body.model_dump() | {"id": uuid.uuid4().hex[:12], "secret": secret}
    with database.write() as connection:
        count = connection.execute(select(func.count()).select_from(recipients)).scalar_one()
        if count >= MAX_RECIPIENTS:
            raise Invalid(f"a service can have {MAX_RECIPIENTS} recipients at most")
        connection.execute(insert(recipients), row | {"created": times.now()})
    return Recipient(**row)


@router.get("")
@Access("admin")
def list_recipients(database: Db) -> list[Recipient]:
    waiting = (
        select(func.count()).where(deliveries.c.recipient == recipients.c.id).scalar_subquery()
    )
    with database.read() as connection:
        rows = connection.execute(select(recipients, waiting.label("waiting")).order_by("created"))
        return [_shown(row) for row in rows]


@router.post("/{recipient_id}/enable", status_code=204)
@Access("admin")
def enable_recipient(database: Db, recipient_id: RecipientId) -> None:
    """Send to it again at once, starting with what has waited for up to three days."""
    with database.write() as connection:
        _require(connection, recipient_id)
        resumed = {"disabled": None, "paused_until": None, "error": None}
        connection.execute(update(recipients).filter_by(id=recipient_id).values(resumed))


@router.post("/{recipient_id}/test", status_code=202)
@Access("admin")
def test_recipient(database: Db, recipient_id: RecipientId) -> None:
    """Send it a notice of type `test`. The list of recipients tells whether that arrived."""
    with database.write() as connection:
        if _require(connection, recipient_id).disabled:
            raise Conflict(f"recipient {recipient_id} is disabled; post to its /enable first")
        store.post(connection, recipient_id, Notice(type="test", timestamp=times.now()))


@router.delete("/{recipient_id}", status_code=204)
@Access("admin")
def delete_recipient(database: Db, recipient_id: RecipientId) -> None:
    with database.write() as connection:
        _require(connection, recipient_id)
        connection.execute(delete(recipients).filter_by(id=recipient_id))
