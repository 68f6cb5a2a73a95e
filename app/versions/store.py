"""Model versions. A row is written once and never changed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from app import times
from app.problems import Conflict
from app.tables import Record, live, structures, versions
from models.structure import Structure

_LIVE = (
    select(versions.c.number, versions.c.job, versions.c.fingerprint)
    .join_from(live, versions)
    .where(live.c.structure == bindparam("id"), live.c.task == bindparam("task"))
)


@dataclass(frozen=True)
class Trained:
    data: bytes
    report: dict[str, Any]


def publish(connection: Connection, job: Record, fingerprint: str, trained: Trained) -> int:
    """Store a job's result under the structure's next number, and make it live."""
    count = update(structures).where(structures.c.id == job.structure)
    count = count.values(last_version=structures.c.last_version + 1)
    number: int = connection.execute(count.returning(structures.c.last_version)).scalar_one()
    which = {"structure": job.structure, "task": job.task, "number": number}
    origin = {"job": job.id, "created": times.now(), "fingerprint": fingerprint}
    connection.execute(insert(versions), which | origin | vars(trained))
    connection.execute(
        delete(live).where(live.c.structure == job.structure, live.c.task == job.task)
    )
    connection.execute(insert(live), which)
    return number


def answering(connection: Connection, structure_id: str, structure: Structure, task: str) -> Record:
    """The live version, provided that it was trained for the structure as it is now described."""
    version = connection.execute(_LIVE, {"id": structure_id, "task": task}).first()
    if version is not None and version.fingerprint == structure.fingerprint(task):
        return version
    why = (
        f"structure {structure_id!r} has no {task} model yet"
        if version is None
        else f"structure {structure_id!r} has changed since model {version.number} was trained"
    )
    raise Conflict(f'{why}; train one by posting {{"task": "{task}"}} to its /jobs')


def data(connection: Connection, job_id: str) -> bytes:
    query = select(versions.c.data).where(versions.c.job == job_id)
    return bytes(connection.execute(query).scalar_one())


def of_structure(connection: Connection, structure_id: str) -> Sequence[Record]:
    """Without their data, and with `chosen` for those that are marked live."""
    columns = [column for column in versions.c if column is not versions.c.data]
    query = select(*columns, live.c.number.is_not(None).label("chosen"))
    query = query.outerjoin_from(versions, live).where(versions.c.structure == structure_id)
    return connection.execute(query.order_by(versions.c.number)).all()


def remove(connection: Connection, structure_id: str, number: int) -> None:
    which = (versions.c.structure == structure_id) & (versions.c.number == number)
    connection.execute(delete(versions).where(which))
