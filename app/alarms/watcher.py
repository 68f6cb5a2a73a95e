"""The threads of an API process that raise alarms and deliver them. Any number may run at once."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Thread

from sqlalchemy import select, update

from app import times
from app.alarms import arrivals, store
from app.alarms.courier import Courier
from app.alarms.look import Look
from app.database import Database
from app.problems import UNAVAILABLE, NotFound
from app.settings import Settings
from app.structures import store as structures
from app.tables import alarms, watches

PERIOD = 0.2
"""Seconds from one round to the next, at least."""
GRACE = 600 * times.SECOND
"""After a start, gateways have this long to come back before they count as silent."""
RETRY_SECONDS = 30
log = logging.getLogger(__name__)


class Watcher:
    def __init__(self, database: Database) -> None:
        self._database, self._started = database, times.now()
        self._failed: dict[str, float] = {}

    def _look(self, structure_id: str) -> None:
        """One structure's failure must neither stop the others' alarms nor pass unseen."""
        try:
            Look(self._database, structure_id).run()
            message = None
        except NotFound:
            return
        except UNAVAILABLE:
            raise
        except Exception:
            log.exception("could not look at %s", structure_id)
            message = "New readings could not be looked at; the service's log has the cause"
        if self._failed.pop(structure_id, None) or message:
            with self._database.write() as connection:
                store.set_condition(connection, structure_id, "unwatched", "readings", message)
        if message:
            self._failed[structure_id] = time.monotonic() + RETRY_SECONDS

    def look_at_arrivals(self) -> None:
        with self._database.read() as connection:
            waiting = arrivals.waiting(connection)
        for structure_id in waiting:
            if self._failed.get(structure_id, 0) < time.monotonic():
                self._look(structure_id)

    def keep_time(self) -> None:
        """Raise the alarm for silent gateways, and clear those of limits that are gone."""
        now = times.now()
        with self._database.read() as connection:
            overdue = connection.execute(select(watches).where(watches.c.silent_at <= now)).all()
            raised = connection.execute(select(alarms).filter_by(kind="limit").where(store.IS_OPEN))
            gone = [
                alarm
                for alarm in raised.all()
                if alarm.name not in structures.get(connection, alarm.structure).limits_in_force
            ]
        for watch in overdue:
            heard = watch.memory["gateway"]["last"]
            if now - self._started >= min(watch.silent_at - heard, GRACE):
                same = update(watches).filter_by(
                    structure=watch.structure, silent_at=watch.silent_at
                )
                with self._database.write() as connection:
                    structures.get(connection, watch.structure, lock=True)
                    if connection.execute(same.values(silent_at=None)).rowcount:
                        since = times.to_text(heard - heard % times.SECOND)
                        message = f"Nothing has arrived since {since}"
                        store.set_condition(
                            connection, watch.structure, "silence", "gateway", message
                        )
        for alarm in gone:
            with self._database.write() as connection:
                structures.get(connection, alarm.structure, lock=True)
                if store.get(connection, alarm.structure, alarm.id).cleared is None:
                    store.change(connection, alarm, "cleared", "its limit was removed", cleared=now)


def _repeat(work: Callable[[], None], period: float, stop: Event) -> None:
    pause = period
    while not stop.wait(pause):
        try:
            work()
            pause = period
        except Exception as error:
            log.error(
                "%s failed: %s", work.__name__, error, exc_info=not isinstance(error, UNAVAILABLE)
            )
            pause = 1


@contextmanager
def watching(database: Database, settings: Settings) -> Iterator[None]:
    watcher, courier, stop = Watcher(database), Courier(database, settings), Event()
    duties = (
        (watcher.look_at_arrivals, PERIOD),
        (watcher.keep_time, 1),
        (courier.dispatch, PERIOD / 2),
    )
    threads = [Thread(target=_repeat, args=(*duty, stop), daemon=True) for duty in duties]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join(1)
