import secrets
from typing import Annotated

from fastapi import APIRouter, Path, Query, Request
from sqlalchemy import select, update

from app.access import keys
from app.access.bodies import LISTS
from app.access.keys import Key
from app.access.policy import Access
from app.features.keys.schemas import Action, Created, KeyRequest, Listed
from app.problems import NotFound
from app.tables import audit
from app.tables import keys as table
from app.web import MAX_NUMBER, Caller, Db, Limit
from models import times

router = APIRouter(tags=["access"])


@router.get("/me")
@Access("viewer", reach="filtered")
def read_own_key(key: Caller) -> Key:
    """The name, role and reach of the key that asks."""
    return key


@router.post("/keys", status_code=201)
@Access("admin", LISTS)
def create_key(database: Db, body: KeyRequest) -> Created:
    key = Key(secrets.token_hex(6), body.name, body.role, body.structures)
    with database.write() as connection:
        secret = keys.create(connection, key)
        row = connection.execute(select(table).filter_by(id=key.id)).one()
    return Created(**row._asdict(), key=secret)


@router.get("/keys")
@Access("admin")
def list_keys(database: Db) -> list[Listed]:
    with database.read() as connection:
        rows = connection.execute(select(table).order_by("created"))
        return [Listed(**row._asdict()) for row in rows]


@router.delete("/keys/{key_id}", status_code=204)
@Access("admin")
def revoke_key(
    request: Request, database: Db, key_id: Annotated[str, Path(pattern=r"^\w+$")]
) -> None:
    with database.write() as connection:
        revoke = update(table).filter_by(id=key_id, revoked=None).values(revoked=times.now())
        if not connection.execute(revoke).rowcount:
            raise NotFound(f"there is no valid key {key_id!r}")
    request.app.state.keyring.forget()


@router.get("/audit")
@Access("admin")
def read_audit_log(
    database: Db,
    before: Annotated[
        int, Query(ge=1, le=MAX_NUMBER, description="An id, for older pages.")
    ] = MAX_NUMBER,
    limit: Limit = 100,
) -> list[Action]:
    """Every attempt at an admin's action by a valid key, newest first."""
    query = select(audit).where(audit.c.id < before).order_by(audit.c.id.desc()).limit(limit)
    with database.read() as connection:
        return [Action(**row._asdict()) for row in connection.execute(query)]
