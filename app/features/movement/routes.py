from fastapi import APIRouter

from app.access.policy import Access
from app.features.movement import survey
from app.features.movement.schemas import Course, Day, Finding
from app.storage import structures
from app.web import Db, StructureId

router = APIRouter(prefix="/structures/{id}/movement", tags=["fields"])


@router.get("")
@Access("viewer")
def read_movement(database: Db, structure_id: StructureId) -> Course:
    """Whether the empty structure has sagged or settled, told from drift and from the seasons."""
    with structures.reading(database, structure_id) as site:
        found = survey.current(site)
    finding, days = Finding.of(found), zip(found.times.tolist(), found.sizes.tolist(), strict=True)
    history = [Day(time=time, size=size) for time, size in days if finding.movement]
    return Course(**dict(finding), history=history)
