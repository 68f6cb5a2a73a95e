from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Depends, Query, Response

from app.access.bodies import POINTS
from app.access.policy import Access
from app.database import Database
from app.features.condition.assessment import lasting
from app.features.fields.caveats import history_warnings, movement_at
from app.features.fields.instants import gather
from app.features.fields.schemas import MAX_POINTS, Answer, GridAnswer, Question, require_strain
from app.problems import TooLarge
from app.spreadsheets import csv_header, csv_rows
from app.storage import structures, versions
from app.storage.ready import estimator_of
from app.storage.structures import Site
from app.web import Db, FastRoute, ModelNumber, StructureId, comma_separated, fast_json
from models.description.base import Level, as_array
from models.description.checks import Depth
from models.description.loads import Load
from models.description.quantities import Quantity, unit_of
from models.times import Time, now, to_text

router = APIRouter(prefix="/structures/{id}", tags=["fields"], route_class=FastRoute)


def _answer(database: Database, structure_id: str, question: Question) -> dict[str, Any]:
    require_strain(question.depth, question.quantities)
    with structures.reading(database, structure_id) as site:
        version = estimator_of(site, question.model)
        instant = gather(replace(site, structure=version.structure), question)
        time, moved = now() if instant.time is None else instant.time, None
        if instant.readings:
            moved = movement_at(site, version, time)
        held = versions.held(site.connection, site.id, "field")
    points = as_array(question.points)
    estimate = version.model.estimate(
        points, question.quantities, instant.readings, instant.load, question.depth, instant.time
    )
    unused, temperature = dict(estimate.unused), estimate.temperature
    warnings = history_warnings(version, held, estimate.used, time)
    if estimate.suspects and instant.time is not None and question.readings is None:
        with database.read() as connection:
            site = Site(connection, structure_id, version.structure)
            recurring = lasting(site, version.model, instant.time)
        for sensor in estimate.suspects:
            unused[sensor] += f"; {recurring.get(sensor, 'a spike so far')}"
    # They have no more digits than this, and the rest would double the answer's length.
    fields = {quantity: np.array(pair, np.float32) for quantity, pair in estimate.fields.items()}
    return {
        "time": None if instant.time is None else to_text(instant.time),
        "model": version.number,
        "fields": {
            quantity: {"unit": unit_of(quantity), "value": value, "std": std}
            for quantity, (value, std) in fields.items()
        },
        "load": instant.load_source,
        "used": estimate.used,
        "unused": unused,
        "suspects": estimate.suspects,
        "temperature": {"mean": temperature.mean, "difference": temperature.difference},
        "movement": moved and moved.model_dump(mode="json"),
        "warnings": [*estimate.warnings, *([moved.warning()] if moved else []), *warnings],
    }


@router.post("/field", response_model=Answer)
@Access("viewer", POINTS)
def field_at_points(database: Db, structure_id: StructureId, question: Question) -> Response:
    """Values in SI with their standard deviations, in the order of `points`."""
    return fast_json(_answer(database, structure_id, question))


def _on_grid(
    database: Db,
    structure_id: StructureId,
    quantities: Annotated[
        list[Quantity],
        comma_separated,
        Query(max_length=50, description="Repeated, or separated by commas."),
    ] = ["deflection", "moment_x"],  # noqa: B006
    time: Time | None = None,
    nx: Annotated[int, Query(ge=2, description="Points along the structure.")] = 61,
    ny: Annotated[int, Query(ge=2, description="Points across it.")] = 15,
    pressure: Annotated[float | None, Query(ge=-1e12, le=1e12, description="Known, Pa.")] = None,
    depth: Depth | None = None,
    z: Level | None = None,
    model: ModelNumber = None,
) -> dict[str, Any]:
    if nx * ny > MAX_POINTS:
        raise TooLarge(f"nx × ny is {nx * ny}; the limit is {MAX_POINTS}")
    with structures.reading(database, structure_id) as site:
        deck = estimator_of(site, model).model.deck
    plan = deck.grid(quantities, nx, ny, z)
    (nx, ny, _), points = plan.shape, np.vstack([*plan]).tolist()
    load = None if pressure is None else Load(pressure=pressure)
    question = Question(
        points=points, quantities=quantities, time=time, load=load, depth=depth, model=model
    )
    grid = {"shape": (nx, ny), "points": points}
    return _answer(database, structure_id, question) | grid


OnGrid = Annotated[dict[str, Any], Depends(_on_grid)]


@router.get("/field", response_model=GridAnswer)
@Access("viewer")
def field_on_grid(answer: OnGrid) -> Response:
    """The same on a regular grid that follows the skew, from edge to edge.

    For a quantity of girders or bearings, the points are those of `/survey` instead.
    """
    return fast_json(answer)


@router.get("/field.csv", response_class=Response)
@Access("viewer")
def field_as_csv(answer: OnGrid) -> Response:
    """A row for each point of the grid, in SI."""
    places, columns = np.transpose(answer["points"]), []
    names = [*"xyz"[: len(places)]]
    for quantity, field in answer["fields"].items():
        names += [quantity, f"{quantity}_std"]
        columns += [field["value"], field["std"]]
    halves = zip(csv_rows(places), csv_rows(np.array(columns)), strict=True)  # Of two precisions.
    rows = b"\n".join(map(b",".join, halves))
    return Response(csv_header(names) + rows + b"\n", media_type="text/csv")


@router.get("/field.png", response_class=Response)
@Access("viewer")
def field_as_picture(database: Db, structure_id: StructureId, answer: OnGrid) -> Response:
    """The first of the quantities, and its standard deviation."""
    from app.features.fields.pictures import draw

    picture = draw(structures.read(database, structure_id), answer)
    return Response(picture, media_type="image/png")
