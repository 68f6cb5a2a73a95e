from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any, Literal

import numpy as np
from fastapi import APIRouter, Query, Response

from app.access.bodies import POINTS
from app.access.policy import Access
from app.features.fields.schemas import require_strain
from app.features.periods import virtual
from app.features.periods.aggregates import Aggregates
from app.features.periods.caveats import warnings_of
from app.features.periods.replay import Replay
from app.features.periods.schemas import (
    Crossing,
    CrossingList,
    EnvelopeQuestion,
    Envelopes,
    Fatigue,
    Interval,
    Utilisation,
    Utilisations,
)
from app.features.periods.standard import Standard
from app.problems import Conflict, Invalid, NotFound, TooLarge
from app.storage import structures
from app.storage.readings import series
from app.storage.readings.queries import measured_time
from app.web import Db, ModelNumber, Points, StructureId, comma_separated, fast_json, period_of
from models import times
from models.assessment.crossings import Crossings
from models.assessment.envelope import Envelope, Extremes
from models.assessment.rainflow import Rainflow
from models.assessment.summary import Summary
from models.description.base import Level, as_array
from models.description.checks import Curve, Depth, Detail, VirtualSensor
from models.description.quantities import Quantity, unit_of
from models.times import Time

router = APIRouter(prefix="/structures/{id}", tags=["periods"])

MAX_ENVELOPE_VALUES = 50_000
Coordinate = Annotated[float, Query(allow_inf_nan=False)]


def summarised(
    replay: Replay, summaries: Sequence[Summary[Any]], start: int, end: int, *, partly: bool = False
) -> list[Any]:
    """Total each summary. With `partly`, any but the first may be None if readings are retired."""
    aggregates = Aggregates(replay, summaries, start, end)
    results = aggregates.total()
    if results[0] is None or (None in results and not partly):
        retired = aggregates.retired >= start
        raise Conflict(
            "cannot tell: no deflection, strain or tilt reading of that period is stored"
            + f"; those up to {times.to_text(aggregates.retired)} are past their retention"
            * retired
        )
    return results


def _either(name: str, queried: datetime | None, question: EnvelopeQuestion) -> datetime | None:
    posted: datetime | None = getattr(question, name)
    if queried and posted and queried != posted:
        raise Invalid(f"{name}: the query and the body differ; give it in one of them")
    return queried or posted


def _field(envelope: Envelope, extremes: Extremes) -> dict[str, Any]:
    field: dict[str, Any] = {"unit": unit_of(envelope.quantity), "points": envelope.points}
    for side, name in enumerate(("min", "max")):
        when = [*map(times.to_text, extremes.time[side].tolist())]
        field[name] = {"value": extremes.value[side], "std": extremes.std[side], "time": when}
    return field | {"warnings": envelope.caveats(extremes)}


@router.post("/envelope", response_model=Envelopes)
@Access("viewer", POINTS)
def envelope_at_points(
    database: Db,
    structure_id: StructureId,
    question: EnvelopeQuestion,
    start: Time | None = None,
    end: Time | None = None,
) -> Response:
    """The lowest and the highest value at each point, each with its std and its time.

    `start` and `end` may be in the query or in the body.
    """
    period = period_of(_either("start", start, question), _either("end", end, question))
    require_strain(question.depth, question.quantities)
    if len(question.points or ()) * len(question.quantities) > MAX_ENVELOPE_VALUES:
        raise TooLarge(f"points × quantities is over {MAX_ENVELOPE_VALUES}")
    replay = Replay.of(database, structure_id, question.model)
    estimator, envelopes = replay.version.model, []
    for quantity in dict.fromkeys(question.quantities):
        points = as_array(question.points) if question.points else estimator.deck.survey(quantity)
        envelopes.append(Envelope(estimator, quantity, points, question.depth))
    results = summarised(replay, envelopes, *period)
    fields = {each.quantity: _field(each, results[k]) for k, each in enumerate(envelopes)}
    answer = {"model": replay.version.number, "instants": results[0].instants, "fields": fields}
    return fast_json(answer | {"warnings": warnings_of(replay, results[0].coverage, *period)})


@router.get("/envelope", response_model=Envelopes)
@Access("viewer")
def envelope_everywhere(
    database: Db,
    structure_id: StructureId,
    quantities: Annotated[list[Quantity], comma_separated, Query(max_length=50)] = [  # noqa: B006
        "deflection",
        "moment_x",
    ],
    start: Time | None = None,
    end: Time | None = None,
    depth: Depth | None = None,
    model: ModelNumber = None,
) -> Response:
    """The same over the whole structure. The usual quantities are kept ready in the background."""
    question = EnvelopeQuestion(
        quantities=quantities, start=start, end=end, depth=depth, model=model
    )
    return envelope_at_points(database, structure_id, question)


