"""Model versions. A row is written once and never changed; promotions say which one is live."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import takewhile

from sqlalchemy import Connection, bindparam, delete, func, insert, select, update

from app.problems import Conflict, NotFound
from app.storage import arrivals
from app.storage.alarms.store import set_condition
from app.storage.structures import Site
from app.tables import Record, promotions, structures, versions
from models import times
from models.reports import DamageReport, FieldReport
from models.structure import Structure
from models.updating.gate import OBJECTIONS

_HEADER = [column for column in versions.c if column is not versions.c.data]
_OF_TASK = (versions.c.structure == bindparam("id")) & (versions.c.task == bindparam("task"))
_LIVE = (
    select(versions.c.number, versions.c.job, versions.c.fingerprint)
    .join_from(promotions, versions)
    .where(_OF_TASK)
    .order_by(promotions.c.id.desc())
    .limit(1)
)

_NEWEST_PROMOTED = select(func.max(promotions.c.number)).join_from(promotions, versions)
_HELD = (
    select(versions.c.number, versions.c.objections)
    .where(
        _OF_TASK,
        versions.c.number
        > func.coalesce(_NEWEST_PROMOTED.where(_OF_TASK).correlate(None).scalar_subquery(), 0),
    )
    .order_by(versions.c.number.desc())
    .limit(1)
)


@dataclass(frozen=True)
class Trained:
    data: bytes
    report: FieldReport | DamageReport


def live(connection: Connection, structure_id: str, task: str) -> Record | None:
    """Give the version promoted last, even if the structure has changed since."""
    return connection.execute(_LIVE, {"id": structure_id, "task": task}).first()


def live_fingerprints(connection: Connection, among: Collection[str]) -> dict[tuple[str, str], str]:
    """Give them by structure and task."""
    query = select(versions.c.structure, versions.c.task, versions.c.fingerprint)
    query = query.join_from(promotions, versions).where(promotions.c.structure.in_(among))
    rows = connection.execute(query.order_by(promotions.c.id))
    return {(row.structure, row.task): row.fingerprint for row in rows}


def answering(site: Site, task: str) -> Record:
    """Give the live version, which must be trained for the structure as it is now described."""
    if (version := live(site.connection, site.id, task)) is None:
        why = f"has no {task} model yet"
    elif version.fingerprint != site.structure.fingerprint(task):
        why = f"has changed since model {version.number} was trained"
    else:
        return version
    raise Conflict(
        f'structure {site.id!r} {why}; train one by posting {{"task": "{task}"}} to its /jobs'
    )


def current(site: Site, task: str) -> Record | None:
    """Give the `answering` version, if there is one."""
    try:
        return answering(site, task)
    except Conflict:
        return None


def held(connection: Connection, structure_id: str, task: str) -> Record | None:
    """Give the newest version, if it waits for an admin."""
    row = connection.execute(_HELD, {"id": structure_id, "task": task}).first()
    return row if row is not None and row.objections else None


def _keep_alarm(connection: Connection, structure_id: str, task: str) -> None:
    """Each later version that is held worsens it."""
    message, number = None, 0
    if (version := held(connection, structure_id, task)) is not None:
        number = version.number
        message = f"The new {task} model {number} is held: {'; '.join(version.objections)}"
    set_condition(connection, structure_id, "model", task, message, number)


def promote(connection: Connection, structure_id: str, number: int, *, by_admin: bool) -> None:
    row = {"structure": structure_id, "number": number, "time": times.now(), "by_admin": by_admin}
    connection.execute(insert(promotions), row)
    arrivals.note(connection, structure_id, "change")
    _keep_alarm(connection, structure_id, get(connection, structure_id, number).task)


def to_roll_back_to(promoted: Sequence[Record]) -> int | None:
    """Find, in one task's `history`, the version that was live before the live one, if any."""
    standing = [each.number for each in promoted if each.undone is None]
    return next((number for number in reversed(standing) if number != standing[-1]), None)


def undo(connection: Connection, promoted: Sequence[Record]) -> None:
    """Mark the promotions, of one task's `history`, that made the live version live."""
    standing = [each for each in reversed(promoted) if each.undone is None]
    own = [each.id for each in takewhile(lambda each: each.number == standing[0].number, standing)]
    connection.execute(update(promotions).where(promotions.c.id.in_(own)), {"undone": times.now()})


def _objections(site: Site, task: str, report: FieldReport | DamageReport) -> list[str]:
    """There are none where no version could answer in its place."""
    if (rival := current(site, task)) is None:
        return []
    query = select(versions.c.report, promotions.c.by_admin).join_from(promotions, versions)
    query = query.where(_OF_TASK, versions.c.fingerprint == rival.fingerprint)
    query = query.where(promotions.c.undone.is_(None)).order_by(promotions.c.id)
    rows = site.connection.execute(query, {"id": site.id, "task": task})
    return OBJECTIONS[task](report, [(row.report, row.by_admin) for row in rows])


def publish(
    connection: Connection, job: Record, structure: Structure, trained: Trained
) -> tuple[int, list[str]]:
    """Store a job's result under the next number. It goes live unless there are objections."""
    count = update(structures).where(structures.c.id == job.structure)
    count = count.values(last_version=structures.c.last_version + 1)
    number: int = connection.execute(count.returning(structures.c.last_version)).scalar_one()
    objections = _objections(Site(connection, job.structure, structure), job.task, trained.report)
    row = {
        "structure": job.structure,
        "number": number,
        "task": job.task,
        "job": job.id,
        "created": times.now(),
        "fingerprint": structure.fingerprint(job.task),
        "description": structure.model_dump_json(exclude_unset=True),
        "objections": objections,
    }
    connection.execute(insert(versions), row | vars(trained))
    if objections:
        _keep_alarm(connection, job.structure, job.task)
    else:
        promote(connection, job.structure, number, by_admin=False)
    return number, objections


def get(connection: Connection, structure_id: str, number: int) -> Record:
    """Read it without its data."""
    query = select(*_HEADER).filter_by(structure=structure_id, number=number)
    if (row := connection.execute(query).first()) is None:
        raise NotFound(f"there is no model {number}")
    return row


def data(connection: Connection, job_id: str) -> bytes:
    query = select(versions.c.data).where(versions.c.job == job_id)
    return bytes(connection.execute(query).scalar_one())


def live_data(site: Site, task: str) -> bytes | None:
    version = current(site, task)
    return data(site.connection, version.job) if version else None


def of_structure(site: Site) -> Sequence[Record]:
    query = select(*_HEADER).filter_by(structure=site.id).order_by(versions.c.number)
    return site.connection.execute(query).all()


def history(site: Site) -> Sequence[Record]:
    """Give every promotion, oldest first."""
    query = select(promotions, versions.c.task).join_from(promotions, versions)
    query = query.where(promotions.c.structure == site.id).order_by(promotions.c.id)
    return site.connection.execute(query).all()


def remove(site: Site, number: int) -> None:
    which = delete(versions).filter_by(structure=site.id, number=number).returning(versions.c.task)
    _keep_alarm(site.connection, site.id, site.connection.execute(which).scalar_one())
