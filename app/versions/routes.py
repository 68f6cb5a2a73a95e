from datetime import datetime
from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel
from sqlalchemy import Connection

from app.problems import Conflict, NotFound
from app.structures import store as structures
from app.times import to_datetime
from app.versions import store
from app.web import Db, StructureId

router = APIRouter(prefix="/structures/{id}/models", tags=["models"])


class Version(BaseModel):
    number: int
    task: str
    job: str
    created: datetime
    live: bool
    outdated: bool
    """The structure has changed since, so this version cannot answer."""
    report: dict[str, Any]


def _versions(connection: Connection, structure_id: str, *, lock: bool = False) -> list[Version]:
    structure = structures.get(connection, structure_id, lock=lock)
    listed = []
    for row in store.of_structure(connection, structure_id):
        outdated = row.fingerprint != structure.fingerprint(row.task)
        state = {"live": row.chosen and not outdated, "outdated": outdated}
        listed.append(Version(**row._asdict() | state | {"created": to_datetime(row.created)}))
    return listed


def _numbered(versions: list[Version], number: int) -> Version:
    for version in versions:
        if version.number == number:
            return version
    raise NotFound(f"there is no model {number}")


@router.get("")
def list_models(database: Db, structure_id: StructureId) -> list[Version]:
    with database.read() as connection:
        return _versions(connection, structure_id)


@router.get("/{number}")
def read_model(database: Db, structure_id: StructureId, number: int) -> Version:
    with database.read() as connection:
        return _numbered(_versions(connection, structure_id), number)


@router.delete("/{number}", status_code=204)
def delete_model(database: Db, structure_id: StructureId, number: int) -> None:
    """Its number is never used again."""
    with database.write() as connection:
        if _numbered(_versions(connection, structure_id, lock=True), number).live:
            raise Conflict(f"model {number} is live; train a newer one first")
        store.remove(connection, structure_id, number)
