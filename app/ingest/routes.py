import io
import json
from collections.abc import Iterator
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response, UploadFile
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from app import times
from app.database import Transactions
from app.ingest import files, json_rows, line_protocol, senml, tables
from app.ingest.clock import Clock, DateOrder
from app.ingest.grouping import GroupCommit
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


def _writer(request: Request) -> GroupCommit:
    writer: GroupCommit = request.app.state.group_commit
    return writer


@router.post("/readings", openapi_extra={"requestBody": {"required": True, "content": _BODIES}})
async def post_readings(
    request: Request, structure_id: StructureId, date_order: DateOrder | None = None
) -> Receipt:
    """Good values are stored and bad ones listed. Sending a value again is harmless."""
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type not in (*_BODIES, "text/tab-separated-values"):
        raise Unsupported(f"Content-Type is {media_type!r}; send {', '.join(_BODIES)}")
    content = await request.body()

    def store(database: Transactions) -> Receipt:
        intake = Intake(database, structure_id)
        clock = Clock(intake.structure.timezone, date_order)
        if media_type == "application/json":
            intake.add(json_rows.parse(content, clock))
        elif media_type == "application/senml+json":
            intake.add(senml.parse(content, intake.structure))
        else:
            for part in tables.from_text(io.BytesIO(content), intake.structure, clock):
                intake.add(part)
        return intake.receipt()

    return await _writer(request).run(structure_id, len(content), store)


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
async def write_lines(
    request: Request,
    content: Content,
    bucket: Annotated[str, Query(pattern=ID_PATTERN, description="The structure's id.")],
    precision: line_protocol.Precision = "ns",
) -> Response:
    """As InfluxDB 2 does it, and so with 422 for a write that stored only some of its values."""

    def store(database: Transactions) -> Receipt:
        intake = Intake(database, bucket)
        intake.add(line_protocol.parse(content, precision))
        return intake.progress()

    receipt = await _writer(request).run(bucket, len(content), store)
    if not receipt.rejected:
        return Response(status_code=204)
    counts = f"{receipt.stored} values stored, {receipt.rejected_values} rejected"
    detail = f"partial write: {counts}; {receipt.rejected[0]}"
    return document(
        422, detail, None, code="unprocessable entity", message=detail, **receipt.model_dump()
    )
