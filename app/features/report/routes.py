"""One month on one page: the worst effects, how close to the limits, and what was raised."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query
from sqlalchemy import func, select

from app.access.policy import Access
from app.database import Database
from app.features.periods.caveats import warnings_of
from app.features.periods.replay import Replay
from app.features.periods.routes import summarised
from app.features.periods.schemas import Crossing, Fatigue, Range, Utilisation
from app.features.periods.standard import Standard
from app.features.report.schemas import Effects, Report
from app.problems import Conflict, reason
from app.storage import diagnoses, structures
from app.storage.alarms import store as alarms
from app.storage.alarms.schemas import Alarm
from app.storage.recordings import store as recordings
from app.web import Db, StructureId
from models import times
from models.assessment.envelope import Envelope
from models.assessment.rainflow import Rainflow
from models.damage.state import RECENT, State, current_state
from models.errors import ModelError

router = APIRouter(prefix="/structures/{id}", tags=["periods"])

HEAVIEST = 10
LISTED_ALARMS = 200


def _effects(replay: Replay, start: int, end: int) -> Effects:
    standard, structure = Standard(replay.version), replay.version.structure
    results = summarised(replay, standard.summaries, start, end, partly=True)
    found = dict(zip(standard.summaries, results, strict=True))
    events = found[standard.crossings]

    def kept[S: (Envelope, Rainflow)](summaries: Mapping[str, S]) -> list[tuple[str, S]]:
        return [(name, each) for name, each in summaries.items() if found[each] is not None]

    def fatigue(name: str, each: Rainflow) -> Fatigue:
        sensor, period = structure.virtual_sensors[name], (start, min(end, times.now()))
        return Fatigue.of(each, found[each], sensor.quantity, sensor.fatigue, period)

    return Effects(
        model=replay.version.number,
        instants=found[standard.fields["deflection"]].instants,
        fields={name: Range.of(each, found[each]) for name, each in standard.fields.items()},
        virtual_sensors={k: Range.of(each, found[each]) for k, each in kept(standard.sensors)},
        utilisation={
            name: Utilisation.of(structure.checks[name], each, found[each], (start, end))
            for name, each in kept(standard.checks)
        },
        fatigue={name: fatigue(name, each) for name, each in kept(standard.cycles)},
        crossings=len(events.start),
        heaviest=[
            Crossing.of(standard.crossings, events, index)
            for index in np.argsort(-events.peaks[:, 0, 0])[:HEAVIEST]
        ],
        warnings=warnings_of(replay, events.coverage, start, end),
    )


def _damage(database: Database, structure_id: str, start: int, end: int) -> State:
    before = end, recordings.AFTER_EVERY_ID
    with database.read() as connection:
        rows = recordings.newest(connection, structure_id, start, before, 3 * RECENT)
    state = current_state(diagnoses.of_stored(database, structure_id, [row.id for row in rows]))
    if state is None:
        raise Conflict("cannot tell: no recording of that month could be judged")
    return state


@router.get("/report")
@Access("viewer")
def monthly_report(
    database: Db,
    structure_id: StructureId,
    month: Annotated[
        str,
        Query(pattern=r"^(19|20|21)\d\d-(0[1-9]|1[0-2])$", description="In the structure's zone."),
    ],
) -> Report:
    """The page at `/` prints it."""
    structure = structures.read(database, structure_id)
    (year, number), zone = map(int, month.split("-")), structure.timezone or UTC
    first = datetime(year, number, 1, tzinfo=zone)
    after = datetime(year + number // 12, number % 12 + 1, 1, tzinfo=zone)
    start, end = times.to_micros(first), times.to_micros(after) - 1
    with database.read() as connection:
        query = alarms.in_period([structure_id], start, end).where(alarms.STANDS)
        raised = [*map(Alarm.of, connection.execute(query.limit(LISTED_ALARMS)))]
        count = connection.execute(select(func.count()).select_from(query.subquery())).scalar_one()
    report = Report(name=structure.name, start=first, end=after, alarms=raised, alarm_count=count)
    try:
        report.effects = _effects(Replay.of(database, structure_id), start, end)
    except (Conflict, ModelError) as error:
        report.missing["effects"] = reason(error)
    try:
        report.damage = _damage(database, structure_id, start, end)
    except (Conflict, ModelError) as error:
        report.missing["damage"] = reason(error)
    return report
