"""Keep the summaries of finished days, and of today's finished hours, up to date."""

import time
from collections.abc import Iterator
from datetime import UTC, timedelta

from app.database import Database
from app.features.periods.aggregates import Aggregates
from app.features.periods.replay import Replay
from app.features.periods.standard import Standard
from app.storage import structures, versions
from app.storage.readings import chunks
from models import times
from models.structure import Structure
from models.times import DAY, HOUR, Period, to_datetime, to_micros

DAYS = 400  # A year, and the month that reports on its end.
"""Older readings are replayed when they are asked for."""
TURN_SECONDS = 20  # By judgement: long beside the loading of a model.
"""For one structure, before the next has its turn."""


def _finished(structure: Structure, now: int) -> Iterator[Period]:
    """Yield the finished hours and days, newest first, by the structure's own calendar."""
    local = to_datetime(now).astimezone(structure.timezone or UTC)
    midnight = local.replace(hour=0, minute=0, second=0, microsecond=0)
    for start in reversed(range(to_micros(midnight), now - HOUR, HOUR)):
        yield start, start + HOUR - 1
    for back in range(DAYS):
        first, last = (to_micros(midnight - timedelta(days)) for days in (back + 1, back))
        yield first, last - 1


def refresh(database: Database, structure_id: str) -> bool:
    """Summarise for one turn, and tell whether work is left."""
    replay, now = Replay.of(database, structure_id, keep=False), times.now()
    summaries = Standard(replay.version).summaries
    aggregates = Aggregates(replay, summaries, now - (DAYS + 2) * DAY, now)
    current, deadline = set(aggregates.current), time.monotonic() + TURN_SECONDS
    for period in _finished(replay.version.structure, now):
        is_missing = period not in current and period[0] > aggregates.retired
        if is_missing and chunks.cut(aggregates.headers, *period):
            if time.monotonic() > deadline:
                return True
            aggregates.store(period)
    return False


def _stamp(database: Database, structure_id: str) -> int:
    """The stamp changes whenever a summary may be due. It needs no model, which is slow to load."""
    with structures.reading(database, structure_id) as site:
        job, now = versions.answering(site, "field").job, times.now()
        start, end = now - (DAYS + 2) * DAY, next(_finished(site.structure, now))[1]
        headers = chunks.outline(site.connection, site.id, start, end)
    return hash((job, site.structure.model_dump_json(), end, headers.tobytes()))


def catch_up(done: dict[str, int], database: Database, structure_id: str) -> bool:
    """Refresh, unless nothing has changed since the stamp that `done` has for the structure."""
    stamp = _stamp(database, structure_id)
    is_behind = stamp != done.get(structure_id) and refresh(database, structure_id)
    if not is_behind:
        done[structure_id] = stamp
    return is_behind
