"""Work off the queue of deliveries: at least once each, and for three days at most."""

import logging
from threading import Thread

from sqlalchemy import delete, select, update

from app import times
from app.alarms import sending
from app.database import Database
from app.problems import UNAVAILABLE
from app.settings import Settings
from app.tables import Record, deliveries, recipients

LEASE = 15 * times.SECOND
"""If its process dies, a delivery under way falls due again after this."""
LONGEST_PAUSE = 300 * times.SECOND
GIVE_UP = 3 * times.DAY
log = logging.getLogger(__name__)


class Courier:
    """Each recipient has its own thread, so that one which hangs holds up no other."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings
        self._rounds: dict[str, Thread] = {}

    def dispatch(self) -> None:
        due = select(deliveries.c.recipient).where(deliveries.c.due <= times.now())
        with self._database.read() as connection:
            waiting = connection.execute(select(recipients).where(recipients.c.id.in_(due))).all()
        self._rounds = {name: thread for name, thread in self._rounds.items() if thread.is_alive()}
        for recipient in waiting:
            if recipient.id not in self._rounds:
                self._rounds[recipient.id] = Thread(
                    target=self._serve, args=[recipient], daemon=True
                )
                self._rounds[recipient.id].start()

    def _claim(self, recipient: str) -> Record | None:
        now = times.now()
        is_due = (deliveries.c.recipient == recipient) & (deliveries.c.due <= now)
        oldest = select(deliveries.c.id).where(is_due).order_by(deliveries.c.created).limit(1)
        taken = update(deliveries).where(
            is_due, deliveries.c.id == oldest.correlate(None).scalar_subquery()
        )
        taken = taken.values(due=now + LEASE, attempts=deliveries.c.attempts + 1)
        with self._database.write() as connection:
            return connection.execute(taken.returning(deliveries)).first()

    def _send(self, recipient: Record, delivery: Record) -> str | None:
        """Why it failed, if it did."""
        try:
            if recipient.url:
                sending.webhook(
                    self._settings, recipient.url, recipient.secret, delivery.id, delivery.body
                )
            else:
                sending.mail(self._settings, recipient.email, delivery.id, delivery.body)
        except Exception as error:
            log.warning("delivery %s to recipient %s failed: %s", delivery.id, recipient.id, error)
            return str(error)[:500].replace("\0", "") or type(error).__name__
        return None

    def _serve(self, recipient: Record) -> None:
        try:
            self._deliver_due(recipient)
        except UNAVAILABLE as error:
            log.error("deliveries to recipient %s wait for the database: %s", recipient.id, error)

    def _deliver_due(self, recipient: Record) -> None:
        while delivery := self._claim(recipient.id):
            error, now = self._send(recipient, delivery), times.now()
            outcome = {"error": error} if error else {"error": None, "delivered": now}
            pause = min(2 ** (delivery.attempts - 1) * times.SECOND, LONGEST_PAUSE)
            with self._database.write() as connection:
                connection.execute(update(recipients).filter_by(id=recipient.id).values(outcome))
                if error and now - delivery.created < GIVE_UP:
                    connection.execute(
                        update(deliveries).filter_by(id=delivery.id).values(due=now + pause)
                    )
                else:
                    connection.execute(delete(deliveries).filter_by(id=delivery.id))
