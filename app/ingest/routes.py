import io
import json
from collections.abc import Iterator
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response, UploadFile
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from app import times
from app.ingest import files, json_rows, line_protocol, senml, tables
from app.ingest.clock import Clock, DateOrder
from app.ingest.intake import Intake, Receipt
from app.problems import Problem, Unsupported, document
from app.times import Time
from app.web import ID_PATTERN, Content, Db, StructureId

router = APIRouter(prefix="/structures/{id}", tags=["readings"])
influx = APIRouter(tags=["readings"])

NDJSON = "application/x-ndjson"


class Reading(BaseModel):
    time: Time
    values: dict[str, float]


_TEXT = {"schema": {"type": "string"}}
_BODIES = {
    "application/json": {"schema": {"type": "array", "items": Reading.model_json_schema()}},
    "application/senml+json": {"schema": {"type": "array", "items": {"type": "object"}}},
    "text/csv": _TEXT,
}


@router.post("/readings", openapi_extra={"requestBody": {"required": True, "content": _BODIES}})
def post_readings(
    request: Request,
    database: Db,
    structure_id: StructureId,
    content: Content,
    date_order: DateOrder | None = None,
) -> Receipt:
    """Good values are stored and bad ones listed. Sending a value again is harmless."""
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    intake = Intake(database, structure_id)
    clock = Clock(intake.structure.timezone, date_order)
    if media_type == "application/json":
        intake.add(json_rows.parse(content, clock))
    elif media_type == "application/senml+json":
        intake.add(senml.parse(content, intake.structure))
    elif media_type in ("text/csv", "text/tab-separated-values"):
        for part in tables.from_text(io.BytesIO(content), intake.structure, clock):
            intake.add(part)
    else:
        raise Unsupported(f"Content-Type is {media_type!r}; send {', '.join(_BODIES)}")
    return intake.receipt()


@router.post("/files", response_model=Receipt)
def post_file(
    database: Db,
    structure_id: StructureId,
    file: UploadFile,
    date_order: DateOrder | None = None,
    start: Annotated[
        Time | None, Query(description="Of signals, if the file does not say.")
    ] = None,
    sample_rate: Annotated[float | None, Query(gt=0, description="Likewise, Hz.")] = None,
    accept: Annotated[str, Header(include_in_schema=False)] = "",
) -> Receipt | Response:
    """A logger's file in any known format, or a zip of them.

    With `Accept: application/x-ndjson` the answer is a line of progress for each part, and last
    the receipt or a problem.
    """
    intake, hints = (
        Intake(database, structure_id),
        files.Hints(date_order, times.to_micros(start) if start else None, sample_rate),
    )
    parts = files.read(file.file, (file.filename or "the file")[:200], intake.structure, hints)

    def lines() -> Iterator[str]:
        try:
            for part in parts:
                intake.add(part)
                yield json.dumps({"progress": file.file.tell() / (file.size or 1)}) + "\n"
            yield intake.receipt().model_dump_json() + "\n"
        except Problem as error:
            yield json.dumps({"status": error.status_code, "detail": error.detail}) + "\n"

    if accept == NDJSON:
        return StreamingResponse(lines(), media_type=NDJSON)
    for part in parts:
        intake.add(part)
    return intake.receipt()


@influx.post(
    "/api/v2/write",
    status_code=204,
    openapi_extra={"requestBody": {"required": True, "content": {"text/plain": _TEXT}}},
)
def write_lines(
    database: Db,
    content: Content,
    bucket: Annotated[str, Query(pattern=ID_PATTERN, description="The structure's id.")],
    precision: line_protocol.Precision = "ns",
) -> Response:
    """As InfluxDB 2 does it, and so with 422 for a write that stored only some of its values."""
    intake = Intake(database, bucket)
    intake.add(line_protocol.parse(content, precision))
    receipt = intake.progress()
    if not receipt.rejected:
        return Response(status_code=204)
    counts = f"{receipt.stored} values stored, {receipt.rejected_values} rejected"
    detail = f"partial write: {counts}; {receipt.rejected[0]}"
    return document(
        422, detail, None, code="unprocessable entity", message=detail, **receipt.model_dump()
    )
