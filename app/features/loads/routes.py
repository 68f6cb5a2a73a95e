from typing import Annotated

from fastapi import APIRouter, Body
from pydantic import FailFast

from app.access.bodies import MIB, BodyLimit
from app.access.policy import Access
from app.problems import Invalid
from app.storage import loads, structures
from app.storage.loads import Entry, TimedLoad
from app.web import Db, StructureId, period_of
from models.errors import ModelError
from models.mechanics.geometry import Superstructure
from models.mechanics.patches import require_on_deck
from models.times import Time

router = APIRouter(prefix="/structures/{id}/loads", tags=["loads"])


@router.post("")
@Access("gateway", BodyLimit(32 * MIB, 1_200_000))
def post_loads(
    database: Db,
    structure_id: StructureId,
    posted: Annotated[list[TimedLoad], FailFast(), Body(max_length=10_000)],
) -> dict[str, int]:
    """Say what the load was at these times, as in a load test. All are stored, or none."""
    model = structures.read(database, structure_id).model
    for row, load in enumerate(posted, 1):
        try:
            if isinstance(model, Superstructure):
                require_on_deck(model, load)
        except ModelError as error:
            raise Invalid(f"row {row}: {error}") from None
    entries = set(map(Entry.of, posted))
    with structures.writing(database, structure_id) as site:
        stored = loads.add(site.connection, site.id, entries)
    return {"stored": stored, "duplicates": len(posted) - stored}


@router.get("", response_model_exclude_none=True)
@Access("viewer")
def list_loads(
    database: Db, structure_id: StructureId, start: Time | None = None, end: Time | None = None
) -> list[TimedLoad]:
    with structures.reading(database, structure_id) as site:
        return loads.in_period(site.connection, site.id, *period_of(start, end))


@router.delete("")
@Access("admin")
def delete_loads(database: Db, structure_id: StructureId, start: Time, end: Time) -> dict[str, int]:
    """Every load that acts at some time from `start` to `end`."""
    with structures.writing(database, structure_id) as site:
        return {"deleted": loads.remove(site, *period_of(start, end))}
