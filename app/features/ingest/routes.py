import json
import logging
from collections.abc import AsyncIterator, Callable, Iterator
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import IO, Annotated

from fastapi import APIRouter, Depends, Header, Query, Request, Response
from fastapi.responses import StreamingResponse
from starlette.datastructures import UploadFile

from app.access.bodies import DATA, BodyLimit
from app.access.policy import Access
from app.database import Transactions
from app.features.ingest import files
from app.features.ingest.dates import GivenOrder
from app.features.ingest.files import MAX_FILE
from app.features.ingest.formats import json_rows, line_protocol, senml
from app.features.ingest.grouping import GroupCommit
from app.features.ingest.intake import Intake
from app.features.ingest.schemas import Reading, Receipt
from app.features.ingest.upload import Context, DecimalMark, Hints
from app.problems import UNAVAILABLE, Invalid, Problem, Unsupported, document, unavailable
from app.web import ID_PATTERN, Db, StructureId
from models import times
from models.times import Time

router = APIRouter(prefix="/structures/{id}", tags=["readings"])
influx = APIRouter(tags=["readings"])

NDJSON = "application/x-ndjson"
_TEXT = {"schema": {"type": "string"}}
_BODIES = {
    "application/json": {"schema": {"type": "array", "items": Reading.model_json_schema()}},
    "application/senml+json": {"schema": {"type": "array", "items": {"type": "object"}}},
    "text/csv": _TEXT,
}
_FILE = {"type": "string", "format": "binary"}
_FORM = {"type": "object", "properties": {"file": _FILE}, "required": ["file"]}
_IN_MEMORY = 2**20  # Bytes of a body before it goes to disk, as Starlette has it for forms.
_MAX_FILES = 20  # In a form. By judgement: each is held open, and more can come as a zip.
Reader = Callable[[IO[bytes], Context], files.Parts]
Start = Annotated[
    Time | None, Query(description="Of signals and of times in seconds, if the file does not say.")
]


_READERS: dict[str, Reader] = {
    "application/json": json_rows.read,
    NDJSON: json_rows.read,
    "application/senml+json": senml.read,
    "text/csv": files.read_text,
    "text/tab-separated-values": files.read_text,
}


def _answer(receipt: Receipt, status: int = 200) -> Response:
    return Response(receipt.model_dump_json(), status, media_type="application/json")


async def _take(request: Request, structure_id: str, read: Reader, hints: Hints) -> Intake:
    """A large body waits on disk, and is parsed a part at a time, off the event loop."""
    with SpooledTemporaryFile(_IN_MEMORY) as file:
        spool = UploadFile(file)  # type: ignore[arg-type]
        async for piece in request.stream():
            await spool.write(piece)

        def store(database: Transactions) -> Intake:
            file.seek(0)
            intake = Intake(database, structure_id, hints)
            for _ in intake.steps(partial(read, file)):
                pass
            return intake

        writer: GroupCommit = request.app.state.group_commit
        return await writer.run(structure_id, file.tell(), store)


@router.post(
    "/readings",
    response_model=Receipt,
    openapi_extra={"requestBody": {"required": True, "content": _BODIES}},
)
@Access("gateway", DATA)
async def post_readings(
    request: Request,
    structure_id: StructureId,
    date_order: GivenOrder | None = None,
    decimal: DecimalMark | None = None,
    start: Start = None,
) -> Response:
    """Good values are stored and bad ones listed. Sending a value again is harmless."""
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type not in _READERS:
        raise Unsupported(f"Content-Type is {media_type!r}; send {', '.join(_BODIES)}")
    hints = Hints(date_order, decimal, times.to_micros(start) if start else None)
    intake = await _take(request, structure_id, _READERS[media_type], hints)
    return _answer(intake.receipt())


async def _files(request: Request) -> AsyncIterator[list[UploadFile]]:
    async with request.form(
        max_files=_MAX_FILES, max_fields=_MAX_FILES, max_part_size=2**12
    ) as form:
        given = [each for each in form.getlist("file") if isinstance(each, UploadFile)]
        for name in form.keys() - {"file"}:
            raise Invalid(f"the form has a field {name[:100]!r}; options belong in the query")
        if not given or len(given) < len(form.multi_items()):
            raise Invalid("file: send it as a multipart form's file, in the field called file")
        yield given


