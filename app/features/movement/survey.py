"""A structure's daily levels and its movement, brought up to date from what was stored of them.

Both are rows of `aggregates` dated before all readings, where no summary of a period replaces them.
So the levels outlast the readings' retention, and no model version has a say in them.
"""

import hashlib
from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np
from sqlalchemy import Connection, bindparam, delete, func, insert, select

from app.storage import retention, versions
from app.storage.readings import chunks, queries, sampling
from app.tables import Record, aggregates, blocks
from models import archive, times
from models.arrays import Array
from models.cache import Cache
from models.inference.instants import Instants
from models.inference.model import FieldModel
from models.structure import Structure
from models.times import DAY, EARLIEST, HOUR
from models.updating.deformations import Deformations
from models.updating.levels import daily_levels
from models.updating.movement import MIN_DAYS, TOO_SHORT, Movement, find_movement

PER_DAY = 96
"""Instants that a day's level is taken from."""
PERIOD = 3 * HOUR
"""A survey holds until the clock, or the readings, have moved on by this much."""
_ROW = (
    (aggregates.c.structure == bindparam("id"))
    & (aggregates.c.first == EARLIEST)
    & (aggregates.c.key == bindparam("name"))
)
_STORED = select(aggregates.c.stamp, aggregates.c.data).where(_ROW)
_STAMP = select(aggregates.c.stamp).where(_ROW)
_FIRST = select(func.min(blocks.c.first)).where(blocks.c.structure == bindparam("id"))
_recent = Cache[Movement](16, lambda each: 2 * each.times.nbytes + 200 * len(each.weights) + 1000)


@dataclass(frozen=True)
class Survey:
    levels: Instants = field(
        default_factory=lambda: Instants([], np.empty(0), np.empty((0, 0)), [])
    )
    days: dict[int, str] = field(default_factory=dict)
    """For each day with readings, a stamp of the blocks and sensors that its level is from."""
    deformations: Deformations | None = None
    basis: str = ""
    """The model and sensors that the deformations are for."""
    announced: float | None = None
    """The size that the alarm gave last."""


def _hashed(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _sensors(structure: Structure) -> str:
    return _hashed(structure.model_dump_json(include={"sensors", "sensor_history", "freshness"}))


def stamp(connection: Connection, structure_id: str, structure: Structure, version: Record) -> str:
    """Changes when the movement is due to be looked for again. It costs two index look-ups."""
    first = connection.scalar(_FIRST, {"id": structure_id})
    latest = queries.latest_time(connection, structure_id) or 0
    return _hashed(version.job, _sensors(structure), first, latest // PERIOD, times.now() // PERIOD)


def stored_stamp(connection: Connection, structure_id: str) -> str | None:
    found: str | None = connection.scalar(_STAMP, {"id": structure_id, "name": "movement"})
    return found


def _stored[T](connection: Connection, structure_id: str, name: str, kind: type[T]) -> T | None:
    row = connection.execute(_STORED, {"id": structure_id, "name": name}).first()
    return None if row is None else archive.load(kind, row.data)


def store(
    connection: Connection, structure_id: str, stamp: str, survey: Survey, movement: Movement
) -> None:
    """The caller holds the structure's lock."""
    for name, value in (("survey", survey), ("movement", movement)):
        connection.execute(delete(aggregates).where(_ROW), {"id": structure_id, "name": name})
        row = {"structure": structure_id, "key": name, "first": EARLIEST, "last": EARLIEST}
        connection.execute(insert(aggregates), row | {"stamp": stamp, "data": archive.dump(value)})


def _stamps(headers: Array, sensors: str) -> dict[int, str]:
    spans = (range(first, last + 1) for first, last in (headers[:, :2] // DAY).tolist())
    days = np.unique([day for span in spans for day in span]).astype(np.int64)
    starts = headers[:, 1].searchsorted(days * DAY)
    ends = headers[:, 0].searchsorted((days + 1) * DAY)
    return {
        day: _hashed(sensors, headers[start:end].tobytes())
        for day, start, end in zip(days.tolist(), starts, ends, strict=True)
    }


def _as_declared(levels: Instants, structure: Structure) -> Array:
    """Their readings, with a column for each of today's sensors."""
    names = list(queries.reaches(structure))
    table = np.full((len(levels), len(names)), np.nan)
    for column, name in enumerate(levels.sensors):
        if (now := structure.id_of(name)) in names:
            table[:, names.index(now)] = levels.readings[:, column]
    return table


def with_levels(connection: Connection, structure_id: str, structure: Structure) -> Survey:
    """The stored survey, with the days whose readings have changed read again."""
    old = _stored(connection, structure_id, "survey", Survey) or Survey()
    end, retired = times.now() + times.FUTURE, retention.last_retired(connection, structure_id)
    days = _stamps(chunks.outline(connection, structure_id, EARLIEST, end), _sensors(structure))
    days |= {day: own for day, own in old.days.items() if day * DAY <= retired}
    kept = np.array([days.get(d) == old.days[d] for d in (old.levels.times // DAY).flat], bool)
    parts = [(old.levels.times[kept], _as_declared(old.levels, structure)[kept])]
    stale = sorted(day for day in days if days[day] != old.days.get(day))
    for _, pairs in groupby(enumerate(stale), lambda pair: pair[1] - pair[0]):
        run = [day for _, day in pairs]
        period = run[0] * DAY, min((run[-1] + 1) * DAY - 1, end)
        instants = sampling.sample(connection, structure_id, structure, PER_DAY * len(run), *period)
        fresh = daily_levels(instants, len(structure.gauges))
        parts.append((fresh.times, fresh.readings))
    moments, table = (np.concatenate(each) for each in zip(*parts, strict=True))
    levels = Instants(
        list(queries.reaches(structure)), moments.astype(np.int64), table, [None] * len(table)
    )
    return replace(old, levels=levels[moments.argsort()], days=days)


def look(
    connection: Connection, structure_id: str, structure: Structure, version: Record
) -> tuple[Survey, Movement]:
    """Nothing is stored."""
    survey = with_levels(connection, structure_id, structure)
    if len(survey.levels) < MIN_DAYS:
        return survey, TOO_SHORT
    deformations, basis = survey.deformations, f"{version.job} {_sensors(structure)}"
    if deformations is None or survey.basis != basis:
        model = archive.load(FieldModel, versions.data(connection, version.job))
        deformations = Deformations.of(model, structure)
    movement = find_movement(deformations, structure, survey.levels)
    return replace(survey, deformations=deformations, basis=basis), movement


def current(connection: Connection, structure_id: str, structure: Structure) -> Movement:
    """By the live model. It is worked out here if the housekeeping has yet to do so."""
    version = versions.answering(connection, structure_id, structure, "field")
    now = stamp(connection, structure_id, structure, version)

    def make() -> Movement:
        is_stored = stored_stamp(connection, structure_id) == now
        stored = _stored(connection, structure_id, "movement", Movement) if is_stored else None
        return stored or look(connection, structure_id, structure, version)[1]

    return _recent.get((structure_id, now), make)
