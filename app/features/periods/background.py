"""Keep the summaries of finished days, and of today's finished hours, up to date."""

import logging
import time
from collections.abc import Iterator
from datetime import UTC, timedelta
from threading import Event

from app.database import Database
from app.features.periods.aggregates import Aggregates
from app.features.periods.replay import Replay
from app.features.periods.standard import Standard
from app.problems import Problem
from app.storage import structures, versions
from app.storage.readings import chunks
from models import times
from models.errors import ModelError
from models.structure import Structure
from models.times import DAY, HOUR, Period, to_datetime, to_micros

DAYS = 400
"""Older readings are replayed when they are asked for."""
TURN_SECONDS = 20
"""For one structure, before the next has its turn."""
PAUSE_SECONDS = 15


def _finished(structure: Structure, now: int) -> Iterator[Period]:
    """Newest first, by the structure's own calendar."""
    local = to_datetime(now).astimezone(structure.timezone or UTC)
    midnight = local.replace(hour=0, minute=0, second=0, microsecond=0)
    for start in reversed(range(to_micros(midnight), now - HOUR, HOUR)):
        yield start, start + HOUR - 1
    for back in range(DAYS):
        first, last = (to_micros(midnight - timedelta(days)) for days in (back + 1, back))
        yield first, last - 1


def refresh(database: Database, structure_id: str) -> bool:
    """Whether work is left."""
    replay, now = Replay.of(database, structure_id, keep=False), times.now()
    summaries = Standard(replay.version).summaries
    aggregates = Aggregates(replay, summaries, now - (DAYS + 2) * DAY, now)
    current, deadline = set(aggregates.current), time.monotonic() + TURN_SECONDS
    for period in _finished(replay.version.structure, now):
        if (
            period not in current
            and period[0] > aggregates.retired
            and chunks.cut(aggregates.headers, *period)
        ):
            if time.monotonic() > deadline:
                return True
            aggregates.store(period)
    return False


def _stamp(database: Database, structure_id: str) -> int:
    """Changes whenever a summary may be due. It needs no model, which is slow to load."""
    with database.read() as connection:
        structure, now = structures.get(connection, structure_id), times.now()
        job = versions.answering(connection, structure_id, structure, "field").job
        start, end = now - (DAYS + 2) * DAY, next(_finished(structure, now))[1]
        headers = chunks.outline(connection, structure_id, start, end)
    return hash((job, structure.model_dump_json(), end, headers.tobytes()))


def keep_aggregating(database: Database, stop: Event) -> None:
    done: dict[str, int] = {}
    pause: float = PAUSE_SECONDS
    while not stop.wait(pause):
        started, behind = time.monotonic(), False
        try:
            with database.read() as connection:
                names = list(structures.every(connection))
            for name in names:
                try:
                    if stop.is_set() or (stamp := _stamp(database, name)) == done.get(name):
                        continue
                    if refresh(database, name):
                        behind = True
                    else:
                        done[name] = stamp
                except Problem, ModelError:
                    continue  # It has no field model.
        except Exception:
            logging.getLogger(__name__).exception("summarising failed, and will be tried again")
        # Once it has caught up, it takes a twentieth of the time at most.
        pause = 0 if behind else min(max(PAUSE_SECONDS, 20 * (time.monotonic() - started)), 900)
