"""What falls due with time: retraining, retention, summaries and surveys. Many may run at once."""

import logging
import time
from collections.abc import Callable
from functools import partial
from threading import Event, Thread

from celery import Celery

from app.database import Database
from app.features.jobs import schedule
from app.features.movement import watch
from app.features.periods import background
from app.problems import UNAVAILABLE, Problem
from app.repeating import repeat
from app.storage import retention, structures
from app.storage.broker import RUN_JOB, wake
from models.errors import ModelError

SECONDS, SWEEP_SECONDS = 10, 3
"""Least pauses, by judgement: short beside the hours and days over which things fall due."""
REST, LONGEST_REST = 20, 900
"""Once caught up, a sweep takes a twentieth of the time at most, however large the fleet."""
log = logging.getLogger(__name__)


def tend(database: Database, broker: Celery) -> None:
    with database.read() as connection:
        due = schedule.due(connection)
        ageing = [k for k, each in structures.every(connection).items() if each.retention_days]
    for structure_id, task in due:
        with structures.writing(database, structure_id) as site:
            job = schedule.queue_if_due(site, task)
        if job is not None:
            wake(broker, RUN_JOB, job)
    for structure_id in ageing:
        with structures.writing(database, structure_id) as site:
            retention.retire(site)


def sweep(database: Database, catch_up: Callable[[Database, str], bool]) -> float:
    """Visit every structure once, and give the seconds of rest that this earns.

    `catch_up` tells whether it was behind. That earns none, or one import would delay all others.
    Nor does waiting, as for a training job in the same process.
    """
    with database.read() as connection:
        names, seconds = list(structures.every(connection)), 0.0
    for name in names:
        started, was_behind = time.thread_time(), False
        try:
            was_behind = catch_up(database, name)
        except Problem, ModelError:
            pass  # It has no field model.
        except UNAVAILABLE:
            raise
        except Exception:
            log.exception("housekeeping of %s failed, and will be tried again", name)
        seconds += 0 if was_behind else time.thread_time() - started
    return min(REST * seconds, LONGEST_REST)


def keep_house(database: Database, broker: Celery, stop: Event) -> None:
    def sweep_and_rest(catch_up: Callable[[Database, str], bool]) -> bool:
        return stop.wait(sweep(database, catch_up))

    for catch_up in (watch.refresh, partial(background.catch_up, {})):
        duty = "a sweep", partial(sweep_and_rest, catch_up), SWEEP_SECONDS, stop
        Thread(target=repeat, args=duty, daemon=True).start()
    repeat("housekeeping", partial(tend, database, broker), SECONDS, stop)
