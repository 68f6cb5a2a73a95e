"""Look for movement as readings arrive, whether or not anybody retrains, and keep its alarm."""

import logging
import math
import time
from dataclasses import replace
from functools import partial
from threading import Event

from sqlalchemy import Connection

from app.database import Database
from app.features.movement import survey
from app.features.movement.schemas import Finding
from app.problems import Problem
from app.storage import structures, versions
from app.storage.alarms.store import set_condition
from models.updating.movement import Movement

NEWS = 0.1
"""The alarm is reworded when the size has changed by this fraction..."""
WORSE = 1.25
"""...and worsens each time that it grows by this factor."""
PAUSE_SECONDS = 3


def _announce(
    connection: Connection, structure_id: str, movement: Movement, announced: float | None
) -> float | None:
    """The size that the alarm now gives. Doubt, or gauges that are lost, never clear it."""
    if movement.state == "unknown":
        return announced
    size = abs(movement.size)
    alarm = partial(set_condition, connection, structure_id, "movement", "structure")
    if movement.state == "moved" and abs(size - (announced or 0)) > NEWS * size:
        extent = math.floor(math.log(1e6 * size, WORSE))
        alarm(Finding.of(movement).message, extent)
        return size
    if movement.state == "still" and size + 2 * movement.std < (announced or math.inf):
        alarm(None)
        return None
    return announced


def refresh(database: Database, structure_id: str) -> None:
    with database.read() as connection:
        structure = structures.get(connection, structure_id)
        version = versions.answering(connection, structure_id, structure, "field")
        where = connection, structure_id, structure, version
        stamp, stored = survey.stamp(*where), survey.stored_stamp(connection, structure_id)
        if stamp == stored:
            return
        surveyed, movement = survey.look(*where)
    with database.write() as connection:
        structures.get(connection, structure_id, lock=True)
        if survey.stored_stamp(connection, structure_id) == stored:  # Or another was quicker.
            announced = _announce(connection, structure_id, movement, surveyed.announced)
            surveyed = replace(surveyed, announced=announced)
            survey.store(connection, structure_id, stamp, surveyed, movement)


def keep_surveying(database: Database, stop: Event) -> None:
    """It rests twenty times as long as it works, and a quarter of an hour at most."""
    pause: float = PAUSE_SECONDS
    log = logging.getLogger(__name__)
    while not stop.wait(pause):
        started = time.monotonic()
        try:
            with database.read() as connection:
                names = list(structures.every(connection))
        except Exception:
            log.exception("could not list the structures to survey")
            continue
        for name in names:
            try:
                refresh(database, name)
            except Problem:
                continue  # It has no field model.
            except Exception:
                log.exception("could not look for movement of %s", name)
        pause = min(max(PAUSE_SECONDS, 20 * (time.monotonic() - started)), 900)
