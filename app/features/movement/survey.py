"""A structure's daily levels and its movement, brought up to date from what was stored of them.

Both are rows of `aggregates` dated before all readings, where no summary of a period replaces them.
So the levels outlast the readings' retention, and no model version has a say in them.
"""

from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np
from sqlalchemy import bindparam, delete, func, insert, select

from app.storage import retention, versions
from app.storage.readings import chunks, queries, sampling
from app.storage.structures import Site
from app.tables import Record, aggregates, blocks
from models import archive, times
from models.arrays import Array
from models.cache import Cache, digest
from models.inference.instants import Instants
from models.inference.model import FieldModel
from models.structure import Structure
from models.times import DAY, EARLIEST, HOUR
from models.updating.deformations import Deformations
from models.updating.levels import daily_levels
from models.updating.movement import MIN_DAYS, TOO_SHORT, Movement, find_movement

PER_DAY = 96  # One in each quarter of an hour.
"""Instants that a day's level is taken from."""
PERIOD = 3 * HOUR  # By judgement: short beside the days that a movement takes to show.
"""A survey holds until the clock, or the readings, have moved on by this much."""
_ROW = (
    (aggregates.c.structure == bindparam("id"))
    & (aggregates.c.first == EARLIEST)
    & (aggregates.c.key == bindparam("name"))
)
_DATA = select(aggregates.c.data).where(_ROW)
_STAMP = select(aggregates.c.stamp).where(_ROW)
_FIRST = select(func.min(blocks.c.first)).where(blocks.c.structure == bindparam("id"))
_recent = Cache[Movement](16, lambda each: 2 * each.times.nbytes + 200 * len(each.weights) + 1000)


@dataclass(frozen=True)
class Survey:
    levels: Instants = field(default_factory=lambda: Instants([], np.empty(0), np.empty((0, 0))))
    days: dict[int, str] = field(default_factory=dict)
    """For each day with readings, a stamp of the blocks and sensors that its level is from."""
    deformations: Deformations | None = None
    basis: str = ""
    """The model and sensors that the deformations are for."""
    announced: float | None = None
    """The size that the alarm gave last."""


def stamp(site: Site, version: Record) -> str:
    """The stamp changes when the movement is due to be looked for. It costs two index look-ups."""
    first = site.connection.scalar(_FIRST, {"id": site.id})
    latest = queries.latest_time(site.connection, site.id) or 0
    periods = latest // PERIOD, times.now() // PERIOD
    return digest(version.job, site.structure.sensors_stamp, first, *periods)


def stored_stamp(site: Site) -> str | None:
    found: str | None = site.connection.scalar(_STAMP, {"id": site.id, "name": "movement"})
    return found


def _stored[T](site: Site, name: str, kind: type[T]) -> T | None:
    data = site.connection.scalar(_DATA, {"id": site.id, "name": name})
    return None if data is None else archive.load(kind, data)


def store(site: Site, stamp: str, survey: Survey, movement: Movement) -> None:
    """The caller holds the structure's lock."""
    row = {"structure": site.id, "first": EARLIEST, "last": EARLIEST, "stamp": stamp}
    for name, value in (("survey", survey), ("movement", movement)):
        site.connection.execute(delete(aggregates).where(_ROW), {"id": site.id, "name": name})
        own = {"key": name, "data": archive.dump(value)}
        site.connection.execute(insert(aggregates), row | own)


def _stamps(headers: Array, sensors: str) -> dict[int, str]:
    spans = (range(first, last + 1) for first, last in (headers[:, :2] // DAY).tolist())
    days = np.unique([day for span in spans for day in span]).astype(np.int64)
    starts = headers[:, 1].searchsorted(days * DAY)
    ends = headers[:, 0].searchsorted((days + 1) * DAY)
    return {
        day: digest(sensors, headers[start:end].tobytes())
        for day, start, end in zip(days.tolist(), starts, ends, strict=True)
    }


def _as_declared(levels: Instants, structure: Structure) -> Array:
    """Give their readings, with a column for each of today's sensors."""
    names = list(structure.reaches)
    table = np.full((len(levels), len(names)), np.nan)
    for column, name in enumerate(levels.sensors):
        if (now := structure.id_of(name)) in names:
            table[:, names.index(now)] = levels.readings[:, column]
    return table


def with_levels(site: Site) -> Survey:
    """Give the stored survey, with the days whose readings have changed read again."""
    old = _stored(site, "survey", Survey) or Survey()
    end, retired = times.now() + times.FUTURE, retention.last_retired(site.connection, site.id)
    headers = chunks.outline(site.connection, site.id, EARLIEST, end)
    days, names = _stamps(headers, site.structure.sensors_stamp), list(site.structure.reaches)
    days |= {day: own for day, own in old.days.items() if day * DAY <= retired}
    kept = np.array([days.get(d) == old.days[d] for d in (old.levels.times // DAY).flat], bool)
    parts = [(old.levels.times[kept], _as_declared(old.levels, site.structure)[kept])]
    stale = sorted(day for day in days if days[day] != old.days.get(day))
    for _, pairs in groupby(enumerate(stale), lambda pair: pair[1] - pair[0]):
        run = [day for _, day in pairs]
        period = run[0] * DAY, min((run[-1] + 1) * DAY - 1, end)
        instants = sampling.sample(site, PER_DAY * len(run), *period)
        fresh = daily_levels(instants, len(site.structure.gauges))
        parts.append((fresh.times, fresh.readings))
    moments, table = (np.concatenate(each) for each in zip(*parts, strict=True))
    levels = Instants(names, moments.astype(np.int64), table)
    return replace(old, levels=levels[moments.argsort()], days=days)


def look(site: Site, version: Record) -> tuple[Survey, Movement]:
    """Look for movement, and store nothing."""
    survey = with_levels(site)
    if len(survey.levels) < MIN_DAYS:
        return survey, TOO_SHORT
    deformations, basis = survey.deformations, f"{version.job} {site.structure.sensors_stamp}"
    if deformations is None or survey.basis != basis:
        model = archive.load(FieldModel, versions.data(site.connection, version.job))
        deformations = Deformations.of(model, site.structure)
    movement = find_movement(deformations, site.structure, survey.levels)
    return replace(survey, deformations=deformations, basis=basis), movement


def current(site: Site) -> Movement:
    """Give the movement by the live model, working it out if the housekeeping has yet to."""
    version = versions.answering(site, "field")
    now = stamp(site, version)

    def make() -> Movement:
        is_stored = stored_stamp(site) == now
        stored = _stored(site, "movement", Movement) if is_stored else None
        return stored or look(site, version)[1]

    return _recent.get((site.id, now), make)
