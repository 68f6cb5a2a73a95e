"""Work off the queue of deliveries: at least once each, and for three days at most."""

import logging
import random
from http import HTTPStatus
from threading import Thread

from sqlalchemy import BigInteger, Connection, bindparam, delete, exists, func, select, update

from app.database import Database
from app.features.alarms import sending
from app.problems import UNAVAILABLE
from app.settings import Settings
from app.storage.alarms import store
from app.tables import Record, deliveries, recipients
from models import times

LEASE = (sending.TIMEOUT + 10) * times.SECOND
"""If its process dies, a delivery under way falls due again after this."""
LONGEST_PAUSE, LONGEST_ASKED = 300, 3600  # By judgement: an alarm must not wait long.
"""Seconds between attempts, and that a `Retry-After` may ask for."""
JITTER = 0.2  # Standard Webhooks advises jitter; its size is by judgement.
GIVE_UP = 3 * times.DAY  # Standard Webhooks advises retrying over several days.
OVERLOADED = HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.BAD_GATEWAY, HTTPStatus.GATEWAY_TIMEOUT
log = logging.getLogger(__name__)

_NOW = bindparam("now", type_=BigInteger)
_LISTENS = recipients.c.disabled.is_(None) & (func.coalesce(recipients.c.paused_until, 0) <= _NOW)
_WAITING = select(recipients).where(
    _LISTENS, recipients.c.id.in_(select(deliveries.c.recipient).where(deliveries.c.due <= _NOW))
)
_IS_DUE = (deliveries.c.recipient == bindparam("to")) & (deliveries.c.due <= _NOW)
_OLDEST = select(deliveries.c.id).where(_IS_DUE).order_by(deliveries.c.created).limit(1)
_CLAIM = (
    update(deliveries)
    .where(
        _IS_DUE,
        exists().where(recipients.c.id == bindparam("to"), _LISTENS),
        deliveries.c.id
        == _OLDEST.correlate(None).with_for_update(skip_locked=True).scalar_subquery(),
    )
    .values(due=bindparam("until"), attempts=deliveries.c.attempts + 1)
    .returning(deliveries)
)


def pause(attempts: int, asked: float | None) -> int:
    """Give the µs until the next attempt. Jitter only adds, so none comes sooner than was asked."""
    seconds = max(min(2 ** (attempts - 1), LONGEST_PAUSE), min(asked or 0, LONGEST_ASKED))
    return round(seconds * random.uniform(1, 1 + JITTER) * times.SECOND)


def _disable(connection: Connection, recipient: Record, now: int) -> None:
    """Disable it, and tell whoever gets mail about the same structures."""
    why = "it answered 410 Gone, so no alarm is sent to it until it is enabled again"
    newly = update(recipients).filter_by(id=recipient.id, disabled=None)
    if not connection.execute(newly.values(disabled=now, error=why)).rowcount:
        return
    log.error("recipient %s is disabled: %s", recipient.id, why)
    message = (
        f"Webhook {recipient.id} is disabled: {why}.\n\nPOST /v1/recipients/{recipient.id}/enable"
    )
    notice = sending.Lapse(type=sending.LAPSED, timestamp=now, message=message)
    for other in connection.execute(select(recipients).filter_by(url=None)).all():
        ours, theirs = recipient.structures, other.structures
        if ours is None or theirs is None or set(ours) & set(theirs):
            store.post(connection, other.id, notice)


def _failed(connection: Connection, recipient: Record, delivery: Record, error: Exception) -> None:
    log.warning("delivery %s to recipient %s failed: %s", delivery.id, recipient.id, error)
    status, asked = (
        (error.status, error.retry_after) if isinstance(error, sending.Refused) else (None, None)
    )
    now, own = times.now(), update(recipients).filter_by(id=recipient.id, disabled=None)
    due = now + pause(delivery.attempts, asked)
    if status == HTTPStatus.GONE:
        _disable(connection, recipient, now)
        due = now
    elif status in OVERLOADED or asked is not None:
        longer = own.where(func.coalesce(recipients.c.paused_until, 0) < due)
        connection.execute(longer.values(paused_until=due))
    connection.execute(own.values(error=str(error)[:500].replace("\0", "") or type(error).__name__))
    if now - delivery.created < GIVE_UP:
        connection.execute(update(deliveries).filter_by(id=delivery.id).values(due=due))
    else:
        log.error("delivery %s to recipient %s is given up", delivery.id, recipient.id)
        connection.execute(delete(deliveries).filter_by(id=delivery.id))


def _delivered(connection: Connection, recipient: Record, delivery: Record) -> None:
    own = update(recipients).filter_by(id=recipient.id, disabled=None)
    connection.execute(own.values(error=None, delivered=times.now()))
    connection.execute(delete(deliveries).filter_by(id=delivery.id))


class Dispatcher:
    """Each recipient has its own thread, so that one which hangs holds up no other."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings
        self._rounds: dict[str, Thread] = {}
        self._tidied = 0

    def dispatch(self) -> None:
        with self._database.read() as connection:
            waiting = connection.execute(_WAITING, {"now": times.now()}).all()
        self._rounds = {name: thread for name, thread in self._rounds.items() if thread.is_alive()}
        for recipient in waiting:
            if recipient.id not in self._rounds:
                thread = Thread(target=self._serve, args=[recipient], daemon=True)
                self._rounds[recipient.id] = thread
                thread.start()
        if times.now() - self._tidied > times.HOUR:
            self._tidy()

    def _tidy(self) -> None:
        """No attempt is made that would give up on the notices of a disabled recipient."""
        self._tidied = times.now()
        disabled = select(recipients.c.id).where(recipients.c.disabled.is_not(None))
        old = delete(deliveries).where(deliveries.c.created < self._tidied - GIVE_UP)
        with self._database.write() as connection:
            connection.execute(old.where(deliveries.c.recipient.in_(disabled)))

    def _claim(self, recipient: str) -> Record | None:
        with self._database.write() as connection:
            lease = {"now": (now := times.now()), "until": now + LEASE}
            return connection.execute(_CLAIM, lease | {"to": recipient}).first()

    def _send(self, recipient: Record, delivery: Record) -> Exception | None:
        message = delivery.id, delivery.body
        try:
            if recipient.url:
                sending.webhook(self._settings, recipient.url, recipient.secret, *message)
            else:
                sending.mail(self._settings, recipient.email, *message)
        except Exception as error:
            return error
        return None

    def _serve(self, recipient: Record) -> None:
        try:
            while delivery := self._claim(recipient.id):
                error = self._send(recipient, delivery)
                with self._database.write() as connection:
                    if error:
                        _failed(connection, recipient, delivery, error)
                    else:
                        _delivered(connection, recipient, delivery)
        except UNAVAILABLE as error:
            log.error("deliveries to recipient %s wait for the database: %s", recipient.id, error)
