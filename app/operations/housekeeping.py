"""What falls due with time: retraining, retention, summaries and surveys. Many may run at once."""

import logging
from threading import Event, Thread

from celery import Celery

from app.database import Database
from app.features.jobs import schedule
from app.features.movement.watch import keep_surveying
from app.features.periods.background import keep_aggregating
from app.storage import retention, structures
from app.storage.broker import RUN_JOB, wake

SECONDS = 10


def tend(database: Database, broker: Celery) -> None:
    with database.read() as connection:
        due = schedule.due(connection)
        ageing = [
            name for name, each in structures.every(connection).items() if each.retention_days
        ]
    for structure_id, task in due:
        with database.write() as connection:
            job = schedule.queue_if_due(connection, structure_id, task)
        if job is not None:
            wake(broker, RUN_JOB, job)
    for structure_id in ageing:
        with database.write() as connection:
            retention.retire(
                connection, structure_id, structures.get(connection, structure_id, lock=True)
            )


def keep_house(database: Database, broker: Celery, stop: Event) -> None:
    for duty in (keep_aggregating, keep_surveying):
        Thread(target=duty, args=(database, stop), daemon=True).start()
    while not stop.wait(SECONDS):
        try:
            tend(database, broker)
        except Exception:
            logging.getLogger(__name__).exception("housekeeping failed, and will be tried again")