@router.post(
    "/files",
    response_model=Receipt,
    openapi_extra={
        "requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _FORM}}}
    },
)
@Access("gateway", BodyLimit(MAX_FILE, None))
def post_file(
    database: Db,
    structure_id: StructureId,
    given: Annotated[list[UploadFile], Depends(_files)],
    date_order: GivenOrder | None = None,
    decimal: DecimalMark | None = None,
    start: Start = None,
    sample_rate: Annotated[
        float | None, Query(gt=0, description="Of signals, likewise, Hz.")
    ] = None,
    accept: Annotated[str, Header(include_in_schema=False)] = "",
) -> Receipt | Response:
    """A logger's file in any known format, or a zip of them.

    With `Accept: application/x-ndjson` the answer is a line of progress for each part, and last
    the receipt or a problem.
    """
    hints = Hints(date_order, decimal, times.to_micros(start) if start else None, sample_rate)
    intake = Intake(database, structure_id, hints)
    named = [((f.filename or "the file")[:200], f.file) for f in given]
    name = named[0][0] if len(named) == 1 else ""

    def read(context: Context) -> files.Parts:
        readers = [(own, files.read(file, own, context)) for own, file in named]
        return readers[0][1] if name else files.each(readers, context)

    def lines() -> Iterator[str]:
        size = sum(each.size or 0 for each in given) or 1
        try:
            for _ in intake.steps(read, name):
                yield json.dumps({"progress": sum(file.tell() for _, file in named) / size}) + "\n"
            yield intake.receipt(name).model_dump_json() + "\n"
        except Problem as error:
            yield json.dumps({"status": error.status_code, "detail": error.detail}) + "\n"
        except UNAVAILABLE as error:
            yield bytes(unavailable(error).body).decode() + "\n"

    if accept == NDJSON:
        return StreamingResponse(lines(), media_type=NDJSON)
    for _ in intake.steps(read, name):
        pass
    return intake.receipt(name)


@influx.post(
    "/api/v2/write",
    status_code=204,
    responses={status: {"model": Receipt} for status in (200, 201)},
    openapi_extra={"requestBody": {"required": True, "content": {"text/plain": _TEXT}}},
)
@Access("gateway", DATA, reach="bucket")
async def write_lines(
    request: Request,
    bucket: Annotated[str, Query(pattern=ID_PATTERN, description="The structure's id.")],
    precision: line_protocol.Precision = "ns",
    org: Annotated[str, Query(description="InfluxDB's clients send it. Any will do.")] = "",
    org_id: Annotated[str, Query(alias="orgID", description="Likewise.")] = "",
    consistency: Annotated[
        str, Query(description="Every write is on disk when it is answered.")
    ] = "",
) -> Response:
    """204 if every value was stored and there is nothing to say; and otherwise the receipt.

    Its status is 201 if nothing was rejected, 200 if only text and booleans were, and else 422.
    Telegraf gets 200 in place of that 422, after which it would acknowledge no more messages.
    """
    intake = await _take(request, bucket, partial(line_protocol.read, precision=precision), Hints())
    receipt = intake.progress()
    if not (receipt.rejected or receipt.gaps or receipt.warnings):
        return Response(status_code=204)
    if receipt.rejected_values == intake.tally.texts:
        return _answer(receipt, 200 if receipt.rejected else 201)
    counts = f"{receipt.stored} values stored, {receipt.rejected_values} rejected"
    detail = f"partial write: {counts}; {receipt.rejected[0]}"
    if request.headers.get("user-agent", "").startswith("Telegraf"):
        logging.getLogger(__name__).warning("%s: %s", bucket, detail)  # It reads no receipt.
        return _answer(receipt)
    return document(
        422, detail, None, code="unprocessable entity", message=detail, **receipt.model_dump()
    )
