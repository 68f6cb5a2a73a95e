import numpy as np
from fastapi import APIRouter, Response

from app.access.bodies import DATA
from app.access.policy import Access
from app.features.damage.schemas import Entry, History, Track
from app.features.recordings.paging import Paging
from app.problems import Invalid
from app.storage import diagnoses, structures
from app.storage.diagnoses import Answer
from app.storage.recordings import store as recordings
from app.storage.recordings.schemas import OPENAPI, Posted
from app.web import Content, Db, ModelNumber, StructureId, fast_json
from models.damage.state import RECENT, current_state
from models.times import to_datetime

router = APIRouter(prefix="/structures/{id}", tags=["damage"])


def _tracks(history: list[Entry]) -> list[Track]:
    tracks = []
    for mode in range(max((len(entry.frequencies) for entry in history), default=0)):
        seen = [(e, f) for e in reversed(history) for f in e.frequencies[mode : mode + 1] if f]
        pairs = np.array([(e.temperature, f) for e, f in seen if e.temperature is not None])
        spans_enough = len(pairs) > 2 and np.ptp(pairs[:, 0]) >= 5
        tracks.append(
            Track(
                mode=mode + 1,
                start=[entry.start for entry, _ in seen],
                temperature=[entry.temperature for entry, _ in seen],
                frequency=[frequency for _, frequency in seen],
                slope=np.polyfit(pairs[:, 0], pairs[:, 1], 1)[0] if spans_enough else None,
            )
        )
    return tracks


@router.post("/diagnose", response_model=Answer, openapi_extra=OPENAPI)
@Access("viewer", DATA)
def diagnose_recording(
    database: Db, structure_id: StructureId, content: Content, model: ModelNumber = None
) -> Response:
    """The probability of each class for a recording, which is not stored."""
    with structures.reading(database, structure_id) as site:
        version = diagnoses.model_of(site, model)
    posted = Posted.parse(content, version.structure)
    for name in posted.undeclared(version.structure):
        raise Invalid(f"the structure has no sensor {name!r}")
    return fast_json(vars(diagnoses.apply(version, posted)))


@router.get("/damage")
@Access("viewer")
def damage_history(database: Db, structure_id: StructureId, paging: Paging) -> History:
    """What the live model makes of the stored recordings, newest first."""
    with structures.reading(database, structure_id) as site:
        number = diagnoses.model_of(site).number
        rows, older = paging.page(site)
        latest = recordings.latest(site.connection, site.id, 3 * RECENT)
    answers, recent = (
        diagnoses.of_stored(database, structure_id, [row.id for row in each])
        for each in (rows, latest)
    )
    history = [
        Entry(**vars(answer), recording=row.id, start=to_datetime(row.start), label=row.label)
        for row, answer in zip(rows, answers, strict=True)
    ]
    return History(
        model=number,
        current=current_state(recent),
        as_of=to_datetime(latest[0].start) if latest else None,
        history=history,
        frequencies=_tracks(history),
        next=older,
    )
