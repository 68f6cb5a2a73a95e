from itertools import chain
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Query, Response
from pydantic import BeforeValidator

from app.database import Database
from app.fields.instants import gather
from app.fields.schemas import MAX_POINTS, Answer, Depth, GridAnswer, Question
from app.problems import Invalid
from app.structures import store as structures
from app.times import Time, to_text
from app.versions.ready import ready
from app.web import Db, StructureId, fast_json
from models import archive
from models.field.estimator import Estimator
from models.field.model import FieldModel
from models.loads import Load
from models.plate.quantities import Quantity, unit_of
from models.structure import Structure

router = APIRouter(prefix="/structures/{id}/field", tags=["fields"])


def _estimator(data: bytes, structure: Structure) -> Estimator:
    return Estimator(archive.load(FieldModel, data), structure)


def _answer(database: Database, structure_id: str, question: Question) -> dict[str, Any]:
    with database.read() as connection:
        structure = structures.get(connection, structure_id)
        number, estimator = ready(connection, structure_id, structure, "field", _estimator)
        instant = gather(connection, structure_id, structure, question)
    points = np.fromiter(chain.from_iterable(question.points), float).reshape(-1, 2)
    estimate = estimator.estimate(
        points, question.quantities, instant.readings, instant.load, question.depth
    )
    return {
        "time": None if instant.time is None else to_text(instant.time),
        "model": number,
        "fields": {
            quantity: {"unit": unit_of(quantity), "value": value, "std": std}
            for quantity, (value, std) in estimate.fields.items()
        },
        "load": instant.load_source,
        "used": estimate.used,
        "unused": estimate.unused,
        "temperature": {
            "mean": estimate.temperature.mean,
            "difference": estimate.temperature.difference,
        },
        "warnings": estimate.warnings,
    }


@router.post("", response_model=Answer)
def field_at_points(database: Db, structure_id: StructureId, question: Question) -> Response:
    """Values in SI with their standard deviations, in the order of `points`."""
    return fast_json(_answer(database, structure_id, question))


def _split(names: list[str]) -> list[str]:
    return ",".join(names).split(",")


@router.get("", response_model=GridAnswer)
def field_on_grid(
    database: Db,
    structure_id: StructureId,
    quantities: Annotated[
        list[Quantity],
        BeforeValidator(_split),
        Query(max_length=50, description="Repeated, or separated by commas."),
    ] = ["deflection", "moment_x"],  # noqa: B006
    time: Time | None = None,
    nx: Annotated[int, Query(ge=2, description="Points along the structure.")] = 61,
    ny: Annotated[int, Query(ge=2, description="Points across it.")] = 15,
    pressure: Annotated[float | None, Query(ge=-1e12, le=1e12, description="Known, Pa.")] = None,
    depth: Depth | None = None,
) -> Response:
    """The same on a regular grid that follows the skew, from edge to edge."""
    if nx * ny > MAX_POINTS:
        raise Invalid(f"nx × ny is {nx * ny}; the limit is {MAX_POINTS}")
    with database.read() as connection:
        plate = structures.get(connection, structure_id).plate
    points = plate.to_xy(np.linspace(0, plate.length, nx), np.linspace(0, plate.width, ny)).tolist()
    load = None if pressure is None else Load(pressure=pressure)
    question = Question(points=points, quantities=quantities, time=time, load=load, depth=depth)
    grid = {"shape": (nx, ny), "points": points}
    return fast_json(_answer(database, structure_id, question) | grid)
