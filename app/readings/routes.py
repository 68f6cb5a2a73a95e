from itertools import pairwise
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel

from app import times
from app.problems import Unsupported
from app.readings import blocks, from_csv, from_json, queries
from app.readings.clock import DateOrder
from app.readings.upload import Rejection
from app.readings.values import Values
from app.structures import store as structures
from app.times import Time
from app.web import Content, Db, StructureId, fast_json

router = APIRouter(prefix="/structures/{id}/readings", tags=["readings"])

MAX_PAGE_VALUES = 300_000
_PARSERS = {"application/json": from_json.parse, "text/csv": from_csv.parse}


class Reading(BaseModel):
    time: Time
    values: dict[str, float]


class Receipt(BaseModel):
    stored: int
    duplicates: int
    rejected: list[Rejection]
    """The first 1,000."""
    rejected_values: int
    undeclared: list[str]
    """Names that match no sensor. Their values are stored, and count once one is declared."""


class Page(BaseModel):
    readings: list[Reading]
    next: str | None


_BODY = {
    "application/json": {"schema": {"type": "array", "items": Reading.model_json_schema()}},
    "text/csv": {"schema": {"type": "string"}},
}


@router.post("", openapi_extra={"requestBody": {"required": True, "content": _BODY}})
def post_readings(
    request: Request,
    database: Db,
    structure_id: StructureId,
    content: Content,
    date_order: DateOrder | None = None,
) -> Receipt:
    """Good values are stored and bad ones listed. Sending a value again is harmless."""
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type not in _PARSERS:
        raise Unsupported(f"Content-Type is {media_type!r}; send {' or '.join(_PARSERS)}")
    with database.read() as connection:
        structure = structures.get(connection, structure_id)
    upload = _PARSERS[media_type](content, structure, date_order)
    values, rejections = upload.values, upload.rejections
    with database.write() as connection:
        structures.get(connection, structure_id, lock=True)
        outcome = blocks.add(connection, structure_id, values)
    for entry, stored in outcome.conflicts:
        reason = f"{values.numbers[entry]} differs from {stored}, which is stored for that time"
        rejections.add(upload.rows[entry], values.names[values.sensors[entry]], reason)
    return Receipt(
        stored=outcome.stored,
        duplicates=outcome.duplicates,
        rejected=sorted(rejections.listed, key=lambda rejection: rejection.row),
        rejected_values=rejections.count,
        undeclared=[name for name in values.names if not structure.sensor_named(name)],
    )


@router.get("", response_model=Page)
def read_readings(
    request: Request,
    database: Db,
    structure_id: StructureId,
    start: Time | None = None,
    end: Time | None = None,
    limit: Annotated[int, Query(ge=1, le=100_000, description="Rows in a page.")] = 10_000,
) -> Response:
    """From `start` to `end`, both included, oldest first and exactly as posted."""
    parts, rows, size = [], 0, 0
    with database.read() as connection:
        rename = structures.get(connection, structure_id).id_of
        for part in queries.period(connection, structure_id, rename, *times.period(start, end)):
            parts.append(part)
            rows, size = rows + len(part.instants()) - 1, size + len(part)
            if rows > limit or size > MAX_PAGE_VALUES:
                limit = min(limit, rows - 1)
                break
    values = Values.join(parts)
    instants = values.instants()[: limit + 1].tolist()
    names, numbers = (
        np.array(values.names, object)[values.sensors].tolist(),
        values.numbers.tolist(),
    )
    readings = [
        {
            "time": times.to_text(int(values.times[first])),
            "values": dict(zip(names[first:last], numbers[first:last], strict=True)),
        }
        for first, last in pairwise(instants)
    ]
    following = None
    if rows > limit:
        resume = times.to_text(int(values.times[instants[-1]]))
        following = str(request.url.include_query_params(start=resume))
    return fast_json({"readings": readings, "next": following})


@router.delete("")
def delete_readings(
    database: Db, structure_id: StructureId, start: Time, end: Time
) -> dict[str, int]:
    """Every value from `start` to `end`, both included."""
    with database.write() as connection:
        structures.get(connection, structure_id, lock=True)
        return {"deleted": blocks.remove(connection, structure_id, *times.period(start, end))}
