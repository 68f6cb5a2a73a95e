from typing import Annotated

from fastapi import APIRouter, Path

from app.access.policy import Access
from app.features.versions.comparison import Comparison, compare
from app.features.versions.schemas import Belief, Promotion, Rollback, Version
from app.problems import Conflict
from app.storage import structures, versions
from app.storage.structures import Site
from app.tables import Record
from app.web import MAX_NUMBER, Db, StructureId

router = APIRouter(prefix="/structures/{id}/models", tags=["models"])

Number = Annotated[int, Path(ge=1, le=MAX_NUMBER)]


def _described(site: Site, rows: list[Record]) -> list[Version]:
    promoted = versions.history(site)
    latest = {each.task: each.number for each in promoted}
    listed = []
    for row in rows:
        outdated = row.fingerprint != site.structure.fingerprint(row.task)
        own = [each for each in promoted if each.number == row.number]
        is_live = latest.get(row.task) == row.number and not outdated
        before = versions.to_roll_back_to([p for p in promoted if p.task == row.task and is_live])
        promotions = [Promotion(**each._asdict()) for each in own]
        state = {"live": is_live, "outdated": outdated, "rolls_back_to": before}
        listed.append(Version(**row._asdict(), **state, promotions=promotions))
    return listed


def _version(site: Site, number: int) -> Version:
    return _described(site, [versions.get(site.connection, site.id, number)])[0]


def _promoted(site: Site, number: int) -> Version:
    if _version(site, number).outdated:
        raise Conflict(f"the structure has changed since model {number} was trained")
    versions.promote(site.connection, site.id, number, by_admin=True)
    return _version(site, number)


@router.get("")
@Access("viewer")
def list_models(database: Db, structure_id: StructureId) -> list[Version]:
    with structures.reading(database, structure_id) as site:
        return _described(site, [*versions.of_structure(site)])


@router.post("/rollback")
@Access("admin")
def roll_back(database: Db, structure_id: StructureId, body: Rollback) -> Version:
    """Undo the latest promotion that stands. A second rollback in a row must name `live`."""
    with structures.writing(database, structure_id) as site:
        live = versions.answering(site, body.task).number
        body.require(live)
        promoted = [p for p in versions.history(site) if p.task == body.task]
        if (earlier := versions.to_roll_back_to(promoted)) is None:
            raise Conflict(f"no {body.task} model was live before model {live}")
        if body.live is None and promoted[-2].undone is not None:
            raise Conflict(
                f"model {promoted[-2].number} has been rolled back already, and model {live} is "
                f'live; to go further back, add "live": {live}'
            )
        versions.undo(site.connection, promoted)
        return _promoted(site, earlier)


@router.get("/{number}")
@Access("viewer")
def read_model(database: Db, structure_id: StructureId, number: Number) -> Version:
    with structures.reading(database, structure_id) as site:
        return _version(site, number)


@router.get("/{number}/compare/{other}")
@Access("viewer")
def compare_models(
    database: Db, structure_id: StructureId, number: Number, other: Number
) -> Comparison:
    """Both versions on the same stored data, which neither was trained on."""
    with structures.reading(database, structure_id) as site:
        return compare(site, number, other)


@router.post("/{number}/promote")
@Access("admin")
def promote_model(
    database: Db, structure_id: StructureId, number: Number, body: Belief | None = None
) -> Version:
    """Make it live, and accept whatever it found. If it is live already, nothing changes."""
    with structures.writing(database, structure_id) as site:
        if (version := _version(site, number)).live:
            return version
        if body is not None:
            live = versions.current(site, version.task)
            body.require(live.number if live else None)
        return _promoted(site, number)


@router.delete("/{number}", status_code=204)
@Access("admin")
def delete_model(database: Db, structure_id: StructureId, number: Number) -> None:
    """Its answers can then no longer be reproduced. Its number is never used again."""
    with structures.writing(database, structure_id) as site:
        if _version(site, number).live:
            raise Conflict(f"model {number} is live; promote or train another first")
        versions.remove(site, number)
