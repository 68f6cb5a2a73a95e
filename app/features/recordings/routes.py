from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Path, Response

from app.access.bodies import DATA
from app.access.policy import Access
from app.features.recordings.paging import Paging
from app.features.recordings.schemas import Label, Page, Receipt, Summary
from app.problems import Conflict
from app.storage import diagnoses, structures
from app.storage.recordings import store
from app.storage.recordings.schemas import OPENAPI, Body, Posted, checked_label, resolved
from app.web import Caller, Content, Db, StructureId, fast_json
from models.errors import ModelError
from models.times import to_text

router = APIRouter(prefix="/structures/{id}/recordings", tags=["recordings"])

RecordingId = Annotated[str, Path(pattern=r"^\w+$")]


@router.post("", openapi_extra=OPENAPI)
@Access("gateway", DATA)
def post_recording(
    database: Db, structure_id: StructureId, content: Content, key: Caller
) -> Receipt:
    """Store a recording, and diagnose it. Only those with a label are trained on."""
    posted, diagnosis = Posted.parse(content, structures.read(database, structure_id)), None
    with structures.writing(database, structure_id) as site:
        recording_id, structure = store.id_for(site, posted), site.structure
        is_new = store.add(site, recording_id, posted)
    with suppress(Conflict, ModelError):
        [diagnosis] = diagnoses.of_stored(database, structure_id, [recording_id])
    return Receipt(
        id=recording_id,
        duplicate=not is_new,
        undeclared=posted.undeclared(structure),
        diagnosis=None if key.role == "gateway" else diagnosis,
    )


@router.get("")
@Access("viewer")
def list_recordings(database: Db, structure_id: StructureId, paging: Paging) -> Page:
    """Newest first, without their samples."""
    with structures.reading(database, structure_id) as site:
        structure, (rows, older) = site.structure, paging.page(site)
    listed = []
    for row in rows:
        channels = sorted(map(structure.id_of, row.channels))
        named = {"channels": channels, "temperatures": resolved(structure, row.temperatures)}
        listed.append(Summary(**row._asdict() | named))
    return Page(recordings=listed, next=older)


@router.get("/{recording_id}", response_model=Body)
@Access("viewer")
def read_recording(database: Db, structure_id: StructureId, recording_id: RecordingId) -> Response:
    with structures.reading(database, structure_id) as site:
        posted = store.get(site, recording_id).resolved(site.structure)
    return fast_json(vars(posted) | {"start": to_text(posted.start or 0)})


@router.patch("/{recording_id}", status_code=204)
@Access("admin")
def label_recording(
    database: Db, structure_id: StructureId, recording_id: RecordingId, body: Label
) -> None:
    """Set its label, or with `null` take it away. The next training uses it."""
    with structures.writing(database, structure_id) as site:
        store.relabel(site, recording_id, checked_label(site.structure, body.label))


@router.delete("/{recording_id}", status_code=204)
@Access("admin")
def delete_recording(database: Db, structure_id: StructureId, recording_id: RecordingId) -> None:
    with structures.writing(database, structure_id) as site:
        store.remove(site, recording_id)