@router.get("/field/history", response_model=list[Interval])
@Access("viewer")
def history_at_point(
    database: Db,
    structure_id: StructureId,
    quantity: Quantity,
    x: Coordinate,
    y: Coordinate,
    start: Time,
    end: Time,
    points: Points = 1000,
    z: Level | None = None,
    depth: Depth | None = None,
    model: ModelNumber = None,
) -> Response:
    """As `/series` gives it for a virtual sensor, but at any point."""
    require_strain(depth, [quantity])
    replay, (first, last) = Replay.of(database, structure_id, model), period_of(start, end)
    sensor = VirtualSensor(quantity=quantity, x=x, y=y, z=z, depth=depth)
    replay.version.model.deck.require_quantity(sensor.quantity, sensor.point, sensor.depth)
    interval = series.interval_for((last - first) / points)
    return fast_json(list(virtual.series(replay, {quantity: sensor}, first, last, interval)))


@router.get("/crossings")
@Access("viewer")
def list_crossings(
    database: Db,
    structure_id: StructureId,
    start: Time | None = None,
    end: Time | None = None,
    min_load: Annotated[float, Query(allow_inf_nan=False, description="N.")] = 0,
    order: Literal["newest", "heaviest"] = "newest",
    limit: Annotated[int, Query(ge=1, le=10_000)] = 100,
) -> CrossingList:
    """Lorries that are on the deck together are one crossing."""
    replay = Replay.of(database, structure_id)
    crossings, period = Crossings(replay.version.model), period_of(start, end)
    [events] = summarised(replay, [crossings], *period)
    loads = events.peaks[:, 0, 0]
    ranked = np.argsort(-(events.start if order == "newest" else loads))
    ranked = ranked[loads[ranked] >= min_load]
    listed = [Crossing.of(crossings, events, index) for index in ranked[:limit]]
    model, warnings = replay.version.number, warnings_of(replay, events.coverage, *period)
    return CrossingList(model=model, count=len(ranked), crossings=listed, warnings=warnings)


@router.get("/utilisation")
@Access("viewer")
def read_utilisation(
    database: Db, structure_id: StructureId, start: Time | None = None, end: Time | None = None
) -> Utilisations:
    """Each check at its worst in the period. With no period, at the latest measured instant."""
    replay = Replay.of(database, structure_id)
    structure, envelopes = replay.version.structure, Standard(replay.version).checks
    if not envelopes:
        raise Conflict(
            "there is no utilisation until capacities, permanent effects and partial factors are "
            "entered as checks: the model knows nothing of surfacing, prestress or construction"
        )
    first, last = period_of(start, end)
    if start is None and end is None:
        with structures.reading(database, structure_id) as site:
            first = last = measured_time(site, None)
    results = summarised(replay, list(envelopes.values()), first, last)
    checks = {
        name: Utilisation.of(structure.checks[name], envelope, extremes, (first, last))
        for (name, envelope), extremes in zip(envelopes.items(), results, strict=True)
    }
    warnings = warnings_of(replay, results[0].coverage, first, last)
    return Utilisations(model=replay.version.number, checks=checks, warnings=warnings)


@router.get("/fatigue")
@Access("viewer")
def read_fatigue(
    database: Db,
    structure_id: StructureId,
    sensor: Annotated[str, Query(description="A virtual sensor.")],
    start: Time | None = None,
    end: Time | None = None,
    curve: Curve | None = None,
    strength: Annotated[float | None, Query(ge=1e6, le=2e9, description="Pa.")] = None,
    stress_factor: Annotated[float | None, Query(gt=0, le=1e13)] = None,
) -> Fatigue:
    """Rainflow counts and Miner's sum. What is not given here comes from the sensor's `fatigue`."""
    replay, period = Replay.of(database, structure_id), period_of(start, end)
    structure = replay.version.structure
    if (name := structure.virtual_named(sensor)) is None:
        raise NotFound(f"the structure has no virtual sensor {sensor!r}")
    own = structure.virtual_sensors[name]
    asked = {"curve": curve, "strength": strength, "stress_factor": stress_factor}
    chosen = dict(own.fatigue or {}) | {key: value for key, value in asked.items() if value}
    if chosen and "strength" not in chosen:
        raise Invalid("strength: an S–N curve needs the detail's strength, in Pa")
    rainflow = Rainflow(replay.version.model, own)
    [cycles] = summarised(replay, [rainflow], *period)
    stretches = replay.chunks(*period) or [period]
    stated = period[0] if start else stretches[0][0], period[1] if end else stretches[-1][1]
    return Fatigue.of(rainflow, cycles, own.quantity, Detail(**chosen) if chosen else None, stated)
