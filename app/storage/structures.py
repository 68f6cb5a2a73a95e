"""Stored descriptions."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache

from pydantic import ValidationError
from sqlalchemy import Connection, bindparam, delete, insert, select, update
from sqlalchemy.exc import IntegrityError

from app.database import Transactions
from app.problems import Invalid, NotFound
from app.storage import arrivals, renaming
from app.tables import diagnoses, structures
from models.structure import Structure
from models.times import Period

KEPT = "sensor_history", "virtual_sensors", "checks", "limits"
"""A description that leaves these out keeps the stored ones."""
_DESCRIPTION = select(structures.c.description).where(structures.c.id == bindparam("id"))
_LOCKED_DESCRIPTION = _DESCRIPTION.with_for_update(key_share=True)
_HELD = (
    select(structures.c.id, structures.c.description)
    .where(structures.c.id.in_(bindparam("ids", expanding=True)))
    .order_by(structures.c.id)
    .with_for_update(key_share=True)
)


@dataclass(frozen=True, slots=True)
class Site:
    """A stored structure, as one transaction sees it."""

    connection: Connection
    id: str
    structure: Structure
    lacking: dict[tuple[frozenset[str], bool], Period] = field(default_factory=dict)
    """By the sensors sought, and whether forward in time: where the last blocks without them begin.
    So a dead thermometer is not sought through the same hour again for each part of a sample."""


@lru_cache(4096)
def parse(description: str) -> Structure:
    return Structure.model_validate_json(description)


def get(connection: Connection, structure_id: str, *, lock: bool = False) -> Structure:
    """With `lock`, other writers to this structure wait until the transaction ends."""
    query = _LOCKED_DESCRIPTION if lock else _DESCRIPTION
    held = connection.info.get("descriptions", {}).get(structure_id)
    description = held or connection.scalar(query, {"id": structure_id})
    if description is None:
        raise NotFound(f"there is no structure {structure_id!r}")
    return parse(description)


@contextmanager
def holding(connection: Connection, among: Collection[str]) -> Iterator[None]:
    """Lock and read these in one query, for writes that change no description.

    Every process locks them in the same order, so none can deadlock.
    """
    info = connection.info
    info["descriptions"] = dict(connection.execute(_HELD, {"ids": [*among]}).all())
    try:
        yield
    finally:
        del info["descriptions"]


@contextmanager
def reading(database: Transactions, structure_id: str) -> Iterator[Site]:
    with database.read() as connection:
        yield Site(connection, structure_id, get(connection, structure_id))


@contextmanager
def writing(database: Transactions, structure_id: str) -> Iterator[Site]:
    """Other writers to this structure wait until the block ends."""
    with database.write() as connection:
        yield Site(connection, structure_id, get(connection, structure_id, lock=True))


def read(database: Transactions, structure_id: str) -> Structure:
    with reading(database, structure_id) as site:
        return site.structure


def every(connection: Connection) -> dict[str, Structure]:
    rows = connection.execute(select(structures).order_by(structures.c.id))
    return {row.id: parse(row.description) for row in rows}


def amended(structure: Structure, **parts: object) -> Structure:
    """Put these parts in place of its own, provided that they fit the rest."""
    given = {name: getattr(structure, name) for name in structure.model_fields_set}
    try:
        return Structure.model_validate(given | parts)
    except ValidationError as error:
        raise Invalid(error.errors()[0]["msg"].removeprefix("Value error, ")) from None


def _calibrations(structure: Structure) -> list[object]:
    return [structure.calibrations_of(s) for s in structure.channels + structure.thermometers]


def put(connection: Connection, structure_id: str, structure: Structure) -> bool:
    """Store the description, and tell whether the structure is new."""
    description = structure.model_dump_json(exclude_unset=True)
    try:
        with connection.begin_nested():
            row = {"id": structure_id, "description": description, "last_version": 0}
            connection.execute(insert(structures), row)
    except IntegrityError:
        stored = get(connection, structure_id, lock=True)
        left_out = set(KEPT) - structure.model_fields_set
        kept = {name: getattr(stored, name) for name in left_out if getattr(stored, name)}
        if kept := kept | renaming.inherited(structure, stored):
            structure = amended(structure, **kept)
            description = structure.model_dump_json(exclude_unset=True)
        if _calibrations(structure) != _calibrations(stored):  # Recordings now mean something else.
            connection.execute(delete(diagnoses).filter_by(structure=structure_id))
        replace = update(structures).where(structures.c.id == structure_id)
        connection.execute(replace.values(description=description))
        arrivals.note(connection, structure_id, "change")
        return False
    return True


def amend(site: Site, **parts: object) -> Structure:
    """Store it with these parts in place of its own."""
    put(site.connection, site.id, structure := amended(site.structure, **parts))
    return structure


def remove(site: Site) -> None:
    site.connection.execute(delete(structures).where(structures.c.id == site.id))
